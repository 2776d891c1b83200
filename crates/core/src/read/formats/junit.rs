//! JUnit XML. Suites nest and hold cases, and the children of a case say how it ended.

use std::path::Path;

use ctsel_base::amount::Micros;
use ctsel_base::error::{Cause, Result};
use ctsel_base::sheet::number;
use ctsel_base::warnings::{Oddity, Warnings};
use ctsel_base::xml::{self, Element, Step};

use super::format::{Format, Kind};
use super::times::is_ambiguous;
use crate::index::Outcome;
use crate::read::entry::{Entry, GO_ZERO, Properties, Report, time_if_run, time_of, timestamp_of};

pub(super) const FORMAT: Format = Format {
    recognises: |head| head.has_root("testsuites") || head.has_root("testsuite"),
    kind: Kind::Results(read),
};

/// CTest fails a test with one of these messages, though its report has the test as skipped.
const COULD_NOT_RUN: [&str; 5] = [
    "Unable to find executable",
    "Required Files Missing",
    "Fixture dependency failed",
    "Missing Configuration",
    "Failed to start",
];

/// pytest reports a module that it could not load as a case with one of these messages.
const MODULE_NOT_LOADED: [&str; 2] = ["collection skipped", "collection failure"];

struct Suite {
    name: String,
    file: Option<String>,
    time: Option<Micros>,
    /// Where its cases start among the report's entries.
    first_entry: usize,
    has_suites: bool,
}

#[derive(Default)]
struct Parser {
    report: Report,
    /// The suites that are open, from the outside in.
    suites: Vec<Suite>,
    /// The case that is open.
    case: Option<Entry>,
    ambiguous_times: u64,
    /// Those of each suite and case that is open.
    properties: Vec<Properties>,
}

/// Reads `bytes`, which are the file at `path`.
pub fn read(path: &Path, bytes: &[u8], warnings: &Warnings) -> Result<Report> {
    let mut parser = Parser::default();
    xml::walk(path, bytes, |step| parser.step(step))?;
    if parser.ambiguous_times > 0 {
        warnings.add_many(Oddity::AmbiguousTime, path, None, parser.ambiguous_times);
    }
    Ok(parser.report)
}

impl Parser {
    fn step(&mut self, step: Step) -> Result<(), Cause> {
        match step {
            Step::Open("testsuite" | "testsuites", suite) => self.open_suite(&suite)?,
            Step::Close("testsuite" | "testsuites") => self.close_suite(),
            Step::Open("testcase", case) => self.open_case(&case)?,
            Step::Close("testcase") => self.close_case(),
            Step::Open("property", property) => self.add_property(&property)?,
            Step::Open(tag, child) if let Some(case) = &mut self.case => {
                note_outcome(case, tag, &child)?
            }
            _ => {}
        }
        Ok(())
    }

    fn open_suite(&mut self, suite: &Element) -> Result<(), Cause> {
        // The run began with its earliest suite.
        if let Some(start) = suite.get("timestamp")?.as_deref().and_then(timestamp_of) {
            let earliest = self.report.timestamp.get_or_insert(start);
            *earliest = start.min(*earliest);
        }

        let mut name = non_empty(suite, "name")?;
        if let Some(outer) = self.suites.last_mut() {
            outer.has_suites = true;
            name.get_or_insert_with(|| outer.name.clone());
        }

        self.properties.push(Vec::new());
        self.suites.push(Suite {
            name: name.unwrap_or_default(),
            file: non_empty(suite, "file")?,
            time: suite.get("time")?.as_deref().and_then(parse_time),
            first_entry: self.report.entries.len(),
            has_suites: false,
        });
        Ok(())
    }

    fn close_suite(&mut self) {
        let Some(suite) = self.suites.pop() else {
            return;
        };
        self.close_properties(suite.first_entry);
        if let Some(time) = suite.time
            && !suite.has_suites
        {
            note_file_overhead(&mut self.report.entries[suite.first_entry..], time);
        }
    }

    fn open_case(&mut self, case: &Element) -> Result<(), Cause> {
        let time = case.get("time")?.unwrap_or_default();
        if is_ambiguous(time.as_bytes()) {
            self.ambiguous_times += 1;
        }
        let outcome = match case.get("status")?.as_deref() {
            Some("notrun" | "disabled") => Outcome::Skipped,
            Some("fail") => Outcome::Failed,
            _ => Outcome::Passed,
        };

        // What a case does not say, its suite may.
        let suite = self.suites.last();
        let class = non_empty(case, "classname")?.or_else(|| Some(suite?.name.clone()));
        let file = non_empty(case, "file")?.or_else(|| suite?.file.clone());
        let name = case.required("name")?.into_owned();

        self.properties.push(Vec::new());
        self.case = Some(Entry {
            class: class.filter(|class| !class.is_empty()),
            file,
            ..Entry::named(name, parse_time(&time), outcome)
        });
        Ok(())
    }

    fn close_case(&mut self) {
        if let Some(mut case) = self.case.take() {
            case.time = time_if_run(case.time, case.outcome);
            self.report.entries.push(case);
            self.close_properties(self.report.entries.len() - 1);
        }
    }

    fn add_property(&mut self, property: &Element) -> Result<(), Cause> {
        let name = non_empty(property, "name")?.unwrap_or_default();
        // A value that cannot be read is no reason to lose the times.
        let value = non_empty(property, "value")
            .ok()
            .flatten()
            .unwrap_or_default();

        if name == "go.version" {
            self.report.zero = GO_ZERO;
        }
        if let Some(innermost) = self.properties.last_mut() {
            innermost.push((name, value));
        }
        Ok(())
    }

    /// Gives the properties of the innermost suite or case to the entries from `first_entry` on.
    fn close_properties(&mut self, first_entry: usize) {
        if let Some(properties) = self.properties.pop()
            && !properties.is_empty()
        {
            let entries = first_entry..self.report.entries.len();
            self.report.properties.push((entries, properties));
        }
    }
}

/// The value of an attribute, unless it is absent or empty.
fn non_empty(element: &Element, name: &str) -> Result<Option<String>, Cause> {
    let value = element.get(name)?;
    Ok(value.filter(|value| !value.is_empty()).map(String::from))
}

fn parse_time(seconds: &str) -> Option<Micros> {
    time_of(number(seconds.as_bytes())?)
}

/// Takes what a child of a case, such as `<failure>`, says about how the case ended.
fn note_outcome(case: &mut Entry, tag: &str, child: &Element) -> Result<(), Cause> {
    let message = child.get("message").ok().flatten().unwrap_or_default();
    case.outcome = match tag {
        // A test that is expected to fail did run.
        "skipped" if child.get("type")?.as_deref() == Some("pytest.xfail") => return Ok(()),
        "skipped" if COULD_NOT_RUN.contains(&&*message) => Outcome::Failed,
        "skipped" if case.outcome == Outcome::Passed => Outcome::Skipped,
        "failure" | "error" => Outcome::Failed,
        "flakyFailure" | "flakyError" | "rerun" => case.outcome.max(Outcome::Flaky),
        _ => return Ok(()),
    };
    case.is_module |= MODULE_NOT_LOADED.contains(&&*message);
    Ok(())
}

/// Where a suite is one file, gives its first timed case the time that is in none of its cases.
fn note_file_overhead(cases: &mut [Entry], suite_time: Micros) {
    let is_one_file = cases
        .windows(2)
        .all(|pair| pair[0].source_file() == pair[1].source_file());
    if !is_one_file {
        return;
    }
    let in_cases: Micros = cases.iter().filter_map(|case| case.time).sum();
    if let Some(first) = cases.iter_mut().find(|case| case.time.is_some()) {
        first.file_overhead = Micros(suite_time.0.saturating_sub(in_cases.0));
    }
}
