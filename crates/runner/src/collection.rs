//! Where a runner puts what it records.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::OnceLock;

use ctsel_base::error::Result;
use ctsel_base::progress::Progress;
use ctsel_core::index::inputs::Step;
use ctsel_core::index::marks::Marks;
use ctsel_core::index::relocate::Relocation;
use ctsel_core::index::{Place, SharedRun, Ties, Writer};
use ctsel_core::read::Reader;
use ctsel_core::read::results::Entry;
use parking_lot::Mutex;

use crate::test::Test;

/// Takes what a runner records, from any thread.
pub(crate) struct Collection<'a> {
    pub progress: &'a dyn Progress,
    relocation: Relocation,
    /// Made with the first coverage, so that a runner can settle the paths before that.
    reader: OnceLock<Reader>,
    findings: Mutex<Findings>,
}

/// What a runner has said about its tests, apart from their coverage.
#[derive(Default)]
pub(crate) struct Findings {
    /// The tests that were meant to run.
    pub listed: BTreeMap<String, Place>,
    /// The tests that exist, and that the runner's options leave out.
    pub deselected: BTreeSet<String>,
    /// The tests that may have run lines that were not recorded.
    pub lost_lines: BTreeSet<String>,
    pub entries: Vec<Entry>,
    pub marks: Marks,
    pub ties: Ties,
    pub steps: Vec<Step>,
    pub shared_runs: Vec<SharedRun>,
    /// Why tests or their coverage are missing, for the user to read.
    pub gaps: Vec<String>,
}

/// Everything that a runner has recorded.
pub(crate) struct Recording {
    /// Holds the coverage.
    pub reader: Reader,
    pub findings: Findings,
}

impl<'a> Collection<'a> {
    pub fn new(relocation: Relocation, progress: &'a dyn Progress) -> Self {
        Self {
            progress,
            relocation,
            reader: OnceLock::new(),
            findings: Mutex::default(),
        }
    }

    /// Replaces each prefix of the coverage's paths by its value. Must come before any coverage.
    pub fn relocate(&self, prefixes: impl IntoIterator<Item = (String, String)>) {
        let mut relocation = self.relocation.clone();
        for (prefix, replacement) in prefixes {
            relocation.replace(prefix.as_bytes(), replacement.as_bytes());
        }
        let is_first = self.reader.set(Reader::new(relocation)).is_ok();
        assert!(is_first, "coverage came before the paths were settled");
    }

    /// These tests are meant to run.
    pub fn list(&self, tests: &[Test]) {
        let listed = &mut self.findings.lock().listed;
        for test in tests {
            listed.insert(test.name.clone(), test.place.clone());
        }
    }

    /// These tests exist, though they will not run.
    pub fn deselected(&self, tests: Vec<&String>) {
        let names = tests.into_iter().cloned();
        self.findings.lock().deselected.extend(names);
    }

    /// Counts all of a coverage file for `test`.
    pub fn read_for(&self, test: &str, file: &Path) -> Result<()> {
        self.reader().read_as(file, Some(test))
    }

    /// Takes coverage that is in no file.
    pub fn writer(&self) -> Writer<'_> {
        self.reader().builder.writer()
    }

    /// Some tests, or their coverage, are missing for this reason.
    pub fn missed_some(&self, reason: String) {
        self.findings.lock().gaps.push(reason);
    }

    /// These tests may have run lines that were not recorded.
    pub fn lost_lines(&self, tests: impl IntoIterator<Item = String>) {
        self.findings.lock().lost_lines.extend(tests);
    }

    /// Some tests depend on these inputs. A test that any step names depends on nothing but the
    /// inputs of its steps, so a runner that cannot see them all must say so with an input.
    pub fn depend(&self, step: Step) {
        self.findings.lock().steps.push(step);
    }

    /// Some lines ran once, for tests that are known.
    pub fn share(&self, run: SharedRun) {
        self.findings.lock().shared_runs.push(run);
    }

    /// These lines ran outside any test, as a module loaded.
    pub fn mark_at_import(&self, file: &[u8], lines: impl IntoIterator<Item = u32>) {
        self.findings.lock().marks.at_import.add(file, lines);
    }

    /// Tests share these set-ups, or need each other so.
    pub fn tie(&self, ties: Ties) {
        self.findings.lock().ties.merge(ties);
    }

    /// These tests have ended. Only the coverage of such tests is kept.
    pub fn record(&self, entries: impl IntoIterator<Item = Entry>) {
        self.findings.lock().entries.extend(entries);
    }

    pub fn finish(self) -> Recording {
        let reader = self.reader.into_inner();
        Recording {
            reader: reader.unwrap_or_else(|| Reader::new(self.relocation)),
            findings: self.findings.into_inner(),
        }
    }

    fn reader(&self) -> &Reader {
        self.reader
            .get_or_init(|| Reader::new(self.relocation.clone()))
    }
}
