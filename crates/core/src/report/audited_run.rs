//! One plan beside one full run.

use std::collections::BTreeSet;
use std::path::Path;

use ctsel_base::amount::Micros;
use ctsel_base::error::{Error, Result};
use ctsel_base::warnings::{FileWarning, Oddity, Warnings};
use foldhash::HashSet;
use serde::Serialize;

use crate::index::Ties;
use crate::index::history::History;
use crate::plan::Plan;
use crate::read::results::{Results, join_reports, pytest_key, read_reports};

/// One plan beside one full run.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct AuditedRun {
    /// The tests that failed and that the plan would have run.
    pub caught: Vec<String>,
    /// The tests that failed and that it left out.
    pub missed: Vec<String>,
    /// The tests that failed and passed on a retry, in or out of the plan. They count as neither.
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
    /// What is odd about the reports.
    #[serde(skip)]
    pub warnings: Vec<FileWarning>,
    /// For each caught failure, the time of the plan's tests up to its end.
    #[serde(skip)]
    pub(super) ends: Vec<Micros>,
}

/// The time that one machine has spent, and the set-ups that it has paid for.
#[derive(Clone, Default)]
struct Clock<'a> {
    spent: Micros,
    paid: HashSet<&'a String>,
}

impl<'a> Clock<'a> {
    fn run(&mut self, test: &str, results: &'a Results) {
        self.spent.0 += time(&results.history, test).0;
        for setup in setups_of(&results.ties, test) {
            if self.paid.insert(setup) {
                self.spent.0 += results.ties.time_of(setup).0;
            }
        }
    }
}

/// A test that a run of the plan would have started.
struct Started<'a> {
    name: &'a String,
    shard: usize,
}

impl AuditedRun {
    /// Holds a plan against the reports of a full run. A test that the plan does not know is new,
    /// and would have run.
    pub fn new(plan: &Plan, results: &[impl AsRef<Path>]) -> Result<Self> {
        let mut known = plan.left_out.clone();
        known.extend(plan.tests.iter().map(|test| test.name.clone()));
        known.sort();

        let mut run = Self::default();
        let results = run.read(results, &known)?;
        let history = &results.history;

        let failed = run.sort_out_flaky(history);
        let plan_time = run.replay(plan, &results, &known, failed);
        for module in &results.broken_modules {
            run.add_broken_module(plan, module.clone());
        }

        let planned = plan.tests.iter().map(|test| &test.name);
        for test in planned.chain(&plan.left_out) {
            if !history.tests.contains_key(test) {
                run.without_result.push(test.clone());
            }
        }

        let mut full_run = Clock::default();
        for test in history.tests.keys() {
            full_run.run(test, &results);
        }
        let full_time = full_run.spent;
        run.seconds_full = full_time.seconds();
        run.seconds_plan = plan_time.seconds();
        run.seconds_saved = Micros(full_time.0.saturating_sub(plan_time.0)).seconds();
        Ok(run)
    }

    /// Reads the reports. Those that may hide a failure are refused, as they would pass any plan.
    fn read(&mut self, paths: &[impl AsRef<Path>], known: &[String]) -> Result<Results> {
        let warnings = Warnings::default();
        let mut given = Vec::new();
        for path in paths {
            let path = path.as_ref();
            given.push((path.to_owned(), read_reports(path, &warnings)?));
        }

        let mut reports = given.iter().flat_map(|(_, reports)| reports);
        if reports.all(|report| report.entries.is_empty())
            && let Some((path, _)) = given.first()
        {
            let hint = "give the results of a run of all tests";
            return Err(Error::input(path, "no test has a result here", hint));
        }

        for warning in warnings.into_each() {
            if warning.kind == Oddity::NoOutcomes {
                let hint = "call the column of outcomes `status`, and write passed or failed in it";
                let error = Error::input(&warning.path, warning.kind, hint);
                return Err(error.at_line(warning.line.unwrap_or(1)));
            }
            self.warnings.push(warning);
        }
        join_reports(given, known)
    }

    /// The number of its failures, less the flaky ones.
    pub(super) fn failures(&self) -> u64 {
        (self.caught.len() + self.missed.len()) as u64
    }

    /// Notes the flaky failures, and returns the others.
    fn sort_out_flaky<'a>(&mut self, history: &'a History) -> BTreeSet<&'a String> {
        let mut failed = BTreeSet::new();
        for (test, seen) in &history.tests {
            let record = history.record(seen);
            if record.flaky_runs > 0 {
                self.flaky.push(test.clone());
            } else if record.failed_last {
                failed.insert(test);
            }
        }
        failed
    }

    /// Goes through the new tests and then the plan's, with their times and outcomes in the full
    /// run. Returns the time of them all.
    fn replay(
        &mut self,
        plan: &Plan,
        results: &Results,
        known: &[String],
        mut failed: BTreeSet<&String>,
    ) -> Micros {
        let new = results.history.tests.keys();
        let new = new.filter(|name| known.binary_search(name).is_err());
        let new = new.map(|name| Started { name, shard: 0 });
        let planned = plan.tests.iter().map(|test| Started {
            name: &test.name,
            shard: test.shard,
        });

        let mut total = Clock::default();
        let mut on_shard = vec![Clock::default(); plan.shards];
        for Started { name, shard } in new.chain(planned) {
            total.run(name, results);
            on_shard[shard].run(name, results);
            if failed.remove(name) {
                self.catch(name.clone(), total.spent, on_shard[shard].spent);
            }
        }
        self.missed = failed.into_iter().cloned().collect();
        total.spent
    }

    /// A module that does not load fails at once, unless the plan leaves all its tests out.
    fn add_broken_module(&mut self, plan: &Plan, module: String) {
        let has_left_out = plan.left_out.iter().any(|test| is_in(test, &module));
        let has_planned = plan.tests.iter().any(|test| is_in(&test.name, &module));
        if has_left_out && !has_planned {
            self.missed.push(module);
        } else {
            self.catch(module, Micros(0), Micros(0));
        }
    }

    /// The failure shows after `end` of the whole plan's time, and `end_on_shard` of its shard's.
    fn catch(&mut self, name: String, end: Micros, end_on_shard: Micros) {
        self.caught.push(name);
        self.ends.push(end);
        let earlier = self.seconds_to_first_failure.unwrap_or(f64::MAX);
        self.seconds_to_first_failure = Some(earlier.min(end_on_shard.seconds()));
    }
}

fn time(history: &History, test: &str) -> Micros {
    let seen = history.tests.get(test);
    seen.and_then(|seen| History::time(seen))
        .unwrap_or_default()
}

fn setups_of<'a>(ties: &'a Ties, test: &str) -> impl Iterator<Item = &'a String> {
    ties.tests
        .get(test)
        .into_iter()
        .flat_map(|ties| &ties.setups)
}

/// Whether a test is in a module, by its own name or by the one that pytest's reports give it.
fn is_in(test: &str, module: &str) -> bool {
    let starts_with_module = |name: &str| {
        let Some(rest) = name.strip_prefix(module) else {
            return false;
        };
        // A Go package does not hold the packages in its folders.
        if let Some(below) = rest.strip_prefix('/') {
            return below.starts_with(char::is_uppercase);
        }
        rest.is_empty() || rest.starts_with([':', '.', '#', '$'])
    };
    starts_with_module(test) || pytest_key(test).is_some_and(|key| starts_with_module(&key))
}
