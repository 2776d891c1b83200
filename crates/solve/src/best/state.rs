//! A solution that local search changes one column at a time, with what each change would bring.

use super::core::{Core, Found};

const ABSENT: u32 = u32::MAX;

/// A set of small numbers that can be listed quickly.
pub(super) struct Members {
    pub list: Vec<u32>,
    places: Vec<u32>,
}

impl Members {
    fn new(limit: usize) -> Self {
        Self {
            list: Vec::new(),
            places: vec![ABSENT; limit],
        }
    }

    pub fn contains(&self, member: usize) -> bool {
        self.places[member] != ABSENT
    }

    fn insert(&mut self, member: usize) {
        self.places[member] = self.list.len() as u32;
        self.list.push(member as u32);
    }

    fn remove(&mut self, member: usize) {
        let place = self.places[member];
        self.places[self.list[self.list.len() - 1] as usize] = place;
        self.list.swap_remove(place as usize);
        self.places[member] = ABSENT;
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.list.iter().map(|&member| member as usize)
    }
}

#[derive(Clone, Copy)]
struct Tally {
    weight: i64,
    /// The columns that cover the row, less its demand.
    surplus: i32,
    /// The numbers of those columns, xored: with one column, that column.
    xor: u32,
}

pub(super) struct State<'a> {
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

impl<'a> State<'a> {
    /// The state with the columns of `start`. In a cover, every row starts with weight 1.
    pub fn new(core: &'a Core, start: impl Iterator<Item = usize>) -> Self {
        let tally = |row: &super::core::CoreRow| Tally {
            weight: row.weight.max(1) as i64,
            surplus: -(row.demand as i32),
            xor: 0,
        };
        let tallies: Vec<Tally> = core.rows.iter().map(tally).collect();
        let gains = core
            .rows_of
            .iter()
            .zip(&core.columns)
            .map(|(rows, column)| {
                column.profit as i64
                    + rows
                        .iter()
                        .map(|&row| tallies[row as usize].weight)
                        .sum::<i64>()
            });
        let mut state = Self {
            core,
            gains: gains.collect(),
            tallies,
            taken: Members::new(core.columns.len()),
            short: Members::new(core.rows.len()),
            losses: vec![0; core.columns.len()],
            cost: core.base.cost,
            value: core.base.value,
            work: core.size(),
        };
        (0..core.rows.len()).for_each(|row| state.short.insert(row));
        start.for_each(|column| state.take(column));
        state
    }

    pub fn found(&self) -> Found {
        self.core.solution(self.taken.iter(), self.cost, self.value)
    }

    pub fn take(&mut self, column: usize) {
        self.losses[column] = self.gains[column];
        self.cost += self.core.columns[column].cost;
        self.value = self.value.wrapping_add_signed(self.gains[column]);
        self.work += 2 * self.core.rows_of[column].len() as u64;
        for row in self.core.rows_of[column].iter().map(|&row| row as usize) {
            let Tally {
                weight, surplus, ..
            } = self.tallies[row];
            match surplus {
                -1 => {
                    self.short.remove(row);
                    self.change_gains(row, -weight);
                }
                0 => self.change_losses(row, -weight),
                _ => {}
            }
            self.tallies[row].surplus += 1;
            self.tallies[row].xor ^= column as u32;
        }
        self.taken.insert(column);
    }

    pub fn drop(&mut self, column: usize) {
        self.taken.remove(column);
        self.cost -= self.core.columns[column].cost;
        self.value = self.value.wrapping_add_signed(-self.losses[column]);
        self.work += 2 * self.core.rows_of[column].len() as u64;
        for row in self.core.rows_of[column].iter().map(|&row| row as usize) {
            self.tallies[row].surplus -= 1;
            self.tallies[row].xor ^= column as u32;
            let Tally {
                weight, surplus, ..
            } = self.tallies[row];
            match surplus {
                -1 => {
                    self.short.insert(row);
                    self.change_gains(row, weight);
                }
                0 => self.change_losses(row, weight),
                _ => {}
            }
        }
    }

    /// Makes each row that is short weigh one more. `value` means nothing afterwards.
    pub fn stress_short_rows(&mut self) {
        for at in 0..self.short.list.len() {
            let row = self.short.list[at] as usize;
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
        columns
            .iter()
            .for_each(|&column| self.gains[column as usize] += change);
    }

    fn change_losses(&mut self, row: usize, change: i64) {
        self.work += 4;
        if self.core.rows[row].demand == 1 {
            self.losses[self.tallies[row].xor as usize] += change;
            return;
        }
        let columns = &self.core.columns_of[row];
        self.work += columns.len() as u64;
        for column in columns
            .iter()
            .map(|&column| column as usize)
            .filter(|&column| self.taken.contains(column))
        {
            self.losses[column] += change;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::core::Goal;
    use super::*;

    fn recount(state: &State, is_taken: impl Fn(usize) -> bool) -> i64 {
        let core = state.core;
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
                .map(|row| met(row) as i64 * state.tallies[row].weight)
                .sum::<i64>()
    }

    #[test]
    fn the_bookkeeping_agrees_with_a_recount() {
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let core = Core::random(&mut rng, Goal::Budget(9), [12, 9], 3);
            let mut state = State::new(&core, 0..2);
            for step in 0..40 {
                let column = rng.usize(..9);
                if state.taken.contains(column) {
                    state.drop(column)
                } else {
                    state.take(column)
                }
                if step >= 20 {
                    state.stress_short_rows();
                }
                let value = recount(&state, |at| state.taken.contains(at));
                assert!(step >= 20 || value == state.value as i64);
                assert_eq!(
                    state.cost,
                    state
                        .taken
                        .iter()
                        .map(|at| core.columns[at].cost)
                        .sum::<u64>()
                );
                for other in 0..9 {
                    let change =
                        recount(&state, |at| state.taken.contains(at) != (at == other)) - value;
                    assert_eq!(
                        change,
                        if state.taken.contains(other) {
                            -state.losses[other]
                        } else {
                            state.gains[other]
                        }
                    );
                }
                for (row, tally) in core.rows.iter().enumerate() {
                    let count = core.columns_of[row]
                        .iter()
                        .filter(|&&at| state.taken.contains(at as usize))
                        .count();
                    assert_eq!(state.short.contains(row), count < tally.demand as usize);
                }
            }
        }
    }
}
