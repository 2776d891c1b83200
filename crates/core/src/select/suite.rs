//! An index as a covering problem.
//!
//! A test's column is the index of its id, and a line group's row is the index of the group's. The
//! rows of changed parameters, if there are any, follow those.

use ctsel_base::amount::Micros;
use ctsel_base::error::{Error, Result};
use ctsel_base::term::Term;
use ctsel_base::trace::Stage;
use ctsel_solve::{
    Column, Fading, Preferences, Problem, Row, RowSet, RowSetBuilder, Status, order,
};
use itertools::Itertools;
use rayon::prelude::*;

use super::options::{Budget, Options};
use super::parameters::ParameterGroup;
use super::risk::worth_of_failures;
use super::scope::Scope;
use super::tying::{Fixtures, Tying, group_of};
use crate::index::history::Record;
use crate::index::words::each_word;
use crate::index::{Index, TestId};
use crate::plan::{Cost, Plan};

/// An index under some options. No question changes it.
pub(crate) struct Suite<'a> {
    pub index: &'a Index,
    pub options: &'a Options,
    pub problem: Problem,
    pub fixtures: Fixtures,
    pub scope: Scope,
    /// What each test's history comes to.
    pub records: Vec<Record>,
    /// What a test with no time is taken to need. With no times at all there is none, and every
    /// test costs 1.
    pub assumed_time: Option<Micros>,
    /// The number of tests with no time.
    pub untimed: usize,
    total_cost: u64,
}

impl<'a> Suite<'a> {
    pub fn new(index: &'a Index, options: &'a Options) -> Result<Self> {
        Self::with_parameters(index, options, &[])
    }

    pub(super) fn with_parameters(
        index: &'a Index,
        options: &'a Options,
        parameters: &[ParameterGroup],
    ) -> Result<Self> {
        let _stage = Stage::start("building the problem");
        options.check()?;

        let ((scope, times, records), row_sets) = rayon::join(
            || {
                let scope = Scope::new(index, &options.filters);
                (scope, index.times(), index.records())
            },
            || rows_of_each_test(index, parameters),
        );
        let mut scope = scope?;
        count_parameters(&mut scope, parameters);

        let assumed_time = lower_median(&times);
        let mut problem = Problem::default();
        for (&weight, &reach) in scope.weights.iter().zip(&scope.reach) {
            let demand = reach.min(options.depth);
            problem.rows.push(Row { weight, demand });
        }
        for (test, rows) in row_sets.into_iter().enumerate() {
            problem.columns.push(Column {
                rows,
                cost: times[test].or(assumed_time).map_or(1, |time| time.0),
                status: scope.statuses[test],
                ..Column::default()
            });
        }

        let tying = Tying {
            index,
            problem: &mut problem,
            has_times: assumed_time.is_some(),
        };
        let fixtures = tying.run(options.keep_together)?;
        let all = (0..problem.columns.len()).collect_vec();

        Ok(Self {
            index,
            options,
            total_cost: problem.cost_of(&all),
            problem,
            fixtures,
            scope,
            records,
            assumed_time,
            untimed: times.iter().filter(|time| time.is_none()).count(),
        })
    }

    /// The file or class whose tests this one must stay with.
    pub fn group_of(&self, column: usize) -> Option<&'a str> {
        let (together, _) = self.options.keep_together?;
        group_of(self.index, together, TestId::new(column))
    }

    /// Whether the test uses a set-up that was measured, and not only one that the options give.
    pub fn has_recorded_setup(&self, column: usize) -> bool {
        let ties = self.index.ties.tests.get(self.name(column));
        ties.is_some_and(|ties| !ties.setups.is_empty())
    }

    /// The tests that this one needs directly, and its fixtures.
    pub fn needs_of(&self, column: usize) -> impl Iterator<Item = usize> {
        let needs = &self.problem.columns[column].needs;
        self.fixtures.of(column).iter().chain(needs).copied()
    }

    /// What a test costs without its set-ups.
    pub fn own_cost(&self, column: usize) -> u64 {
        match self.fixtures.setup_for(column) {
            Some(setup) => self.problem.setups[setup],
            None => self.problem.columns[column].cost,
        }
    }

    pub fn name(&self, column: usize) -> &'a str {
        self.index.coverage().name(TestId::new(column))
    }

    pub fn names(&self, columns: impl IntoIterator<Item = usize>) -> Vec<String> {
        let names = columns.into_iter().map(|column| self.name(column));
        names.map(String::from).collect()
    }

    /// The columns of a plan's tests, less those that the index does not know.
    pub fn columns_of(&self, plan: &Plan) -> Vec<usize> {
        let coverage = self.index.coverage();
        let tests = plan.tests.iter();
        let known = tests.filter_map(|test| coverage.test_id(&test.name));
        known.map(TestId::index).collect()
    }

    pub fn has_times(&self) -> bool {
        self.assumed_time.is_some()
    }

    /// The time that a cost stands for.
    pub fn time(&self, cost: u64) -> Micros {
        Micros(if self.has_times() { cost } else { 0 })
    }

    /// A cost with its unit.
    pub fn cost(&self, cost: u64) -> Cost {
        if self.has_times() {
            Cost::Time(Micros(cost))
        } else {
            Cost::Tests(cost)
        }
    }

    /// A budget that is enough for a cost, as a user would write it.
    pub fn budget_for(&self, cost: u64) -> String {
        if self.has_times() {
            format!("{}s", Micros(cost).seconds())
        } else {
            format!("{}%", (cost * 100).div_ceil(self.total_cost()))
        }
    }

    /// What all tests cost on one machine, with their set-ups.
    pub fn total_cost(&self) -> u64 {
        self.total_cost
    }

    /// What a budget gives each machine.
    pub fn capacity(&self, budget: Budget) -> Result<u64> {
        match budget {
            Budget::Share(share) => Ok(share.floor_of(self.total_cost())),
            Budget::Time(time) if self.has_times() => Ok(time.0),
            Budget::Time(_) => Err(Error::usage(format!(
                "no test has a time, so {budget} cannot be one; \
                 give the times with {}, or a share like {budget} 10%",
                Term::Results,
                budget = Term::Budget
            ))),
        }
    }

    /// The problem in which only these rows count, once each and with these weights.
    pub fn weighing(&self, weights: impl IntoIterator<Item = (usize, u64)>) -> Problem {
        let mut rows = vec![Row::IGNORED; self.problem.rows.len()];
        for (row, weight) in weights {
            let demand = self.scope.reach[row].min(1);
            rows[row] = Row { weight, demand };
        }
        self.problem.with_rows(rows)
    }

    /// The tests that may run and hit no line that counts, in the order of their ids.
    pub fn tests_without_lines(&self) -> Vec<usize> {
        let counting = self.problem.counting_rows();
        let columns = self.problem.columns.iter();
        columns
            .positions(|column| column.status != Status::Banned && !column.rows.meets(&counting))
            .collect()
    }

    /// Orders each tier in turn by the lines that count, with recent failures moved up.
    pub fn order(&self, tiers: &[&[usize]]) -> Vec<usize> {
        self.order_in(&self.problem, &[], tiers, Fading::Steep)
    }

    /// The same by the weights of `problem`, after some `earlier` tests.
    pub fn order_in(
        &self,
        problem: &Problem,
        earlier: &[usize],
        tiers: &[&[usize]],
        fading: Fading,
    ) -> Vec<usize> {
        let mut preferences = self.preferences(problem);
        preferences.fading = fading;
        order(problem, earlier, tiers, &preferences, self.options.solver)
    }

    /// What past failures are worth beside the lines of `problem`.
    pub fn preferences(&self, problem: &Problem) -> Preferences {
        let all_lines: u64 = problem.rows.iter().map(|row| row.weight).sum();
        let mut preferences = Preferences::default();
        preferences.bonuses = worth_of_failures(&self.records, all_lines);
        preferences
    }
}

fn rows_of_each_test(index: &Index, parameters: &[ParameterGroup]) -> Vec<RowSet> {
    let coverage = index.coverage();
    let mut parameter_rows = vec![Vec::new(); coverage.tests().len()];
    for (row, group) in (coverage.sharing().len() as u32..).zip(parameters) {
        for test in &group.first.tests {
            parameter_rows[test.index()].push(row);
        }
    }

    let tests = parameter_rows.into_par_iter().enumerate();
    let row_sets = tests.map_init(RowSetBuilder::default, |builder, (test, parameter_rows)| {
        let groups = coverage.groups_of(TestId::new(test));
        each_word(groups.bitmap(), |place, word| {
            builder.push_word(place, word)
        });
        for row in parameter_rows {
            builder.push_word(row / 64, 1 << (row % 64));
        }
        builder.finish()
    });
    row_sets.collect()
}

/// Lets each parameter count as a line does, unless only tests in quarantine read it.
fn count_parameters(scope: &mut Scope, parameters: &[ParameterGroup]) {
    for group in parameters {
        let tests = group.first.tests.iter();
        let may_run = tests.filter(|test| scope.statuses[test.index()] != Status::Banned);
        let reach = may_run.count() as u32;
        scope.reach.push(reach);
        scope.weights.push(if reach > 0 { group.size } else { 0 });
    }
}

fn lower_median(times: &[Option<Micros>]) -> Option<Micros> {
    let mut known: Vec<Micros> = times.iter().flatten().copied().collect();
    let middle = known.len().checked_sub(1)? / 2;
    let (_, median, _) = known.select_nth_unstable(middle);
    Some(*median)
}
