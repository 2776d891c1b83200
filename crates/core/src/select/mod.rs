//! The questions that users ask of an index.

pub(crate) mod budget;
pub mod by_change;
pub(crate) mod filters;
mod machines;
mod rotation;
pub(crate) mod sharing;
pub mod suite;
mod summary;

use std::str::FromStr;

pub use by_change::select_changed;
use ctsel_base::amount::{Micros, Share};
use ctsel_base::error::{Error, Result};
use ctsel_solve::{Question, Solution, Solver, Status};
pub use filters::{Baseline, Filters, MaxShared};
use itertools::Itertools;
pub use machines::{Shards, Together};
pub use rotation::Rotation;
use suite::Suite;

use crate::index::Index;
use crate::plan::{Objective, Plan};

/// How long each machine may run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Budget {
    /// This long.
    Time(Micros),
    /// This share of the whole suite's time.
    Share(Share),
}

impl FromStr for Budget {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.contains('%') {
            text.parse().map(Self::Share)
        } else {
            text.parse().map(Self::Time)
        }
    }
}

/// What a cover should spend least of.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Minimize {
    /// The sum of the tests' times.
    #[default]
    Time,
    /// The number of tests.
    Tests,
}

/// What to select for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// The most lines within a budget.
    Budget(Budget),
    /// This share of the lines, as cheaply as possible.
    Cover(Share, Minimize),
}

/// What [`select`] and [`rank`] share.
#[derive(Debug, Clone)]
pub struct Options {
    /// Which lines count, and which tests must or must not run.
    pub filters: Filters,
    /// How to choose.
    pub solver: Solver,
    /// The machines.
    pub shards: Shards,
    /// Which tests share a machine and run one after the other, and the set-up time that each such group needs once.
    pub keep_together: Option<(Together, Micros)>,
    /// How many tests should cover each line, where that many hit it.
    pub depth: u32,
    /// Gives every test a turn. It needs a budget.
    pub rotation: Option<Rotation>,
}

impl Default for Options {
    fn default() -> Self {
        let (filters, solver) = Default::default();
        Self {
            filters,
            solver,
            shards: Shards::Count(1),
            keep_together: None,
            depth: 1,
            rotation: None,
        }
    }
}

/// Chooses tests for a goal, and orders them.
pub fn select(index: &Index, goal: Goal, options: &Options) -> Result<Plan> {
    let mut suite = Suite::new(index, options)?;
    suite.scope.expect_lines()?;
    match goal {
        Goal::Budget(budget) => budget::select(&mut suite, budget),
        Goal::Cover(..) if options.rotation.is_some() => {
            Err(Error::usage("--rotate needs a --budget"))
        }
        Goal::Cover(share, minimize) => cover(&mut suite, share, minimize),
    }
}

/// Orders every test, the most useful first.
pub fn rank(index: &Index, options: &Options) -> Result<Plan> {
    let suite = Suite::new(index, options)?;
    // Times alone are enough to make shards.
    if !index.coverage().files().is_empty() || index.coverage().tests().is_empty() {
        suite.scope.expect_lines()?;
    }
    let tiers = [Status::Forced, Status::Free].map(|status| suite.problem.with_status(status));
    let solution = Solution::of(tiers.concat());
    let buckets = suite.buckets_for(&solution)?;
    let mut plan = suite.plan(
        &solution,
        &buckets,
        suite.picks(suite.order(&[], &[&tiers[0], &tiers[1]])),
    );
    suite.describe(&mut plan, None);
    Ok(plan)
}

fn cover(suite: &mut Suite, share: Share, minimize: Minimize) -> Result<Plan> {
    let problem = &mut suite.problem;
    let question = Question::LeastCost(share.ceil_of(problem.total_value()));
    let (costs, setups) = (
        problem
            .columns
            .iter()
            .map(|column| column.cost)
            .collect_vec(),
        problem.setups.clone(),
    );
    if minimize == Minimize::Tests {
        problem
            .columns
            .iter_mut()
            .for_each(|column| column.cost = 1);
        problem.setups.fill(0);
    }
    let solution = problem
        .solve(&question, suite.options.solver)
        .expect("every line that counts has a test");
    let spent = problem.cost_of(&solution.columns());
    problem
        .columns
        .iter_mut()
        .zip(costs)
        .for_each(|(column, cost)| column.cost = cost);
    problem.setups = setups;

    let picks = suite.picks(suite.order(&[], &[&solution.columns()]));
    let mut plan = suite.plan(&solution, &suite.buckets_for(&solution)?, picks);
    let objective = if minimize == Minimize::Time && suite.has_times() {
        Objective::Seconds
    } else {
        Objective::Tests
    };
    // With set-up times the solver minimises more than the plan's `seconds`, and its bound would not be on those.
    let bound = solution
        .bound
        .filter(|_| objective == Objective::Tests || spent == plan.time.0);
    suite.describe(&mut plan, bound.map(|bound| (objective, spent, bound)));
    Ok(plan)
}
