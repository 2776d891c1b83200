//! A suite's size and redundancy, how widely its lines are shared, and its redundant and flaky tests.

use std::io::{self, Write};

use ctsel_base::amount::{Micros, as_seconds};
use ctsel_base::error::Result;
use ctsel_base::table::{Format, Table, write_json};
use ctsel_base::text::{counted, grouped, percent, some_of};
use itertools::Itertools;
use serde::Serialize;

use super::duplicates::Duplicates;
use crate::index::Index;
use crate::index::history::Record;
use crate::select::sharing::Sharing;
use crate::select::suite::Suite;
use crate::select::{Filters, Options};

/// How many redundant tests are shown as text.
const SHOWN: usize = 5;

/// A suite's figures. Those up to `hits` do not depend on the filters.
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
    /// The distribution of the lines that count, before any threshold, by the number of tests that hit them.
    pub sharing: Vec<SharedLines>,
    /// What `--max-shared auto` stands for.
    pub suggested_max_shared: u32,
    /// Why.
    pub suggestion_reason: String,
    /// The redundant tests.
    pub duplicates: Duplicates,
    /// The tests whose coverage is of code that has changed since.
    pub stale_tests: Vec<String>,
    /// The flaky tests, the highest rate first.
    pub flaky_tests: Vec<FlakyTest>,
}

/// The lines that at most some number of tests hit.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SharedLines {
    /// The number of tests.
    pub at_most_tests: u32,
    /// The number of lines.
    pub lines: u64,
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

pub(super) fn flaky_tests(suite: &Suite) -> Vec<FlakyTest> {
    let flaky = suite
        .index
        .coverage()
        .tests()
        .iter()
        .zip(&suite.records)
        .filter(|(_, record)| record.flaky_runs > 0);
    let flaky = flaky.map(
        |(
            name,
            &Record {
                runs, flaky_runs, ..
            },
        )| FlakyTest {
            name: name.clone(),
            flaky_runs,
            runs,
            rate: f64::from(flaky_runs) / f64::from(runs),
        },
    );
    flaky.sorted_by(|a, b| b.rate.total_cmp(&a.rate)).collect()
}

/// What a threshold does, in words.
pub(super) fn effect_of(sharing: &Sharing, threshold: u32) -> String {
    let (lines, hits) = (sharing.lines_up_to(u32::MAX), sharing.hits_up_to(u32::MAX));
    let kept = format!(
        "{} of lines are hit by at most {}",
        percent(sharing.lines_up_to(threshold), lines),
        counted(threshold, "test")
    );
    match hits - sharing.hits_up_to(threshold) {
        0 => format!("{kept}, so nothing would be set aside"),
        shared => {
            format!(
                "{kept}; the rest make up {} of all hits, and say least about any one test",
                percent(shared, hits)
            )
        }
    }
}

impl Stats {
    /// Measures an index.
    pub fn of(index: &Index, filters: &Filters) -> Result<Self> {
        let (coverage, times) = (index.coverage(), index.times());
        let options = Options {
            filters: filters.clone(),
            ..Options::default()
        };
        let (suite, sizes) = (Suite::new(index, &options)?, coverage.group_sizes());
        let (lines_hit, line_groups): (u64, _) = (sizes.iter().sum(), sizes.len() as u64);
        let sharing = &suite.scope.sharing;
        let steps = [1]
            .into_iter()
            .chain([25, 50, 80, 90, 95, 99, 100].map(|percent| sharing.quantile(percent)))
            .dedup();
        Ok(Self {
            tests: times.len() as u64,
            tests_with_time: times.iter().flatten().count() as u64,
            time: times.into_iter().flatten().sum(),
            files: coverage.files().len() as u64,
            lines_hit,
            line_groups,
            redundancy: (lines_hit - line_groups) as f64 / lines_hit.max(1) as f64,
            hits: sizes
                .iter()
                .zip(coverage.sharing())
                .map(|(size, &tests)| size * u64::from(tests))
                .sum(),
            lines_counting: suite.scope.weights.iter().sum(),
            runs: index.history.runs.len() as u64,
            unstable_lines: index.unstable.group_sizes().iter().sum(),
            unstable_tests: index
                .unstable
                .groups_of
                .iter()
                .filter(|groups| !groups.is_empty())
                .count() as u64,
            sharing: steps
                .map(|tests| SharedLines {
                    at_most_tests: tests,
                    lines: sharing.lines_up_to(tests),
                })
                .collect(),
            suggested_max_shared: sharing.suggested_threshold(),
            suggestion_reason: effect_of(sharing, sharing.suggested_threshold()),
            duplicates: Duplicates::of(&suite),
            stale_tests: index.origin.stale.iter().cloned().collect(),
            flaky_tests: flaky_tests(&suite),
        })
    }

    /// Prints the figures. As CSV, they are one row of the single numbers.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        let count = |name, count: u64| (name, count.to_string(), grouped(count));
        let wholly = self
            .duplicates
            .contained
            .iter()
            .filter(|test| test.share == 1.0)
            .count() as u64;
        let figures = [
            count("tests", self.tests),
            count("tests_with_time", self.tests_with_time),
            (
                "seconds",
                self.time.seconds().to_string(),
                self.time.to_string(),
            ),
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
            count(
                "tests_identical_to_another",
                self.duplicates
                    .identical
                    .iter()
                    .map(|set| set.len() as u64 - 1)
                    .sum(),
            ),
            count("tests_within_a_cheaper_one", wholly),
            count(
                "tests_nearly_within_one",
                self.duplicates.contained.len() as u64 - wholly,
            ),
            count("runs", self.runs),
            count("unstable_lines", self.unstable_lines),
            count("unstable_tests", self.unstable_tests),
            count("stale_tests", self.stale_tests.len() as u64),
            count("flaky_tests", self.flaky_tests.len() as u64),
        ];
        match format {
            Format::Json => write_json(self, out),
            Format::Csv => {
                let (header, row) = figures
                    .into_iter()
                    .map(|(name, exact, _)| (name, exact))
                    .unzip();
                Table {
                    header,
                    text_columns: Vec::new(),
                    rows: vec![row],
                }
                .write(format, out)
            }
            _ => {
                let label = |name: &str| name.replace("seconds", "time").replace('_', " ");
                let rows = figures
                    .into_iter()
                    .map(|(name, _, readable)| vec![label(name), readable])
                    .collect();
                Table {
                    header: vec!["figure", "value"],
                    text_columns: vec![0],
                    rows,
                }
                .write_section(format, out)?;
                self.write_details(format, out)
            }
        }
    }

    fn write_details(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        let table = |header, text_columns, rows: &mut dyn Iterator<Item = Vec<String>>| Table {
            header,
            text_columns,
            rows: rows.collect(),
        };
        if let Some(all) = self
            .sharing
            .last()
            .map(|last| last.lines)
            .filter(|&all| all > 0)
        {
            let mut rows = self.sharing.iter().map(|step| {
                vec![
                    counted(step.at_most_tests, "test"),
                    grouped(step.lines),
                    percent(step.lines, all),
                ]
            });
            table(vec!["hit by at most", "lines", "share"], vec![], &mut rows)
                .write_section(format, out)?;
            format.paragraph(
                out,
                &format!(
                    "Suggested: --max-shared {}. {}.",
                    self.suggested_max_shared, self.suggestion_reason
                ),
            )?;
        }
        let mut rows = self
            .duplicates
            .identical
            .iter()
            .take(SHOWN)
            .map(|set| vec![set.len().to_string(), some_of(set)]);
        table(vec!["identical", "tests"], vec![1], &mut rows).write_section(format, out)?;
        let mut rows = self.duplicates.contained.iter().take(SHOWN).map(|test| {
            vec![
                test.name.clone(),
                test.within.clone(),
                percent((test.share * 1e6) as u64, 1_000_000),
            ]
        });
        table(
            vec!["contained test", "within", "share"],
            vec![0, 1],
            &mut rows,
        )
        .write_section(format, out)?;
        if !self.duplicates.exhaustive {
            format.paragraph(
                out,
                "Some tests had too many candidates to compare with, so more may be contained.",
            )?;
        }
        let mut rows = self.flaky_tests.iter().map(|test| {
            vec![
                test.name.clone(),
                percent(test.flaky_runs.into(), test.runs.into()),
                format!("{} of {}", test.flaky_runs, test.runs),
            ]
        });
        table(vec!["flaky test", "rate", "runs"], vec![0], &mut rows).write_section(format, out)
    }
}
