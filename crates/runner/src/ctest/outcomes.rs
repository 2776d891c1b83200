//! How CTest's tests ended, from its report and its log.

use std::path::Path;

use bstr::ByteSlice;
use ctsel_base::amount::Micros;
use ctsel_base::error::Result;
use ctsel_core::index::Outcome;
use ctsel_core::read::results::{Entry, time_of};
use foldhash::HashSet;
use itertools::Itertools;

use crate::files::children_of;
use crate::project::Project;
use crate::results::{self, entry};

/// Below the folder in which CTest starts.
const LOG_FOLDER: &str = "Testing/Temporary";
/// While CTest runs, the name has a suffix.
const LOG_FILE: &str = "LastTest.log";

/// The results of the last run in this folder.
///
/// The report has only the last try of a test that `--repeat` ran again. The log has every try.
pub(super) fn reported(project: &Project, folder: &Path) -> Result<Vec<Entry>> {
    let mut entries = results::reported(&project.junit_report(), |entry| entry.name.clone())?;

    let log = std::fs::read(folder.join(LOG_FOLDER).join(LOG_FILE)).unwrap_or_default();
    let mut failed_once = HashSet::default();
    for logged in tries_in(&log.to_str_lossy()) {
        if logged.outcome == Outcome::Failed {
            failed_once.insert(logged.name);
        }
    }
    // Where two tests have one name, the failure may be that of the other.
    for failed in entries.iter().filter(|one| one.outcome == Outcome::Failed) {
        failed_once.remove(&failed.name);
    }

    for entry in &mut entries {
        if entry.outcome == Outcome::Passed && failed_once.contains(&entry.name) {
            entry.outcome = Outcome::Flaky;
        }
    }
    Ok(entries)
}

/// An interrupted CTest writes no report, but its log has the tests that ended.
pub(super) fn passed_so_far(folder: &Path) -> Vec<Entry> {
    let mut passed = Vec::new();
    for file in children_of(&folder.join(LOG_FOLDER)) {
        if file.file_name().to_string_lossy().starts_with(LOG_FILE) {
            let log = std::fs::read(file.path()).unwrap_or_default();
            passed.extend(tries_in(&log.to_str_lossy()));
        }
    }
    passed.retain(|entry| entry.outcome == Outcome::Passed);
    passed
}

/// The tries that clearly passed or failed. Each ends so, but that a reason may follow the verdict:
///
/// ```text
/// Test time =   0.01 sec
/// ----------------------------------------------------------
/// Test Passed.
/// "NAME" end time: Jan 02 16:21 UTC
/// ```
fn tries_in(log: &str) -> Vec<Entry> {
    let mut tries = Vec::new();
    let mut unnamed = None;
    for (line, _rule, verdict) in log.lines().tuple_windows() {
        if let Some(time) = logged_time(line) {
            unnamed = logged_outcome(verdict).map(|outcome| (time, outcome));
        } else if let Some(name) = logged_name(line)
            && let Some((time, outcome)) = unnamed.take()
        {
            tries.push(entry(name, Some(time), outcome));
        }
    }
    tries
}

fn logged_time(line: &str) -> Option<Micros> {
    let time = line.strip_prefix("Test time =")?.trim();
    time_of(time.strip_suffix("sec")?.trim().parse().ok()?)
}

/// A test with a "pass reason" may have been skipped, so it has no outcome here.
fn logged_outcome(verdict: &str) -> Option<Outcome> {
    match verdict {
        "Test Passed." => Some(Outcome::Passed),
        "Test Failed." | "Test Fail Reason:" => Some(Outcome::Failed),
        _ => None,
    }
}

fn logged_name(line: &str) -> Option<&str> {
    let (name, _) = line.strip_prefix('"')?.rsplit_once("\" end time:")?;
    Some(name)
}
