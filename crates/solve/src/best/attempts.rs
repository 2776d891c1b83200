//! Searches an easier problem, and again if its assumptions turn out wrong.
//!
//! Most entries of a real suite's matrix are in rows that any good solution covers many times over.
//! The search leaves those rows out, and takes them as covered. It also leaves out the walls between
//! buckets, so it pays each set-up once. All that only makes the problem easier, so its bound holds
//! for the whole.

use itertools::Itertools;

use super::first_core::FirstCore;
use super::goal::{Found, Goal};
use super::search::search;
use crate::counts::Counts;
use crate::problem::Problem;

/// A row that a good solution covers this many times more than it needs is assumed to stay covered.
const AMPLE: u32 = 8;
/// The same in a problem with more entries than [`LARGE`].
const AMPLE_IF_LARGE: u32 = 3;
const LARGE: u64 = 4_000_000;
/// How often the search starts again with rows that it wrongly assumed.
const MOST_ATTEMPTS: usize = 4;

pub(super) struct Attempts<'a> {
    pub problem: &'a Problem,
    pub goal: Goal,
    /// The columns that the search may take.
    pub free: Vec<usize>,
    pub effort: f64,
}

/// Marks the rows that a solution with these `counts` does not cover amply.
pub(super) fn keep_scarce_rows(problem: &Problem, counts: &Counts, is_kept: &mut [bool]) {
    let entries: u64 = problem.columns.iter().map(|column| column.rows.len()).sum();
    let ample = if entries > LARGE {
        AMPLE_IF_LARGE
    } else {
        AMPLE
    };
    for (at, row) in problem.rows.iter().enumerate() {
        is_kept[at] |= row.weight > 0 && counts.of(at) < row.demand + ample;
    }
}

impl Attempts<'_> {
    /// Improves on the solution `best`, and returns a bound on the value or the cost.
    ///
    /// `settle` makes a true solution of each result, and returns the best one so far.
    pub fn run(&self, mut best: Vec<usize>, mut settle: impl FnMut(&[usize]) -> Vec<usize>) -> u64 {
        let problem = self.problem;
        let mut is_kept = vec![false; problem.rows.len()];
        let mut counts = Counts::new(problem, &best);
        let mut bound = if self.goal.is_budget() {
            problem.total_value()
        } else {
            0
        };
        for attempt in 0..MOST_ATTEMPTS {
            keep_scarce_rows(problem, &counts, &mut is_kept);

            let FirstCore {
                core,
                unit,
                forced_cost,
            } = FirstCore::new(problem, self.goal, &self.free, &is_kept);
            let effort = self.effort / f64::from(1 << attempt);
            let answer = search(core, self.as_found(best, unit, forced_cost), effort);
            bound = if self.goal.is_budget() {
                bound.min(-answer.bound as u64)
            } else {
                bound.max(forced_cost + answer.bound as u64 * unit)
            };

            let mut columns = answer.best.columns;
            columns.retain(|&id| id < problem.columns.len());
            let columns = columns
                .into_iter()
                .chain(problem.forced())
                .unique()
                .collect_vec();
            best = settle(&columns);
            counts = Counts::new(problem, &columns);

            let lost = self.wrongly_assumed(&is_kept, &counts);
            if lost == 0 {
                break;
            }
            // Under a budget, a loss that is small beside the gap is not worth another search.
            if self.goal.is_budget() && lost * 8 < bound - problem.value_of(&best) {
                break;
            }
        }
        bound
    }

    /// A solution as the search counts it: with its set-ups, in units, and without the forced cost.
    fn as_found(&self, mut columns: Vec<usize>, unit: u64, forced_cost: u64) -> Found {
        let problem = self.problem;
        let cost = (problem.cost_of(&columns) - forced_cost) / unit;
        let value = problem.value_of(&columns);

        let setups = columns
            .iter()
            .flat_map(|&column| &problem.columns[column].setups);
        let ids = setups.unique().map(|setup| problem.columns.len() + setup);
        columns.extend(ids.collect_vec());
        Found {
            columns,
            cost,
            value,
        }
    }

    /// The weight of the rows that were taken as covered and are not.
    fn wrongly_assumed(&self, is_kept: &[bool], counts: &Counts) -> u64 {
        let mut lost = 0;
        for (at, row) in self.problem.rows.iter().enumerate() {
            if !is_kept[at] && counts.of(at) < row.demand {
                lost += row.weight;
            }
        }
        lost
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::problem::{Column, Row, Status};
    use crate::rows::RowSet;

    fn column(rows: impl IntoIterator<Item = u32>, cost: u64) -> Column {
        Column {
            rows: RowSet::from_sorted(rows),
            cost,
            ..Column::default()
        }
    }

    /// How often the search runs. It starts from `cheap` columns, which all cover row 0 and each one
    /// row more. The last column covers those other rows for less, and under a budget five more.
    fn attempts(cheap: u32, goal: Goal, shared_weight: u64) -> usize {
        let last_row = if goal == Goal::Cover {
            cheap
        } else {
            cheap + 5
        };
        let mut columns = (1..=cheap).map(|row| column([0, row], 10)).collect_vec();
        columns.push(column(1..=last_row, u64::from(cheap) * 10 - 5));
        let mut rows = vec![
            Row {
                weight: 8,
                demand: 1
            };
            last_row as usize + 1
        ];
        rows[0].weight = shared_weight;
        let problem = Problem {
            rows,
            columns,
            setups: Vec::new(),
        };

        let start = Vec::from_iter(0..cheap as usize);
        let mut count = 0;
        let attempts = Attempts {
            problem: &problem,
            goal,
            free: problem.with_status(Status::Free),
            effort: 1.0,
        };
        attempts.run(start.clone(), |_| {
            count += 1;
            start.clone()
        });
        count
    }

    #[test]
    fn the_search_runs_again_only_after_a_wrong_assumption() {
        assert_eq!(attempts(AMPLE, Goal::Cover, 1), 1);
        assert_eq!(attempts(AMPLE + 1, Goal::Cover, 1), 2);
    }

    #[test]
    fn under_a_budget_a_loss_below_an_eighth_of_the_gap_is_let_go() {
        assert_eq!(attempts(AMPLE + 1, Goal::Budget(90), 4), 1);
        assert_eq!(attempts(AMPLE + 1, Goal::Budget(90), 5), 2);
    }
}
