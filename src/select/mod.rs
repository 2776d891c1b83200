//! The questions that users ask of an index.

mod filters;
pub(crate) mod globs;
mod suite;
pub(crate) mod test_code;

use std::str::FromStr;

use itertools::Itertools;
use serde_json::Number;

pub use filters::{Baseline, Filters, MaxShared};
pub use suite::MOST_SHARDS;
use suite::Suite;

use crate::amount::{Micros, Share};
use crate::error::{Error, Result};
use crate::index::Index;
use crate::plan::{Objective, Plan, Reason};
use crate::solve::{self, Bucket, Question, Solution, Solver, Status};
use crate::text::{counted, grouped};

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
        if text.contains('%') { text.parse().map(Self::Share) } else { text.parse().map(Self::Time) }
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
    /// The number of machines, up to [`MOST_SHARDS`].
    pub shards: usize,
    /// How many tests should cover each line, where that many hit it.
    pub depth: u32,
}

impl Default for Options {
    fn default() -> Self {
        Self { filters: Filters::default(), solver: Solver::default(), shards: 1, depth: 1 }
    }
}

/// Chooses tests for a goal, and orders them.
pub fn select(index: &Index, goal: Goal, options: &Options) -> Result<Plan> {
    let mut suite = Suite::new(index, options)?;
    suite.scope.expect_lines()?;
    match goal {
        Goal::Budget(budget) => within_budget(&suite, budget),
        Goal::Cover(share, minimize) => Ok(cover(&mut suite, share, minimize)),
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
    let order = solve::order(&suite.problem, &[], &[&tiers[0], &tiers[1]], options.solver);
    let solution = Solution { taken: order.iter().map(|&test| (test, 0)).collect(), bound: None };
    Ok(suite.plan(&solution, &suite.buckets(u64::MAX), order.into_iter().map(|test| (test, suite.usual_reason(test)))))
}

fn within_budget(suite: &Suite, budget: Budget) -> Result<Plan> {
    let problem = &suite.problem;
    let capacity = suite.capacity(budget)?;
    let buckets = suite.buckets(capacity);
    let mut solution = problem.solve(&Question::MostValue(buckets.clone()), suite.options.solver).ok_or_else(|| {
        let forced = suite.spell(problem.cost_of(&problem.with_status(Status::Forced)));
        let budget = suite.spell(capacity);
        Error::usage(format!(
            "the --always tests need {forced} and do not fit a --budget of {budget}; raise it, or name fewer"
        ))
    })?;
    let mut order = ordered(suite, &solution);
    order.extend(use_spare_time(suite, &mut solution, &buckets).into_iter().map(|test| (test, Reason::SpareTime)));
    let mut plan = suite.plan(&solution, &buckets, order);
    let reached = if suite.options.depth == 1 { plan.lines_covered } else { problem.value_of(&solution.columns()) };
    certify(suite, &mut plan, Objective::Lines, reached, solution.bound);
    let largest = buckets.iter().map(|bucket| bucket.capacity).max().unwrap_or(0);
    let too_long =
        problem.with_status(Status::Free).into_iter().filter(|&test| problem.cost_of_one(test) > largest).count();
    if plan.tests.is_empty() {
        plan.warnings.push(format!("the plan is empty: no test fits a --budget of {}", suite.spell(capacity)));
    } else if too_long > 0 {
        plan.summary.push(format!("{} longer than the budget", counted(too_long, "test")));
    }
    Ok(plan)
}

/// Gives the time that is left to the tests that coverage says nothing about, and then to the next most useful.
fn use_spare_time(suite: &Suite, solution: &mut Solution, buckets: &[Bucket]) -> Vec<usize> {
    let problem = &suite.problem;
    let (chosen, blank) = (solution.columns(), suite.blank_tests());
    let (mut first, rest): (Vec<_>, Vec<_>) =
        problem.could_join(solution, buckets).into_iter().partition(|test| blank.binary_search(test).is_ok());
    first.sort_by_key(|&test| problem.columns[test].cost);
    if !rest.is_empty() {
        first.extend(solve::order(problem, &chosen, &[&rest], suite.options.solver));
    }
    problem.fill(solution, buckets, first)
}

fn cover(suite: &mut Suite, share: Share, minimize: Minimize) -> Plan {
    let question = Question::LeastCost(share.ceil_of(suite.problem.total_value()));
    let costs = suite.problem.columns.iter().map(|column| column.cost).collect_vec();
    if minimize == Minimize::Tests {
        suite.problem.columns.iter_mut().for_each(|column| column.cost = 1);
    }
    let solution = suite.problem.solve(&question, suite.options.solver).expect("every line that counts has a test");
    let spent = suite.problem.cost_of(&solution.columns());
    suite.problem.columns.iter_mut().zip(costs).for_each(|(column, cost)| column.cost = cost);
    let mut plan = suite.plan(&solution, &suite.buckets(u64::MAX), ordered(suite, &solution));
    let objective = if minimize == Minimize::Time && suite.has_times() { Objective::Seconds } else { Objective::Tests };
    certify(suite, &mut plan, objective, spent, solution.bound);
    plan
}

/// Puts the solver's bound into the plan, and says how far from the best the plan can be.
fn certify(suite: &Suite, plan: &mut Plan, objective: Objective, reached: u64, bound: Option<u64>) {
    let depth = suite.options.depth;
    if depth > 1 {
        let (hits, all) = (suite.problem.value_of(&suite.tests_of(plan)), suite.problem.total_value());
        plan.summary
            .insert(2, format!("{} of the {} that --depth {depth} asks for", grouped(hits), counted(all, "hit")));
    }
    let Some(bound) = bound else { return };
    // With a depth, the bound under a budget is on hits, which the plan has no field for.
    let on_hits = objective == Objective::Lines && depth > 1;
    if !on_hits {
        let number = if objective == Objective::Seconds {
            Number::from_f64(Micros(bound).seconds())
        } else {
            Some(bound.into())
        };
        (plan.objective, plan.bound, plan.optimal) = (Some(objective), number, Some(bound == reached));
    }
    let limit = match objective {
        Objective::Lines => format!("has more than {}", counted(bound, if on_hits { "hit" } else { "line" })),
        Objective::Seconds => format!("takes less than {}", Micros(bound)),
        Objective::Tests => format!("has fewer than {}", counted(bound, "test")),
    };
    // Rounded up, and taken of the smaller, so that it never flatters.
    let gap = (u128::from(bound.abs_diff(reached)) * 10_000).div_ceil(bound.min(reached).max(1).into());
    let verdict = format!("within {}.{:02}% of optimal: no such selection {limit}", gap / 100, gap % 100);
    plan.summary.insert(2, if bound == reached { "optimal".into() } else { verdict });
}

fn ordered(suite: &Suite, solution: &Solution) -> Vec<(usize, Reason)> {
    let order = solve::order(&suite.problem, &[], &[&solution.columns()], suite.options.solver);
    order.into_iter().map(|test| (test, suite.usual_reason(test))).collect()
}
