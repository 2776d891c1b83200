//! Columns in buckets, and the room that is left.

use std::collections::BTreeSet;

use crate::problem::Problem;
use crate::question::{Bucket, Placement, Solution};

/// A bucket's room. These sort from the fullest bucket to the emptiest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Space {
    room: u64,
    bucket: usize,
}

/// A solution that grows one column at a time, and never overfills a bucket.
#[derive(Clone)]
pub(crate) struct Packing<'a> {
    problem: &'a Problem,
    buckets: &'a [Bucket],
    room: Vec<u64>,
    spaces: BTreeSet<Space>,
    /// The bucket of each set-up that is paid for.
    homes: Vec<Option<usize>>,
    is_taken: Vec<bool>,
    taken: Vec<Placement>,
}

impl<'a> Packing<'a> {
    /// A packing that starts with `taken`, which must fit.
    pub fn new(problem: &'a Problem, buckets: &'a [Bucket], taken: &[Placement]) -> Self {
        let room: Vec<u64> = buckets.iter().map(|bucket| bucket.capacity).collect();
        let spaces = room
            .iter()
            .enumerate()
            .map(|(bucket, &room)| Space { room, bucket });
        let mut packing = Self {
            problem,
            buckets,
            spaces: spaces.collect(),
            room,
            homes: vec![None; problem.setups.len()],
            is_taken: vec![false; problem.columns.len()],
            taken: Vec::new(),
        };
        for &placement in taken {
            packing.put(placement);
        }
        packing
    }

    /// These columns in one bucket that takes any cost.
    pub fn unlimited(problem: &'a Problem, columns: &[usize]) -> Self {
        let start = Solution::of(columns.iter().copied());
        Self::new(problem, &[Bucket::UNLIMITED], &start.taken)
    }

    /// The packing with only these of its columns.
    pub fn keeping(&self, columns: &[usize]) -> Self {
        let mut is_kept = vec![false; self.is_taken.len()];
        for &column in columns {
            is_kept[column] = true;
        }
        let mut kept = self.taken.clone();
        kept.retain(|placed| is_kept[placed.column]);
        Self::new(self.problem, self.buckets, &kept)
    }

    /// What taking the column would add.
    pub fn cost(&self, column: usize) -> u64 {
        let column = &self.problem.columns[column];
        match column.setup {
            Some(setup) if self.homes[setup].is_none() => column.cost + self.problem.setups[setup],
            _ => column.cost,
        }
    }

    /// Whether the column is not taken yet, and fits.
    pub fn has_room_for(&self, column: usize) -> bool {
        self.bucket_for(column).is_some()
    }

    /// The bucket of the column's set-up, or else the fullest one that has room for it.
    fn bucket_for(&self, column: usize) -> Option<usize> {
        if self.is_taken[column] {
            return None;
        }
        let cost = self.cost(column);
        let setup = self.problem.columns[column].setup;
        if let Some(home) = setup.and_then(|setup| self.homes[setup]) {
            return (self.room[home] >= cost).then_some(home);
        }
        let least = Space {
            room: cost,
            bucket: 0,
        };
        let fullest = self.spaces.range(least..).next()?;
        Some(fullest.bucket)
    }

    /// Takes the column if there is room for it.
    pub fn take(&mut self, column: usize) -> bool {
        let Some(bucket) = self.bucket_for(column) else {
            return false;
        };
        self.put(Placement { column, bucket });
        true
    }

    fn put(&mut self, placement: Placement) {
        let Placement { column, bucket } = placement;
        self.spaces.remove(&self.space_of(bucket));
        self.room[bucket] -= self.cost(column);
        self.spaces.insert(self.space_of(bucket));

        if let Some(setup) = self.problem.columns[column].setup {
            self.homes[setup] = Some(bucket);
        }
        self.is_taken[column] = true;
        self.taken.push(placement);
    }

    fn space_of(&self, bucket: usize) -> Space {
        Space {
            room: self.room[bucket],
            bucket,
        }
    }

    pub fn columns(&self) -> Vec<usize> {
        self.taken.iter().map(|placed| placed.column).collect()
    }

    pub fn into_solution(self) -> Solution {
        Solution {
            taken: self.taken,
            bound: None,
        }
    }
}
