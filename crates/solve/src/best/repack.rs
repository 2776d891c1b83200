//! Local search on the buckets themselves, for when each holds only a few columns.
//!
//! A step ruins a part of the packing, and fills the room again by a greedy that now and then
//! overlooks a column. A step that loses value is undone, unless the loss is small: the search is
//! annealed, so it takes such losses less and less. It guarantees nothing.

use fastrand::Rng;

use super::attempts::keep_scarce_rows;
use super::core::Core;
use super::first_core::FirstCore;
use super::goal::Goal;
use super::lists::GONE;
use super::selection::Selection;
use super::supersets::Supersets;
use crate::counts::Counts;
use crate::greedy;
use crate::packing::Packing;
use crate::problem::{Column, Problem};
use crate::question::{Bucket, Placement};

/// The work is limited by each of these: for each percent of the value that packing has lost, for
/// each column that is taken, and in all.
const WORK_PER_PERCENT: f64 = 6e8;
const WORK_PER_COLUMN: f64 = 1.2e7;
const MOST_WORK: f64 = 6e8;
/// A small problem has few packings, and gets at most so many steps for each pair of its columns.
const STEPS_PER_PAIR: u64 = 30;
/// A step takes at most so many single columns out of a bucket.
const MOST_REMOVED: usize = 8;
/// At first, a step may lose up to this share of what a typical column is worth.
const HEAT: f64 = 0.25;
/// How often a step pushes in a column by force, which is the best of up to so many random ones.
const CHANCE_OF_STRANGER: f64 = 0.3;
const MOST_RIVALS: usize = 40;
/// The highest chance that the greedy overlooks a column.
const MOST_BLINK: f64 = 0.25;

/// How far the search is to go.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    /// The share of the value that packing has lost.
    pub loss: f64,
    /// The value without that loss.
    pub most_value: u64,
    pub effort: f64,
}

/// The better of `start` and what two searches find.
pub(super) fn improve<'a>(
    problem: &'a Problem,
    buckets: &'a [Bucket],
    free: &[usize],
    start: Packing<'a>,
    limits: Limits,
) -> Packing<'a> {
    let mut is_kept = vec![false; problem.rows.len()];
    keep_scarce_rows(
        problem,
        &Counts::new(problem, &start.columns()),
        &mut is_kept,
    );
    let core = core_of_candidates(problem, free, &start, &is_kept);

    let search = |seed| {
        let taken = Search::new(problem, buckets, &core, start.clone(), seed).run(limits);
        let mut packing = Packing::new(problem, buckets, &taken);
        greedy::extend(problem, &mut packing, u64::MAX);
        packing
    };
    let (first, second) = rayon::join(|| search(0), || search(1));

    // Of equals, the last wins.
    let packings = [second, first, start].into_iter();
    let best = packings.max_by_key(|packing| problem.value_of(&packing.columns()));
    best.expect("there are three")
}

/// The core of the columns that are taken, or that no other makes needless.
fn core_of_candidates(
    problem: &Problem,
    free: &[usize],
    start: &Packing,
    is_kept: &[bool],
) -> Core {
    let goal = Goal::Budget(u64::MAX);
    let core = FirstCore::new(problem, goal, free, is_kept).core;
    let is_needed = core.ties.needed_among(core.columns.len());
    let mut supersets = Supersets::new(&core.rows_of, &core.columns_of);

    let mut is_candidate = vec![true; free.len()];
    for (at, &column) in free.iter().enumerate().rev() {
        let rows = &core.rows_of[at];
        let has_deep_row = rows.iter().any(|&row| core.rows[row as usize].demand > 1);
        if is_needed[at] || has_deep_row || start.bucket_of(column).is_some() {
            continue;
        }
        let stand_ins = supersets.of(at, 1, |other| {
            is_candidate[other]
                && fits_wherever(&problem.columns[free[other]], &problem.columns[column])
        });
        is_candidate[at] = stand_ins.is_empty() && !rows.is_empty();
    }

    let candidates = free
        .iter()
        .zip(is_candidate)
        .filter(|(_, is_candidate)| *is_candidate);
    let candidates: Vec<usize> = candidates.map(|(&column, _)| column).collect();
    FirstCore::new(problem, goal, &candidates, is_kept).core
}

/// Whether `other` could take the place of `column` in any packing.
fn fits_wherever(other: &Column, column: &Column) -> bool {
    other.cost <= column.cost
        && (other.group.is_none() || other.group == column.group)
        && other
            .setups
            .iter()
            .all(|setup| column.setups.contains(setup))
        && other
            .needs
            .iter()
            .all(|needed| column.needs.contains(needed))
}

/// What a step has done, so that it can be undone.
enum Move {
    Added(usize),
    Removed(Placement),
}

/// A column that the greedy may take.
#[derive(Clone, Copy)]
struct Candidate {
    /// Its number in the core.
    number: usize,
    column: usize,
    cost: u64,
}

struct Search<'a> {
    problem: &'a Problem,
    buckets: usize,
    packing: Packing<'a>,
    /// Knows what each column would gain or lose.
    selection: Selection<'a>,
    /// The cheapest first.
    candidates: Vec<Candidate>,
    /// Each column's number in the core. A forced one has none.
    numbers: Vec<u32>,
    has_needs: bool,
    moves: Vec<Move>,
    rng: Rng,
}

impl<'a> Search<'a> {
    fn new(
        problem: &'a Problem,
        buckets: &[Bucket],
        core: &'a Core,
        packing: Packing<'a>,
        seed: u64,
    ) -> Self {
        let mut numbers = vec![GONE; problem.columns.len()];
        let mut candidates = Vec::new();
        let mut start = Vec::new();
        let ids = core.columns.iter().map(|column| column.id);
        for (number, column) in ids
            .enumerate()
            .filter(|&(_, id)| id < problem.columns.len())
        {
            numbers[column] = number as u32;
            let cost = problem.columns[column].cost;
            candidates.push(Candidate {
                number,
                column,
                cost,
            });
            if packing.bucket_of(column).is_some() {
                start.push(number);
            }
        }
        candidates.sort_by_key(|candidate| candidate.cost);

        Self {
            problem,
            buckets: buckets.len(),
            packing,
            selection: Selection::new(core, &start),
            candidates,
            numbers,
            has_needs: problem
                .columns
                .iter()
                .any(|column| !column.needs.is_empty()),
            moves: Vec::new(),
            rng: Rng::with_seed(seed),
        }
    }

    /// The best packing that it finds.
    fn run(mut self, limits: Limits) -> Vec<Placement> {
        let for_loss = WORK_PER_PERCENT * 100.0 * limits.loss;
        let for_size = WORK_PER_COLUMN * (self.selection.taken.len() + 1) as f64;
        let allowance = limits.effort * for_loss.min(for_size).min(MOST_WORK);
        let most_steps = STEPS_PER_PAIR * (self.candidates.len() as u64).pow(2);
        let first_heat = HEAT * self.typical_loss();
        let work_before = self.selection.work;

        let mut best = self.packing.taken().to_vec();
        let mut best_value = self.selection.value;
        for step in 0..most_steps {
            let by_work = (self.selection.work - work_before) as f64 / allowance;
            let progress = by_work.max(step as f64 / most_steps as f64);
            if progress >= 1.0 || best_value >= limits.most_value {
                break;
            }

            let before = self.selection.value;
            self.step();
            let tolerance = first_heat * (1.0 - progress) * self.rng.f64() * self.rng.f64();
            if self.selection.value as f64 + tolerance < before as f64 {
                self.undo();
            } else if self.selection.value > best_value {
                best = self.packing.taken().to_vec();
                best_value = self.selection.value;
            }
        }
        best
    }

    /// The mean of what the taken columns would lose, each on its own.
    fn typical_loss(&self) -> f64 {
        let taken = &self.selection.taken;
        let losses = taken.iter().map(|number| self.selection.losses[number]);
        losses.sum::<i64>() as f64 / taken.len().max(1) as f64
    }

    fn step(&mut self) {
        self.moves.clear();
        self.selection.work += 300 + 4 * self.packing.taken().len() as u64;
        for _ in 0..self.rng.usize(1..=3) {
            let bucket = self.rng.usize(..self.buckets);
            self.ruin(bucket);
        }
        if self.rng.f64() < CHANCE_OF_STRANGER {
            self.push_in_stranger();
        }
        self.refill();
    }

    /// Empties a bucket, or takes some columns or groups out of it.
    fn ruin(&mut self, bucket: usize) {
        let mut members = self.members_of(bucket);
        if members.is_empty() {
            return;
        }
        self.rng.shuffle(&mut members);
        let count = self.rng.usize(1..=members.len().min(MOST_REMOVED));
        if self.rng.u8(..4) == 0 {
            // All that has a set-up or a group in common with one column goes with it.
            let first = &self.problem.columns[members[0]];
            members.retain(|&column| {
                let other = &self.problem.columns[column];
                other.group == first.group && other.setups == first.setups
            });
        } else {
            members.truncate(count);
        }
        for column in members {
            self.remove(column);
        }
    }

    /// The columns of a bucket that may go.
    fn members_of(&self, bucket: usize) -> Vec<usize> {
        let taken = self.packing.taken().iter();
        let own =
            taken.filter(|placed| placed.bucket == bucket && self.numbers[placed.column] != GONE);
        own.map(|placed| placed.column).collect()
    }

    /// Makes room for a column that the greedy might never take, and drops what it makes redundant.
    fn push_in_stranger(&mut self) {
        let mut stranger = self.candidates[self.rng.usize(..self.candidates.len())];
        for _ in 0..self.rng.usize(..MOST_RIVALS) {
            let other = self.candidates[self.rng.usize(..self.candidates.len())];
            if self.gain_of(other) > self.gain_of(stranger) {
                stranger = other;
            }
        }
        if self.gain_of(stranger) == 0 {
            return;
        }

        let anywhere = self.rng.usize(..self.buckets);
        let mut members =
            self.members_of(self.packing.home_of(stranger.column).unwrap_or(anywhere));
        self.rng.shuffle(&mut members);
        while !self.packing.has_room_for(stranger.column) {
            let Some(column) = members.pop() else { return };
            self.remove(column);
        }
        self.add(stranger.column);
    }

    fn gain_of(&self, candidate: Candidate) -> i64 {
        if self.selection.taken.contains(candidate.number) {
            return 0;
        }
        self.selection.gains[candidate.number]
    }

    fn refill(&mut self) {
        // A greedy for gain alone fills a bucket's last room better, and one for gain by cost its first.
        let leaning = self.rng.f64();
        let blink = self.rng.f64() * MOST_BLINK;
        loop {
            while let Some(column) = self.most_gaining(leaning, blink) {
                self.add(column);
            }
            if !self.drop_redundant() {
                return;
            }
        }
    }

    /// The column that fits and has the most gain for its cost. `leaning`, from 0 to 1, is the share
    /// of the room that is added to each cost. `blink` is the chance of overlooking a column.
    fn most_gaining(&mut self, leaning: f64, blink: f64) -> Option<usize> {
        let room = self.packing.most_room();
        let fitting = self
            .candidates
            .partition_point(|candidate| candidate.cost <= room);
        let handicap = 1.0 + leaning * leaning * room as f64;
        self.selection.work += 30 + fitting as u64;

        let mut best = None;
        let mut best_score = 0.0;
        for &candidate in &self.candidates[..fitting] {
            let gain = self.selection.gains[candidate.number] as f64;
            // Set-ups and needs only make it dearer, so most columns are ruled out by their own cost.
            if gain <= best_score * (candidate.cost as f64 + handicap) {
                continue;
            }
            self.selection.work += 30;
            let Some(offer) = self.packing.offer(candidate.column) else {
                continue;
            };
            let score = gain / (offer.cost as f64 + handicap);
            if score > best_score && (best.is_none() || self.rng.f64() >= blink) {
                best = Some(candidate.column);
                best_score = score;
            }
        }
        best
    }

    /// Drops a column that adds nothing, and tells whether there was one.
    fn drop_redundant(&mut self) -> bool {
        let Some(column) = self.redundant_column() else {
            return false;
        };
        self.remove(column);
        true
    }

    fn redundant_column(&self) -> Option<usize> {
        let selection = &self.selection;
        let idle = selection
            .taken
            .iter()
            .filter(|&number| selection.losses[number] == 0);
        let mut idle = idle.map(|number| selection.core.columns[number].id);
        idle.find(|&column| self.dependent_of(column).is_none())
    }

    /// A taken column that needs this one.
    fn dependent_of(&self, column: usize) -> Option<usize> {
        if !self.has_needs {
            return None;
        }
        let mut taken = self.packing.taken().iter().map(|placed| placed.column);
        taken.find(|&other| self.problem.columns[other].needs.contains(&column))
    }

    fn add(&mut self, column: usize) {
        for placed in self.packing.take(column) {
            self.selection.take(self.numbers[placed.column] as usize);
            self.selection.work += 100;
            self.moves.push(Move::Added(placed.column));
        }
    }

    /// Removes a column if it is still there, and all that need it.
    fn remove(&mut self, column: usize) {
        if self.packing.bucket_of(column).is_none() {
            return;
        }
        self.selection.drop(self.numbers[column] as usize);
        self.selection.work += 100;
        self.moves.push(Move::Removed(self.packing.remove(column)));
        while let Some(dependent) = self.dependent_of(column) {
            self.remove(dependent);
        }
    }

    fn undo(&mut self) {
        while let Some(last) = self.moves.pop() {
            self.selection.work += 100;
            match last {
                Move::Added(column) => {
                    self.packing.remove(column);
                    self.selection.drop(self.numbers[column] as usize);
                }
                Move::Removed(placed) => {
                    self.packing.put(placed);
                    self.selection.take(self.numbers[placed.column] as usize);
                }
            }
        }
    }
}
