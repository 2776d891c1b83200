//! Small cores for tests.

use fastrand::Rng;
use itertools::Itertools;

use super::core::{Core, CoreColumn, CoreRow};
use super::goal::Goal;
use super::lists::Lists;

impl Core {
    /// Rows as their weight and demand, and columns as their cost and rows.
    pub fn sample(goal: Goal, rows: &[(u64, u32)], columns: &[(u64, impl AsRef<[u32]>)]) -> Self {
        let mut rows_of = Lists::default();
        columns
            .iter()
            .for_each(|(_, rows)| rows_of.push(rows.as_ref().iter().copied()));
        let column = |(id, &(cost, _))| CoreColumn {
            id,
            cost,
            profit: 0,
            share: 0.0,
        };
        Self {
            goal,
            columns: columns.iter().enumerate().map(column).collect(),
            rows: rows
                .iter()
                .map(|&(weight, demand)| CoreRow {
                    weight,
                    demand,
                    price: 0.0,
                })
                .collect(),
            columns_of: rows_of.transposed(rows.len()),
            rows_of,
            ties: Default::default(),
            base: Default::default(),
            rate: 1.0,
        }
    }

    /// Each row has four columns, and demands up to `depth` of them.
    pub fn random(rng: &mut Rng, goal: Goal, [rows, columns]: [usize; 2], depth: u32) -> Self {
        let mut lists = (0..columns)
            .map(|_| (rng.u64(10..40), Vec::new()))
            .collect_vec();
        for row in 0..rows as u32 {
            rng.choose_multiple(0..columns, 4)
                .into_iter()
                .for_each(|column| lists[column].1.push(row));
        }
        let worth = u64::from(goal != Goal::Cover);
        let rows = (0..rows)
            .map(|_| (rng.u64(10..90) * worth, rng.u32(1..=depth)))
            .collect_vec();
        let mut core = Self::sample(goal, &rows, &lists);
        core.columns
            .iter_mut()
            .for_each(|column| column.profit = rng.u64(0..3) * 20 * worth);
        core
    }

    /// The best score of all solutions, by brute force.
    pub fn optimum(&self) -> i128 {
        let masks = self
            .columns_of
            .iter()
            .map(|columns| columns.iter().map(|column| 1 << column).sum())
            .collect_vec();
        let score = |taken: u32| {
            let columns = self
                .columns
                .iter()
                .enumerate()
                .filter(|(at, _)| taken >> at & 1 == 1);
            let (cost, profit) = columns.fold((0, 0), |sums, (_, it)| {
                (sums.0 + it.cost, sums.1 + it.profit)
            });
            let mut met =
                self.rows.iter().zip(&masks).map(|(row, mask): (_, &u32)| {
                    (row, row.demand.min((mask & taken).count_ones()))
                });
            let value = profit
                + met
                    .clone()
                    .map(|(row, met)| row.weight * u64::from(met))
                    .sum::<u64>();
            match self.goal {
                Goal::Budget(capacity) => (cost <= capacity).then_some(-i128::from(value)),
                Goal::Target(needed) => (value >= needed).then_some(cost.into()),
                Goal::Cover => met
                    .all(|(row, met)| met == row.demand)
                    .then_some(cost.into()),
            }
        };
        (0..1 << self.columns.len())
            .filter_map(score)
            .min()
            .expect("a solution")
    }

    /// The number and the profit of each column.
    pub fn profits(&self) -> Vec<(usize, u64)> {
        self.columns
            .iter()
            .map(|column| (column.id, column.profit))
            .collect()
    }
}

/// One of each kind, for cores of some 20 rows.
pub(super) const GOALS: [Goal; 3] = [Goal::Cover, Goal::Budget(100), Goal::Target(900)];
