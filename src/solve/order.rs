//! The order in which to run a chosen set.

use itertools::Itertools;

use super::Solver;
use super::problem::Problem;
use super::worth::{LazyQueue, Worth};

/// Orders each of `tiers` in turn, the most new value for its cost first. What earlier tiers cover is not new.
pub fn order(problem: &Problem, tiers: &[&[usize]], solver: Solver) -> Vec<usize> {
    if solver == Solver::Simple {
        return tiers.iter().flat_map(|tier| by_own_value(problem, tier)).collect();
    }
    let mut worth = Worth::of_demands(problem);
    let mut ordered = Vec::new();
    let mut is_placed = vec![false; problem.columns.len()];
    for tier in tiers {
        let cost = |column: usize| problem.columns[column].cost as f64;
        let mut queue = LazyQueue::default();
        for (&column, gain) in tier.iter().zip(worth.gains(tier)) {
            queue.push(column, gain / cost(column));
        }
        while let Some(column) = queue.pop(|column| worth.gain(column) / cost(column)) {
            worth.take(column);
            is_placed[column] = true;
            ordered.push(column);
        }
        let rest = tier.iter().copied().filter(|&column| !is_placed[column]).collect_vec();
        ordered.extend(by_own_value(problem, &rest));
    }
    ordered
}

/// The most value for its cost first, whatever the others cover; then the cheapest.
pub(super) fn by_own_value(problem: &Problem, columns: &[usize]) -> Vec<usize> {
    let scored = columns.iter().zip(Worth::of_first_hits(problem).gains(columns)).map(|(&column, gain)| {
        let cost = problem.columns[column].cost;
        (std::cmp::Reverse((gain / cost as f64).to_bits()), cost, column)
    });
    scored.sorted_unstable().map(|(.., column)| column).collect()
}
