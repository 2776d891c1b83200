//! From a problem to its first core.

use std::sync::Arc;

use rayon::prelude::*;

use super::core::{Core, CoreColumn, CoreRow};
use super::goal::{Found, Goal};
use super::lists::Lists;
use super::setups::add_setups;
use crate::counts::Counts;
use crate::problem::Problem;
use crate::rows::RowMask;

/// A problem with its forced columns taken, and only some of its rows.
pub(super) struct FirstCore {
    pub core: Core,
    /// The core's costs count in this, their greatest common divisor, so that a bound rounds up to
    /// one that can be met.
    pub unit: u64,
    /// The cost of the forced columns, which the core leaves out.
    pub forced_cost: u64,
}

impl FirstCore {
    /// The core of the `free` columns. A row that is not kept counts as covered.
    pub fn new(problem: &Problem, goal: Goal, free: &[usize], is_kept: &[bool]) -> Self {
        let forced = problem.forced();
        let forced_cost = problem.cost_of(&forced);
        let met = Counts::new(problem, &forced);

        let mut rows = Vec::new();
        let mut new_numbers = vec![None; problem.rows.len()];
        let mut value = problem.total_value();
        for (at, row) in problem.rows.iter().enumerate() {
            let demand = row.demand.saturating_sub(met.of(at));
            if is_kept[at] && demand > 0 {
                value -= row.weight * u64::from(demand);
                new_numbers[at] = Some(rows.len() as u32);
                let weight = if goal == Goal::Cover { 0 } else { row.weight };
                rows.push(CoreRow {
                    weight,
                    demand,
                    price: 0.0,
                });
            }
        }

        let mut columns: Vec<CoreColumn> = free
            .iter()
            .map(|&id| CoreColumn {
                id,
                cost: problem.columns[id].cost,
                profit: 0,
                share: 0.0,
            })
            .collect();
        let ties = add_setups(problem, &forced, &mut columns);
        let mut rows_of = renumbered_rows(problem, free, &new_numbers);
        for _setup in free.len()..columns.len() {
            rows_of.push([]);
        }

        let costs = columns.iter().map(|column| column.cost);
        let unit = costs.fold(0, greatest_common_divisor).max(1);
        for column in &mut columns {
            column.cost /= unit;
        }

        let goal = match goal {
            Goal::Budget(capacity) => {
                let cost_of_all = columns.iter().map(|column| column.cost).sum();
                let room = (capacity - forced_cost) / unit;
                Goal::Budget(room.min(cost_of_all))
            }
            Goal::Target(_) | Goal::Cover => goal,
        };
        let base = Found {
            value: if goal == Goal::Cover { 0 } else { value },
            ..Found::default()
        };
        let columns_of = rows_of.transposed(rows.len());
        let core = Core {
            goal,
            columns,
            rows,
            rows_of,
            columns_of,
            ties,
            base: Arc::new(base),
            rate: 1.0,
        };
        Self {
            core,
            unit,
            forced_cost,
        }
    }
}

/// For each of `columns`, the new numbers of those of its rows that have one.
fn renumbered_rows(problem: &Problem, columns: &[usize], new_numbers: &[Option<u32>]) -> Lists {
    let kept = RowMask::of(new_numbers.iter().map(Option::is_some));
    let lists: Vec<Vec<u32>> = columns
        .par_iter()
        .map(|&column| {
            let mut list = Vec::new();
            problem.columns[column]
                .rows
                .each_in(&kept, |row| list.extend(new_numbers[row]));
            list
        })
        .collect();

    let mut rows_of = Lists::default();
    for list in lists {
        rows_of.push(list);
    }
    rows_of
}

fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if a == 0 {
        b
    } else {
        greatest_common_divisor(b % a, a)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::problem::Column;

    #[test]
    fn costs_count_in_their_common_unit() {
        let columns = [12, 30, 18, 7].map(|cost| Column {
            cost,
            ..Column::default()
        });
        let problem = Problem {
            columns: columns.to_vec(),
            ..Problem::default()
        };
        let first = FirstCore::new(&problem, Goal::Budget(47), &[0, 1, 2], &[]);
        assert_eq!(first.unit, 6);
        assert_eq!(first.core.goal, Goal::Budget(7));
    }
}
