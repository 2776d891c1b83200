//! Drops rows and columns that others make needless. Some best solution always survives.

use super::core::{Choice, Core, Goal};
use super::lists::Lists;

/// A search for supersets stops after this many steps for each entry of the matrix.
const STEPS_PER_ENTRY: u64 = 12;

/// Finds the lists that hold all of another list.
struct Supersets<'a> {
    lists: &'a Lists,
    holders: &'a Lists,
    /// A bit for each item, modulo 128, which rules out most candidates at once.
    sketches: Vec<u128>,
    steps_left: u64,
}

impl<'a> Supersets<'a> {
    fn new(lists: &'a Lists, holders: &'a Lists) -> Self {
        let sketches = lists.iter().map(|items| items.iter().fold(0, |sketch, item| sketch | 1 << (item % 128)));
        Self { lists, holders, sketches: sketches.collect(), steps_left: STEPS_PER_ENTRY * lists.entries() + 1000 }
    }

    /// The other lists that are `wanted` and hold all of `list`, up to `most` of them.
    fn of(&mut self, list: usize, most: usize, wanted: impl Fn(usize) -> bool) -> Vec<usize> {
        let items = &self.lists[list];
        let mut found = Vec::new();
        let Some(candidates) = items.iter().map(|&item| &self.holders[item as usize]).min_by_key(|lists| lists.len())
        else {
            return found;
        };
        let mut steps = 0;
        for other in candidates.iter().map(|&other| other as usize) {
            steps += 1;
            if steps >= self.steps_left || found.len() == most {
                break;
            }
            if other != list && self.sketches[list] & !self.sketches[other] == 0 && wanted(other) {
                let mut rest = &self.lists[other];
                let mut holds = |item: &u32| {
                    steps += 2;
                    let skipped =
                        if rest.first() == Some(item) { 0 } else { rest.partition_point(|other| other < item) };
                    rest = &rest[skipped..];
                    rest.split_off_first() == Some(item)
                };
                found.extend((self.lists[other].len() >= items.len() && items.iter().all(&mut holds)).then_some(other));
            }
        }
        self.steps_left = self.steps_left.saturating_sub(steps);
        found
    }
}

impl Core {
    /// Reduces the core until little more goes. There is none if it has no solution within `capacity`.
    pub(super) fn reduced(mut self, capacity: u64, work: &mut u64) -> Option<Self> {
        loop {
            let before = self.size();
            *work += 12 * before;
            if self.absorb_rows() {
                self = self.after(self.open_choices(), capacity)?;
            }
            let choices = self.without_dominated_columns();
            if choices.contains(&Choice::Leave) {
                self = self.after(choices, capacity)?;
            }
            if self.size() * 10 > before * 9 {
                return Some(self);
            }
        }
    }

    /// In a cover, a row goes if meeting another's demand meets its own. Elsewhere only equal rows become one.
    fn absorb_rows(&mut self) -> bool {
        let mut supersets = Supersets::new(&self.columns_of, &self.rows_of);
        let mut any = false;
        for row in 0..self.rows.len() {
            let (demand, length) = (self.rows[row].demand, self.columns_of[row].len());
            let is_implied = |other: usize| match self.goal {
                Goal::Cover => (1..=demand).contains(&self.rows[other].demand),
                _ => self.rows[other].demand == demand && self.columns_of[other].len() == length,
            };
            for other in if demand > 0 { supersets.of(row, usize::MAX, is_implied) } else { Vec::new() } {
                self.rows[row].weight += self.rows[other].weight;
                self.rows[row].price += self.rows[other].price;
                self.rows[other].demand = 0;
                any = true;
            }
        }
        any
    }

    /// A column goes if one that costs no more covers all its rows, and none of them wants a second column.
    fn without_dominated_columns(&self) -> Vec<Choice> {
        let mut supersets = Supersets::new(&self.rows_of, &self.columns_of);
        let mut choices = self.open_choices();
        for (at, column) in self.columns.iter().enumerate().rev() {
            let can_stand_in = |other: usize| choices[other] == Choice::Open && self.columns[other].cost <= column.cost;
            if column.profit == 0
                && self.rows_of[at].iter().all(|&row| self.rows[row as usize].demand == 1)
                && !supersets.of(at, 1, can_stand_in).is_empty()
            {
                choices[at] = Choice::Leave;
            }
        }
        choices
    }
}

#[test]
fn supersets_are_found_exactly() {
    let (mut lists, mut holders) = (Lists::default(), Lists::default());
    // 1 and 129 share a bit of the sketch.
    [&[1, 2][..], &[1, 2, 3], &[2, 3, 129], &[1, 2], &[1]].iter().for_each(|list| lists.push(list.iter().copied()));
    (0..130).for_each(|item| holders.push((0..5).filter(|&list| lists[list as usize].contains(&item))));
    assert_eq!(Supersets::new(&lists, &holders).of(0, 9, |_| true), [1, 3]);
}
