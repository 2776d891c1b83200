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
        let sketches = lists.iter().map(|items| {
            items
                .iter()
                .fold(0, |sketch, item| sketch | 1 << (item % 128))
        });
        Self {
            lists,
            holders,
            sketches: sketches.collect(),
            steps_left: STEPS_PER_ENTRY * lists.entries() + 1000,
        }
    }

    /// The other lists that are `wanted` and hold all of `list`, up to `most` of them.
    fn of(&mut self, list: usize, most: usize, wanted: impl Fn(usize) -> bool) -> Vec<usize> {
        let items = &self.lists[list];
        let mut found = Vec::new();
        let Some(candidates) = items
            .iter()
            .map(|&item| &self.holders[item as usize])
            .min_by_key(|lists| lists.len())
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
                    let skipped = if rest.first() == Some(item) {
                        0
                    } else {
                        rest.partition_point(|other| other < item)
                    };
                    rest = &rest[skipped..];
                    rest.split_off_first() == Some(item)
                };
                found.extend(
                    (self.lists[other].len() >= items.len() && items.iter().all(&mut holds))
                        .then_some(other),
                );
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
            for other in if demand > 0 {
                supersets.of(row, usize::MAX, is_implied)
            } else {
                Vec::new()
            } {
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
            let can_stand_in = |other: usize| {
                choices[other] == Choice::Open && self.columns[other].cost <= column.cost
            };
            if column.profit == 0
                && self.rows_of[at]
                    .iter()
                    .all(|&row| self.rows[row as usize].demand == 1)
                && !supersets.of(at, 1, can_stand_in).is_empty()
            {
                choices[at] = Choice::Leave;
            }
        }
        choices
    }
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
        (0..60).for_each(|_| {
            lists.push(
                rng.clone()
                    .choose_multiple(items, rng.usize(1..8))
                    .into_iter()
                    .sorted(),
            )
        });
        let holders = lists.transposed(259);
        for list in 0..60 {
            let holds = |&other: &usize| {
                other != list && lists[list].iter().all(|item| lists[other].contains(item))
            };
            let all = (0..60).filter(holds).collect_vec();
            let found = |most, steps_left| {
                Supersets {
                    steps_left,
                    ..Supersets::new(&lists, &holders)
                }
                .of(list, most, |_| true)
            };
            assert_eq!(found(usize::MAX, u64::MAX), all);
            assert_eq!(found(2, u64::MAX), all[..all.len().min(2)]);
            assert!(found(usize::MAX, 9).len() <= 3 && all.starts_with(&found(usize::MAX, 9)));
        }
    }

    #[test]
    fn a_cover_loses_the_rows_that_others_imply() {
        let columns = [(1, vec![0, 1, 2]), (1, vec![0, 1, 2]), (1, vec![1, 2])];
        let mut core = Core::sample(Goal::Cover, &[(0, 1), (0, 1), (0, 2)], &columns);
        assert!(core.absorb_rows());
        assert_eq!(
            core.rows.iter().map(|row| row.demand).collect_vec(),
            [1, 0, 2]
        );
        assert!(!core.absorb_rows());
    }

    #[test]
    fn equal_rows_pool_their_weights_and_prices() {
        let columns = [(1, vec![0, 1, 2]), (1, vec![0, 1, 2]), (1, vec![2])];
        let mut core = Core::sample(Goal::Budget(1), &[(4, 1), (5, 1), (6, 1)], &columns);
        (core.rows[0].price, core.rows[1].price) = (2.0, 3.0);
        assert!(core.absorb_rows());
        let rows = core.rows.iter().filter(|row| row.demand > 0);
        assert_eq!(
            rows.map(|row| (row.weight, row.price)).collect_vec(),
            [(9, 5.0), (6, 0.0)]
        );
    }

    #[test]
    fn a_column_gives_way_to_one_that_is_as_cheap_and_covers_more() {
        let columns = [(2, vec![0, 1]), (2, vec![0, 1]), (2, vec![0]), (1, vec![1])];
        let core = Core::sample(Goal::Cover, &[(0, 1); 2], &columns);
        assert_eq!(
            core.without_dominated_columns()
                .iter()
                .positions(|&it| it == Choice::Open)
                .collect_vec(),
            [0, 3]
        );
    }

    #[test]
    fn one_reduction_leads_to_the_next() {
        // A path falls from both ends.
        let edges = (0..7).map(|row| (1, vec![row, row + 1]));
        let columns = edges.chain([(1, vec![0]), (1, vec![7])]).collect_vec();
        let core = Core::sample(Goal::Cover, &[(0, 1); 8], &columns)
            .reduced(9, &mut 0)
            .unwrap();
        assert_eq!((core.base.cost, core.columns.len()), (4, 0));
    }
}
