//! Times and outcomes.

mod csv;

use std::collections::BTreeMap;
use std::path::PathBuf;

use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3;

use super::discover::{InputFile, discover};
use super::open::Content;
use super::warnings::Warnings;
use crate::amount::Micros;
use crate::error::{Error, Result};
use crate::index::history::{History, Observation, RunInfo};
use crate::index::{Coverage, Outcome};
use crate::text::{counted, printable, suggestion};

/// What a report says about one test.
struct Entry {
    name: String,
    time: Option<Micros>,
    outcome: Outcome,
}

struct Report {
    entries: Vec<Entry>,
}

fn outcome_named(status: &[u8]) -> Option<Outcome> {
    Some(match &status.trim_ascii().to_ascii_lowercase()[..] {
        b"" | b"pass" | b"passed" | b"ok" | b"success" | b"xfail" | b"xfailed" | b"xpass" | b"xpassed" => {
            Outcome::Passed
        }
        b"fail" | b"failed" | b"failure" | b"error" | b"errored" | b"timeout" | b"crashed" => Outcome::Failed,
        b"skip" | b"skipped" | b"ignored" | b"disabled" | b"notrun" => Outcome::Skipped,
        b"flaky" => Outcome::Flaky,
        _ => return None,
    })
}

/// Whether the start of a file shows a report of results.
pub(super) fn recognises(head: &[u8]) -> bool {
    csv::recognises(head)
}

fn read_file(file: &InputFile, warnings: &Warnings) -> Result<Option<Report>> {
    let content = Content::open(&file.path, &())?;
    if file.in_folder && !recognises(content.head()) && !["csv", "tsv"].contains(&&*file.extension()) {
        warnings.add("skipped, as it holds no test results", &file.path, None);
        return Ok(None);
    }
    csv::read(&file.path, &content.into_bytes()?).map(Some)
}

/// Reads the reports of one run, under the names that `coverage` has for their tests.
pub(super) fn read(paths: &[PathBuf], coverage: &Coverage, warnings: &Warnings) -> Result<History> {
    let files = discover(paths, &[])?;
    let reports: Vec<_> = files.par_iter().map(|file| read_file(file, warnings)).collect();
    let mut tests: BTreeMap<String, Vec<Observation>> = BTreeMap::new();
    for report in reports {
        let mut entries = report?.map(|report| report.entries).unwrap_or_default();
        entries.par_sort_by(|a, b| a.name.cmp(&b.name));
        entries.dedup_by(|later, first| {
            let same = later.name == first.name;
            if same {
                first.time =
                    first.time.into_iter().chain(later.time).reduce(|a, b| Micros(a.0 + b.0).min(Micros::LONGEST_TEST));
                first.outcome = first.outcome.max(later.outcome);
            }
            same
        });
        for Entry { name, time, outcome } in entries {
            tests.entry(name).or_default().push(Observation { run: 0, time, outcome });
        }
    }
    let Some(example) = tests.keys().next() else {
        return Err(Error::input(
            &paths[0],
            "no test results were found",
            "give a CSV file with the columns `test,seconds`",
        ));
    };
    if !coverage.tests().is_empty() && tests.keys().all(|name| coverage.test_id(name).is_none()) {
        let cause = format!(
            "none of its {} has coverage: it names `{}`{}",
            counted(tests.len(), "test"),
            printable(example),
            suggestion(example, coverage.tests().iter().map(String::as_str))
        );
        let hint = format!("name the tests as the coverage does, like `{}`", printable(&coverage.tests()[0]));
        return Err(Error::input(&paths[0], cause, hint));
    }
    let mut digest = Xxh3::new();
    for (name, seen) in &mut tests {
        seen.sort_unstable();
        digest.update(name.as_bytes());
        for seen in seen {
            digest.update(&seen.time.unwrap_or_default().0.to_le_bytes());
            digest.update(&[seen.outcome as u8]);
        }
    }
    Ok(History { runs: vec![RunInfo { digest: digest.digest(), ..RunInfo::default() }], tests })
}
