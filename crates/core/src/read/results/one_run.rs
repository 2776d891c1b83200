//! Turns the reports of one run into its history, and says how well they matched the coverage.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ctsel_base::error::{Error, Result};
use ctsel_base::text::{nearest, printable};
use itertools::Itertools;

use super::join::{Joined, join};
use super::observe::{Observations, observe};
use super::setups::ReportedTies;
use super::subtests::fold_subtests;
use crate::index::history::History;
use crate::index::{Outcome, Ties};
use crate::read::entry::{Entry, Report};
use crate::read::remarks::{NearMiss, Note};
use crate::read::xdist;

/// For how many results without a test a near miss is looked for.
const MOST_NEAR_MISSES: usize = 3;

/// The results of one run, under the names of the tests.
pub struct Results {
    /// A history that holds this run alone.
    pub history: History,
    /// The set-ups and groups that the reports show.
    pub ties: Ties,
    /// The modules that failed to load, or failed outside their tests.
    pub broken_modules: Vec<String>,
    /// How well results and coverage matched.
    pub notes: Vec<Note>,
}

/// Joins the reports from each path to `tests`, which is sorted.
///
/// It fails for a path none of whose results belongs to one of the tests. With no tests, each result
/// keeps the name that its report gives it.
pub fn join_reports(mut given: Vec<(PathBuf, Vec<Report>)>, tests: &[String]) -> Result<Results> {
    let padded_tests = by_trimmed_name(tests);
    let mut broken_modules = Vec::new();
    for report in given.iter_mut().flat_map(|(_, reports)| reports) {
        for module in report.entries.extract_if(.., |entry| entry.is_module) {
            if module.outcome == Outcome::Failed {
                broken_modules.push(module.name);
            }
        }
        restore_outer_spaces(&mut report.entries, &padded_tests, tests);
        take_groups_off_node_ids(&mut report.entries, tests);
        fold_subtests(&mut report.entries, tests);
    }

    // All entries are joined at once, since those of two reports may lay claim to one test.
    let reports = given.iter().flat_map(|(_, reports)| reports).collect_vec();
    let entries = reports
        .iter()
        .flat_map(|report| &report.entries)
        .collect_vec();
    let joined = join(&entries, tests);

    let mut observations = Observations::new();
    let mut ties = ReportedTies::default();
    let mut rest = joined.as_slice();
    for (path, reports) in &given {
        let count = reports.iter().map(|report| report.entries.len()).sum();
        expect_a_match(path, &rest[..count], tests)?;
        for report in reports {
            let (own, later) = rest.split_at(report.entries.len());
            observe(report, own, &mut observations);
            ties.add(report, own);
            rest = later;
        }
    }

    let notes = describe_match(&observations, tests);
    let start = reports.iter().filter_map(|report| report.timestamp).min();
    Ok(Results {
        history: History::of_one_run(observations, start),
        ties: ties.finish(),
        broken_modules,
        notes,
    })
}

/// The tests whose names have outer spaces, by their names without them.
fn by_trimmed_name(tests: &[String]) -> BTreeMap<&str, &String> {
    let padded = tests.iter().filter(|test| test.trim_ascii() != *test);
    padded.map(|test| (test.trim_ascii(), test)).collect()
}

/// Cells are read without their outer spaces, which a test's name may have.
fn restore_outer_spaces(
    entries: &mut [Entry],
    padded_tests: &BTreeMap<&str, &String>,
    tests: &[String],
) {
    for entry in entries {
        if let Some(padded) = padded_tests.get(entry.name.as_str())
            && tests.binary_search(&entry.name).is_err()
        {
            entry.name.clone_from(padded);
        }
    }
}

/// A table may name pytest's tests as xdist does. The coverage has the last word.
fn take_groups_off_node_ids(entries: &mut [Entry], tests: &[String]) {
    for entry in entries {
        let has_group = xdist::without_group(&entry.name) != entry.name;
        if has_group && tests.binary_search(&entry.name).is_err() {
            xdist::take_group(entry);
        }
    }
}

/// The tests that the first few of `results` nearly name.
fn near_misses<'a>(results: impl Iterator<Item = &'a String>, tests: &[&String]) -> Vec<NearMiss> {
    let mut misses = Vec::new();
    for result in results.take(MOST_NEAR_MISSES) {
        if let Some(test) = nearest(result, tests.iter().map(|test| test.as_str())) {
            misses.push(NearMiss {
                result: result.clone(),
                test: test.to_owned(),
            });
        }
    }
    misses
}

/// Fails if there are results from `path`, and tests, but no result belongs to a test.
fn expect_a_match(path: &Path, joined: &[Joined], tests: &[String]) -> Result<()> {
    if tests.is_empty() || joined.is_empty() || joined.iter().any(|joined| joined.has_coverage) {
        return Ok(());
    }

    let mut cause = format!(
        "none of its tests matches a known test: it has `{}`, and the known ones are like `{}`",
        printable(&joined[0].test),
        printable(&tests[0])
    );
    let results = joined.iter().map(|joined| &joined.test);
    for miss in near_misses(results, &tests.iter().collect_vec()) {
        cause += &format!("\n  {miss}");
    }

    let hint = "name each coverage file, or its TN record, after its test. Coverage by test file \
                needs a report that names the files; for jest-junit, set \
                JEST_JUNIT_ADD_FILE_ATTRIBUTE=true";
    Err(Error::input(path, cause, hint))
}

fn describe_match(observations: &Observations, tests: &[String]) -> Vec<Note> {
    if tests.is_empty() {
        return Vec::new();
    }

    let without_result = tests
        .iter()
        .filter(|test| !observations.contains_key(*test))
        .collect_vec();
    let mut notes = vec![Note::Matched {
        with_result: observations.len(),
        matched: tests.len() - without_result.len(),
        without_result: without_result.len(),
    }];

    let without_coverage = observations
        .keys()
        .filter(|result| tests.binary_search(result).is_err());
    for miss in near_misses(without_coverage, &without_result) {
        notes.push(Note::NotJoined(miss));
    }
    notes
}
