//! JUnit XML.

use std::path::Path;

use ctsel_base::amount::Micros;
use ctsel_base::error::Result;
use ctsel_base::sheet::number;
use ctsel_base::warnings::Warnings;
use ctsel_base::xml;
use ctsel_base::xml::{Element, Step};

use super::csv::is_ambiguous;
use super::{Entry, GO_RESOLUTION, Properties, Report, time_of, timestamp_of};
use crate::index::Outcome;

const AMBIGUOUS: &str = "a time like `2,345` is read with a decimal comma";
/// CTest fails such tests, though its report has them as skipped.
const COULD_NOT_RUN: [&str; 5] = [
    "Unable to find executable",
    "Required Files Missing",
    "Fixture dependency failed",
    "Missing Configuration",
    "Failed to start",
];

struct Suite {
    name: String,
    file: Option<String>,
    time: Option<Micros>,
    first_entry: usize,
    has_suites: bool,
}

#[derive(Default)]
struct Parser {
    report: Report,
    suites: Vec<Suite>,
    case: Option<Entry>,
    ambiguous_times: u64,
    /// Those of each suite and case that is open.
    properties: Vec<Properties>,
}

pub fn read(path: &Path, bytes: &[u8], warnings: &Warnings) -> Result<Report> {
    let mut parser = Parser::default();
    xml::walk(path, bytes, |step| parser.step(step))?;
    if parser.ambiguous_times > 0 {
        warnings.add_many(AMBIGUOUS, path, None, parser.ambiguous_times);
    }
    Ok(parser.report)
}

fn present(element: &Element, name: &str) -> Result<Option<String>, String> {
    Ok(element
        .get(name)?
        .filter(|value| !value.is_empty())
        .map(String::from))
}

impl Parser {
    fn step(&mut self, step: Step) -> Result<(), String> {
        match (step, &mut self.case) {
            (Step::Open("testsuite" | "testsuites", suite), _) => self.open_suite(&suite)?,
            (Step::Close("testsuite" | "testsuites"), _) => self.close_suite(),
            (Step::Open("testcase", case), _) => self.open_case(&case)?,
            (Step::Close("testcase"), _) => self.close_case(),
            (Step::Open("property", property), _) => {
                let [name, value] = [
                    present(&property, "name")?,
                    present(&property, "value").ok().flatten(),
                ]
                .map(Option::unwrap_or_default);
                if name == "go.version" {
                    self.report.zero = GO_RESOLUTION;
                }
                self.properties
                    .last_mut()
                    .into_iter()
                    .for_each(|open| open.push((name.clone(), value.clone())));
            }
            (Step::Open(child, element), Some(case)) => {
                let message = element.get("message").ok().flatten();
                let outcome = match child {
                    "skipped" if element.get("type")?.as_deref() == Some("pytest.xfail") => {
                        return Ok(());
                    }
                    "skipped"
                        if message
                            .as_deref()
                            .is_some_and(|message| COULD_NOT_RUN.contains(&message)) =>
                    {
                        Outcome::Failed
                    }
                    "skipped" if case.outcome == Outcome::Passed => Outcome::Skipped,
                    "failure" | "error" => Outcome::Failed,
                    "flakyFailure" | "flakyError" | "rerun" => case.outcome.max(Outcome::Flaky),
                    _ => return Ok(()),
                };
                case.outcome = outcome;
                // pytest reports a module that it could not load as a case.
                case.is_module |= matches!(
                    message.as_deref(),
                    Some("collection skipped" | "collection failure")
                );
            }
            _ => {}
        }
        Ok(())
    }

    fn open_suite(&mut self, suite: &Element) -> Result<(), String> {
        self.report
            .note_time(suite.get("timestamp")?.as_deref().and_then(timestamp_of));
        let outer = self.suites.last_mut().map(|outer| {
            outer.has_suites = true;
            outer.name.clone()
        });
        self.properties.push(Vec::new());
        self.suites.push(Suite {
            name: present(suite, "name")?.or(outer).unwrap_or_default(),
            file: present(suite, "file")?,
            time: suite
                .get("time")?
                .and_then(|time| time_of(number(time.as_bytes())?)),
            first_entry: self.report.entries.len(),
            has_suites: false,
        });
        Ok(())
    }

    fn close_properties(&mut self, first_entry: usize) {
        let properties = self
            .properties
            .pop()
            .filter(|properties| !properties.is_empty());
        self.report.properties.extend(
            properties.map(|properties| (first_entry..self.report.entries.len(), properties)),
        );
    }

    fn close_suite(&mut self) {
        self.close_properties(self.suites.last().map_or(0, |suite| suite.first_entry));
        let Some(Suite {
            time: Some(time),
            has_suites: false,
            first_entry,
            ..
        }) = self.suites.pop()
        else {
            return;
        };
        let cases = &mut self.report.entries[first_entry..];
        if cases
            .windows(2)
            .all(|pair| pair[0].source_file() == pair[1].source_file())
        {
            let own: Micros = cases.iter().filter_map(|case| case.time).sum();
            if let Some(first) = cases.iter_mut().find(|case| case.time.is_some()) {
                first.file_overhead = Micros(time.0.saturating_sub(own.0));
            }
        }
    }

    fn open_case(&mut self, case: &Element) -> Result<(), String> {
        let suite = self.suites.last();
        let time = case.get("time")?.unwrap_or_default();
        self.ambiguous_times += u64::from(is_ambiguous(time.as_bytes()));
        let outcome = match case.get("status")?.as_deref() {
            Some("notrun" | "disabled") => Outcome::Skipped,
            Some("fail") => Outcome::Failed,
            _ => Outcome::Passed,
        };
        self.properties.push(Vec::new());
        self.case = Some(Entry {
            class: present(case, "classname")?
                .or_else(|| suite.map(|suite| suite.name.clone()))
                .filter(|class| !class.is_empty()),
            file: present(case, "file")?.or_else(|| suite?.file.clone()),
            ..Entry::named(
                case.required("name")?.into_owned(),
                number(time.as_bytes()).and_then(time_of),
                outcome,
            )
        });
        Ok(())
    }

    fn close_case(&mut self) {
        if let Some(case) = self.case.take() {
            self.report.entries.push(Entry {
                time: case.time.filter(|_| case.outcome != Outcome::Skipped),
                ..case
            });
            self.close_properties(self.report.entries.len() - 1);
        }
    }
}
