//! What plans would have missed, given full runs.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ctsel_base::amount::Micros;
use ctsel_base::error::Result;
use ctsel_base::table::{Format, Table, write_json};
use ctsel_base::text::{counted, percent, printable};
use ctsel_base::warnings::Warnings;
use foldhash::HashSet;
use itertools::Itertools;
use serde::Serialize;

use crate::index::history::History;
use crate::plan::Plan;
use crate::read::results::{join_reports, pytest_key, read_reports};

/// The shares of the suite's time at which failures are counted, in percent.
const BUDGETS: [u64; 7] = [1, 2, 5, 10, 20, 50, 100];

/// One plan beside one full run.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct AuditedRun {
    /// The tests that failed and that the plan would have run.
    pub caught: Vec<String>,
    /// The tests that failed and that it left out.
    pub missed: Vec<String>,
    /// The tests that failed flakily, in or out of the plan. They count as neither.
    pub flaky: Vec<String>,
    /// The tests that the plan knows and that the run has no result for.
    pub without_result: Vec<String>,
    /// The time of the full run.
    pub seconds_full: f64,
    /// The time of the plan's tests in that run.
    pub seconds_plan: f64,
    /// The difference.
    pub seconds_saved: f64,
    /// When the plan's first failure would have ended, on its shard.
    pub seconds_to_first_failure: Option<f64>,
    /// For each caught failure, the time of the plan's tests up to its end.
    #[serde(skip)]
    ends: Vec<Micros>,
}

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

impl AuditedRun {
    /// Holds a plan against the reports of a full run. A test that the plan does not know is new, and would have run.
    pub fn new(plan: &Plan, results: &[impl AsRef<Path>]) -> Result<Self> {
        let known = plan
            .tests
            .iter()
            .map(|test| &test.name)
            .chain(&plan.left_out)
            .cloned()
            .sorted()
            .collect_vec();
        let read = |path: &Path| {
            Ok::<_, ctsel_base::error::Error>((
                PathBuf::from(path),
                read_reports(path, &Warnings::default())?,
            ))
        };
        let results = join_reports(
            results
                .iter()
                .map(|path| read(path.as_ref()))
                .try_collect()?,
            &known,
        )?;
        let history = &results.history;
        let known_flaky: HashSet<&String> = plan.flaky_tests.iter().collect();
        let time = |test: &String| {
            history
                .tests
                .get(test)
                .and_then(|seen| History::time(seen))
                .unwrap_or_default()
        };
        let mut run = Self::default();
        let mut failed = HashSet::default();
        for (test, record) in history
            .tests
            .iter()
            .map(|(test, seen)| (test, history.record(seen)))
        {
            match record.flaky_runs > 0 || record.failed_last && known_flaky.contains(test) {
                true => run.flaky.push(test.clone()),
                false => failed.extend(record.failed_last.then_some(test)),
            }
        }
        let new = history
            .tests
            .keys()
            .filter(|test| known.binary_search(test).is_err())
            .map(|test| (test, 0));
        let (mut total, mut on_shard) = (Micros(0), vec![Micros(0); plan.shards]);
        for (test, shard) in new.chain(plan.tests.iter().map(|test| (&test.name, test.shard))) {
            total.0 += time(test).0;
            on_shard[shard].0 += time(test).0;
            if failed.remove(test) {
                run.caught.push(test.clone());
                run.ends.push(total);
                run.seconds_to_first_failure = Some(
                    run.seconds_to_first_failure
                        .unwrap_or(f64::MAX)
                        .min(on_shard[shard].seconds()),
                );
            }
            let has_result = history.tests.contains_key(test);
            run.without_result
                .extend((!has_result).then(|| test.clone()));
        }
        run.without_result.extend(
            plan.left_out
                .iter()
                .filter(|test| !history.tests.contains_key(*test))
                .cloned(),
        );
        run.missed = failed.into_iter().cloned().sorted().collect();
        for module in results.broken_modules {
            let is_inside = |name: &String| {
                [Some(name.clone()), pytest_key(name)]
                    .iter()
                    .flatten()
                    .any(|name| {
                        name.strip_prefix(&module)
                            .is_some_and(|rest| rest.starts_with([':', '.', '/']))
                    })
            };
            if plan.left_out.iter().any(is_inside)
                && !plan.tests.iter().any(|test| is_inside(&test.name))
            {
                run.missed.push(module);
            } else {
                run.caught.push(module);
                run.ends.push(Micros(0));
                run.seconds_to_first_failure = Some(0.0);
            }
        }
        let full: Micros = history.tests.keys().map(time).sum();
        (run.seconds_full, run.seconds_plan, run.seconds_saved) = (
            full.seconds(),
            total.seconds(),
            Micros(full.0 - total.0).seconds(),
        );
        Ok(run)
    }
}

impl Audit {
    /// Adds up pairs of plan and results.
    pub fn new(runs: Vec<AuditedRun>) -> Self {
        let by_budget = BUDGETS.map(|budget_percent| {
            let in_time = |run: &AuditedRun| {
                run.ends
                    .iter()
                    .filter(|end| {
                        end.0 * 100 <= Micros::from_seconds(run.seconds_full).0 * budget_percent
                    })
                    .count() as u64
            };
            Caught {
                budget_percent,
                failures: runs.iter().map(in_time).sum(),
                failing_runs: runs.iter().filter(|run| in_time(run) > 0).count() as u64,
            }
        });
        let failures = |run: &AuditedRun| (run.caught.len() + run.missed.len()) as u64;
        Self {
            failures: runs.iter().map(failures).sum(),
            missed: runs.iter().map(|run| run.missed.len() as u64).sum(),
            failing_runs: runs.iter().filter(|run| failures(run) > 0).count() as u64,
            by_budget: by_budget.into(),
            runs,
        }
    }

    /// Prints the audit.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        let failures = self.runs.iter().zip(1..).flat_map(|(run, number)| {
            let kinds = [
                ("missed", &run.missed),
                ("flaky", &run.flaky),
                ("caught", &run.caught),
            ];
            kinds.into_iter().flat_map(move |(verdict, tests)| {
                tests
                    .iter()
                    .map(move |test| vec![format!("{number}"), verdict.into(), test.clone()])
            })
        });
        let table = Table {
            header: vec!["run", "verdict", "name"],
            text_columns: vec![1, 2],
            rows: failures.collect(),
        };
        match format {
            Format::Json => write_json(self, out),
            Format::Text => self.write_text(&table, out),
            _ => table.write(format, out),
        }
    }

    fn write_text(&self, failures: &Table, out: &mut dyn Write) -> io::Result<()> {
        writeln!(
            out,
            "{} caught, {} missed",
            counted(self.failures - self.missed, "failure"),
            self.missed
        )?;
        for row in failures.rows.iter().filter(|row| row[1] != "caught") {
            let run = if self.runs.len() > 1 {
                format!(" in run {}", row[0])
            } else {
                String::new()
            };
            writeln!(out, "{}{run}: {}", row[1], printable(&row[2]))?;
        }
        let sum = |seconds: fn(&AuditedRun) -> f64| {
            Micros::from_seconds(self.runs.iter().map(seconds).sum())
        };
        let (saved, full) = (sum(|run| run.seconds_saved), sum(|run| run.seconds_full));
        writeln!(
            out,
            "time saved: {saved} of {full} ({})",
            percent(saved.0, full.0.max(1))
        )?;
        let firsts = self
            .runs
            .iter()
            .filter_map(|run| run.seconds_to_first_failure)
            .collect_vec();
        if !firsts.is_empty() {
            let mean = Micros::from_seconds(firsts.iter().sum::<f64>() / firsts.len() as f64);
            writeln!(
                out,
                "time to the first failure: {mean}{}",
                if firsts.len() > 1 { " on average" } else { "" }
            )?;
        }
        if self.runs.len() == 1 || self.failures == 0 {
            return Ok(());
        }
        let row = |caught: &Caught| {
            vec![
                format!("{}%", caught.budget_percent),
                percent(caught.failures, self.failures),
                percent(caught.failing_runs, self.failing_runs),
            ]
        };
        writeln!(out)?;
        Table {
            header: vec!["budget", "failures caught", "failing runs caught"],
            text_columns: Vec::new(),
            rows: self.by_budget.iter().map(row).collect(),
        }
        .write(Format::Table, out)
    }
}
