//! From a problem to its first core.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::core::{Core, CoreColumn, CoreRow, Found, Goal};
use super::lists::Lists;
use crate::problem::{Problem, Status};
use crate::rows::RowMask;

/// A problem with its forced columns taken, and only some of its rows.
pub(super) struct Easier {
    pub core: Core,
    /// The core's costs count in this, their greatest common divisor, so that a bound rounds up to one that can be met.
    pub unit: u64,
    /// The cost of the forced columns, which the core leaves out.
    pub sunk: u64,
}

impl Easier {
    pub fn new(problem: &Problem, goal: Goal, free: &[usize], is_kept: &[bool]) -> Self {
        let forced = problem.with_status(Status::Forced);
        let (sunk, met) = (problem.cost_of(&forced), problem.counts(&forced));
        let unit = free
            .iter()
            .fold(0, |unit, &column| gcd(unit, problem.columns[column].cost))
            .max(1);
        let (mut rows, mut places, mut value) = (Vec::new(), Vec::new(), problem.total_value());
        for ((row, met), &is_kept) in problem.rows.iter().zip(met).zip(is_kept) {
            let demand = if is_kept {
                row.demand.saturating_sub(met)
            } else {
                0
            };
            value -= row.weight * u64::from(demand);
            places.push((demand > 0).then_some(rows.len() as u32));
            rows.extend((demand > 0).then_some(CoreRow {
                weight: if goal == Goal::Cover { 0 } else { row.weight },
                demand,
                price: 0.0,
            }));
        }
        let mask = RowMask::of(places.iter().map(Option::is_some));
        let lists = free.par_iter().map(|&column| {
            let mut list = Vec::new();
            problem.columns[column]
                .rows
                .each_in(&mask, |row| list.extend(places[row]));
            list
        });
        let mut rows_of = Lists::default();
        lists
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|list| rows_of.push(list));
        let column = |&id: &usize| CoreColumn {
            id,
            cost: problem.columns[id].cost / unit,
            profit: 0,
            share: 0.0,
        };
        let columns = free.iter().map(column).collect_vec();
        let goal = match goal {
            Goal::Budget(capacity) => Goal::Budget(
                ((capacity - sunk) / unit).min(columns.iter().map(|column| column.cost).sum()),
            ),
            other => other,
        };
        let base = Arc::new(Found {
            value: if goal == Goal::Cover { 0 } else { value },
            ..Found::default()
        });
        let core = Core {
            goal,
            columns,
            columns_of: rows_of.transposed(rows.len()),
            rows,
            rows_of,
            base,
            rate: 1.0,
        };
        Self { core, unit, sunk }
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if a == 0 { b } else { gcd(b % a, a) }
}

#[test]
fn costs_count_in_their_common_unit() {
    use crate::Column;
    let columns = [12, 30, 18, 7]
        .map(|cost| Column {
            cost,
            ..Column::default()
        })
        .to_vec();
    let Easier { core, unit, .. } = Easier::new(
        &Problem {
            columns,
            ..Problem::default()
        },
        Goal::Budget(47),
        &[0, 1, 2],
        &[],
    );
    assert!(unit == 6 && core.goal == Goal::Budget(7));
}
