//! Runs all tests with coverage, and turns what the runner records into an index.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use ctsel_base::error::{Error, Result};
use ctsel_base::process::is_interrupted;
use ctsel_base::progress::Progress;
use ctsel_base::text::{counted, some_of};
use ctsel_base::trace::Stage;
use ctsel_base::{amount, path};
use ctsel_core::index::inputs::Inputs;
use ctsel_core::index::{Index, Outcome, Place};
use ctsel_core::read::results::{Entry, Report, join_reports};
use itertools::Itertools;

use crate::collection::{Collection, Recording};
use crate::kind::Kind;
use crate::project::Project;
use crate::{environment, stage};

/// What one run of a project's tests gave.
pub struct Collected {
    /// The coverage and the results of the tests that ran.
    pub index: Index,
    /// Whether tests were missed that the runner was meant to run.
    pub is_partial: bool,
    /// What the user should know about the run.
    pub warnings: Vec<String>,
    kind: Kind,
    /// The folder in which the runner started, as the index names it.
    folder: String,
    /// Every test that the runner has in `folder`. Unknown if the run was partial, or if the runner
    /// was given arguments, which may have chosen some tests.
    existing: Option<BTreeSet<String>>,
}

impl Collected {
    /// The tests of this run and of `old` that are not known to be gone, or `None` if this run
    /// cannot tell which are.
    pub fn surviving_tests(&self, old: &Index) -> Option<BTreeSet<String>> {
        let mut surviving = self.existing.clone()?;
        for test in &old.coverage.tests {
            let place = old.origin.places.get(test);
            if !place.is_some_and(|place| self.reaches(place)) {
                surviving.insert(test.clone());
            }
        }
        Some(surviving)
    }

    /// Whether this run would have listed a test at this place.
    fn reaches(&self, place: &Place) -> bool {
        let is_in_folder = match &place.file {
            Some(file) => file.starts_with(&self.folder),
            None => self.folder.is_empty(),
        };
        is_in_folder && place.runner == self.kind.stored_name()
    }
}

/// Why the coverage of some tests is in doubt.
#[derive(Clone, Copy)]
enum Doubt {
    Failed,
    DidNotRun,
    LostLines,
}

/// A warning about some tests.
struct DoubtfulTests<'a> {
    doubt: Doubt,
    tests: Vec<&'a String>,
}

impl fmt::Display for DoubtfulTests<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = counted(self.tests.len(), "test");
        match self.doubt {
            Doubt::Failed => write!(
                f,
                "{count} failed, and may have stopped short of some lines"
            )?,
            Doubt::DidNotRun => write!(f, "{count} did not run")?,
            Doubt::LostLines => write!(
                f,
                "every change selects {count} that may have lost lines to a panic or a signal"
            )?,
        }
        write!(f, ": {}", some_of(&self.tests))
    }
}

/// Adds a warning about `tests`, if there are any.
fn warn(warnings: &mut Vec<String>, doubt: Doubt, tests: Vec<&String>) {
    if !tests.is_empty() {
        warnings.push(DoubtfulTests { doubt, tests }.to_string());
    }
}

/// Runs the project's tests with coverage.
pub fn collect(kind: Kind, project: &Project, progress: &dyn Progress) -> Result<Collected> {
    let started = amount::now();
    let collection = Collection::new(project.relocation.clone(), progress);

    // An interruption makes all sorts of things fail, and what is here by then is still good.
    if let Err(error) = kind.runner().collect(project, &collection)
        && !is_interrupted()
    {
        return Err(error);
    }

    build_index(kind, project, collection.finish(), started)
}

/// Joins the coverage with the results. `started` is in seconds since 1970.
///
/// The results decide which tests are in the index: a test with no result was cut short, and so is
/// its coverage.
fn build_index(
    kind: Kind,
    project: &Project,
    Recording { reader, findings }: Recording,
    started: Option<u64>,
) -> Result<Collected> {
    let _stage = Stage::start(stage::INDEXING);
    let entries = findings.entries;
    if entries
        .iter()
        .all(|entry| entry.outcome == Outcome::Skipped)
    {
        let mut lines = vec!["no test ran, so no index was written".to_owned()];
        lines.extend(findings.gaps);
        return Err(Error::Runner(lines.join("\n")));
    }

    let has_gaps = !findings.gaps.is_empty();
    let mut warnings = findings.gaps;
    warn(&mut warnings, Doubt::Failed, failed_tests(&entries));

    let (mut index, coverage_warnings) = reader.finish();
    warnings.extend(coverage_warnings.into_lines());

    let report = Report {
        entries,
        timestamp: started,
        ..Report::default()
    };
    let history = join_reports(vec![(project.folder.clone(), vec![report])], &[])?.history;
    let ended: BTreeSet<String> = history.tests.keys().cloned().collect();
    trim_coverage(&mut index, &ended, project)?;

    let listed = findings.listed;
    let unrun = listed.keys().filter(|test| !ended.contains(*test));
    let unrun = unrun.collect_vec();
    let is_partial = is_interrupted() || has_gaps || !unrun.is_empty();
    warn(&mut warnings, Doubt::DidNotRun, unrun);

    let existing = if !is_partial && project.settings.args.is_empty() {
        let mut tests = findings.deselected;
        tests.extend(listed.keys().cloned());
        tests.extend(ended.iter().cloned());
        Some(tests)
    } else {
        None
    };

    let mut stale = findings.lost_lines;
    stale.retain(|test| ended.contains(test));
    warn(&mut warnings, Doubt::LostLines, stale.iter().collect());

    index.origin.stale = stale;
    index.origin.places = places_of(kind, listed, &ended);
    index.marks.merge(findings.marks);
    index.ties = findings.ties;
    index.ties.retain_tests(|test| ended.contains(test));
    let mut steps = findings.steps;
    environment::stamp(kind.runner(), project, &mut steps);
    index.inputs = Inputs::of_steps(steps);
    index.inputs.retain_tests(|test| ended.contains(test));
    index.pass_on_coverage();
    kind.runner().mark_test_code(project, &mut index);
    index.add_history(history);
    index.add_shared_runs(&findings.shared_runs);
    // Every test that ran was recorded, even if it hit nothing.
    index.origin.unrecorded.clear();

    Ok(Collected {
        index,
        is_partial,
        warnings,
        kind,
        folder: project.relative_folder(""),
        existing,
    })
}

fn failed_tests(entries: &[Entry]) -> Vec<&String> {
    entries
        .iter()
        .filter(|entry| entry.outcome == Outcome::Failed)
        .map(|entry| &entry.name)
        .sorted()
        .dedup()
        .collect()
}

/// Drops the coverage of tests that have not ended, and of files outside the project. Some must be left.
fn trim_coverage(index: &mut Index, ended: &BTreeSet<String>, project: &Project) -> Result<()> {
    index.coverage.retain(
        |test| ended.contains(test),
        |file| !path::is_absolute(file) && !file.starts_with(b"../"),
    );
    if index.coverage.files().is_empty() {
        return Err(Error::Runner(format!(
            "the tests ran, but hit no line of any file in {}; no index was written",
            project.root.display()
        )));
    }
    Ok(())
}

/// The places of the listed tests that have ended, each with the runner's name.
fn places_of(
    kind: Kind,
    mut listed: BTreeMap<String, Place>,
    ended: &BTreeSet<String>,
) -> BTreeMap<String, Place> {
    listed.retain(|test, _| ended.contains(test));
    for place in listed.values_mut() {
        place.runner = kind.stored_name().to_owned();
    }
    listed
}
