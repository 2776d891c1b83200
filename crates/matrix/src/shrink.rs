//! Removes rows from an array. After each removal, a local search with weights closes the gaps that it left.

use itertools::Itertools;

use super::allowed::{Allowed, Cells, Draft};
use super::logic::{Cell, FREE};
use super::model::Model;
use super::tally::Tally;

/// The work at effort 1, in all and since the last row went. A unit takes a few nanoseconds.
const WORK: f64 = 2e9;
const PATIENCE: f64 = 2e8;
/// The greedy leaves many rows that go at once, so some search is part of even the least effort.
const LEAST_WORK: f64 = 1.2e7;
/// For up to how many steps a cell stays as it was set.
const TABU: u64 = 4;
/// In a step: how many rows are held against the constraints, and how many more cells may change to meet them.
const ROWS_TRIED: usize = 24;
const CELLS_MENDED: usize = 2;

/// Columns of a row, each with its new cell.
type Changes = Vec<(usize, Cell)>;

pub(super) struct Search<'a, 'm> {
    tally: Tally<'a>,
    allowed: &'a mut Allowed<'m>,
    /// The first rows keep the cells that they have here.
    seeds: &'a [Vec<Cell>],
    alive: Vec<usize>,
    /// For each cell: the step until which it may not change.
    frozen: Vec<u64>,
    step: u64,
    random: fastrand::Rng,
}

impl<'a, 'm> Search<'a, 'm> {
    pub fn new(
        tally: Tally<'a>,
        allowed: &'a mut Allowed<'m>,
        seeds: &'a [Vec<Cell>],
        seed: u64,
    ) -> Self {
        let (alive, frozen) = (
            (0..tally.rows.len()).collect(),
            vec![0; tally.rows.iter().map(Vec::len).sum()],
        );
        allowed.work = 0;
        Self {
            tally,
            allowed,
            seeds,
            alive,
            frozen,
            step: 0,
            random: fastrand::Rng::with_seed(seed),
        }
    }

    /// The smallest array that was found.
    pub fn shrink(mut self, effort: f64) -> Vec<Vec<Cell>> {
        // Above strength 4, a step changes many more combinations.
        let least = LEAST_WORK * self.tally.strength().saturating_sub(3).max(1) as f64;
        let [limit, patience] = [WORK, PATIENCE].map(|work| (least + work * effort) as u64);
        // Undoing is cheaper than a copy of every array on the way.
        let (mut undo, mut removed, mut solved_at) = (Vec::new(), None, 0);
        loop {
            let work = self.tally.work + self.allowed.work;
            if self.tally.gaps.is_empty() {
                (removed, solved_at) = (None, work);
                undo.clear();
                let Some(at) = self.least_useful().filter(|_| work < limit) else {
                    break;
                };
                removed = Some(self.alive.remove(at));
                removed.into_iter().for_each(|row| self.tally.remove(row));
                undo.resize(self.tally.rows.len(), None);
            } else if work > limit || work - solved_at > patience {
                break;
            } else {
                self.step(&mut undo);
            }
        }
        let mut rows = self.tally.rows;
        rows.iter_mut()
            .zip(undo)
            .filter_map(|(row, old)| Some((row, old?)))
            .for_each(|(row, old)| *row = old);
        let kept = self.alive.into_iter().chain(removed).sorted_unstable();
        kept.map(|row| std::mem::take(&mut rows[row])).collect()
    }

    /// Gives each cell that nothing depends on a value at random, by the values' weights.
    pub fn follow_weights(mut self, model: &Model) -> Vec<Vec<Cell>> {
        for (at, parameter) in model.parameters.iter().enumerate() {
            let total: u64 = parameter
                .values
                .iter()
                .map(|value| u64::from(value.weight))
                .sum();
            for row in (0..self.tally.rows.len()).filter(|_| total > parameter.values.len() as u64)
            {
                let mut left = self.random.u64(..total);
                let mut weights = parameter.values.iter().map(|value| u64::from(value.weight));
                let drawn = weights
                    .position(|weight| left.checked_sub(weight).map(|rest| left = rest).is_none());
                let value = drawn.unwrap_or_default() as Cell;
                if self.tally.loss(row, at) == 0 && self.may_take(row, at, value) {
                    self.tally.change(row, at, value);
                }
            }
        }
        self.tally.rows
    }

    /// The place in `alive` of the row whose removal loses the least.
    fn least_useful(&mut self) -> Option<usize> {
        let width = self.tally.rows.first()?.len();
        self.tally.work += (self.alive.len() * width) as u64;
        let loss = |at: &usize| {
            (0..width)
                .map(|parameter| self.tally.loss(self.alive[*at], parameter))
                .sum::<u64>()
        };
        (self.seeds.len()..self.alive.len())
            .rev()
            .min_by_key(loss)
            .filter(|_| self.alive.len() > self.tally.least_rows)
    }

    fn is_seeded(&self, row: usize, parameter: usize) -> bool {
        self.seeds
            .get(row)
            .is_some_and(|seed| seed[parameter] != FREE)
    }

    fn may_take(&mut self, row: usize, parameter: usize, value: Cell) -> bool {
        let old = std::mem::replace(&mut self.tally.rows[row][parameter], value);
        let fits = self.allowed.fits(&self.tally.rows[row], parameter);
        self.tally.rows[row][parameter] = old;
        fits && old != value && !self.is_seeded(row, parameter)
    }

    /// Closes one gap, at the least cost to the others.
    fn step(&mut self, undo: &mut [Option<Vec<Cell>>]) {
        self.step += 1;
        let gap = self.random.usize(..self.tally.gaps.len());
        let cells = self.tally.gaps[gap].cells.clone();
        let best = self
            .best_change(&cells, 1)
            .or_else(|| self.best_change(&cells, 2));
        if best.as_ref().is_none_or(|best| best.0 <= 0) && self.random.u32(..3) == 0 {
            self.tally.stress(gap);
        }
        let (row, changes) = match best {
            Some((..0, ..)) if self.random.bool() => return,
            Some((_, row, changes)) => (row, changes),
            None => self.forced_change(&cells),
        };
        undo[row].get_or_insert_with(|| self.tally.rows[row].clone());
        for (parameter, value) in changes {
            self.tally.change(row, parameter, value);
            self.frozen[row * self.tally.rows[row].len() + parameter] =
                self.step + 1 + self.random.u64(..=TABU);
        }
    }

    /// The row that gains the most by taking a combination, with the cells to change for it and for the constraints.
    fn best_change(&mut self, cells: &Cells, most_lacking: usize) -> Option<(i64, usize, Changes)> {
        let Self {
            tally,
            allowed,
            seeds,
            alive,
            frozen,
            step,
            ..
        } = self;
        let helped = tally
            .gaps
            .iter()
            .filter(|gap| gap.cells.iter().any(|cell| cells.contains(cell)))
            .collect_vec();
        let mut work = 100 + 3 * cells.len() * (alive.len() + tally.gaps.len());
        let mut candidates = Vec::new();
        let cost = |row: usize, at: usize| {
            let is_free = frozen[row * tally.rows[row].len() + at] <= *step
                && seeds.get(row).is_none_or(|seed| seed[at] == FREE);
            is_free.then(|| tally.loss(row, at) as i64)
        };
        for &row in alive.iter() {
            let has = |&(at, value): &(usize, Cell)| tally.rows[row][at] == value;
            let mut lacking = cells.iter().filter(|cell| !has(cell));
            if lacking.clone().count() <= most_lacking
                && let Some(loss) = lacking.try_fold(0, |sum, cell| Some(sum + cost(row, cell.0)?))
            {
                let stays =
                    |cell: &(usize, Cell)| has(cell) && cells.iter().all(|own| own.0 != cell.0);
                let closed = helped.iter().filter(|gap| {
                    gap.cells
                        .iter()
                        .all(|cell| stays(cell) || cells.contains(cell))
                });
                work += 10 + 4 * helped.len();
                // Of equals, the row that has stood the longest.
                let age = cells
                    .iter()
                    .map(|cell| frozen[row * tally.rows[row].len() + cell.0])
                    .max();
                candidates.push((
                    loss - closed.map(|gap| tally.weight(gap) as i64).sum::<i64>(),
                    age,
                    row,
                ));
            }
        }
        let (mut best, mut draft) = (None::<(i64, usize, Vec<_>)>, Vec::new());
        for (loss, _, row) in candidates.into_iter().k_smallest(ROWS_TRIED) {
            let budget = best.as_ref().map_or(i64::MAX, |best| -best.0 - loss);
            if budget <= 0 {
                break;
            }
            let mut changes = cells
                .iter()
                .copied()
                .filter(|cell| tally.rows[row][cell.0] != cell.1)
                .collect_vec();
            draft.clone_from(&tally.rows[row]);
            changes.iter().for_each(|&(at, value)| draft[at] = value);
            let (most, price) = (changes.len() + CELLS_MENDED, |at| {
                cost(row, at).filter(|_| cells.iter().all(|cell| cell.0 != at))
            });
            if let Some(mending) = allowed.mend(&mut draft, &mut changes, most, budget, &price) {
                best = Some((-loss - mending, row, changes));
            }
        }
        tally.work += work as u64;
        best
    }

    /// Puts a combination into one of a few rows, and changes what else the constraints then ask for.
    fn forced_change(&mut self, cells: &Cells) -> (usize, Vec<(usize, Cell)>) {
        let loss = |row: usize| {
            let lacking = cells
                .iter()
                .filter(|cell| self.tally.rows[row][cell.0] != cell.1);
            lacking
                .map(|cell| 1 + self.tally.loss(row, cell.0))
                .sum::<u64>()
        };
        let drawn = (0..4).map(|_| self.alive[self.random.usize(..self.alive.len())]);
        let row = drawn.min_by_key(|&row| loss(row)).unwrap_or_default();
        let old = &self.tally.rows[row];
        let seeded = self
            .seeds
            .get(row)
            .cloned()
            .unwrap_or_else(|| vec![FREE; old.len()]);
        let fits_seed = cells
            .iter()
            .all(|&(at, value)| seeded[at] == FREE || seeded[at] == value);
        let mut draft = Draft {
            cells: seeded,
            completed: old.clone(),
        };
        if !fits_seed || !self.allowed.set(&mut draft, cells) {
            return (row, Vec::new());
        }
        let mut tied = self.allowed.tied_to(cells.iter().map(|cell| cell.0));
        self.random.shuffle(&mut tied);
        tied.sort_by_key(|&parameter| std::cmp::Reverse(self.tally.loss(row, parameter)));
        self.allowed.follow(&mut draft, old, tied);
        self.tally.work += 100 + 4 * old.len() as u64;
        (
            row,
            draft
                .completed
                .into_iter()
                .enumerate()
                .filter(|&(at, value)| old[at] != value)
                .collect(),
        )
    }
}
