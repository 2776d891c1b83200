//! Gives each coverage file to the reader of its format, and decides about files in no format.

use std::path::Path;

use ctsel_base::discover::InputFile;
use ctsel_base::error::Result;
use ctsel_base::open::Content;
use ctsel_base::progress::Progress;
use ctsel_base::warnings::{Oddity, Warnings};
use ctsel_base::{json, xml};
use serde::de::IgnoredAny;

use super::coverage_file::{CoverageFile, Found, Gathered, Threads};
use super::formats::{self, Kind, index, lcov};
use crate::index::marks::Marks;
use crate::index::relocate::Relocation;
use crate::index::{CoverageBuilder, Index};

/// A file with one of these extensions must be lcov, if it is in no other known format.
const LCOV_EXTENSIONS: &[&str] = &["info", "lcov", "dat"];
/// A file with one of these may be something else, but not something broken.
const OTHER_EXTENSIONS: &[&str] = &["xml", "json", "out", "sqlite", "coverage"];

/// Gathers the coverage of many files, from any thread.
pub struct Reader {
    /// Where the hits go. A caller may add hits of its own.
    pub builder: CoverageBuilder,
    gathered: Gathered,
}

impl Reader {
    /// A reader that changes each source path by `relocation`.
    pub fn new(relocation: Relocation) -> Self {
        Self {
            builder: CoverageBuilder::relocating(relocation),
            gathered: Gathered::default(),
        }
    }

    /// Gives all of a file's hits to `test`, or, with no test, each to the test that the file names.
    pub fn read_as(&self, path: &Path, test: Option<&str>) -> Result<()> {
        let input = InputFile {
            path: path.to_owned(),
            test: test.unwrap_or_default().to_owned(),
            size: 0,
            in_folder: false,
            is_one_test: test.is_some(),
        };
        self.read(&input, Threads::One, &())?;
        Ok(())
    }

    /// Reads one file.
    ///
    /// A folder may hold other files than coverage, and those are skipped with a warning. But to
    /// skip coverage that was cut short would lose a test. So a file is refused if it was named
    /// directly, or has the extension of a tracefile, or has that of another format and is broken.
    pub(super) fn read(
        &self,
        input: &InputFile,
        threads: Threads,
        progress: &dyn Progress,
    ) -> Result<Found> {
        let file = CoverageFile::new(input, threads, &self.builder, &self.gathered);
        let content = Content::open(&input.path, progress)?;

        let extension = input.extension();
        if extension == "idx" {
            return index::read(&file, content);
        }
        let must_be_whole = OTHER_EXTENSIONS.contains(&&*extension);
        let must_be_coverage = !input.in_folder || LCOV_EXTENSIONS.contains(&&*extension);

        match formats::kind_of(content.head()) {
            Kind::Coverage(read) => return read(&file, content),
            Kind::Unknown if must_be_whole && formats::is_cut_signature(content.head()) => {
                return Err(file.error("the file is empty or cut short"));
            }
            // The first record may come after the part of the file that tells its format.
            Kind::Unknown if must_be_coverage => return lcov::read(&file, content),
            Kind::OtherXml if must_be_whole => {
                xml::expect_whole(&input.path, &content.into_bytes()?)?;
            }
            Kind::OtherJson if must_be_whole => {
                json::parse::<IgnoredAny>(&input.path, "JSON", &content.into_bytes()?)?;
            }
            _ => {}
        }

        if must_be_coverage {
            return Err(file.not_coverage());
        }
        file.warnings().add(Oddity::NotCoverage, &input.path, None);
        Ok(Found::Nothing)
    }

    /// The index of all hits, and the warnings.
    pub fn finish(self) -> (Index, Warnings) {
        let gathered = self.gathered;
        let (mut coverage, missed) = self.builder.finish_with_missed();
        coverage.add_tests(&gathered.named_tests.into_inner());

        let mut index = Index::from(coverage);
        index.marks = Marks {
            missed,
            versions: gathered.versions.of_files(),
            ..gathered.marks.into_inner()
        };
        (index, gathered.warnings)
    }
}
