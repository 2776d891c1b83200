//! Columns in buckets, and the room that is left.

use std::collections::BTreeSet;

use super::problem::{Bucket, Problem, Solution};

#[derive(Clone)]
pub(super) struct Packing<'a> {
    problem: &'a Problem,
    buckets: &'a [Bucket],
    room: Vec<u64>,
    by_room: BTreeSet<(u64, usize)>,
    /// The bucket of each set-up that is paid for.
    homes: Vec<Option<usize>>,
    is_taken: Vec<bool>,
    taken: Vec<(usize, usize)>,
}

impl<'a> Packing<'a> {
    pub fn new(problem: &'a Problem, buckets: &'a [Bucket], taken: &[(usize, usize)]) -> Self {
        let room: Vec<u64> = buckets.iter().map(|bucket| bucket.capacity).collect();
        let mut packing = Self {
            problem,
            buckets,
            by_room: room.iter().copied().zip(0..).collect(),
            room,
            homes: vec![None; problem.setups.len()],
            is_taken: vec![false; problem.columns.len()],
            taken: Vec::new(),
        };
        taken
            .iter()
            .for_each(|&(column, bucket)| packing.put(column, bucket));
        packing
    }

    pub fn unlimited(problem: &'a Problem, columns: &[usize]) -> Self {
        let taken: Vec<_> = columns.iter().map(|&column| (column, 0)).collect();
        Self::new(
            problem,
            &[Bucket {
                capacity: u64::MAX,
                speed: 1.0,
            }],
            &taken,
        )
    }

    /// The packing with only these of its columns.
    pub fn keeping(&self, columns: &[usize]) -> Self {
        let mut is_kept = vec![false; self.is_taken.len()];
        columns.iter().for_each(|&column| is_kept[column] = true);
        let kept: Vec<_> = self
            .taken
            .iter()
            .copied()
            .filter(|&(column, _)| is_kept[column])
            .collect();
        Self::new(self.problem, self.buckets, &kept)
    }

    /// What taking the column would add.
    pub fn cost(&self, column: usize) -> u64 {
        let column = &self.problem.columns[column];
        column.cost
            + column
                .setup
                .filter(|&setup| self.homes[setup].is_none())
                .map_or(0, |setup| self.problem.setups[setup])
    }

    /// The fullest bucket that has room for a column that is not taken yet.
    pub fn place_for(&self, column: usize) -> Option<usize> {
        let cost = self.cost(column);
        match self.problem.columns[column]
            .setup
            .and_then(|setup| self.homes[setup])
        {
            _ if self.is_taken[column] => None,
            Some(home) => (self.room[home] >= cost).then_some(home),
            None => self
                .by_room
                .range((cost, 0)..)
                .next()
                .map(|&(_, bucket)| bucket),
        }
    }

    /// Takes the column if there is room for it.
    pub fn take(&mut self, column: usize) -> bool {
        self.place_for(column)
            .map(|bucket| self.put(column, bucket))
            .is_some()
    }

    fn put(&mut self, column: usize, bucket: usize) {
        self.by_room.remove(&(self.room[bucket], bucket));
        self.room[bucket] -= self.cost(column);
        self.by_room.insert((self.room[bucket], bucket));
        if let Some(setup) = self.problem.columns[column].setup {
            self.homes[setup] = Some(bucket);
        }
        self.is_taken[column] = true;
        self.taken.push((column, bucket));
    }

    pub fn columns(&self) -> Vec<usize> {
        self.taken.iter().map(|&(column, _)| column).collect()
    }

    pub fn into_solution(self) -> Solution {
        Solution {
            taken: self.taken,
            bound: None,
        }
    }
}
