//! Teamscale's testwise coverage, which has each test's lines, time and outcome.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use ctsel_base::error::{Cause, Result};
use ctsel_base::json;
use ctsel_base::open::Content;
use ctsel_base::text::{excerpt, printable};
use rayon::prelude::*;
use serde::Deserialize;

use super::format::{Format, Kind};
use crate::index::Writer;
use crate::read::coverage_file::{CoverageFile, Found};
use crate::read::entry::{Entry, Report, outcome_named, time_if_run, time_of};
use crate::read::limits::RangeAllowance;

pub(super) const FORMAT: Format = Format {
    recognises: |head| head.is_json_with("\"uniformPath\""),
    kind: Kind::Coverage(read),
};

#[derive(Deserialize)]
struct Document<'a> {
    #[serde(borrow)]
    tests: Vec<Test<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Test<'a> {
    uniform_path: String,
    duration: Option<f64>,
    result: Option<String>,
    #[serde(default, borrow)]
    paths: Vec<Folder<'a>>,
}

#[derive(Deserialize)]
struct Folder<'a> {
    path: Option<String>,
    #[serde(borrow)]
    files: Vec<File<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File<'a> {
    #[serde(borrow)]
    file_name: Cow<'a, str>,
    /// Such as `35-37,41`.
    #[serde(borrow)]
    covered_lines: Cow<'a, str>,
}

fn read(file: &CoverageFile, content: Content) -> Result<Found> {
    let bytes = content.into_bytes()?;
    let document: Document = json::parse(file.path(), "testwise coverage", &bytes)?;

    // All tests are read before an error is picked, so that the first one is told.
    let allowance = RangeAllowance::for_file(&bytes);
    let entries: Vec<Result<Entry>> = document
        .tests
        .into_par_iter()
        .map(|test| {
            read_test(&test, &allowance, file.writer()).map_err(|cause| {
                let part = format!("in the test `{}`", printable(&test.uniform_path));
                file.error(cause.within(&part))
            })
        })
        .collect();

    Ok(Found::TestsWithResults(Report {
        entries: entries.into_iter().collect::<Result<_>>()?,
        ..Report::default()
    }))
}

/// Submits a test's lines, and returns its result.
fn read_test(test: &Test, allowance: &RangeAllowance, mut writer: Writer) -> Result<Entry, Cause> {
    for folder in &test.paths {
        write_folder(folder, allowance, &mut writer)?;
    }
    writer.submit_as(&test.uniform_path);

    let result = test.result.as_deref().unwrap_or("passed").as_bytes();
    let Some(outcome) = outcome_named(result) else {
        return Err(Cause::Damaged(format!("{} is no result", excerpt(result))));
    };
    let time = time_if_run(test.duration.and_then(time_of), outcome);
    Ok(Entry::named(test.uniform_path.clone(), time, outcome))
}

fn write_folder(
    folder: &Folder,
    allowance: &RangeAllowance,
    writer: &mut Writer,
) -> Result<(), Cause> {
    let path = match folder.path.as_deref() {
        None | Some("") => ".",
        Some(path) => path,
    };
    for source in &folder.files {
        writer.open_file(format!("{path}/{}", source.file_name).as_bytes());
        for part in source.covered_lines.split(',') {
            if part.trim().is_empty() {
                continue;
            }
            for line in range(part, allowance)? {
                writer.line(line, true);
            }
        }
    }
    Ok(())
}

/// Reads `35-37` or `41`.
fn range(text: &str, allowance: &RangeAllowance) -> Result<RangeInclusive<u32>, Cause> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    if let Ok(first) = first.trim().parse()
        && let Ok(last) = last.trim().parse()
    {
        return allowance.take(first, last);
    }
    let text = excerpt(text.as_bytes());
    Err(Cause::Damaged(format!("{text} is no range of lines")))
}
