//! The order in which to run a chosen set.

use std::cmp::Reverse;

use crate::problem::Problem;
use crate::question::Solver;
use crate::queue::{LazyQueue, sort_key};
use crate::worth::{Fading, Worth};

/// What [`Solver::Best`] takes into account besides new value.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Preferences {
    /// For each column, value that it has whatever else is taken. It may be empty.
    pub bonuses: Vec<f64>,
    /// How much of its worth a covered row keeps.
    pub fading: Fading,
}

/// Orders each of `tiers` in turn, the most new value for its cost first.
///
/// What `earlier` columns and tiers cover is not new, though for [`Solver::Best`] it keeps a fading
/// share of its weight. Columns with nothing new come last, the cheapest first.
pub fn order(
    problem: &Problem,
    earlier: &[usize],
    tiers: &[&[usize]],
    preferences: &Preferences,
    solver: Solver,
) -> Vec<usize> {
    let mut ranking = match solver {
        Solver::Best { .. } => Ranking::new(
            problem,
            Worth::fading(problem, preferences.fading),
            &preferences.bonuses,
        ),
        Solver::Greedy => Ranking::new(problem, Worth::of_demands(problem), &[]),
        Solver::Simple => {
            return tiers
                .iter()
                .flat_map(|tier| by_own_value(problem, tier))
                .collect();
        }
    };
    ranking.worth.take_all(earlier);
    for tier in tiers {
        ranking.add_tier(tier);
    }
    ranking.ordered
}

/// An order in the making.
struct Ranking<'a> {
    problem: &'a Problem,
    worth: Worth<'a>,
    bonuses: &'a [f64],
    is_placed: Vec<bool>,
    ordered: Vec<usize>,
}

impl<'a> Ranking<'a> {
    fn new(problem: &'a Problem, worth: Worth<'a>, bonuses: &'a [f64]) -> Self {
        Self {
            problem,
            worth,
            bonuses,
            is_placed: vec![false; problem.columns.len()],
            ordered: Vec::new(),
        }
    }

    fn score(&self, column: usize, gain: f64) -> f64 {
        let bonus = self.bonuses.get(column).unwrap_or(&0.0);
        (gain + bonus) / self.problem.columns[column].cost.max(1) as f64
    }

    fn add_tier(&mut self, tier: &[usize]) {
        let mut queue = LazyQueue::default();
        for (&column, gain) in tier.iter().zip(self.worth.gains(tier)) {
            queue.push(column, self.score(column, gain));
        }
        while let Some(column) = queue.pop(|column| self.score(column, self.worth.gain(column))) {
            self.worth.take(column);
            self.is_placed[column] = true;
            self.ordered.push(column);
        }

        let mut rest = tier.to_vec();
        rest.retain(|&column| !self.is_placed[column]);
        rest.sort_unstable_by_key(|&column| (self.problem.columns[column].cost, column));
        self.ordered.extend(rest);
    }
}

/// The most value for its cost first, whatever the others cover; then the cheapest.
pub(crate) fn by_own_value(problem: &Problem, columns: &[usize]) -> Vec<usize> {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    struct Scored {
        score: Reverse<u64>,
        cost: u64,
        column: usize,
    }

    let gains = Worth::of_first_hits(problem).gains(columns);
    let mut scored = Vec::with_capacity(columns.len());
    for (&column, gain) in columns.iter().zip(gains) {
        let cost = problem.columns[column].cost;
        let score = Reverse(sort_key(gain / cost.max(1) as f64));
        scored.push(Scored {
            score,
            cost,
            column,
        });
    }
    scored.sort_unstable();
    scored.into_iter().map(|scored| scored.column).collect()
}
