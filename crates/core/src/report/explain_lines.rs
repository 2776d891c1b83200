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
use roaring::MultiOps;
use serde::Serialize;

use super::related::lines_of_each_test;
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

/// A path and some of its lines, as the user gave them.
struct Spot<'a> {
    path: &'a str,
    lines: Range<u32>,
}

impl<'a> Spot<'a> {
    /// `FILE:N`, `FILE:N-M`, or a path alone.
    fn parse(text: &'a str) -> Result<Self> {
        let (path, lines) = text.rsplit_once(':').unwrap_or((text, ""));
        if !lines.starts_with(|first: char| first.is_ascii_digit()) {
            return Ok(Self {
                path: text,
                lines: 0..u32::MAX,
            });
        }

        let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
        match (first.parse::<u32>(), last.parse::<u32>()) {
            (Ok(first @ 1..), Ok(last)) if first <= last => Ok(Self {
                path,
                lines: first..last.saturating_add(1),
            }),
            _ => Err(Error::usage(format!(
                "`{}` names no lines; write FILE:12 or FILE:12-20, counting from 1",
                printable(text)
            ))),
        }
    }
}

/// The known files at or below a path, which may be the end of theirs if that leaves no doubt.
fn files_at<'a>(index: &'a Index, given: &str) -> Result<Vec<&'a [u8]>> {
    let covered = index.coverage().files().iter();
    let covered = covered.map(|file| file.path().as_bytes());
    let known = covered.chain(index.marks.at_import.files());
    let known: Vec<&[u8]> = known.unique().collect();

    // The files, by what their paths have before the wanted one.
    let wanted = path::fold(given.as_bytes());
    let mut by_start: BTreeMap<&[u8], Vec<&[u8]>> = BTreeMap::new();
    for &file in &known {
        if let Some(tail) = path::tails(file).find(|tail| is_at(tail, &wanted)) {
            let start = &file[..file.len() - tail.len()];
            by_start.entry(start).or_default().push(file);
        }
    }

    if let Some(files) = by_start.remove(&b""[..]) {
        return Ok(files);
    }
    if by_start.len() > 1 {
        let starts = by_start.keys();
        let meanings = starts.map(|start| format!("{}{wanted}", start.as_bstr()));
        let meanings = text::some_of(meanings);
        let message = format!("`{}` could be {meanings}", printable(given));
        return Err(Error::usage(message));
    }
    by_start.into_values().next().ok_or_else(|| {
        let names = known.into_iter().map(text::from_bytes).collect_vec();
        let hint = suggestion(given, names.iter().map(String::as_str));
        Error::usage(format!(
            "no test hits a file at `{}`{hint}",
            printable(given)
        ))
    })
}

fn is_at(file: &[u8], wanted: &[u8]) -> bool {
    wanted.is_empty() || file == wanted || path::below(file, wanted).is_some()
}

impl Reaching {
    fn specificity(&self) -> f64 {
        self.lines_here as f64 / self.lines as f64
    }

    fn row(&self) -> Vec<String> {
        let seconds = self.seconds.map(|seconds| seconds.to_string());
        vec![
            self.name.clone(),
            seconds.unwrap_or_default(),
            self.lines_here.to_string(),
            self.lines.to_string(),
            percent(self.lines_here, self.lines),
        ]
    }
}

impl LineExplanation {
    /// Explains `FILE:N`, `FILE:N-M`, a file or a folder.
    pub fn new(index: &Index, place: &str) -> Result<Self> {
        let Spot { path, lines } = Spot::parse(place)?;

        let mut lines_by_group = BTreeMap::new();
        let mut lines_shared_by_all = 0;
        for file in files_at(index, path)? {
            for run in index
                .coverage()
                .file(file)
                .map_or(&[][..], |file| file.runs())
            {
                let overlap = run.start.max(lines.start)..run.end.min(lines.end);
                *lines_by_group.entry(run.group.index()).or_default() += overlap.len() as u64;
            }
            let marked = [index.marks.at_import.of(file), index.marks.once.of(file)];
            let marked = marked.into_iter().flatten().union();
            lines_shared_by_all += marked.range_cardinality(lines.clone());
        }

        Ok(Self {
            lines_hit: lines_by_group.values().sum(),
            lines_shared_by_all,
            tests: reaching(index, lines_by_group)?,
        })
    }

    /// Prints the tests: as text, their names alone.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Text => {
                for test in &self.tests {
                    writeln!(out, "{}", printable(&test.name))?;
                }
                Ok(())
            }
            Format::Json => write_json(self, out),
            _ => self.table().write(format, out),
        }
    }

    fn table(&self) -> Table {
        Table {
            header: vec!["name", "seconds", "lines_here", "lines", "specificity"],
            text_columns: vec![0],
            rows: self.tests.iter().map(Reaching::row).collect(),
        }
    }
}

/// The tests that hit any of these lines, the most specific first.
fn reaching(index: &Index, lines_by_group: BTreeMap<usize, u64>) -> Result<Vec<Reaching>> {
    let options = Options::filtered(Filters {
        count_test_code: true,
        ..Filters::default()
    });
    let suite = Suite::new(index, &options)?;

    let lines_here = lines_of_each_test(&suite.weighing(lines_by_group));
    let columns = lines_here
        .iter()
        .positions(|&lines| lines > 0.0)
        .collect_vec();
    let lines = Worth::of_first_hits(&suite.problem).gains(&columns);

    let times = index.times();
    let mut tests = Vec::new();
    for (column, lines) in columns.into_iter().zip(lines) {
        tests.push(Reaching {
            name: suite.name(column).to_owned(),
            seconds: times[column].map(Micros::seconds),
            lines_here: lines_here[column] as u64,
            lines: lines as u64,
        });
    }
    tests.sort_by(|a, b| b.specificity().total_cmp(&a.specificity()));
    Ok(tests)
}
