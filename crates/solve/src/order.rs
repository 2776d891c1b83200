//! The order in which to run a chosen set.

use itertools::Itertools;

use super::Solver;
use super::problem::Problem;
use super::worth::{LazyQueue, Worth};

/// What [`Solver::Best`] takes into account besides new value.
#[derive(Debug, Clone, Default)]
pub struct Preferences {
    /// For each column, value that it has whatever else is taken. It may be empty.
    pub bonuses: Vec<f64>,
    /// A covered row keeps half of its worth, not a tenth. That suits rows for which one column says little about the next.
    pub halves: bool,
}

/// Orders each of `tiers` in turn, the most new value for its cost first. What `earlier` columns and tiers cover is not
/// new, though for [`Solver::Best`] it keeps a fading share of its weight. Columns with nothing new
/// come last, the cheapest first.
pub fn order(
    problem: &Problem,
    earlier: &[usize],
    tiers: &[&[usize]],
    preferences: &Preferences,
    solver: Solver,
) -> Vec<usize> {
    let mut worth = match solver {
        Solver::Best { .. } => Worth::fading(problem, preferences.halves),
        Solver::Greedy => Worth::of_demands(problem),
        Solver::Simple => {
            return tiers
                .iter()
                .flat_map(|tier| by_own_value(problem, tier))
                .collect();
        }
    };
    for &column in earlier {
        worth.take(column);
    }
    let bonus = |column: usize| {
        preferences
            .bonuses
            .get(column)
            .copied()
            .filter(|_| solver != Solver::Greedy)
            .unwrap_or(0.0)
    };
    let mut ordered = Vec::new();
    let mut is_placed = vec![false; problem.columns.len()];
    for tier in tiers {
        let cost = |column: usize| problem.columns[column].cost as f64;
        let mut queue = LazyQueue::default();
        for (&column, gain) in tier.iter().zip(worth.gains(tier)) {
            queue.push(column, (gain + bonus(column)) / cost(column));
        }
        while let Some(column) =
            queue.pop(|column| (worth.gain(column) + bonus(column)) / cost(column))
        {
            worth.take(column);
            is_placed[column] = true;
            ordered.push(column);
        }
        let rest = tier.iter().copied().filter(|&column| !is_placed[column]);
        ordered
            .extend(rest.sorted_unstable_by_key(|&column| (problem.columns[column].cost, column)));
    }
    ordered
}

/// The most value for its cost first, whatever the others cover; then the cheapest.
pub(super) fn by_own_value(problem: &Problem, columns: &[usize]) -> Vec<usize> {
    let scored = columns
        .iter()
        .zip(Worth::of_first_hits(problem).gains(columns))
        .map(|(&column, gain)| {
            let cost = problem.columns[column].cost;
            (
                std::cmp::Reverse((gain / cost as f64).to_bits()),
                cost,
                column,
            )
        });
    scored
        .sorted_unstable()
        .map(|(.., column)| column)
        .collect()
}
