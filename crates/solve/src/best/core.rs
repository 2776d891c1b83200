//! What is left of a problem after some choices are made, in the form that the inner loops want.

use std::sync::Arc;

use super::lists::Lists;

#[derive(Clone, Copy)]
pub(super) struct CoreColumn {
    /// Its number in the problem.
    pub id: usize,
    pub cost: u64,
    /// Value that it adds whatever else is taken.
    pub profit: u64,
    /// How much of it the relaxation takes, from 0 to 1.
    pub share: f64,
}

#[derive(Clone, Copy)]
pub(super) struct CoreRow {
    pub weight: u64,
    pub demand: u32,
    /// Its multiplier in the relaxation.
    pub price: f64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Choice {
    Open,
    Take,
    Leave,
}

/// What a solution must meet to be better than the best one known.
#[derive(Clone, Copy)]
pub(super) struct Aim {
    pub capacity: u64,
    pub needed: u64,
}

/// A solution, by the problem's column numbers.
#[derive(Clone, Default)]
pub(super) struct Found {
    pub columns: Vec<usize>,
    pub cost: u64,
    pub value: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    /// The most value for at most this cost.
    Budget(u64),
    /// The least cost for at least this value.
    Target(u64),
    /// The least cost that meets every demand. Weights are 0.
    Cover,
}

impl Goal {
    /// There is none if nothing can cost less.
    pub fn aim(self, cost: u64, value: u64) -> Option<Aim> {
        Some(match self {
            Self::Budget(capacity) => Aim {
                capacity,
                needed: value + 1,
            },
            Self::Target(needed) => Aim {
                capacity: cost.checked_sub(1)?,
                needed,
            },
            Self::Cover => Aim {
                capacity: cost.checked_sub(1)?,
                needed: 0,
            },
        })
    }

    /// Lower is better.
    pub fn score(self, found: &Found) -> i128 {
        if matches!(self, Self::Budget(_)) {
            -i128::from(found.value)
        } else {
            found.cost.into()
        }
    }
}

#[derive(Clone)]
pub(super) struct Core {
    pub goal: Goal,
    pub columns: Vec<CoreColumn>,
    pub rows: Vec<CoreRow>,
    pub rows_of: Lists,
    pub columns_of: Lists,
    /// The columns that were taken on the way here.
    pub base: Arc<Found>,
    /// The relaxation's price of a unit of cost.
    pub rate: f64,
}

const GONE: u32 = u32::MAX;

impl Core {
    /// A measure of the work of one pass.
    pub fn size(&self) -> u64 {
        self.rows_of.entries() + 4 * (self.rows.len() + self.columns.len()) as u64 + 16
    }

    pub fn open_choices(&self) -> Vec<Choice> {
        vec![Choice::Open; self.columns.len()]
    }

    /// The solution that takes these columns of the core too.
    pub fn solution(&self, columns: impl Iterator<Item = usize>, cost: u64, value: u64) -> Found {
        let ids = columns.map(|column| self.columns[column].id);
        Found {
            columns: self.base.columns.iter().copied().chain(ids).collect(),
            cost,
            value,
        }
    }

    /// The core after these choices and all that they force. There is none if they allow no solution within `capacity`.
    pub fn after(&self, mut choices: Vec<Choice>, capacity: u64) -> Option<Self> {
        let mut base = Found::clone(&self.base);
        let mut rows = self.rows.clone();
        let reach = loop {
            for (at, choice) in choices
                .iter_mut()
                .enumerate()
                .filter(|(_, choice)| **choice == Choice::Take)
            {
                *choice = Choice::Leave;
                base.columns.push(self.columns[at].id);
                base.cost += self.columns[at].cost;
                base.value += self.columns[at].profit;
                for &row in &self.rows_of[at] {
                    let row = &mut rows[row as usize];
                    base.value += if row.demand > 0 { row.weight } else { 0 };
                    row.demand = row.demand.saturating_sub(1);
                }
            }
            let room = capacity.checked_sub(base.cost)?;
            let mut reach = vec![0u32; rows.len()];
            for (at, choice) in choices.iter_mut().enumerate() {
                if self.columns[at].cost > room {
                    *choice = Choice::Leave;
                } else if *choice == Choice::Open {
                    self.rows_of[at]
                        .iter()
                        .for_each(|&row| reach[row as usize] += 1);
                }
            }
            if self.goal != Goal::Cover || !self.force_last_columns(&rows, &reach, &mut choices)? {
                break reach;
            }
        };
        Some(self.rebuilt(&choices, rows, &reach, base))
    }

    /// Takes the columns of each row that needs all it has left, and tells whether there were any.
    fn force_last_columns(
        &self,
        rows: &[CoreRow],
        reach: &[u32],
        choices: &mut [Choice],
    ) -> Option<bool> {
        let mut forced = false;
        for (at, row) in rows.iter().enumerate().filter(|(_, row)| row.demand > 0) {
            if reach[at].checked_sub(row.demand)? == 0 {
                forced = true;
                for &column in &self.columns_of[at] {
                    if choices[column as usize] == Choice::Open {
                        choices[column as usize] = Choice::Take;
                    }
                }
            }
        }
        Some(forced)
    }

    fn rebuilt(
        &self,
        choices: &[Choice],
        old_rows: Vec<CoreRow>,
        reach: &[u32],
        base: Found,
    ) -> Self {
        let (mut rows, mut places) = (Vec::new(), Vec::new());
        // A row that wants every column it can get is worth its weight to each, and needs no row of its own.
        let mut profits = Vec::new();
        for (row, &reach) in old_rows.into_iter().zip(reach) {
            let stays = row.demand > 0 && reach > row.demand;
            places.push(if stays { rows.len() as u32 } else { GONE });
            profits.push(if row.demand > 0 && !stays {
                row.weight
            } else {
                0
            });
            rows.extend(stays.then_some(row));
        }
        let (mut columns, mut rows_of, mut kept) = (Vec::new(), Lists::default(), Vec::new());
        for (at, column) in self
            .columns
            .iter()
            .enumerate()
            .filter(|&(at, _)| choices[at] == Choice::Open)
        {
            let mut profit = column.profit;
            kept.resize(self.rows_of[at].len(), 0);
            let mut count = 0;
            for &row in &self.rows_of[at] {
                profit += profits[row as usize];
                kept[count] = places[row as usize];
                count += usize::from(places[row as usize] != GONE);
            }
            if profit > 0 || count > 0 {
                columns.push(CoreColumn { profit, ..*column });
                rows_of.push(kept[..count].iter().copied());
            }
        }
        let columns_of = rows_of.transposed(rows.len());
        Self {
            goal: self.goal,
            columns,
            rows,
            rows_of,
            columns_of,
            base: Arc::new(base),
            rate: self.rate,
        }
    }

    /// The parts of a cover that share no column, each with nothing taken yet.
    pub fn parts(&self) -> Vec<Self> {
        let mut places = vec![GONE; self.rows.len()];
        let mut is_seen = vec![false; self.columns.len()];
        let mut parts = Vec::new();
        for first in 0..self.rows.len() {
            if places[first] != GONE {
                continue;
            }
            let (mut rows, mut columns, mut next) = (vec![first], Vec::new(), 0);
            places[first] = 0;
            while let Some(&row) = rows.get(next) {
                next += 1;
                for column in self.columns_of[row].iter().map(|&column| column as usize) {
                    if !std::mem::replace(&mut is_seen[column], true) {
                        columns.push(column);
                        let unseen = |row: &usize| std::mem::replace(&mut places[*row], 0) == GONE;
                        rows.extend(
                            self.rows_of[column]
                                .iter()
                                .map(|&row| row as usize)
                                .filter(unseen),
                        );
                    }
                }
            }
            rows.sort_unstable();
            columns.sort_unstable();
            rows.iter()
                .zip(0..)
                .for_each(|(&row, place)| places[row] = place);
            let mut rows_of = Lists::default();
            columns.iter().for_each(|&column| {
                rows_of.push(self.rows_of[column].iter().map(|&row| places[row as usize]))
            });
            parts.push(Self {
                columns: columns.iter().map(|&column| self.columns[column]).collect(),
                columns_of: rows_of.transposed(rows.len()),
                rows: rows.iter().map(|&row| self.rows[row]).collect(),
                rows_of,
                base: Arc::default(),
                ..*self
            });
        }
        parts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_aim_is_one_better_than_the_best() {
        let aim = |goal: Goal, cost| goal.aim(cost, 7).map(|aim| (aim.capacity, aim.needed));
        assert_eq!(
            [Goal::Budget(9), Goal::Target(6), Goal::Cover].map(|goal| aim(goal, 5)),
            [(9, 8), (4, 6), (4, 0)].map(Some)
        );
        assert_eq!(aim(Goal::Cover, 0), None);
    }

    #[test]
    fn choices_leave_only_what_is_still_in_doubt() {
        let columns = [
            (2, vec![0]),
            (1, vec![0]),
            (1, vec![1, 2]),
            (3, vec![2]),
            (4, vec![1]),
        ];
        let core = Core::sample(Goal::Budget(5), &[(3, 1), (5, 1), (7, 1)], &columns);
        let mut choices = core.open_choices();
        choices[0] = Choice::Take;
        // Column 1 has nothing new, and column 4 no longer fits, which leaves row 1 to column 2 alone.
        let rest = core.after(choices, 5).unwrap();
        assert_eq!(
            (rest.base.cost, rest.base.value, rest.rows.len()),
            (2, 3, 1)
        );
        assert_eq!(rest.profits(), [(2, 5), (3, 0)]);
    }
}
