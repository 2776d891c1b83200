//! One coverage file on its way into the builder that all files share. This is all that the reader
//! of a format knows of the rest.

use std::collections::BTreeSet;
use std::path::Path;

use bstr::{BString, ByteSlice};
use ctsel_base::discover::InputFile;
use ctsel_base::error::{Cause, Error, Result};
use ctsel_base::term::Term;
use ctsel_base::warnings::Warnings;
use parking_lot::Mutex;
use roaring::RoaringBitmap;

use super::buffers::Buffers;
use super::entry::Report;
use super::limits;
use super::versions::{Digest, Versions};
use crate::index::marks::{Marks, Sign};
use crate::index::relocate::Relocation;
use crate::index::{CoverageBuilder, Index, Writer};

/// What all files share, besides the builder.
#[derive(Default)]
pub(super) struct Gathered {
    pub warnings: Warnings,
    pub versions: Versions,
    pub marks: Mutex<Marks>,
    /// Tests that exist even if they hit nothing.
    pub named_tests: Mutex<BTreeSet<String>>,
    buffers: Buffers,
}

/// What a file held, besides the hits that went to the builder.
pub(super) enum Found {
    /// No coverage.
    Nothing,
    /// Coverage, all or the first of which went to this test.
    Test(String),
    /// Coverage of many tests.
    Tests,
    /// Coverage of many tests, and their results.
    TestsWithResults(Report),
    /// An index, to be merged with the rest.
    Index(Box<Index>),
}

/// How many threads are worth using on one file.
#[derive(Clone, Copy)]
pub(super) enum Threads {
    One,
    All,
}

/// A digest of the code that an input lists for one source file.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct CodeLayout {
    /// The source file, as the index will name it.
    pub source: BString,
    pub digest: u64,
}

/// A file that is being read.
pub(super) struct CoverageFile<'a> {
    input: &'a InputFile,
    pub threads: Threads,
    builder: &'a CoverageBuilder,
    gathered: &'a Gathered,
}

impl<'a> CoverageFile<'a> {
    pub fn new(
        input: &'a InputFile,
        threads: Threads,
        builder: &'a CoverageBuilder,
        gathered: &'a Gathered,
    ) -> Self {
        Self {
            input,
            threads,
            builder,
            gathered,
        }
    }

    pub fn path(&self) -> &'a Path {
        &self.input.path
    }

    /// The test that the file's place names.
    pub fn test(&self) -> &'a str {
        &self.input.test
    }

    /// Whether all its hits belong to [`Self::test`], whatever names it holds.
    pub fn is_one_test(&self) -> bool {
        self.input.is_one_test
    }

    /// A way into the builder, for one thread.
    pub fn writer(&self) -> Writer<'a> {
        self.builder.writer()
    }

    /// Gives the writer's hits to the test that the file's place names.
    pub fn submit(&self, mut writer: Writer) -> Found {
        writer.submit_as(self.test());
        Found::Test(self.test().to_owned())
    }

    pub fn buffers(&self) -> &'a Buffers {
        &self.gathered.buffers
    }

    pub fn warnings(&self) -> &'a Warnings {
        &self.gathered.warnings
    }

    /// The error for this file.
    pub fn error(&self, cause: impl Into<Cause>) -> Error {
        cause.into().in_file(self.path())
    }

    /// The error for a file in no format of coverage.
    pub fn not_coverage(&self) -> Error {
        let hint = format!(
            "give lcov, coverage.py's database, Cobertura, JaCoCo, Go, Istanbul, llvm-cov or \
             testwise coverage, or an index; times go after {}",
            Term::Results
        );
        Error::input(self.path(), "this is not coverage in a known format", hint)
    }

    /// Fails if the files so far name too many tests.
    pub fn expect_few_tests(&self) -> Result<()> {
        limits::expect_few_tests(self.path(), self.builder.tests_so_far())
    }

    /// How source paths are changed on their way into the index.
    pub fn relocation(&self) -> &'a Relocation {
        &self.builder.relocation
    }

    /// Makes sure that these tests exist, even if they hit nothing.
    pub fn name_tests<'b>(&self, tests: impl Iterator<Item = &'b str>) {
        self.gathered
            .named_tests
            .lock()
            .extend(tests.map(String::from));
    }

    /// Notes lines that run while a module loads.
    pub fn mark_at_import(&self, source: &[u8], lines: RoaringBitmap) {
        let source = self.relocation().apply(source);
        self.gathered.marks.lock().at_import.add(&source, lines);
    }

    /// Notes lines that may run once and serve several tests.
    pub fn mark_once(&self, source: &[u8], lines: RoaringBitmap) {
        let source = self.relocation().apply(source);
        self.gathered.marks.lock().once.add(&source, lines);
    }

    /// Fails if another input shows another version of `source`, a path as the index will have it.
    pub fn check_version(
        &self,
        source: &[u8],
        digests: impl IntoIterator<Item = Digest>,
    ) -> Result<()> {
        self.gathered
            .versions
            .check(self.path(), source.as_bstr(), digests)
    }

    /// The same for a format that shows a version by the code that it lists.
    pub fn check_layouts(&self, sign: Sign, mut layouts: Vec<CodeLayout>) -> Result<()> {
        layouts.sort_unstable();
        layouts.dedup();
        for namesakes in layouts.chunk_by(|a, b| a.source == b.source) {
            // Two modules may each have a file of one name. An input that shows both says nothing
            // about that name.
            if let [layout] = namesakes {
                self.check_version(
                    &layout.source,
                    [Digest {
                        sign,
                        value: layout.digest,
                    }],
                )?;
            }
        }
        Ok(())
    }
}
