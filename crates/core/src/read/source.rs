//! One coverage file on its way into the builder that all files share.

use std::collections::BTreeSet;
use std::path::Path;

use bstr::{BString, ByteSlice};
use ctsel_base::discover::InputFile;
use ctsel_base::error::{Error, Result};
use ctsel_base::open::Content;
use ctsel_base::progress::Progress;
use ctsel_base::warnings::Warnings;
use ctsel_base::{json, xml};
use parking_lot::Mutex;
use roaring::RoaringBitmap;
use serde::de::IgnoredAny;

use super::format::Format;
use super::results::Report;
use super::versions::{Sign, Versions};
use super::{cobertura, coveragepy, go, istanbul, jacoco, lcov, llvm, teamscale};
use crate::index::marks::{Lines, Marks};
use crate::index::relocate::Relocation;
use crate::index::{CoverageBuilder, Index, Writer, store};

/// A file with one of these extensions must be lcov, if it is in no other known format.
const LCOV_EXTENSIONS: &[&str] = &["info", "lcov", "dat"];
/// A file with one of these may be something else, but not something broken.
const OTHER_EXTENSIONS: &[&str] = &["xml", "json", "out", "sqlite", "coverage"];

/// Gathers the coverage of many files, from any thread.
pub struct Reader {
    pub builder: CoverageBuilder,
    pub(super) warnings: Warnings,
    pub(super) buffers: lcov::Buffers,
    versions: Versions,
    marks: Mutex<Marks>,
    named: Mutex<BTreeSet<String>>,
}

/// What a file held, besides the hits that went to the builder.
pub(super) enum Found {
    Nothing,
    /// Coverage, all or the first of which went to this test.
    Test(String),
    /// Coverage of many tests, and perhaps their results.
    Tests(Option<Report>),
    Index(Box<Index>),
}

pub(super) struct Source<'a> {
    pub reader: &'a Reader,
    file: &'a InputFile,
}

impl Reader {
    pub fn new(relocation: Relocation) -> Self {
        Self {
            builder: CoverageBuilder::relocating(relocation),
            warnings: Warnings::default(),
            buffers: lcov::Buffers::default(),
            versions: Versions::default(),
            marks: Mutex::default(),
            named: Mutex::default(),
        }
    }

    /// Books all of a file to `test`, or, with no test, each part to the test that the file names.
    pub fn read_as(&self, path: &Path, test: Option<&str>) -> Result<()> {
        let file = InputFile {
            path: path.to_owned(),
            test: test.unwrap_or_default().to_owned(),
            size: 0,
            in_folder: false,
            is_one_test: test.is_some(),
        };
        self.read(&file, false, &()).map(drop)
    }

    pub(super) fn read(
        &self,
        file: &InputFile,
        spread: bool,
        progress: &dyn Progress,
    ) -> Result<Found> {
        let (source, content) = (
            &Source { reader: self, file },
            Content::open(&file.path, progress)?,
        );
        let extension = file.extension();
        let may_be_broken = OTHER_EXTENSIONS.contains(&&*extension);
        let must_be_coverage = !file.in_folder || LCOV_EXTENSIONS.contains(&&*extension);
        let one_test = |read: fn(&Source, &[u8]) -> Result<()>, content: Content| {
            read(source, &content.into_bytes()?).map(|()| Found::Test(file.test.clone()))
        };
        match if extension == "idx" {
            Format::Index
        } else {
            Format::of(content.head())
        } {
            Format::Index => return source.index(&content.into_bytes()?),
            Format::CoveragePy => {
                return coveragepy::read(source, content).map(|()| Found::Tests(None));
            }
            Format::Teamscale => {
                return teamscale::read(source, &content.into_bytes()?)
                    .map(|report| Found::Tests(Some(report)));
            }
            Format::Cobertura => return one_test(cobertura::read, content),
            Format::Jacoco => return one_test(jacoco::read, content),
            Format::GoProfile => return one_test(go::read, content),
            Format::Istanbul => return one_test(istanbul::read, content),
            Format::Llvm => return one_test(llvm::read, content),
            Format::Lcov => return lcov::read(source, content, spread).map(Found::Test),
            Format::Unknown if may_be_broken && is_cut_magic(content.head()) => {
                return Err(source.fault("the file is empty or cut short".into()));
            }
            Format::Unknown if must_be_coverage => {
                return lcov::read(source, content, spread).map(Found::Test);
            }
            Format::OtherXml if may_be_broken => {
                xml::walk(&file.path, &content.into_bytes()?, |_| Ok(()))?
            }
            Format::OtherJson if may_be_broken => {
                json::parse::<IgnoredAny>(&file.path, "JSON", &content.into_bytes()?)?;
            }
            _ => {}
        }
        if must_be_coverage {
            return Err(not_coverage(&file.path));
        }
        self.warnings.add(
            "skipped, as it holds no coverage in a known format",
            &file.path,
            None,
        );
        Ok(Found::Nothing)
    }

    /// The index of all hits, and the warnings.
    pub fn finish(self) -> (Index, Warnings) {
        let (mut coverage, missed) = self.builder.finish_with_missed();
        coverage.add_tests(&self.named.into_inner());
        let mut index = Index::from(coverage);
        index.marks = Marks {
            missed,
            versions: self.versions.of_files(),
            ..self.marks.into_inner()
        };
        (index, self.warnings)
    }
}

fn is_cut_magic(head: &[u8]) -> bool {
    [ctsel_base::open::SQLITE, b"mode:"]
        .iter()
        .any(|magic| magic.starts_with(head.trim_ascii()))
}

pub(super) fn not_coverage(path: &Path) -> Error {
    let hint = "give lcov, coverage.py's database, Cobertura, JaCoCo, Go, Istanbul, llvm-cov or testwise coverage, or an \
                index; times go after --results";
    Error::input(path, "this is not coverage in a known format", hint)
}

impl<'a> Source<'a> {
    pub fn path(&self) -> &'a Path {
        &self.file.path
    }

    /// The test that the file's place names.
    pub fn test(&self) -> &'a str {
        &self.file.test
    }

    pub fn is_one_test(&self) -> bool {
        self.file.is_one_test
    }

    pub fn writer(&self) -> Writer<'a> {
        self.reader.builder.writer()
    }

    pub fn fault(&self, cause: String) -> Error {
        ctsel_base::error::damaged_or_too_large(self.path(), cause)
    }

    pub fn relocated(&self, path: &[u8]) -> BString {
        self.reader.builder.relocation.apply(path)
    }

    pub fn exists(&self, path: &[u8]) -> bool {
        self.reader.builder.relocation.holds(&self.relocated(path))
    }

    /// Makes sure that these tests exist, even if they hit nothing.
    pub fn name_tests<'b>(&self, tests: impl Iterator<Item = &'b str>) {
        self.reader.named.lock().extend(tests.map(String::from));
    }

    pub fn mark(&self, kind: fn(&mut Marks) -> &mut Lines, path: &[u8], lines: RoaringBitmap) {
        kind(&mut self.reader.marks.lock()).add(&self.relocated(path), lines);
    }

    pub fn check_version(
        &self,
        file: &[u8],
        signs: impl IntoIterator<Item = (Sign, u64)>,
    ) -> Result<()> {
        self.reader
            .versions
            .check(self.path(), file.as_bstr(), signs)
    }

    /// Two modules may each have a file of one name; an input that shows both says nothing about that name.
    pub fn check_versions(
        &self,
        sign: Sign,
        digests: impl IntoIterator<Item = (BString, u64)>,
    ) -> Result<()> {
        let digests: BTreeSet<_> = digests.into_iter().collect();
        Vec::from_iter(digests)
            .chunk_by(|a, b| a.0 == b.0)
            .try_for_each(|namesakes| match namesakes {
                [(file, digest)] => self.check_version(file, [(sign, *digest)]),
                _ => Ok(()),
            })
    }

    fn index(&self, bytes: &[u8]) -> Result<Found> {
        let mut index = store::read(self.path(), bytes)?;
        if let Some(relocation) = self.reader.builder.relocation.for_indexes() {
            index.rename_files(|path| relocation.apply(path));
        }
        for ((file, sign), &digest) in &index.marks.versions {
            self.check_version(file, [(*sign, digest)])?;
        }
        Ok(Found::Index(Box::new(index)))
    }
}
