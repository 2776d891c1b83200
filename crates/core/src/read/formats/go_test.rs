//! The events of `go test -json`, one on each line.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::Path;

use bstr::ByteSlice;
use ctsel_base::amount::Micros;
use ctsel_base::error::{Cause, Result};
use ctsel_base::json;
use ctsel_base::warnings::Warnings;
use serde::Deserialize;

use super::format::{Format, Head, Kind, Syntax};
use crate::index::Outcome;
use crate::read::entry::{Entry, GO_ZERO, Report, time_if_run, time_of, timestamp_of};

pub(super) const FORMAT: Format = Format {
    recognises,
    kind: Kind::Results(read),
};

fn recognises(head: &Head) -> bool {
    match head.syntax {
        Syntax::Json => head.has("\"Action\":"),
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

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct TestName<'a> {
    package: Cow<'a, str>,
    name: String,
}

impl TestName<'_> {
    fn into_entry(self, time: Option<Micros>, outcome: Outcome) -> Entry {
        Entry {
            class: Some(self.package.into_owned()),
            ..Entry::named(self.name, time, outcome)
        }
    }
}

#[derive(Default)]
struct Parser<'a> {
    entries: Vec<Entry>,
    /// The tests that have started and have no verdict yet.
    running_tests: BTreeSet<TestName<'a>>,
    /// The same for packages.
    running_packages: BTreeSet<Cow<'a, str>>,
}

fn read(path: &Path, bytes: &[u8], _: &Warnings) -> Result<Report> {
    let mut parser = Parser::default();
    let mut timestamp = None;
    for (line, number) in bytes.lines().zip(1..) {
        // Build errors come as plain text between the events.
        if !line.trim_ascii_start().starts_with(b"{") {
            continue;
        }
        let event: Event = json::parse(path, "output of `go test -json`", line)
            .map_err(|error| error.at_line(number))?;
        if timestamp.is_none() {
            timestamp = event.time.and_then(timestamp_of);
        }

        match event.action {
            "run" => parser.start(event),
            "pass" => parser.end(event, Outcome::Passed),
            "fail" => parser.end(event, Outcome::Failed),
            "skip" => parser.end(event, Outcome::Skipped),
            _ => {}
        }
    }

    if let Some(package) = parser.running_packages.first() {
        let cause = format!("the file is cut short: the package {package} has no verdict");
        return Err(Cause::Damaged(cause).in_file(path));
    }
    Ok(Report {
        entries: parser.entries,
        timestamp,
        zero: GO_ZERO,
        ..Report::default()
    })
}

impl<'a> Parser<'a> {
    fn start(&mut self, event: Event<'a>) {
        let package = event.package;
        self.running_packages.insert(package.clone());
        if let Some(name) = event.test {
            self.running_tests.insert(TestName { package, name });
        }
    }

    fn end(&mut self, event: Event<'a>, outcome: Outcome) {
        let package = event.package;
        let Some(name) = event.test else {
            self.end_package(&package, outcome);
            return;
        };

        let test = TestName { package, name };
        self.running_tests.remove(&test);
        let time = time_if_run(event.elapsed.and_then(time_of), outcome);
        self.entries.push(test.into_entry(time, outcome));
    }

    fn end_package(&mut self, package: &str, outcome: Outcome) {
        // A panic or a timeout ends a package without a word about the tests that were running.
        // Before Go 1.20, a test's verdict is also lost after output with no line end.
        for test in self
            .running_tests
            .extract_if(.., |test| test.package == package)
        {
            self.entries.push(test.into_entry(None, outcome));
        }

        let had_started = self.running_packages.remove(package);
        if !had_started && outcome == Outcome::Failed {
            self.entries.push(Entry {
                is_module: true,
                ..Entry::named(package.to_owned(), None, outcome)
            });
        }
    }
}
