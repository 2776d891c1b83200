//! What plans would have missed, given full runs.

use std::io::{self, Write};

use ctsel_base::amount::Micros;
use ctsel_base::table::{Format, Table, write_json};
use ctsel_base::text::{counted, percent, printable};
use serde::Serialize;

use super::audited_run::AuditedRun;

/// The shares of the suite's time at which failures are counted, in percent.
const BUDGETS: [u64; 7] = [1, 2, 5, 10, 20, 50, 100];

/// How much the plans catch within a share of the suite's time, if each is stopped there.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Caught {
    /// The share of the full run's time, in percent.
    pub budget_percent: u64,
    /// The failing tests that are caught by then.
    pub failures: u64,
    /// The failing runs in which one is.
    pub failing_runs: u64,
}

/// Plans beside full runs.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Audit {
    /// The failing tests of all runs, less the flaky ones.
    pub failures: u64,
    /// How many of them the plans left out.
    pub missed: u64,
    /// The runs with such failures.
    pub failing_runs: u64,
    /// What is caught at each budget.
    pub by_budget: Vec<Caught>,
    /// Each pair of plan and results.
    pub runs: Vec<AuditedRun>,
}

impl Caught {
    fn within(budget_percent: u64, runs: &[AuditedRun]) -> Self {
        let mut caught = Self {
            budget_percent,
            failures: 0,
            failing_runs: 0,
        };
        for run in runs {
            let full = Micros::from_seconds(run.seconds_full);
            let ends = run.ends.iter();
            let in_time = ends.filter(|end| end.0 * 100 <= full.0 * budget_percent);
            let failures = in_time.count() as u64;
            caught.failures += failures;
            caught.failing_runs += u64::from(failures > 0);
        }
        caught
    }
}

impl Audit {
    /// Adds up pairs of plan and results.
    pub fn new(runs: Vec<AuditedRun>) -> Self {
        Self {
            failures: runs.iter().map(AuditedRun::failures).sum(),
            missed: runs.iter().map(|run| run.missed.len() as u64).sum(),
            failing_runs: runs.iter().filter(|run| run.failures() > 0).count() as u64,
            by_budget: BUDGETS.map(|budget| Caught::within(budget, &runs)).into(),
            runs,
        }
    }

    /// Prints the audit.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Json => write_json(self, out),
            Format::Text => self.write_text(out),
            _ => self.failure_table().write(format, out),
        }
    }

    fn failure_table(&self) -> Table {
        let mut rows = Vec::new();
        for (number, run) in (1..).zip(&self.runs) {
            for (verdict, tests) in [
                ("missed", &run.missed),
                ("flaky", &run.flaky),
                ("caught", &run.caught),
            ] {
                for test in tests {
                    rows.push(vec![format!("{number}"), verdict.into(), test.clone()]);
                }
            }
        }
        Table {
            header: vec!["run", "verdict", "name"],
            text_columns: vec![1, 2],
            rows,
        }
    }

    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let caught = counted(self.failures - self.missed, "failure");
        writeln!(out, "{caught} caught, {} missed", self.missed)?;

        for (number, run) in (1..).zip(&self.runs) {
            let mut place = String::new();
            if self.runs.len() > 1 {
                place = format!(" in run {number}");
            }
            for test in &run.missed {
                writeln!(out, "missed{place}: {}", printable(test))?;
            }
            for test in &run.flaky {
                writeln!(out, "flaky{place}: {}", printable(test))?;
            }
        }

        self.write_times(out)?;
        if self.runs.len() != 1 && self.failures > 0 {
            writeln!(out)?;
            self.budget_table().write(Format::Table, out)?;
        }
        Ok(())
    }

    fn write_times(&self, out: &mut dyn Write) -> io::Result<()> {
        let saved = Micros::from_seconds(self.runs.iter().map(|run| run.seconds_saved).sum());
        let full = Micros::from_seconds(self.runs.iter().map(|run| run.seconds_full).sum());
        let share = percent(saved.0, full.0.max(1));
        writeln!(out, "time saved: {saved} of {full} ({share})")?;

        let runs = self.runs.iter();
        let firsts: Vec<f64> = runs
            .filter_map(|run| run.seconds_to_first_failure)
            .collect();
        if !firsts.is_empty() {
            let mean = Micros::from_seconds(firsts.iter().sum::<f64>() / firsts.len() as f64);
            let qualifier = if firsts.len() > 1 { " on average" } else { "" };
            writeln!(out, "time to the first failure: {mean}{qualifier}")?;
        }
        Ok(())
    }

    fn budget_table(&self) -> Table {
        let rows = self.by_budget.iter().map(|caught| {
            vec![
                format!("{}%", caught.budget_percent),
                percent(caught.failures, self.failures),
                percent(caught.failing_runs, self.failing_runs),
            ]
        });
        Table {
            header: vec!["budget", "failures caught", "failing runs caught"],
            text_columns: Vec::new(),
            rows: rows.collect(),
        }
    }
}
