//! How tests ended, from a runner's report or from ctsel's own observation.

use std::path::Path;
use std::process::ExitStatus;

use ctsel_base::amount::Micros;
use ctsel_base::error::Result;
use ctsel_base::process::is_interrupted;
use ctsel_base::warnings::Warnings;
use ctsel_core::index::Outcome;
use ctsel_core::read::results::{Entry, read_reports};
use indexmap::IndexMap;
use itertools::Itertools;

/// How some tests ended.
#[derive(Default)]
pub struct Ran {
    /// Whether the runner failed.
    pub failed: bool,
    /// One or more entries for each test that ran, under the test's name.
    pub entries: Vec<Entry>,
    /// The tests that the runner skipped for want of another test, if it tells those apart.
    pub unmet: Vec<String>,
}

impl Ran {
    /// What one start of a runner gave.
    pub(crate) fn new(status: ExitStatus, entries: Vec<Entry>) -> Self {
        Self {
            failed: !status.success(),
            entries,
            unmet: Vec::new(),
        }
    }

    /// Adds what another start of the runner gave.
    pub(crate) fn add(&mut self, other: Self) {
        self.failed |= other.failed;
        self.entries.extend(other.entries);
        self.unmet.extend(other.unmet);
    }
}

/// The result of one test. The time of a skipped test says nothing about its cost, and is dropped.
pub(crate) fn entry(test: &str, time: Option<Micros>, outcome: Outcome) -> Entry {
    let time = time.filter(|_| outcome != Outcome::Skipped);
    Entry::named(test.to_owned(), time, outcome)
}

/// One entry for each test that ran in several places, such as projects or modules. It has the worst
/// of their outcomes, and the sum of their times.
pub(crate) fn one_for_each_test(entries: impl IntoIterator<Item = Entry>) -> Vec<Entry> {
    let mut tests: IndexMap<String, Entry> = IndexMap::new();
    for entry in entries {
        if let Some(first) = tests.get_mut(&entry.name) {
            first.outcome = first.outcome.max(entry.outcome);
            first.time = first.time.into_iter().chain(entry.time).sum1();
        } else {
            tests.insert(entry.name.clone(), entry);
        }
    }
    tests.into_values().collect()
}

/// The entries of a runner's report, each under the name that `name_of` gives it. A runner that
/// stopped early writes no report.
pub(crate) fn reported(report: &Path, name_of: impl Fn(&Entry) -> String) -> Result<Vec<Entry>> {
    if !report.exists() {
        return Ok(Vec::new());
    }

    let mut entries = Vec::new();
    for report in read_reports(report, &Warnings::default())? {
        for found in report.entries.iter().filter(|found| !found.is_module) {
            entries.push(entry(&name_of(found), found.time, found.outcome));
        }
    }
    Ok(entries)
}

/// After an interruption, drops the failures: a runner reports the tests that it stopped as failed.
pub(crate) fn drop_interrupted(entries: &mut Vec<Entry>) {
    if is_interrupted() {
        entries.retain(|entry| entry.outcome != Outcome::Failed);
    }
}
