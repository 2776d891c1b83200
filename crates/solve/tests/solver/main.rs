//! The solver alone, on seeded problems.

mod balance;
mod exact;
mod greedy;
mod search;
mod ties;

use ctsel_solve::{Bucket, Column, Problem, Row, RowSet, Solution, Status};
use fastrand::Rng;
use itertools::Itertools;

/// A problem, with its columns as plain lists.
struct Case {
    problem: Problem,
    covers: Vec<Vec<u32>>,
}

fn case(rng: &mut Rng, columns: usize) -> Case {
    let rows = rng.u32(1..4 * columns as u32 + 2);
    // Some problems are all ties, and some have numbers far apart.
    let [most_cost, most_weight] = [[1, 1], [9, 1], [30, 20], [1 << 40, 1 << 25]][rng.usize(..4)];
    let (density, depth, unit) = (
        0.1 + rng.f64() * 0.4,
        [1, 1, 2, 3][rng.usize(..4)],
        [1, 7][rng.usize(..2)],
    );
    let covers: Vec<Vec<u32>> = (0..columns)
        .map(|_| (0..rows).filter(|_| rng.f64() < density).collect())
        .collect();
    let columns: Vec<Column> = covers
        .iter()
        .map(|rows| Column {
            rows: RowSet::from_sorted(rows.clone()),
            cost: unit * rng.u64(1..=most_cost),
            status: *[Status::Forced, Status::Banned]
                .get(rng.usize(..20))
                .unwrap_or(&Status::Free),
            ..Column::default()
        })
        .collect();
    let reach = |row| {
        covers
            .iter()
            .zip(&columns)
            .filter(|(rows, column)| column.status != Status::Banned && rows.contains(&row))
            .count()
    };
    let rows = (0..rows).map(|row| Row {
        weight: rng.u64(1..=most_weight) * u64::from(rng.u8(..12) > 0),
        demand: reach(row).min(depth) as u32,
    });
    Case {
        problem: Problem {
            rows: rows.collect(),
            columns,
            setups: Vec::new(),
        },
        covers,
    }
}

impl Case {
    fn value(&self, columns: &[usize]) -> u64 {
        let mut counts = vec![0; self.problem.rows.len()];
        columns
            .iter()
            .flat_map(|&column| &self.covers[column])
            .for_each(|&row| counts[row as usize] += 1);
        self.problem
            .rows
            .iter()
            .zip(counts)
            .map(|(row, count)| row.weight * u64::from(row.demand.min(count)))
            .sum()
    }

    fn cost(&self, columns: &[usize]) -> u64 {
        let is_needed = |&setup: &usize| {
            columns
                .iter()
                .any(|&column| self.problem.columns[column].setups.contains(&setup))
        };
        let setups = (0..self.problem.setups.len())
            .filter(is_needed)
            .map(|setup| self.problem.setups[setup]);
        columns
            .iter()
            .map(|&column| self.problem.columns[column].cost)
            .chain(setups)
            .sum()
    }

    fn obeys(&self, columns: &[usize]) -> bool {
        self.problem.columns.iter().enumerate().all(|(at, column)| {
            if columns.contains(&at) {
                let has_needs = column.needs.iter().all(|needed| columns.contains(needed));
                has_needs && column.status != Status::Banned
            } else {
                column.status != Status::Forced
            }
        })
    }

    /// The cost and value of every allowed choice.
    fn outcomes(&self) -> Vec<(u64, u64)> {
        let count = self.covers.len();
        let choices = (0..1u32 << count).map(|bits| {
            (0..count)
                .filter(|at| bits >> at & 1 == 1)
                .collect::<Vec<_>>()
        });
        choices
            .filter(|columns| self.obeys(columns))
            .map(|columns| (self.cost(&columns), self.value(&columns)))
            .collect()
    }

    /// The cost and value of a solution, once it is seen to be sound.
    fn checked(&self, solution: &Solution) -> (u64, u64) {
        let columns = sorted(solution);
        assert!(self.obeys(&columns) && columns.windows(2).all(|pair| pair[0] != pair[1]));
        (self.cost(&columns), self.value(&columns))
    }
}

fn buckets(capacity: u64, count: usize) -> Vec<Bucket> {
    vec![
        Bucket {
            capacity,
            speed: 1.0
        };
        count
    ]
}

/// A problem with rows of weight 1, and columns as their cost and rows.
fn plain(columns: &[(u64, Vec<u32>)]) -> Problem {
    let rows = columns
        .iter()
        .flat_map(|(_, rows)| rows)
        .max()
        .map_or(0, |&last| last as usize + 1);
    let column = |(cost, rows): &(u64, Vec<u32>)| Column {
        rows: RowSet::from_sorted(rows.clone()),
        cost: *cost,
        ..Column::default()
    };
    Problem {
        rows: vec![
            Row {
                weight: 1,
                demand: 1
            };
            rows
        ],
        columns: columns.iter().map(column).collect(),
        setups: Vec::new(),
    }
}

fn sorted(solution: &Solution) -> Vec<usize> {
    solution.columns().into_iter().sorted().collect()
}
