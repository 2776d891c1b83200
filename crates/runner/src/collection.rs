//! `collect`: what a runner records, on its way into an index.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use ctsel_base::error::{Error, Result};
use ctsel_base::path;
use ctsel_base::process::is_interrupted;
use ctsel_base::progress::Progress;
use ctsel_base::text::{counted, some_of};
use ctsel_core::index::marks::Marks;
use ctsel_core::index::relocate::Relocation;
use ctsel_core::index::{Index, Outcome, Place, Writer};
use ctsel_core::read::Reader;
use ctsel_core::read::results::{Entry, Report, join_reports};
use itertools::Itertools;
use parking_lot::Mutex;

use super::{Kind, Project, Test};

/// Takes what a runner records, from any thread.
pub(super) struct Collection<'a> {
    pub progress: &'a dyn Progress,
    reader: OnceLock<Reader>,
    relocation: Relocation,
    listed: Mutex<BTreeMap<String, Place>>,
    passed_over: Mutex<BTreeSet<String>>,
    incomplete: Mutex<BTreeSet<String>>,
    entries: Mutex<Vec<Entry>>,
    pub marks: Mutex<Marks>,
    warnings: Mutex<Vec<String>>,
    is_partial: AtomicBool,
}

pub struct Collected {
    pub index: Index,
    /// Whether tests were missed that the runner was meant to run.
    pub is_partial: bool,
    /// Every test of the runner in `folder`, unless it was given arguments that may have chosen some.
    existing: Option<BTreeSet<String>>,
    runner: String,
    folder: String,
    pub warnings: Vec<String>,
}

impl Collected {
    /// The tests of this run and of `old` that are not known to be gone.
    pub fn surviving_tests(&self, old: &Index) -> Option<BTreeSet<String>> {
        let is_in_reach = |place: &Place| {
            place.runner == self.runner
                && place.file.as_ref().map_or(self.folder.is_empty(), |file| {
                    file.starts_with(&self.folder)
                })
        };
        let out_of_reach = old
            .coverage
            .tests
            .iter()
            .filter(|test| !old.origin.places.get(*test).is_some_and(is_in_reach));
        Some(
            self.existing
                .as_ref()
                .filter(|_| !self.is_partial)?
                .iter()
                .chain(out_of_reach)
                .cloned()
                .collect(),
        )
    }
}

impl Collection<'_> {
    /// Must come before any coverage.
    pub fn relocate(&self, prefixes: impl IntoIterator<Item = (String, String)>) {
        let mut relocation = self.relocation.clone();
        prefixes
            .into_iter()
            .for_each(|(prefix, with)| relocation.replace(prefix.as_bytes(), with.as_bytes()));
        assert!(
            self.reader.set(Reader::new(relocation)).is_ok(),
            "coverage came before the paths were settled"
        );
    }

    fn reader(&self) -> &Reader {
        self.reader
            .get_or_init(|| Reader::new(self.relocation.clone()))
    }

    pub fn list<'b>(&self, tests: impl IntoIterator<Item = &'b Test>) {
        self.listed.lock().extend(
            tests
                .into_iter()
                .map(|test| (test.name.clone(), test.place.clone())),
        );
    }

    /// These tests exist, though they will not run.
    pub fn passed_over(&self, tests: Vec<&String>) {
        self.passed_over.lock().extend(tests.into_iter().cloned());
    }

    /// Books all of a coverage file to `test`, or, with no test, each part to the test that the file names.
    pub fn read(&self, file: &Path, test: Option<&str>) -> Result<()> {
        self.reader().read_as(file, test)
    }

    pub fn writer(&self) -> Writer<'_> {
        self.reader().builder.writer()
    }

    /// Some tests could not even be listed, for this reason.
    pub fn missed_some(&self, reason: String) {
        self.is_partial.store(true, Ordering::Relaxed);
        self.warnings.lock().push(reason);
    }

    /// These tests may have run lines that were not recorded.
    pub fn lost_lines(&self, tests: impl IntoIterator<Item = String>) {
        self.incomplete.lock().extend(tests);
    }

    pub fn record(&self, entries: impl IntoIterator<Item = Entry>) {
        self.entries.lock().extend(entries);
    }
}

/// Runs the project's tests with coverage.
pub fn collect(kind: Kind, project: &Project, progress: &dyn Progress) -> Result<Collected> {
    let started = ctsel_base::amount::now();
    let collection = Collection {
        progress,
        reader: Default::default(),
        relocation: project.relocation.clone(),
        listed: Mutex::default(),
        passed_over: Mutex::default(),
        incomplete: Mutex::default(),
        entries: Mutex::default(),
        marks: Mutex::default(),
        warnings: Mutex::default(),
        is_partial: AtomicBool::new(false),
    };
    // An interruption makes all sorts of things fail, and what is here by then is still good.
    kind.runner()
        .collect(project, &collection)
        .or_else(|error| if is_interrupted() { Ok(()) } else { Err(error) })?;
    let Collection {
        reader,
        relocation,
        listed,
        passed_over,
        incomplete,
        entries,
        marks,
        warnings,
        is_partial,
        ..
    } = collection;
    let (listed, entries, mut warnings) = (
        listed.into_inner(),
        entries.into_inner(),
        warnings.into_inner(),
    );
    if entries
        .iter()
        .all(|entry| entry.outcome == Outcome::Skipped)
    {
        return Err(Error::Runner("no test ran, so no index was written".into()));
    }
    let failed = entries
        .iter()
        .filter(|entry| entry.outcome == Outcome::Failed)
        .map(|entry| &entry.name)
        .sorted()
        .dedup()
        .collect_vec();
    if !failed.is_empty() {
        warnings.push(format!(
            "{} failed, and may have stopped short of some lines: {}",
            counted(failed.len(), "test"),
            some_of(failed)
        ));
    }

    let (mut index, of_files) = reader
        .into_inner()
        .unwrap_or_else(|| Reader::new(relocation))
        .finish();
    warnings.extend(of_files.into_lines());
    let history = join_reports(
        vec![(
            project.folder.clone(),
            vec![Report {
                entries,
                timestamp: started,
                ..Report::default()
            }],
        )],
        &[],
    )?
    .history;
    // A test with no result was cut short, and so is its coverage. What lies outside the project is not its code.
    index.coverage.retain(
        |test| history.tests.contains_key(test),
        |file| !path::is_absolute(file) && !file.starts_with(b"../"),
    );
    if index.coverage.files().is_empty() {
        return Err(Error::Runner(format!(
            "the tests ran, but hit no line of any file in {}; no index was written",
            project.root.display()
        )));
    }
    let unrun = listed
        .keys()
        .filter(|test| !history.tests.contains_key(*test))
        .collect_vec();
    if !unrun.is_empty() {
        warnings.push(format!(
            "{} did not run: {}",
            counted(unrun.len(), "test"),
            some_of(&unrun)
        ));
    }
    let (is_partial, runner) = (
        is_interrupted() || is_partial.into_inner() || !unrun.is_empty(),
        format!("{kind:?}").to_lowercase(),
    );
    let existing = project.settings.args.is_empty().then(|| {
        listed
            .keys()
            .chain(history.tests.keys())
            .cloned()
            .chain(passed_over.into_inner())
            .collect()
    });
    let places = listed
        .into_iter()
        .filter(|(test, _)| history.tests.contains_key(test));
    index.origin.places = places
        .map(|(test, place)| {
            (
                test,
                Place {
                    runner: runner.clone(),
                    ..place
                },
            )
        })
        .collect();
    index.origin.stale = incomplete
        .into_inner()
        .into_iter()
        .filter(|test| history.tests.contains_key(test))
        .collect();
    if !index.origin.stale.is_empty() {
        let (count, names) = (
            counted(index.origin.stale.len(), "test"),
            some_of(&index.origin.stale),
        );
        warnings.push(format!(
            "every change selects {count} that may have lost lines to a panic or a signal: {names}"
        ));
    }
    index.marks.merge(marks.into_inner());
    kind.runner().mark_test_code(project, &mut index);
    index.add_history(history);
    // Every test that ran was recorded, even if it hit nothing.
    index.origin.unrecorded.clear();
    Ok(Collected {
        index,
        is_partial,
        existing,
        runner,
        folder: project.relative_folder(""),
        warnings,
    })
}
