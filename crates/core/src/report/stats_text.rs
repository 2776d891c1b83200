//! Prints a suite's figures.

use std::io::{self, Write};

use ctsel_base::table::{Format, Table, write_json};
use ctsel_base::term::Term;
use ctsel_base::text::{counted, grouped, percent, some_of};

use super::stats::Stats;
use super::words;

/// How many redundant tests are shown.
const SHOWN: usize = 5;

/// A single number.
struct Figure {
    name: &'static str,
    /// For programs.
    exact: String,
    /// For people.
    readable: String,
}

impl Figure {
    fn count(name: &'static str, count: u64) -> Self {
        Self {
            name,
            exact: count.to_string(),
            readable: grouped(count),
        }
    }
}

impl Stats {
    /// Prints the figures. As CSV, they are one row of the single numbers.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Json => write_json(self, out),
            Format::Csv => in_one_row(self.figures()).write(format, out),
            _ => {
                in_one_column(self.figures()).write_section(format, out)?;
                self.write_sharing(format, out)?;
                self.write_duplicates(format, out)?;
                self.flaky_table().write_section(format, out)
            }
        }
    }

    fn figures(&self) -> Vec<Figure> {
        let sets = self.duplicates.identical.iter();
        let identical = sets.map(|set| set.len() as u64 - 1).sum();
        let contained = &self.duplicates.contained;
        let wholly = contained.iter().filter(|test| test.share == 1.0).count() as u64;
        vec![
            Figure::count("tests", self.tests),
            Figure::count("tests_with_time", self.tests_with_time),
            Figure {
                name: "seconds",
                exact: self.time.seconds().to_string(),
                readable: self.time.to_string(),
            },
            Figure::count("files", self.files),
            Figure::count("lines_hit", self.lines_hit),
            Figure::count("line_groups", self.line_groups),
            Figure {
                name: "redundancy",
                exact: self.redundancy.to_string(),
                readable: percent(self.lines_hit - self.line_groups, self.lines_hit.max(1)),
            },
            Figure::count("hits", self.hits),
            Figure::count("lines_counting", self.lines_counting),
            Figure::count("tests_identical_to_another", identical),
            Figure::count("tests_within_a_cheaper_one", wholly),
            Figure::count("tests_nearly_within_one", contained.len() as u64 - wholly),
            Figure::count("runs", self.runs),
            Figure::count("unstable_lines", self.unstable_lines),
            Figure::count("unstable_tests", self.unstable_tests),
            Figure::count("stale_tests", self.stale_tests.len() as u64),
            Figure::count("flaky_tests", self.flaky_tests.len() as u64),
        ]
    }

    fn write_sharing(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        let all_lines = self.sharing.last().map_or(0, |last| last.lines);
        if all_lines == 0 {
            return Ok(());
        }
        let rows = self.sharing.iter().map(|step| {
            vec![
                counted(step.at_most_tests, "test"),
                grouped(step.lines),
                percent(step.lines, all_lines),
            ]
        });
        let table = Table {
            header: vec!["hit by at most", "lines", "share"],
            text_columns: Vec::new(),
            rows: rows.collect(),
        };
        table.write_section(format, out)?;

        let suggestion = format!(
            "Suggested: {} {}. {}.",
            Term::MaxShared,
            self.suggested_max_shared,
            self.suggestion_reason
        );
        format.paragraph(out, &suggestion)
    }

    fn write_duplicates(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        let sets = self.duplicates.identical.iter().take(SHOWN);
        let rows = sets.map(|set| vec![set.len().to_string(), some_of(set)]);
        let identical = Table {
            header: vec!["identical", "tests"],
            text_columns: vec![1],
            rows: rows.collect(),
        };
        identical.write_section(format, out)?;

        let rows = self.duplicates.contained.iter().take(SHOWN).map(|test| {
            let share = words::share(test.share);
            vec![test.name.clone(), test.within.clone(), share]
        });
        let contained = Table {
            header: vec!["contained test", "within", "share"],
            text_columns: vec![0, 1],
            rows: rows.collect(),
        };
        contained.write_section(format, out)?;

        if !self.duplicates.exhaustive {
            format.paragraph(
                out,
                "Some tests had too many candidates to compare with, so more may be contained.",
            )?;
        }
        Ok(())
    }

    fn flaky_table(&self) -> Table {
        let rows = self.flaky_tests.iter().map(|test| {
            vec![
                test.name.clone(),
                percent(test.flaky_runs.into(), test.runs.into()),
                format!("{} of {}", test.flaky_runs, test.runs),
            ]
        });
        Table {
            header: vec!["flaky test", "rate", "runs"],
            text_columns: vec![0],
            rows: rows.collect(),
        }
    }
}

fn in_one_row(figures: Vec<Figure>) -> Table {
    Table {
        header: figures.iter().map(|figure| figure.name).collect(),
        text_columns: Vec::new(),
        rows: vec![figures.into_iter().map(|figure| figure.exact).collect()],
    }
}

fn in_one_column(figures: Vec<Figure>) -> Table {
    let rows = figures.into_iter().map(|figure| {
        // A readable time is not in seconds.
        let label = figure.name.replace("seconds", "time").replace('_', " ");
        vec![label, figure.readable]
    });
    Table {
        header: vec!["figure", "value"],
        text_columns: vec![0],
        rows: rows.collect(),
    }
}
