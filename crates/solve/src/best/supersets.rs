//! Finds the lists that hold all of another list.
//!
//! A superset must hold the list's rarest item, so only that item's holders are candidates. A sketch
//! of 128 bits rules out most of those at once, and the rest are compared item by item.

use super::lists::Lists;

/// All searches together stop after this many steps for each entry of the matrix.
const STEPS_PER_ENTRY: u64 = 12;

pub(super) struct Supersets<'a> {
    lists: &'a Lists,
    /// For each item, the lists that hold it.
    holders: &'a Lists,
    /// For each list, a bit for each of its items, modulo 128.
    sketches: Vec<u128>,
    steps_left: u64,
}

impl<'a> Supersets<'a> {
    pub fn new(lists: &'a Lists, holders: &'a Lists) -> Self {
        Self {
            lists,
            holders,
            sketches: lists.iter().map(sketch).collect(),
            steps_left: STEPS_PER_ENTRY * lists.entries() + 1000,
        }
    }

    /// The other lists that are `wanted` and hold all of `list`, up to `most` of them.
    pub fn of(&mut self, list: usize, most: usize, wanted: impl Fn(usize) -> bool) -> Vec<usize> {
        let items = &self.lists[list];
        let holders_of_each = items.iter().map(|&item| &self.holders[item as usize]);
        let candidates = holders_of_each
            .min_by_key(|holders| holders.len())
            .unwrap_or_default();

        let mut found = Vec::new();
        let mut steps = 0;
        for &other in candidates {
            let other = other as usize;
            steps += 1;
            if steps >= self.steps_left || found.len() == most {
                break;
            }
            let may_hold_all = self.sketches[list] & !self.sketches[other] == 0;
            if other != list
                && may_hold_all
                && wanted(other)
                && holds_all(&self.lists[other], items, &mut steps)
            {
                found.push(other);
            }
        }
        self.steps_left = self.steps_left.saturating_sub(steps);
        found
    }
}

fn sketch(items: &[u32]) -> u128 {
    items
        .iter()
        .fold(0, |sketch, item| sketch | 1 << (item % 128))
}

/// Whether one sorted list holds all of another.
fn holds_all(mut larger: &[u32], items: &[u32], steps: &mut u64) -> bool {
    if larger.len() < items.len() {
        return false;
    }
    for item in items {
        *steps += 2;
        if larger.first() != Some(item) {
            let skipped = larger.partition_point(|other| other < item);
            larger = &larger[skipped..];
        }
        if larger.split_off_first() != Some(item) {
            return false;
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn supersets_are_found_exactly() {
        let mut rng = fastrand::Rng::with_seed(1);
        // Items 128 apart share a bit of the sketch.
        let items = [0, 1, 2, 3, 128, 129, 130, 258];
        let mut lists = Lists::default();
        for _ in 0..60 {
            let length = rng.usize(1..8);
            lists.push(rng.choose_multiple(items, length).into_iter().sorted());
        }
        let holders = lists.transposed(259);

        for list in 0..60 {
            let mut all = Vec::from_iter(0..60);
            all.retain(|&other| {
                other != list && lists[list].iter().all(|item| lists[other].contains(item))
            });
            let mut supersets = Supersets::new(&lists, &holders);

            supersets.steps_left = u64::MAX;
            assert_eq!(supersets.of(list, usize::MAX, |_| true), all);
            assert_eq!(supersets.of(list, 2, |_| true), all[..all.len().min(2)]);

            supersets.steps_left = 9;
            let cut_short = supersets.of(list, usize::MAX, |_| true);
            assert!(cut_short.len() <= 3 && all.starts_with(&cut_short));
        }
    }
}
