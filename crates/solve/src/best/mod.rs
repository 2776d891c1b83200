//! The solver that looks for the optimum and says how near it got. docs/solver.md gives the outline.

mod attempts;
mod cells;
mod choice;
mod core;
mod first_core;
mod goal;
mod lifted;
mod lists;
mod local;
mod members;
mod nearby;
mod parts;
mod proof;
mod quota;
mod reduce;
mod relax;
mod repack;
mod rounds;
#[cfg(test)]
mod samples;
mod search;
mod selection;
mod setups;
mod springs;
mod supersets;
mod ties;
mod tree;

use attempts::Attempts;
use goal::Goal;

use crate::fit::fit;
use crate::greedy;
use crate::packing::Packing;
use crate::problem::Problem;
use crate::question::{Bucket, Solution};

/// Where packing loses less than this share of the value, no better packing is looked for.
const SLIGHT_LOSS: f64 = 2e-4;

/// The most value in these buckets, starting from the greedy's packing.
///
/// The search sees one bucket with the pooled capacity. Each of its results is fitted into the real
/// buckets, and the greedy fills the room that is left. If that loses much, as it does when a bucket
/// holds few columns, a second search works on the buckets themselves.
pub(crate) fn most_value<'a>(
    problem: &'a Problem,
    buckets: &'a [Bucket],
    mut best: Packing<'a>,
    effort: f64,
) -> Solution {
    let capacities = buckets.iter().map(|bucket| bucket.capacity);
    let largest = capacities.max().unwrap_or(0);
    let mut free = problem.choosable();
    free.retain(|&column| problem.cost_of_one(column) <= largest);

    let mut best_value = problem.value_of(&best.columns());
    let mut pooled_value = best_value;
    let attempts = Attempts {
        problem,
        goal: Goal::Budget(pooled_capacity(problem, buckets, &free)),
        free,
        effort,
    };
    let bound = attempts.run(best.columns(), |columns| {
        if buckets.len() > 1 {
            pooled_value = pooled_value.max(problem.value_of(columns));
        }
        if let Some(mut packing) = fit(problem, buckets, columns) {
            let value = greedy::extend(problem, &mut packing, u64::MAX).value;
            if value > best_value {
                best = packing;
                best_value = value;
            }
        }
        best.columns()
    });

    let loss = 1.0 - best_value as f64 / pooled_value.max(1) as f64;
    if buckets.len() > 1 && best_value < pooled_value && loss > SLIGHT_LOSS {
        let limits = repack::Limits {
            loss,
            most_value: pooled_value,
            effort,
        };
        best = repack::improve(problem, buckets, &attempts.free, best, limits);
    }

    let needed = greedy::without_redundant(problem, best.columns(), 0);
    let mut solution = best.keeping(&needed).into_solution();
    solution.bound = Some(bound);
    solution
}

/// The most that a solution can cost, if each set-up is counted once. Every bucket that is used pays
/// for the set-ups that all columns use, so those take room from each.
fn pooled_capacity(problem: &Problem, buckets: &[Bucket], free: &[usize]) -> u64 {
    let forced = problem.forced();
    let mut setups_of = free
        .iter()
        .chain(&forced)
        .map(|&column| &problem.columns[column].setups);
    let mut common = setups_of.next().cloned().unwrap_or_default();
    for setups in setups_of {
        common.retain(|setup| setups.contains(setup));
    }

    let of_common: u64 = common.iter().map(|&setup| problem.setups[setup]).sum();
    let rooms = buckets
        .iter()
        .map(|bucket| bucket.capacity.saturating_sub(of_common));
    rooms.fold(of_common, u64::saturating_add)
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
        free: problem.choosable(),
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
