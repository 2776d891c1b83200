//! JUnit XML. Suites nest and hold cases, and the children of a case say how it ended.

mod case;
mod suite;

use std::path::Path;

use ctsel_base::amount::Micros;
use ctsel_base::error::{Cause, Result};
use ctsel_base::sheet::number;
use ctsel_base::warnings::{Oddity, Warnings};
use ctsel_base::xml::{self, Element, Step};

use self::case::Case;
use self::suite::{Suite, is_one_jvm_class};
use super::format::{Format, Kind};
use super::times::is_ambiguous;
use crate::index::Outcome;
use crate::read::entry::{self, Entry, GO_ZERO, Properties, Report, time_of, timestamp_of};

pub(super) const FORMAT: Format = Format {
    recognises: |head| head.has_root("testsuites") || head.has_root("testsuite"),
    kind: Kind::Results(read),
};

#[derive(Default)]
struct Parser {
    report: Report,
    /// The suites that are open, from the outside in.
    suites: Vec<Suite>,
    case: Option<OpenCase>,
    ambiguous_times: u64,
    /// Those of each suite and case that is open.
    properties: Vec<Properties>,
    /// The suites whose time tells of a set-up only if the report has cases outside them.
    may_wrap_the_run: Vec<Wrapper>,
}

/// A case, and where it says that it is.
struct OpenCase {
    case: Case,
    class: Option<String>,
    file: Option<String>,
}

struct Wrapper {
    place: usize,
    cases: usize,
}

/// Reads `bytes`, which are the file at `path`.
pub fn read(path: &Path, bytes: &[u8], warnings: &Warnings) -> Result<Report> {
    let mut parser = Parser::default();
    xml::walk(path, bytes, |step| parser.step(step))?;
    if parser.ambiguous_times > 0 {
        warnings.add_many(Oddity::AmbiguousTime, path, None, parser.ambiguous_times);
    }

    let mut report = parser.report;
    for Wrapper { place, cases } in parser.may_wrap_the_run {
        report.suites[place].shares_setup = cases < report.entries.len();
    }
    Ok(report)
}

impl Parser {
    fn step(&mut self, step: Step) -> Result<(), Cause> {
        match without_namespace(step) {
            Step::Open("testsuite" | "testsuites", suite) => self.open_suite(&suite)?,
            Step::Close("testsuite") => self.close_suite()?,
            Step::Close("testsuites") => self.close_list_of_suites(),
            Step::Open("testcase", case) => self.open_case(&case)?,
            Step::Close("testcase") => self.close_case()?,
            Step::Open("property", property) => self.add_property(&property)?,
            Step::Open(tag, child) if let Some(open) = &mut self.case => {
                open.case.add_child(tag, &child)?;
            }
            Step::Open("failure" | "error", _) if let Some(suite) = self.suites.last_mut() => {
                suite.has_own_failure = true;
            }
            _ => {}
        }
        Ok(())
    }

    fn open_suite(&mut self, element: &Element) -> Result<(), Cause> {
        // The run began with its earliest suite.
        if let Some(start) = element.get("timestamp")?.as_deref().and_then(timestamp_of) {
            let earliest = self.report.timestamp.get_or_insert(start);
            *earliest = start.min(*earliest);
        }

        let mut suite = Suite::open(element, self.report.suites.len(), self.report.entries.len())?;
        if let Some(outer) = self.suites.last_mut() {
            outer.has_suites = true;
            if suite.name.is_empty() {
                suite.name.clone_from(&outer.name);
            }
        }

        self.report.suites.push(entry::Suite {
            name: suite.name.clone(),
            outer: self.suites.last().map(|outer| outer.place),
            time: suite.time,
            shares_setup: false,
        });
        self.properties.push(Vec::new());
        self.suites.push(suite);
        Ok(())
    }

    /// `<testsuites>` is a whole run. Its counts say nothing of tests: gotestsum's `errors` are
    /// lines of stderr.
    fn close_list_of_suites(&mut self) {
        if let Some(list) = self.suites.pop() {
            self.close_properties(list.first_entry);
        }
    }

    fn close_suite(&mut self) -> Result<(), Cause> {
        let Some(suite) = self.suites.pop() else {
            return Ok(());
        };

        let cases = &mut self.report.entries[suite.first_entry..];
        let own_failure = suite.own_failure(cases)?;
        if !suite.has_suites {
            if self.report.zero == GO_ZERO {
                suite.settle_go_cases(cases);
            } else {
                suite.settle_cases(cases);
            }
            note_file_overhead(cases, suite.time.unwrap_or_default());
        }
        self.judge_setup(&suite);

        self.report.entries.extend(own_failure);
        self.close_properties(suite.first_entry);
        Ok(())
    }

    /// Decides whether the time that a suite has beyond its contents is a set-up.
    fn judge_setup(&mut self, suite: &Suite) {
        let cases = &self.report.entries[suite.first_entry..];
        let lacks_time = |case: &Entry| case.time.is_none() && case.outcome != Outcome::Skipped;
        if suite.is_whole_run() || suite.has_other_tries || cases.iter().any(lacks_time) {
            return;
        }

        // Surefire and Gradle write a file for each class, and may give it a name for display.
        let is_file_of_class = self.suites.is_empty() && is_one_jvm_class(cases);
        if is_file_of_class || (suite.has_classes && suite.is_named_for(cases)) {
            self.report.suites[suite.place].shares_setup = true;
        } else {
            self.may_wrap_the_run.push(Wrapper {
                place: suite.place,
                cases: cases.len(),
            });
        }
    }

    fn open_case(&mut self, element: &Element) -> Result<(), Cause> {
        if self.case.is_some() {
            return Err("a <testcase> starts before the last one has ended".into());
        }
        let time = element.get("time")?.unwrap_or_default();
        if is_ambiguous(time.as_bytes()) {
            self.ambiguous_times += 1;
        }

        self.properties.push(Vec::new());
        self.case = Some(OpenCase {
            case: Case::open(element, parse_time(&time))?,
            class: non_empty(element, "classname")?,
            file: non_empty(element, "file")?,
        });
        Ok(())
    }

    fn close_case(&mut self) -> Result<(), Cause> {
        let Some(OpenCase { case, class, file }) = self.case.take() else {
            return Ok(());
        };
        let has_other_tries = case.has_other_tries;
        let mut entry = Entry {
            class,
            file,
            ..case.close()?
        };

        if let Some(suite) = self.suites.last_mut() {
            entry.suite = Some(suite.place);
            suite.has_other_tries |= has_other_tries;
            suite.has_classes |= entry.class.is_some();

            // What a case does not say, its suite may.
            if entry.class.is_none() && !suite.name.is_empty() {
                entry.class = Some(suite.name.clone());
            }
            if entry.file.is_none() {
                entry.file.clone_from(&suite.file);
            }
        }
        self.report.entries.push(entry);
        self.close_properties(self.report.entries.len() - 1);
        Ok(())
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

fn without_namespace(step: Step) -> Step {
    fn local_name(tag: &str) -> &str {
        tag.rsplit(':').next().unwrap_or(tag)
    }
    match step {
        Step::Open(tag, element) => Step::Open(local_name(tag), element),
        Step::Close(tag) => Step::Close(local_name(tag)),
        Step::Text(_) => step,
    }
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
