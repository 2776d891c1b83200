//! Teamscale's testwise coverage, which has each test's lines, time and outcome.

use std::borrow::Cow;

use ctsel_base::error::Result;
use ctsel_base::json;
use ctsel_base::text::{excerpt, printable};
use rayon::prelude::*;
use serde::Deserialize;

use super::Source;
use super::limits::Spans;
use super::results::{Entry, Report, outcome_named, time_of};
use crate::index::Outcome;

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
    #[serde(borrow)]
    covered_lines: Cow<'a, str>,
}

/// `35-37` or `41`.
fn range(text: &str, spanned: &Spans) -> Result<std::ops::RangeInclusive<u32>, String> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let ends = first.trim().parse().ok().zip(last.trim().parse().ok());
    ends.ok_or_else(|| format!("{} is no range of lines", excerpt(text.as_bytes())))
        .and_then(|(first, last)| spanned.take(first, last))
}

pub(super) fn read(source: &Source, bytes: &[u8]) -> Result<Report> {
    let document: Document = json::parse(source.path(), "testwise coverage", bytes)?;
    let spanned = Spans::for_file(bytes);
    let entries: Vec<_> = document
        .tests
        .into_par_iter()
        .map(|test| read_test(source, test, &spanned))
        .collect();
    Ok(Report {
        entries: entries.into_iter().collect::<Result<_>>()?,
        ..Report::default()
    })
}

fn read_test(source: &Source, test: Test, spanned: &Spans) -> Result<Entry> {
    let fault = |cause: String| {
        source.fault(format!(
            "in the test `{}`, {cause}",
            printable(&test.uniform_path)
        ))
    };
    let mut writer = source.writer();
    for (folder, file) in test
        .paths
        .iter()
        .flat_map(|folder| folder.files.iter().map(move |file| (&folder.path, file)))
    {
        let folder = folder
            .as_deref()
            .filter(|folder| !folder.is_empty())
            .unwrap_or(".");
        writer.open_file(format!("{folder}/{}", file.file_name).as_bytes());
        for part in file
            .covered_lines
            .split(',')
            .filter(|part| !part.trim().is_empty())
        {
            let lines = range(part, spanned).map_err(fault)?;
            lines.for_each(|line| writer.line(line, true));
        }
    }
    writer.submit_as(&test.uniform_path);
    let result = test.result.as_deref().unwrap_or_default().as_bytes();
    let outcome =
        outcome_named(result).ok_or_else(|| fault(format!("{} is no result", excerpt(result))))?;
    let time = test
        .duration
        .and_then(time_of)
        .filter(|_| outcome != Outcome::Skipped);
    Ok(Entry::named(test.uniform_path, time, outcome))
}
