//! Times and outcomes.

pub(crate) mod csv;
mod go;
mod join;
pub mod junit;
mod naming;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use ctsel_base::amount::Micros;
use ctsel_base::discover::{InputFile, discover};
use ctsel_base::error::{Error, Result};
use ctsel_base::open::Content;
use ctsel_base::text::{counted, grouped, nearest, printable};
use ctsel_base::warnings::Warnings;
use ctsel_base::xml;
use itertools::Itertools;
use join::Joined;
use naming::Rule;
pub(crate) use naming::pytest_key;
use rayon::prelude::*;

use super::format::Format;
use crate::index::Outcome;
use crate::index::history::{History, Observation};

/// What a reported zero stands for: half of the reporter's resolution.
const GO_RESOLUTION: Micros = Micros(5000);
const USUAL_RESOLUTION: Micros = Micros(500);
const FORMATS: &str =
    "give JUnit XML, the output of `go test -json`, or CSV with the columns `test,seconds`";

/// What a report says about one test.
#[derive(Debug, Clone)]
pub struct Entry {
    pub name: String,
    pub class: Option<String>,
    pub file: Option<String>,
    pub time: Option<Micros>,
    /// The time of the test's file that is in none of its tests. One entry of a file has it.
    pub file_overhead: Micros,
    pub outcome: Outcome,
    /// It stands for a module or package that was not loaded, and is no test.
    pub is_module: bool,
}

impl Entry {
    pub fn named(name: String, time: Option<Micros>, outcome: Outcome) -> Self {
        Self {
            name,
            class: None,
            file: None,
            time,
            file_overhead: Micros(0),
            outcome,
            is_module: false,
        }
    }
}

/// Names and values.
pub(crate) type Properties = Vec<(String, String)>;

#[derive(Debug, Clone)]
pub struct Report {
    pub entries: Vec<Entry>,
    /// When the run began, in seconds since 1970.
    pub timestamp: Option<u64>,
    /// What a time of zero stands for.
    pub zero: Micros,
    /// The properties of cases and suites, each with the entries that it holds, from the inside out.
    pub properties: Vec<(Range<usize>, Properties)>,
}

impl Default for Report {
    fn default() -> Self {
        Self {
            entries: Vec::new(),
            timestamp: None,
            zero: USUAL_RESOLUTION,
            properties: Vec::new(),
        }
    }
}

impl Report {
    fn note_time(&mut self, timestamp: Option<u64>) {
        self.timestamp = self.timestamp.into_iter().chain(timestamp).min();
    }
}

pub fn outcome_named(status: &[u8]) -> Option<Outcome> {
    Some(match &status.trim_ascii().to_ascii_lowercase()[..] {
        b"" | b"pass" | b"passed" | b"ok" | b"success" | b"xfail" | b"xfailed" | b"xpass"
        | b"xpassed" => Outcome::Passed,
        b"fail" | b"failed" | b"failure" | b"error" | b"errored" | b"timeout" | b"crashed" => {
            Outcome::Failed
        }
        b"skip" | b"skipped" | b"ignored" | b"disabled" | b"notrun" | b"inconclusive" => {
            Outcome::Skipped
        }
        b"flaky" => Outcome::Flaky,
        _ => return None,
    })
}

/// A usable time. Only a true zero stays 0.
pub fn time_of(seconds: f64) -> Option<Micros> {
    let is_usable = (0.0..=Micros::LONGEST_TEST.seconds()).contains(&seconds);
    is_usable.then(|| Micros::from_seconds(seconds).max(Micros((seconds > 0.0).into())))
}

/// A time with no zone is taken as UTC, so that every machine reads it alike.
pub fn timestamp_of(text: &str) -> Option<u64> {
    let in_utc = || jiff::tz::Offset::UTC.to_timestamp(text.parse().ok()?).ok();
    text.parse::<jiff::Timestamp>()
        .ok()
        .or_else(in_utc)?
        .as_second()
        .try_into()
        .ok()
}

fn read_file(file: &InputFile, warnings: &Warnings) -> Result<Option<Report>> {
    let (path, content) = (&file.path, Content::open(&file.path, &())?);
    let (format, extension) = (Format::of(content.head()), file.extension());
    let is_blank = content.head().trim_ascii().is_empty();
    match (format, &*extension) {
        (Format::Junit, _) => return junit::read(path, &content.into_bytes()?, warnings).map(Some),
        (Format::GoTest, _) => return go::read(path, &content.into_bytes()?).map(Some),
        (_, "xml" | "json") if is_blank => {
            return Err(Error::input(path, "the file is empty", super::REWRITE));
        }
        (Format::OtherXml, "xml") => xml::walk(path, &content.into_bytes()?, |_| Ok(()))?,
        (Format::Times, _) | (_, "csv" | "tsv") => {
            return csv::read(path, &content.into_bytes()?).map(Some);
        }
        _ => {}
    }
    if !file.in_folder {
        return Err(Error::input(
            path,
            "this is not a report of test results",
            FORMATS,
        ));
    }
    // Surefire writes a summary in words beside each report.
    if extension != "txt" {
        warnings.add("skipped, as it holds no test results", path, None);
    }
    Ok(None)
}

/// Whether a file is what a runner, or `ctsel run`, writes about a run.
pub fn is_report(path: &Path) -> bool {
    let is_report = |head: &[u8]| {
        matches!(Format::of(head), Format::Junit | Format::GoTest)
            || head.starts_with(b"test,seconds")
    };
    path.is_file() && Content::open(path, &()).is_ok_and(|content| is_report(content.head()))
}

/// The reports in a file or folder.
pub fn read_reports(path: &Path, warnings: &Warnings) -> Result<Vec<Report>> {
    let files = discover(&[path.to_owned()], &[])?;
    let reports: Vec<_> = files
        .par_iter()
        .map(|file| read_file(file, warnings))
        .collect();
    let reports: Vec<Report> = reports.into_iter().flatten_ok().try_collect()?;
    reports
        .iter()
        .try_for_each(|report| super::limits::expect_few_tests(path, report.entries.len()))?;
    if reports.is_empty() {
        return Err(Error::input(
            path,
            "no test results were found here",
            FORMATS,
        ));
    }
    Ok(reports)
}

/// The results of one run, under the names of the tests.
pub struct Results {
    pub history: History,
    /// The modules that failed to load.
    pub broken_modules: Vec<String>,
    /// How well results and coverage matched.
    pub notes: Vec<String>,
}

/// Joins the reports from each path to `tests`, which is sorted.
pub fn join_reports(mut given: Vec<(PathBuf, Vec<Report>)>, tests: &[String]) -> Result<Results> {
    let mut broken_modules = Vec::new();
    // Cells are read without their outer spaces, which a test's name may have.
    let padded: BTreeMap<&str, &String> = tests
        .iter()
        .filter(|test| test.trim_ascii() != *test)
        .map(|test| (test.trim_ascii(), test))
        .collect();
    for report in given.iter_mut().flat_map(|(_, reports)| reports) {
        let modules = report.entries.extract_if(.., |entry| entry.is_module);
        broken_modules.extend(
            modules
                .filter(|module| module.outcome == Outcome::Failed)
                .map(|module| module.name),
        );
        let is_known = |name: &String| tests.binary_search(name).is_ok();
        for entry in &mut report.entries {
            padded
                .get(&*entry.name)
                .filter(|_| !is_known(&entry.name))
                .inspect(|test| entry.name.clone_from(test));
        }
        let has_name = |rule: Rule, entry: &Entry| {
            rule.candidates(entry)
                .is_some_and(|(_, names)| names.iter().any(is_known))
        };
        join::fold_subtests(&mut report.entries, |entry| {
            has_name(Rule::AsWritten, entry) || has_name(Rule::Go, entry)
        });
    }
    let entries = given
        .iter()
        .flat_map(|(_, reports)| reports)
        .flat_map(|report| &report.entries)
        .collect_vec();
    let joined = join::join(&entries, tests);
    let (mut rest, mut seen, mut timestamps) = (
        &joined[..],
        BTreeMap::<String, Vec<Observation>>::new(),
        Vec::new(),
    );
    for (path, reports) in &given {
        let own = &rest[..reports.iter().map(|report| report.entries.len()).sum()];
        if !tests.is_empty() && !own.is_empty() && !own.iter().any(|joined| joined.has_coverage) {
            return Err(no_match(path, own, tests));
        }
        for report in reports {
            let own = rest.split_off(..report.entries.len()).unwrap_or_default();
            observations(report, own).for_each(|(test, observation)| {
                seen.entry(test.to_owned()).or_default().push(observation)
            });
            timestamps.extend(report.timestamp);
        }
    }
    let notes = if tests.is_empty() {
        Vec::new()
    } else {
        describe(&seen, tests)
    };
    Ok(Results {
        history: History::of_one_run(seen, timestamps.into_iter().min()),
        broken_modules,
        notes,
    })
}

/// One observation for each test of a report. Times add up; a failure and a pass of the same case are flaky.
fn observations<'a>(
    report: &'a Report,
    joined: &'a [Joined],
) -> impl Iterator<Item = (&'a str, Observation)> {
    let sorted = joined
        .iter()
        .zip(&report.entries)
        .sorted_by_key(|(joined, entry)| (&joined.test, &entry.class, &entry.name))
        .collect_vec();
    let tests = sorted.chunk_by(|a, b| a.0.test == b.0.test).map(|cases| {
        let times = cases.iter().filter_map(|(joined, entry)| {
            let zero = if joined.rule == Rule::Go {
                GO_RESOLUTION
            } else {
                report.zero
            };
            let time = entry.time?.0
                + if joined.rule == Rule::File {
                    entry.file_overhead.0
                } else {
                    0
                };
            // The cases of a file are within the file's time already.
            Some(if time > 0 || joined.rule == Rule::File {
                time
            } else {
                zero.0
            })
        });
        let time = times.reduce(u64::saturating_add).map(|time| {
            if time == 0 {
                report.zero
            } else {
                Micros(time).min(Micros::LONGEST_TEST)
            }
        });
        let tries = cases.chunk_by(|a, b| (&a.1.class, &a.1.name) == (&b.1.class, &b.1.name));
        let outcomes = tries.filter_map(|tries| {
            tries
                .iter()
                .map(|(_, entry)| entry.outcome)
                .reduce(|before, now| match (before, now) {
                    // In a file, two cases may well have one title.
                    (Outcome::Failed, Outcome::Passed | Outcome::Flaky)
                    | (Outcome::Passed | Outcome::Flaky, Outcome::Failed)
                        if tries[0].0.rule != Rule::File =>
                    {
                        Outcome::Flaky
                    }
                    _ => before.max(now),
                })
        });
        (
            &*cases[0].0.test,
            Observation {
                run: 0,
                time,
                outcome: outcomes.max().unwrap_or(Outcome::Skipped),
            },
        )
    });
    tests.collect_vec().into_iter()
}

fn near_misses<'a>(results: impl Iterator<Item = &'a str>, tests: &[&str]) -> Vec<String> {
    let miss = |result| {
        Some(format!(
            "`{}` is near `{}`",
            printable(result),
            printable(nearest(result, tests.iter().copied())?)
        ))
    };
    results.take(3).filter_map(miss).collect()
}

fn no_match(path: &Path, joined: &[Joined], tests: &[String]) -> Error {
    let misses = near_misses(
        joined.iter().map(|joined| &*joined.test),
        &tests.iter().map(String::as_str).collect_vec(),
    );
    let misses: String = misses.iter().map(|miss| format!("\n  {miss}")).collect();
    let (result, test) = (printable(&joined[0].test), printable(&tests[0]));
    let cause = format!(
        "none of its tests matches a known test: it has `{result}`, and the known ones are like `{test}`{misses}"
    );
    let hint = "name each coverage file, or its TN record, after its test. Coverage by test file needs a report that names \
                the files; for jest-junit, set JEST_JUNIT_ADD_FILE_ATTRIBUTE=true";
    Error::input(path, cause, hint)
}

fn describe(seen: &BTreeMap<String, Vec<Observation>>, tests: &[String]) -> Vec<String> {
    let without_result = tests
        .iter()
        .filter(|test| !seen.contains_key(*test))
        .map(String::as_str)
        .collect_vec();
    let matched = tests.len() - without_result.len();
    let mut note = format!(
        "results: {} of {} matched coverage",
        grouped(matched as u64),
        counted(seen.len(), "test")
    );
    if !without_result.is_empty() {
        note += &format!(
            "; {} with coverage had no result",
            counted(without_result.len(), "test")
        );
    }
    let unmatched = seen
        .keys()
        .filter(|test| tests.binary_search(test).is_err())
        .map(String::as_str);
    [note]
        .into_iter()
        .chain(
            near_misses(unmatched, &without_result)
                .iter()
                .map(|miss| format!("  not joined: {miss}")),
        )
        .collect()
}
