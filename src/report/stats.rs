//! A suite's size and redundancy.

use std::io::{self, Write};

use itertools::Itertools;
use serde::Serialize;

use crate::amount::{Micros, as_seconds};
use crate::error::Result;
use crate::index::Index;
use crate::index::history::Record;
use crate::plan::{Format, Table, write_json};
use crate::select::Filters;
use crate::text::{grouped, percent};

/// A suite's size and redundancy. Only the fields that say so depend on the filters.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// All tests that coverage or results name.
    pub tests: u64,
    /// Those with a known time.
    pub tests_with_time: u64,
    /// The sum of the known times.
    #[serde(rename = "seconds", with = "as_seconds")]
    pub time: Micros,
    /// The source files with a hit.
    pub files: u64,
    /// The lines that some test hits.
    pub lines_hit: u64,
    /// The sets of lines that exactly the same tests hit.
    pub line_groups: u64,
    /// The share of the lines that grouping saves, from 0 to 1.
    pub redundancy: f64,
    /// The pairs of a test and a line that it hits.
    pub hits: u64,
    /// The lines that the filters leave counting.
    pub lines_counting: u64,
    /// The runs in the history.
    pub runs: u64,
    /// The lines that some test hit in some runs of one commit and not in others.
    pub unstable_lines: u64,
    /// The tests that have such lines.
    pub unstable_tests: u64,
    /// The tests whose coverage is of code that has changed since.
    pub stale_tests: Vec<String>,
    /// The flaky tests, the highest rate first.
    pub flaky_tests: Vec<FlakyTest>,
}

/// A test that failed and passed on one commit, or passed on a retry.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FlakyTest {
    /// Its name.
    pub name: String,
    /// The runs in which it failed flakily.
    pub flaky_runs: u32,
    /// The runs in which it ran.
    pub runs: u32,
    /// The one as a share of the other, from 0 to 1.
    pub rate: f64,
}

fn flaky_tests(index: &Index) -> Vec<FlakyTest> {
    let flaky = index.coverage().tests().iter().zip(index.records()).filter(|(_, record)| record.flaky_runs > 0);
    let flaky = flaky.map(|(name, Record { runs, flaky_runs, .. })| FlakyTest {
        name: name.clone(),
        flaky_runs,
        runs,
        rate: f64::from(flaky_runs) / f64::from(runs),
    });
    flaky.sorted_by(|a, b| b.rate.total_cmp(&a.rate)).collect()
}

impl Stats {
    /// Measures an index.
    pub fn of(index: &Index, filters: &Filters) -> Result<Self> {
        let (coverage, times) = (index.coverage(), index.times());
        let sizes = coverage.group_sizes();
        let (lines_hit, line_groups): (u64, _) = (sizes.iter().sum(), sizes.len() as u64);
        Ok(Self {
            tests: times.len() as u64,
            tests_with_time: times.iter().flatten().count() as u64,
            time: times.into_iter().flatten().sum(),
            files: coverage.files().len() as u64,
            lines_hit,
            line_groups,
            redundancy: (lines_hit - line_groups) as f64 / lines_hit.max(1) as f64,
            hits: sizes.iter().zip(coverage.sharing()).map(|(size, &tests)| size * u64::from(tests)).sum(),
            lines_counting: filters.apply(index)?.weights.iter().sum(),
            runs: index.history.runs.len() as u64,
            unstable_lines: index.unstable.group_sizes().iter().sum(),
            unstable_tests: index.unstable.groups_of.iter().filter(|groups| !groups.is_empty()).count() as u64,
            stale_tests: index.origin.stale.iter().cloned().collect(),
            flaky_tests: flaky_tests(index),
        })
    }

    /// Prints the figures.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        let count = |name, count: u64| (name, count.to_string(), grouped(count));
        let figures = [
            count("tests", self.tests),
            count("tests_with_time", self.tests_with_time),
            ("seconds", self.time.seconds().to_string(), self.time.to_string()),
            count("files", self.files),
            count("lines_hit", self.lines_hit),
            count("line_groups", self.line_groups),
            (
                "redundancy",
                self.redundancy.to_string(),
                percent(self.lines_hit - self.line_groups, self.lines_hit.max(1)),
            ),
            count("hits", self.hits),
            count("lines_counting", self.lines_counting),
            count("runs", self.runs),
            count("unstable_lines", self.unstable_lines),
            count("unstable_tests", self.unstable_tests),
            count("stale_tests", self.stale_tests.len() as u64),
            count("flaky_tests", self.flaky_tests.len() as u64),
        ];
        match format {
            Format::Json => write_json(self, out),
            Format::Csv => {
                let (header, row) = figures.into_iter().map(|(name, exact, _)| (name, exact)).unzip();
                Table { header, text_columns: Vec::new(), rows: vec![row] }.write_csv(out)
            }
            Format::Text | Format::Table => {
                let label = |name: &str| name.replace("seconds", "time").replace('_', " ");
                let rows = figures.into_iter().map(|(name, _, readable)| vec![label(name), readable]).collect();
                Table { header: vec!["figure", "value"], text_columns: vec![0], rows }.write_aligned(out)?;
                if self.flaky_tests.is_empty() {
                    return Ok(());
                }
                let row = |test: &FlakyTest| {
                    vec![
                        test.name.clone(),
                        percent(test.flaky_runs.into(), test.runs.into()),
                        format!("{} of {}", test.flaky_runs, test.runs),
                    ]
                };
                writeln!(out)?;
                Table {
                    header: vec!["flaky test", "rate", "runs"],
                    text_columns: vec![0],
                    rows: self.flaky_tests.iter().map(row).collect(),
                }
                .write_aligned(out)
            }
        }
    }
}
