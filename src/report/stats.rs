//! A suite's size and redundancy.

use std::io::{self, Write};

use serde::Serialize;

use crate::amount::{Micros, as_seconds};
use crate::error::Result;
use crate::index::Index;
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
                Table { header: vec!["figure", "value"], text_columns: vec![0], rows }.write_aligned(out)
            }
        }
    }
}
