//! The tests that reach some lines.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Range;

use bstr::ByteSlice;
use ctsel_base::amount::Micros;
use ctsel_base::error::{Error, Result};
use ctsel_base::table::{Format, Table, write_json};
use ctsel_base::text::{percent, printable, suggestion};
use ctsel_base::{path, text};
use ctsel_solve::Worth;
use itertools::Itertools;
use serde::Serialize;

use crate::index::Index;
use crate::select::suite::Suite;
use crate::select::{Filters, Options};

/// A test that reaches the lines in question.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reaching {
    /// Its name.
    pub name: String,
    /// Its time, if that is known.
    pub seconds: Option<f64>,
    /// How many of those lines it hits.
    pub lines_here: u64,
    /// How many lines it hits in all. The larger the share of the one in the other, the more specific it is.
    pub lines: u64,
}

/// The tests that reach a line, a range, a file or a folder.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LineExplanation {
    /// How many of the lines some test hits.
    pub lines_hit: u64,
    /// How many of them run at import, or once for many tests, so that any test may depend on them.
    pub lines_shared_by_all: u64,
    /// The tests, the most specific first.
    pub tests: Vec<Reaching>,
}

/// `FILE:N`, `FILE:N-M`, or a path alone.
fn parse(place: &str) -> Result<(&str, Range<u32>)> {
    let is_lines = |(_, lines): &(&str, &str)| lines.starts_with(|c: char| c.is_ascii_digit());
    let Some((file, lines)) = place.rsplit_once(':').filter(is_lines) else {
        return Ok((place, 0..u32::MAX));
    };
    let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
    match (first.parse::<u32>(), last.parse::<u32>()) {
        (Ok(first @ 1..), Ok(last)) if first <= last => Ok((file, first..last.saturating_add(1))),
        _ => Err(Error::usage(format!(
            "`{}` names no lines; write FILE:12 or FILE:12-20, counting from 1",
            printable(place)
        ))),
    }
}

/// The known files at or below a path, which may be the end of theirs if that leaves no doubt.
fn files_at<'a>(index: &'a Index, given: &str) -> Result<Vec<&'a [u8]>> {
    let wanted = path::fold(given.as_bytes());
    let known = || {
        index
            .coverage()
            .files()
            .iter()
            .map(|file| file.path().as_bytes())
            .chain(index.marks.at_import.files())
            .unique()
    };
    let is_at =
        |file: &[u8]| wanted.is_empty() || file == wanted || path::below(file, &wanted).is_some();
    let by_start = known()
        .filter_map(|file| {
            Some((
                &file[..file.len() - path::tails(file).find(|tail| is_at(tail))?.len()],
                file,
            ))
        })
        .into_group_map();
    match by_start
        .get(&b""[..])
        .or(by_start.values().exactly_one().ok())
    {
        Some(files) => Ok(files.clone()),
        None if by_start.is_empty() => {
            let names = known().map(text::from_bytes).collect_vec();
            Err(Error::usage(format!(
                "no test hits a file at `{}`{}",
                printable(given),
                suggestion(given, names.iter().map(String::as_str))
            )))
        }
        None => {
            let meanings = by_start
                .keys()
                .sorted()
                .map(|start| format!("{}{wanted}", start.as_bstr()));
            Err(Error::usage(format!(
                "`{}` could be {}",
                printable(given),
                text::some_of(meanings)
            )))
        }
    }
}

impl LineExplanation {
    /// Explains `FILE:N`, `FILE:N-M`, a file or a folder.
    pub fn new(index: &Index, place: &str) -> Result<Self> {
        let (given, lines) = parse(place)?;
        let (mut here, mut lines_shared_by_all) = (BTreeMap::<u32, u64>::new(), 0);
        for file in files_at(index, given)? {
            for run in index
                .coverage()
                .file(file)
                .map(|file| file.runs())
                .unwrap_or_default()
            {
                *here.entry(run.group.0).or_default() +=
                    (run.start.max(lines.start)..run.end.min(lines.end)).len() as u64;
            }
            let marked = [&index.marks.at_import, &index.marks.once]
                .into_iter()
                .filter_map(|marks| marks.of(file));
            lines_shared_by_all += marked
                .flat_map(|marked| marked.range(lines.clone()))
                .unique()
                .count() as u64;
        }
        let options = Options {
            filters: Filters {
                count_test_code: true,
                ..Filters::default()
            },
            ..Options::default()
        };
        let (mut suite, times, lines_hit) = (
            Suite::new(index, &options)?,
            index.times(),
            here.values().sum(),
        );
        let all = (0..times.len()).collect_vec();
        let in_place = suite.with_weights(here, |suite| {
            Worth::of_first_hits(&suite.problem).gains(&all)
        });
        let reaching = all
            .into_iter()
            .filter(|&test| in_place[test] > 0.0)
            .collect_vec();
        let tests = reaching
            .iter()
            .zip(Worth::of_first_hits(&suite.problem).gains(&reaching))
            .map(|(&test, lines)| Reaching {
                name: suite.name(test).to_owned(),
                seconds: times[test].map(Micros::seconds),
                lines_here: in_place[test] as u64,
                lines: lines as u64,
            });
        let specificity = |test: &Reaching| test.lines_here as f64 / test.lines as f64;
        Ok(Self {
            lines_hit,
            lines_shared_by_all,
            tests: tests
                .sorted_by(|a, b| specificity(b).total_cmp(&specificity(a)))
                .collect(),
        })
    }

    /// Prints the tests: as text, their names alone.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        let row = |test: &Reaching| {
            let seconds = test
                .seconds
                .map(|seconds| seconds.to_string())
                .unwrap_or_default();
            vec![
                test.name.clone(),
                seconds,
                test.lines_here.to_string(),
                test.lines.to_string(),
                percent(test.lines_here, test.lines),
            ]
        };
        match format {
            Format::Text => self
                .tests
                .iter()
                .try_for_each(|test| writeln!(out, "{}", printable(&test.name))),
            Format::Json => write_json(self, out),
            _ => Table {
                header: vec!["name", "seconds", "lines_here", "lines", "specificity"],
                text_columns: vec![0],
                rows: self.tests.iter().map(row).collect(),
            }
            .write(format, out),
        }
    }
}
