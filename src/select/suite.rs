//! An index as a covering problem, and a solution as a plan.

use itertools::Itertools;
use rayon::prelude::*;

use super::filters::Scope;
use super::{Budget, Options};
use crate::amount::Micros;
use crate::error::{Error, Result};
use crate::index::Index;
use crate::index::words::each_word;
use crate::plan::{Plan, PlannedTest, Reason};
use crate::solve::{self, Bucket, Column, Problem, Row, RowSet, Solution, Solver, Status, Worth};
use crate::text::{counted, grouped, percent, some_of};

/// The most shards that a plan may have.
pub const MOST_SHARDS: usize = 100_000;

pub(crate) struct Suite<'a> {
    pub index: &'a Index,
    pub options: &'a Options,
    pub problem: Problem,
    pub scope: Scope,
    /// What a test with no time is taken to need. With no times at all there is none, and every test costs 1.
    assumed_time: Option<Micros>,
    untimed: usize,
}

impl<'a> Suite<'a> {
    pub fn new(index: &'a Index, options: &'a Options) -> Result<Self> {
        if !(1..=MOST_SHARDS).contains(&options.shards) {
            return Err(Error::usage(format!("--shards must be from 1 to {}", grouped(MOST_SHARDS as u64))));
        }
        if options.depth == 0 {
            return Err(Error::usage("--depth must be at least 1"));
        }
        if matches!(options.solver, Solver::Best { effort } if !(effort > 0.0 && effort <= 1e6)) {
            return Err(Error::usage("--effort must be above 0, and at most 1,000,000"));
        }
        let rows_of = |test| {
            let mut rows = RowSet::default();
            each_word(index.coverage().groups_of(test), |place, word| rows.push_word(place, word));
            rows
        };
        let all_rows = || (0..index.coverage().tests().len()).into_par_iter().map(rows_of).collect::<Vec<_>>();
        let ((scope, times), rows) = rayon::join(|| (options.filters.apply(index), index.times()), all_rows);
        let scope = scope?;
        let known = times.iter().flatten().copied().sorted_unstable().collect_vec();
        let assumed_time = known.get(known.len().saturating_sub(1) / 2).copied();
        let columns = rows.into_iter().zip(&times).zip(&scope.statuses).map(|((rows, time), &status)| Column {
            rows,
            cost: time.or(assumed_time).map_or(1, |time| time.0),
            status,
            setup: None,
        });
        let rows = scope
            .weights
            .iter()
            .zip(&scope.reach)
            .map(|(&weight, &reach)| Row { weight, demand: reach.min(options.depth) });
        let problem = Problem { rows: rows.collect(), columns: columns.collect(), setups: Vec::new() };
        Ok(Self { index, options, problem, scope, assumed_time, untimed: times.len() - known.len() })
    }

    pub fn has_times(&self) -> bool {
        self.assumed_time.is_some()
    }

    /// The time that a cost stands for.
    pub fn time(&self, cost: u64) -> Micros {
        Micros(if self.has_times() { cost } else { 0 })
    }

    /// A cost in words.
    pub fn spell(&self, cost: u64) -> String {
        if self.has_times() { Micros(cost).to_string() } else { counted(cost, "test") }
    }

    pub fn total_cost(&self) -> u64 {
        self.problem.cost_of(&(0..self.problem.columns.len()).collect_vec())
    }

    /// What a budget gives each machine.
    pub fn capacity(&self, budget: Budget) -> Result<u64> {
        match budget {
            Budget::Time(time) if self.has_times() => Ok(time.0),
            Budget::Time(_) => Err(Error::usage(
                "no test has a time, so --budget cannot be one; give the times with --results, or a share like --budget 10%",
            )),
            Budget::Share(share) => Ok(share.floor_of(self.total_cost())),
        }
    }

    pub fn buckets(&self, capacity: u64) -> Vec<Bucket> {
        vec![Bucket { capacity, speed: 1.0 }; self.options.shards]
    }

    /// The tests that may run and hit no line that counts.
    pub fn blank_tests(&self) -> Vec<usize> {
        let counting = self.problem.counting_rows();
        let is_blank = |column: &Column| column.status != Status::Banned && !column.rows.meets(&counting);
        self.problem.columns.iter().positions(is_blank).collect()
    }

    pub fn name(&self, test: usize) -> &'a str {
        &self.index.coverage().tests()[test]
    }

    pub fn tests_of(&self, plan: &Plan) -> Vec<usize> {
        plan.tests.iter().filter_map(|test| self.index.coverage().test_id(&test.name)).collect()
    }

    pub fn usual_reason(&self, test: usize) -> Reason {
        if self.problem.columns[test].status == Status::Forced { Reason::Always } else { Reason::Coverage }
    }

    /// The plan that runs the tests of `solution` in this order.
    pub fn plan(
        &self,
        solution: &Solution,
        buckets: &[Bucket],
        order: impl IntoIterator<Item = (usize, Reason)>,
    ) -> Plan {
        let problem = &self.problem;
        let spread = solve::balance(problem, &solution.taken, buckets);
        let mut shard_of = vec![None; problem.columns.len()];
        spread.iter().for_each(|&(test, shard)| shard_of[test] = Some(shard));
        let mut first_hits = Worth::of_first_hits(problem);
        let planned = |(test, reason): (usize, Reason)| PlannedTest {
            name: self.name(test).to_owned(),
            time: self.time(problem.columns[test].cost),
            new_lines: first_hits.take(test) as u64,
            shard: shard_of[test].expect("only taken tests are ordered"),
            reason,
        };
        let tests: Vec<PlannedTest> = order.into_iter().map(planned).collect();
        let loads = problem.loads(&spread, buckets.len()).into_iter().zip(buckets);
        let mut plan = Plan {
            left_out: shard_of.iter().positions(Option::is_none).map(|test| self.name(test).to_owned()).collect(),
            shards: buckets.len(),
            time: tests.iter().map(|test| test.time).sum(),
            shard_times: loads.map(|(load, bucket)| self.time((load as f64 / bucket.speed).round() as u64)).collect(),
            lines_covered: tests.iter().map(|test| test.new_lines).sum(),
            lines_total: self.scope.weights.iter().sum(),
            tests_without_lines: self.blank_tests().into_iter().map(|test| self.name(test).to_owned()).collect(),
            warnings: self.scope.warnings.clone(),
            tests,
            ..Plan::default()
        };
        plan.summary = self.summary(&plan);
        plan
    }

    fn summary(&self, plan: &Plan) -> Vec<String> {
        let total = self.total_cost();
        let time = format!(", {} of {} ({})", plan.time, Micros(total), percent(plan.time.0, total));
        let mut lines = vec![
            format!(
                "{} of {}{}",
                grouped(plan.tests.len() as u64),
                counted(self.problem.columns.len(), "test"),
                if self.has_times() { &time } else { "" }
            ),
            format!(
                "{} of {} covered ({})",
                grouped(plan.lines_covered),
                counted(plan.lines_total, "line"),
                percent(plan.lines_covered, plan.lines_total)
            ),
        ];
        if let (2.., true, Some((shortest, longest))) =
            (plan.shards, self.has_times(), plan.shard_times.iter().minmax().into_option())
        {
            lines.push(format!("{}, from {shortest} to {longest}", counted(plan.shards, "shard")));
        }
        lines.extend(self.assumptions());
        if !plan.tests_without_lines.is_empty() {
            let is_blank = |test: &&PlannedTest| plan.tests_without_lines.binary_search(&test.name).is_ok();
            lines.push(format!(
                "{} with no line that counts, {} of them in the plan: {}",
                counted(plan.tests_without_lines.len(), "test"),
                grouped(plan.tests.iter().filter(is_blank).count() as u64),
                some_of(&plan.tests_without_lines)
            ));
        }
        lines
    }

    fn assumptions(&self) -> Vec<String> {
        let set_aside = self.scope.set_aside.iter();
        let mut lines =
            set_aside.map(|(filter, lines)| format!("{} set aside {filter}", counted(*lines, "line"))).collect_vec();
        match (self.assumed_time, self.untimed) {
            (None, _) => lines.push("no times were given (--results), so every test counts as equally long".into()),
            (Some(_), 0) => {}
            (Some(time), untimed) => {
                lines.push(format!("{} with no time, taken as the median, {time}", counted(untimed, "test")))
            }
        }
        let banned = self.problem.with_status(Status::Banned).len();
        lines.extend((banned > 0).then(|| format!("{} kept out by --never", counted(banned, "test"))));
        lines
    }
}
