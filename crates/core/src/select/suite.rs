//! An index as a covering problem, and a solution as a plan.

use ctsel_base::amount::Micros;
use ctsel_base::error::{Error, Result};
use ctsel_base::text::counted;
use ctsel_solve as solve;
use ctsel_solve::{Bucket, Column, Problem, Row, RowSet, Solution, Solver, Status, Worth};
use itertools::Itertools;
use rayon::prelude::*;

use super::filters::Scope;
use super::{Budget, Options, Together};
use crate::index::history::Record;
use crate::index::words::each_word;
use crate::index::{Index, TestId};
use crate::plan::{Plan, PlannedTest, Reason};

/// A test that failed in its last run is as likely to fail next as one with this share of all lines to itself.
const WORTH_OF_A_FAILURE: f64 = 0.5;

pub struct Suite<'a> {
    pub index: &'a Index,
    pub options: &'a Options,
    pub problem: Problem,
    pub scope: Scope,
    pub records: Vec<Record>,
    /// What a test with no time is taken to need. With no times at all there is none, and every test costs 1.
    pub assumed_time: Option<Micros>,
    pub untimed: usize,
    /// Many tests read a parameter without minding its value, so one says less about the next than for a line.
    pub rows_are_parameters: bool,
}

/// A test that goes into a plan.
pub struct Pick {
    pub test: usize,
    pub reason: Reason,
    pub cause: Option<String>,
}

impl<'a> Suite<'a> {
    pub fn new(index: &'a Index, options: &'a Options) -> Result<Self> {
        if options.depth == 0 {
            return Err(Error::usage("--depth must be at least 1"));
        }
        if matches!(options.solver, Solver::Best { effort } if !(effort > 0.0 && effort <= 1e6)) {
            return Err(Error::usage(
                "--effort must be above 0, and at most 1,000,000",
            ));
        }
        let rows_of = |test| {
            let mut rows = RowSet::default();
            each_word(
                index.coverage().groups_of(TestId::new(test)).bitmap(),
                |place, word| rows.push_word(place, word),
            );
            rows
        };
        let all_rows = || {
            (0..index.coverage().tests().len())
                .into_par_iter()
                .map(rows_of)
                .collect::<Vec<_>>()
        };
        let ((scope, times, records), rows) = rayon::join(
            || (options.filters.apply(index), index.times(), index.records()),
            all_rows,
        );
        let scope = scope?;
        let known = times
            .iter()
            .flatten()
            .copied()
            .sorted_unstable()
            .collect_vec();
        let assumed_time = known.get(known.len().saturating_sub(1) / 2).copied();
        let columns =
            rows.into_iter()
                .zip(&times)
                .zip(&scope.statuses)
                .map(|((rows, time), &status)| Column {
                    rows,
                    cost: time.or(assumed_time).map_or(1, |time| time.0),
                    status,
                    setup: None,
                });
        let rows = scope
            .weights
            .iter()
            .zip(&scope.reach)
            .map(|(&weight, &reach)| Row {
                weight,
                demand: reach.min(options.depth),
            });
        let problem = Problem {
            rows: rows.collect(),
            columns: columns.collect(),
            setups: Vec::new(),
        };
        let mut suite = Self {
            index,
            options,
            problem,
            scope,
            records,
            assumed_time,
            untimed: times.len() - known.len(),
            rows_are_parameters: false,
        };
        suite.add_setups()?;
        Ok(suite)
    }

    /// The file or class whose tests this one must stay with.
    pub fn group_of(&self, test: usize) -> Option<&'a str> {
        match self.options.keep_together?.0 {
            // Where the names show no file, the outermost class is the nearest thing to one.
            Together::File => self
                .index
                .file_of(TestId::new(test))
                .or_else(|| self.index.class_of(TestId::new(test))?.split('$').next()),
            Together::Class => self.index.class_of(TestId::new(test)),
        }
    }

    fn add_setups(&mut self) -> Result<()> {
        let Some((_, time)) = self.options.keep_together else {
            return Ok(());
        };
        let mut groups = indexmap::IndexSet::new();
        for test in 0..self.problem.columns.len() {
            self.problem.columns[test].setup =
                self.group_of(test).map(|group| groups.insert_full(group).0);
        }
        if groups.is_empty() {
            return Err(Error::usage(
                "--keep-together finds no file or class in the tests' names",
            ));
        }
        if time > Micros::LONGEST_TEST || time.0 > 0 && !self.has_times() {
            return Err(Error::usage(
                "--setup-time must be under a year, and needs the tests' times from --results",
            ));
        }
        self.problem.setups = vec![time.0; groups.len()];
        Ok(())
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
        if self.has_times() {
            Micros(cost).to_string()
        } else {
            counted(cost, "test")
        }
    }

    /// A cost as a `--budget` that is enough for it.
    pub fn spell_exactly(&self, cost: u64) -> String {
        if self.has_times() {
            format!("{}s", Micros(cost).seconds())
        } else {
            format!("{}%", (cost * 100).div_ceil(self.total_cost()))
        }
    }

    pub fn total_cost(&self) -> u64 {
        self.problem.columns.iter().map(|column| column.cost).sum()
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

    /// The tests that must run, in the buckets.
    pub fn forced_in(&self, buckets: &[Bucket]) -> Result<Solution> {
        self.problem
            .forced_in(buckets)
            .ok_or_else(|| self.forced_do_not_fit(buckets))
    }

    pub fn forced_do_not_fit(&self, buckets: &[Bucket]) -> Error {
        let forced = self.spell(
            self.problem
                .cost_of(&self.problem.with_status(Status::Forced)),
        );
        let budget = self.spell((buckets[0].capacity as f64 / buckets[0].speed) as u64);
        Error::usage(format!(
            "the --always tests need {forced} and do not fit a --budget of {budget}; raise it, or name fewer"
        ))
    }

    /// Calls `ask` while only these line groups count, once each.
    pub fn with_weights<T>(
        &mut self,
        weights: impl IntoIterator<Item = (u32, u64)>,
        ask: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let mut rows = vec![
            Row {
                weight: 0,
                demand: 0
            };
            self.problem.rows.len()
        ];
        for (group, weight) in weights {
            rows[group as usize] = Row {
                weight,
                demand: self.scope.reach[group as usize].min(1),
            };
        }
        let usual = std::mem::replace(&mut self.problem.rows, rows);
        let answer = ask(self);
        self.problem.rows = usual;
        answer
    }

    /// The tests that may run and hit no line that counts.
    pub fn blank_tests(&self) -> Vec<usize> {
        let counting = self.problem.counting_rows();
        let is_blank =
            |column: &Column| column.status != Status::Banned && !column.rows.meets(&counting);
        self.problem.columns.iter().positions(is_blank).collect()
    }

    pub fn name(&self, test: usize) -> &'a str {
        &self.index.coverage().tests()[test]
    }

    /// Orders each tier in turn, with recent failures moved up.
    pub fn order(&self, earlier: &[usize], tiers: &[&[usize]]) -> Vec<usize> {
        let failure = WORTH_OF_A_FAILURE
            * self
                .problem
                .rows
                .iter()
                .map(|row| row.weight)
                .sum::<u64>()
                .max(1) as f64;
        let bonuses = self
            .records
            .iter()
            .map(|record| failure * record.recent_failures)
            .collect_vec();
        solve::order(
            &self.problem,
            earlier,
            tiers,
            &solve::Preferences {
                bonuses,
                halves: self.rows_are_parameters,
            },
            self.options.solver,
        )
    }

    /// Tests that were chosen for their lines, or forced.
    pub fn picks(&self, tests: Vec<usize>) -> Vec<Pick> {
        let reason =
            |test: usize| match (self.scope.statuses[test], self.problem.columns[test].status) {
                (Status::Forced, _) => Reason::Always,
                (_, Status::Forced) => Reason::Rotation,
                _ => Reason::Coverage,
            };
        tests
            .into_iter()
            .map(|test| Pick {
                test,
                reason: reason(test),
                cause: None,
            })
            .collect()
    }

    /// The plan that runs the tests of `solution` in the order of `picks`, still without its summary.
    pub fn plan(&self, solution: &Solution, buckets: &[Bucket], mut picks: Vec<Pick>) -> Plan {
        let problem = &self.problem;
        if !problem.setups.is_empty() {
            // A group runs where its first test would, so that its set-up is made once.
            let mut starts = vec![None; problem.setups.len()];
            let places = picks.into_iter().enumerate().map(|(at, pick)| {
                (
                    problem.columns[pick.test]
                        .setup
                        .map_or(at, |setup| *starts[setup].get_or_insert(at)),
                    pick,
                )
            });
            picks = places
                .sorted_by_key(|(place, _)| *place)
                .map(|(_, pick)| pick)
                .collect();
        }
        let spread = solve::balance(problem, &solution.taken, buckets);
        let mut shard_of = vec![None; problem.columns.len()];
        spread
            .iter()
            .for_each(|&(test, shard)| shard_of[test] = Some(shard));
        let mut first_hits = Worth::of_first_hits(problem);
        let planned = |Pick {
                           test,
                           reason,
                           cause,
                       }| PlannedTest {
            name: self.name(test).to_owned(),
            time: self.time(problem.columns[test].cost),
            new_lines: first_hits.take(test) as u64,
            shard: shard_of[test].expect("only taken tests are ordered"),
            reason,
            cause,
            parameters: Vec::new(),
        };
        let tests: Vec<PlannedTest> = picks.into_iter().map(planned).collect();
        let names = |tests: &mut dyn Iterator<Item = usize>| {
            tests.map(|test| self.name(test).to_owned()).collect()
        };
        let loads = problem
            .loads(&spread, buckets.len())
            .into_iter()
            .zip(buckets);
        Plan {
            left_out: names(&mut shard_of.iter().positions(Option::is_none)),
            shards: buckets.len(),
            time: tests.iter().map(|test| test.time).sum(),
            shard_times: loads
                .map(|(load, bucket)| self.time((load as f64 / bucket.speed).round() as u64))
                .collect(),
            lines_covered: tests.iter().map(|test| test.new_lines).sum(),
            lines_total: self.scope.weights.iter().sum(),
            tests_without_lines: names(&mut self.blank_tests().into_iter()),
            flaky_tests: names(
                &mut self
                    .records
                    .iter()
                    .positions(|record| record.flaky_runs > 0),
            ),
            warnings: self.scope.warnings.clone(),
            tests,
            ..Plan::default()
        }
    }
}
