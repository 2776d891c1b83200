//! The solver that looks for the optimum and says how near it got. docs/solver.md gives the outline.

mod attempts;
mod core;
mod first_core;
mod goal;
mod lists;
mod local;
mod members;
mod parts;
mod proof;
mod reduce;
mod relax;
mod rounds;
#[cfg(test)]
mod samples;
mod search;
mod selection;
mod supersets;
mod tree;

use attempts::Attempts;
use goal::Goal;

use crate::fit::fit;
use crate::greedy;
use crate::packing::Packing;
use crate::problem::{Problem, Status};
use crate::question::{Bucket, Solution};

/// The most value in these buckets, starting from the greedy's packing.
///
/// The search sees one bucket with the pooled capacity. Each of its results is fitted into the real
/// buckets, and the greedy fills the room that is left.
pub(crate) fn most_value<'a>(
    problem: &'a Problem,
    buckets: &'a [Bucket],
    mut best: Packing<'a>,
    effort: f64,
) -> Solution {
    let capacities = buckets.iter().map(|bucket| bucket.capacity);
    let pooled = capacities.clone().fold(0, u64::saturating_add);
    let largest = capacities.max().unwrap_or(0);
    let mut free = problem.with_status(Status::Free);
    free.retain(|&column| problem.cost_of_one(column) <= largest);

    let mut best_value = problem.value_of(&best.columns());
    let attempts = Attempts {
        problem,
        goal: Goal::Budget(pooled),
        free,
        effort,
    };
    let bound = attempts.run(best.columns(), |columns| {
        if let Some(mut packing) = fit(problem, buckets, columns) {
            let value = greedy::extend(problem, &mut packing, u64::MAX).value;
            if value > best_value {
                best = packing;
                best_value = value;
            }
        }
        best.columns()
    });

    let needed = greedy::without_redundant(problem, best.columns(), 0);
    let mut solution = best.keeping(&needed).into_solution();
    solution.bound = Some(bound);
    solution
}

/// The least cost for `target`, starting from the greedy's columns.
pub(crate) fn least_cost(
    problem: &Problem,
    target: u64,
    mut best: Vec<usize>,
    effort: f64,
) -> Solution {
    let goal = if target == problem.total_value() {
        Goal::Cover
    } else {
        Goal::Target(target)
    };
    let attempts = Attempts {
        problem,
        goal,
        free: problem.with_status(Status::Free),
        effort,
    };
    let bound = attempts.run(best.clone(), |columns| {
        let complete = greedy::least_cost(problem, columns, target);
        if problem.cost_of(&complete) < problem.cost_of(&best) {
            best = complete;
        }
        best.clone()
    });

    let mut solution = Solution::of(best);
    solution.bound = Some(bound);
    solution
}
