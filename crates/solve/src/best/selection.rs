//! A solution that local search changes one column at a time, with what each change would bring.
//!
//! A row changes those figures only when it crosses its demand. So a change costs about as much as
//! its column is long, and not a recount.

use super::core::Core;
use super::goal::Found;
use super::members::Members;

#[derive(Clone, Copy)]
struct Tally {
    weight: i64,
    /// The columns that cover the row, less its demand.
    surplus: i32,
    /// The numbers of those columns, xored: with one column, that column.
    xor: u32,
}

pub(super) struct Selection<'a> {
    pub core: &'a Core,
    tallies: Vec<Tally>,
    pub taken: Members,
    /// The rows whose demand is not met.
    pub short: Members,
    /// For a column that is not taken, the weight that taking it would add.
    pub gains: Vec<i64>,
    /// For a column that is taken, the weight that dropping it would lose.
    pub losses: Vec<i64>,
    pub cost: u64,
    pub value: u64,
    pub work: u64,
}

impl<'a> Selection<'a> {
    /// The selection of the columns of `start`. In a cover, every row starts with weight 1.
    pub fn new(core: &'a Core, start: &[usize]) -> Self {
        let mut tallies = Vec::with_capacity(core.rows.len());
        let mut short = Members::new(core.rows.len());
        for (at, row) in core.rows.iter().enumerate() {
            tallies.push(Tally {
                weight: row.weight.max(1) as i64,
                surplus: -(row.demand as i32),
                xor: 0,
            });
            short.insert(at);
        }

        let mut gains = Vec::with_capacity(core.columns.len());
        for (rows, column) in core.rows_of.iter().zip(&core.columns) {
            let of_rows: i64 = rows.iter().map(|&row| tallies[row as usize].weight).sum();
            gains.push(column.profit as i64 + of_rows);
        }

        let mut selection = Self {
            core,
            tallies,
            taken: Members::new(core.columns.len()),
            short,
            gains,
            losses: vec![0; core.columns.len()],
            cost: core.base.cost,
            value: core.base.value,
            work: core.size(),
        };
        for &column in start {
            selection.take(column);
        }
        selection
    }

    pub fn found(&self) -> Found {
        self.core.solution(self.taken.iter(), self.cost, self.value)
    }

    /// The columns that are not taken.
    pub fn open_columns(&self) -> impl Iterator<Item = usize> {
        (0..self.gains.len()).filter(|&column| !self.taken.contains(column))
    }

    pub fn take(&mut self, column: usize) {
        let rows = &self.core.rows_of[column];
        self.losses[column] = self.gains[column];
        self.cost += self.core.columns[column].cost;
        self.value = self.value.wrapping_add_signed(self.gains[column]);
        self.work += 2 * rows.len() as u64;
        for &row in rows {
            let row = row as usize;
            let Tally {
                weight, surplus, ..
            } = self.tallies[row];
            if surplus == -1 {
                // Its demand is met now, so no other column gains it.
                self.short.remove(row);
                self.change_gains(row, -weight);
            } else if surplus == 0 {
                // It has a column to spare now, so none would lose it.
                self.change_losses(row, -weight);
            }
            self.tallies[row].surplus += 1;
            self.tallies[row].xor ^= column as u32;
        }
        self.taken.insert(column);
    }

    /// Undoes [`Self::take`].
    pub fn drop(&mut self, column: usize) {
        let rows = &self.core.rows_of[column];
        self.taken.remove(column);
        self.cost -= self.core.columns[column].cost;
        self.value = self.value.wrapping_add_signed(-self.losses[column]);
        self.work += 2 * rows.len() as u64;
        for &row in rows {
            let row = row as usize;
            self.tallies[row].surplus -= 1;
            self.tallies[row].xor ^= column as u32;
            let Tally {
                weight, surplus, ..
            } = self.tallies[row];
            if surplus == -1 {
                self.short.insert(row);
                self.change_gains(row, weight);
            } else if surplus == 0 {
                self.change_losses(row, weight);
            }
        }
    }

    /// Makes each row that is short weigh one more. `value` means nothing afterwards.
    pub fn stress_short_rows(&mut self) {
        for place in 0..self.short.len() {
            let row = self.short.at(place);
            self.tallies[row].weight += 1;
            self.change_gains(row, 1);
            if self.core.rows[row].demand > 1 {
                self.change_losses(row, 1);
            }
        }
    }

    fn change_gains(&mut self, row: usize, change: i64) {
        let columns = &self.core.columns_of[row];
        self.work += columns.len() as u64 / 2 + 8;
        for &column in columns {
            self.gains[column as usize] += change;
        }
    }

    fn change_losses(&mut self, row: usize, change: i64) {
        self.work += 4;
        if self.core.rows[row].demand == 1 {
            let only_column = self.tallies[row].xor as usize;
            self.losses[only_column] += change;
            return;
        }
        let columns = &self.core.columns_of[row];
        self.work += columns.len() as u64;
        for &column in columns {
            if self.taken.contains(column as usize) {
                self.losses[column as usize] += change;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::goal::Goal;
    use super::*;

    fn recount(selection: &Selection, is_taken: impl Fn(usize) -> bool) -> i64 {
        let core = selection.core;
        let met = |row: usize| {
            core.columns_of[row]
                .iter()
                .filter(|&&at| is_taken(at as usize))
                .count()
                .min(core.rows[row].demand as usize)
        };
        let profits: u64 = (0..core.columns.len())
            .filter(|&at| is_taken(at))
            .map(|at| core.columns[at].profit)
            .sum();
        profits as i64
            + (0..core.rows.len())
                .map(|row| met(row) as i64 * selection.tallies[row].weight)
                .sum::<i64>()
    }

    #[test]
    fn the_bookkeeping_agrees_with_a_recount() {
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let core = Core::random(&mut rng, Goal::Budget(9), [12, 9], 3);
            let mut selection = Selection::new(&core, &[0, 1]);
            for step in 0..40 {
                let column = rng.usize(..9);
                if selection.taken.contains(column) {
                    selection.drop(column)
                } else {
                    selection.take(column)
                }
                if step >= 20 {
                    selection.stress_short_rows();
                }
                let value = recount(&selection, |at| selection.taken.contains(at));
                assert!(step >= 20 || value == selection.value as i64);
                assert_eq!(
                    selection.cost,
                    selection
                        .taken
                        .iter()
                        .map(|at| core.columns[at].cost)
                        .sum::<u64>()
                );
                for other in 0..9 {
                    let change = recount(&selection, |at| {
                        selection.taken.contains(at) != (at == other)
                    }) - value;
                    assert_eq!(
                        change,
                        if selection.taken.contains(other) {
                            -selection.losses[other]
                        } else {
                            selection.gains[other]
                        }
                    );
                }
                for (row, tally) in core.rows.iter().enumerate() {
                    let count = core.columns_of[row]
                        .iter()
                        .filter(|&&at| selection.taken.contains(at as usize))
                        .count();
                    assert_eq!(selection.short.contains(row), count < tally.demand as usize);
                }
            }
        }
    }
}
