//! The events of `go test -json`, one on each line.
//!
//! A file may hold several runs of a package. gotestsum runs it again with only tests that failed,
//! and those are retries. Any other repeat, from `-count` or from a log that was appended, is not.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use bstr::ByteSlice;
use ctsel_base::amount::Micros;
use ctsel_base::error::{Cause, Result};
use ctsel_base::json;
use ctsel_base::warnings::Warnings;
use serde::Deserialize;

use super::format::{Format, Head, Kind, Syntax};
use crate::index::Outcome;
use crate::read::entry::{Entry, GO_ZERO, Report, Suite, time_if_run, time_of, timestamp_of};
use crate::read::retries::mark_flaky_failures;

pub(super) const FORMAT: Format = Format {
    recognises,
    kind: Kind::Results(read),
};

fn recognises(head: &Head) -> bool {
    match head.syntax {
        Syntax::Json => head.has("\"Action\":") || head.starts_with_tokens("{\"Time\":"),
        // Build errors may come before the first event.
        Syntax::Other => head.has("{\"Time\":"),
        Syntax::Xml { .. } => false,
    }
}

/// What happened to a test, or with no test, to a whole package.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event<'a> {
    time: Option<&'a str>,
    action: &'a str,
    #[serde(default, borrow)]
    package: Cow<'a, str>,
    test: Option<String>,
    elapsed: Option<f64>,
}

/// A run of a package that has no verdict yet.
#[derive(Default)]
struct PackageRun {
    entries: Vec<Entry>,
    /// The tests that have started and have no verdict yet.
    running: BTreeSet<String>,
}

#[derive(Default)]
struct Parser<'a> {
    report: Report,
    running: BTreeMap<Cow<'a, str>, PackageRun>,
    /// For each package, its latest run that was no retry, and the retries since.
    tries: BTreeMap<Cow<'a, str>, Vec<Entry>>,
}

fn read(path: &Path, bytes: &[u8], _: &Warnings) -> Result<Report> {
    let mut parser = Parser::default();
    let mut last_line = 1;
    for (line, number) in bytes.lines().zip(1..) {
        last_line = number;
        // Build errors come as plain text between the events.
        if !line.trim_ascii_start().starts_with(b"{") {
            continue;
        }
        let event: Event = json::parse(path, "output of `go test -json`", line)
            .map_err(|error| error.at_line(number))?;
        parser
            .take(event)
            .map_err(|cause| cause.in_file(path).at_line(number))?;
    }
    parser
        .finish()
        .map_err(|cause| cause.in_file(path).at_line(last_line))
}

impl<'a> Parser<'a> {
    fn take(&mut self, event: Event<'a>) -> Result<(), Cause> {
        if self.report.timestamp.is_none() {
            self.report.timestamp = event.time.and_then(timestamp_of);
        }
        match event.action {
            "start" if self.running.contains_key(&event.package) => {
                return Err(cut_short(&event.package));
            }
            "start" | "run" => {
                let run = self.running.entry(event.package).or_default();
                run.running.extend(event.test);
            }
            "pass" => self.end(event, Outcome::Passed),
            "fail" => self.end(event, Outcome::Failed),
            "skip" => self.end(event, Outcome::Skipped),
            _ => {}
        }
        Ok(())
    }

    fn end(&mut self, event: Event<'a>, outcome: Outcome) {
        let time = time_if_run(event.elapsed.and_then(time_of), outcome);
        let Some(name) = event.test else {
            self.end_package(event.package, time, outcome);
            return;
        };
        let run = self.running.entry(event.package).or_default();
        run.running.remove(&name);
        run.entries.push(Entry::named(name, time, outcome));
    }

    fn end_package(&mut self, package: Cow<'a, str>, time: Option<Micros>, outcome: Outcome) {
        let PackageRun {
            mut entries,
            running,
        } = self.running.remove(&package).unwrap_or_default();

        self.report.suites.push(Suite {
            name: package.to_string(),
            outer: None,
            time,
            shares_setup: running.is_empty(),
        });

        // A panic or a timeout ends a package without a word about the tests that were running.
        // Before Go 1.20, a test's verdict is also lost after output with no line end.
        for test in running {
            entries.push(Entry::named(test, None, outcome));
        }
        for entry in &mut entries {
            entry.class = Some(package.to_string());
            entry.suite = Some(self.report.suites.len() - 1);
        }

        // It did not build, or `TestMain` failed.
        if outcome == Outcome::Failed && !entries.iter().any(has_failed) {
            let module = Entry::failed_module(package.to_string());
            self.report.entries.push(module);
        }

        let tries = self.tries.entry(package).or_default();
        if !is_retry(&entries, tries) {
            mark_flaky_failures_across_runs(tries);
            self.report.entries.append(tries);
        }
        tries.extend(entries);
    }

    fn finish(mut self) -> Result<Report, Cause> {
        if let Some(package) = self.running.keys().next() {
            return Err(cut_short(package));
        }
        for mut tries in self.tries.into_values() {
            mark_flaky_failures_across_runs(&mut tries);
            self.report.entries.extend(tries);
        }
        self.report.zero = GO_ZERO;
        Ok(self.report)
    }
}

fn cut_short(package: &str) -> Cause {
    format!("the file is cut short: the package {package} has no verdict").into()
}

fn has_failed(entry: &Entry) -> bool {
    entry.outcome == Outcome::Failed
}

/// Whether a run has only tests that failed `earlier`.
fn is_retry(run: &[Entry], earlier: &[Entry]) -> bool {
    let failures = earlier.iter().filter(|entry| has_failed(entry));
    let failed: BTreeSet<&str> = failures.map(Entry::top_level_name).collect();
    run.iter()
        .all(|entry| failed.contains(entry.top_level_name()))
}

/// Repeats within one run come from `-count`, where any failure fails the test.
fn mark_flaky_failures_across_runs(tries: &mut [Entry]) {
    for run in tries.chunk_by_mut(|a, b| a.suite == b.suite) {
        run.sort_by_key(has_failed);
    }
    mark_flaky_failures(tries);
}
