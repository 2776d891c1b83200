//! The events of `go test -json`.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::Path;

use bstr::ByteSlice;
use ctsel_base::error::{Error, Result};
use ctsel_base::json;
use serde::Deserialize;

use super::{Entry, GO_RESOLUTION, Report, time_of, timestamp_of};
use crate::index::Outcome;
use crate::read::REWRITE;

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

pub(super) fn read(path: &Path, bytes: &[u8]) -> Result<Report> {
    let mut report = Report {
        zero: GO_RESOLUTION,
        ..Report::default()
    };
    let mut running = BTreeSet::new();
    let mut unended = BTreeSet::new();
    // Build errors come as plain text between the events.
    for (line, number) in bytes
        .lines()
        .zip(1..)
        .filter(|(line, _)| line.trim_ascii_start().starts_with(b"{"))
    {
        let event: Event = json::parse(path, "output of `go test -json`", line)
            .map_err(|error| error.at_line(number))?;
        if report.timestamp.is_none() {
            report.note_time(event.time.and_then(timestamp_of));
        }
        let entry = |test, time, outcome| Entry {
            class: Some(event.package.to_string()),
            ..Entry::named(test, time, outcome)
        };
        let outcome = match event.action {
            "pass" => Outcome::Passed,
            "fail" => Outcome::Failed,
            "skip" => Outcome::Skipped,
            "run" => {
                unended.insert(event.package.clone());
                running.extend(event.test.map(|test| (event.package, test)));
                continue;
            }
            _ => continue,
        };
        if let Some(test) = event.test {
            running.remove(&(event.package.clone(), test.clone()));
            report.entries.push(entry(
                test,
                event
                    .elapsed
                    .and_then(time_of)
                    .filter(|_| outcome != Outcome::Skipped),
                outcome,
            ));
            continue;
        }
        // A panic or a timeout ends a package without a word about the tests that were running. Before Go 1.20,
        // a test's verdict is also lost after output with no line end.
        let cut_short = running.extract_if(.., |(package, _)| *package == event.package);
        report
            .entries
            .extend(cut_short.map(|(_, test)| entry(test, None, outcome)));
        if !unended.remove(&event.package) && outcome == Outcome::Failed {
            report.entries.push(Entry {
                is_module: true,
                ..Entry::named(event.package.to_string(), None, outcome)
            });
        }
    }
    match unended.first() {
        Some(package) => Err(Error::input(
            path,
            format!("the file is cut short: the package {package} has no verdict"),
            REWRITE,
        )),
        None => Ok(report),
    }
}
