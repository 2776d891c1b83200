//! What is left of a problem after some choices are made, in the form that the inner loops want.

use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;

use super::choice::Choice;
use super::goal::{Found, Goal};
use super::lists::{GONE, Lists};
use super::ties::Ties;

#[derive(Clone, Copy)]
pub(super) struct CoreColumn {
    /// Its number in the problem. The numbers of set-ups follow those of the problem's columns.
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

/// The columns that are still open, and the rows that they compete for.
#[derive(Clone)]
pub(super) struct Core {
    pub goal: Goal,
    pub columns: Vec<CoreColumn>,
    pub rows: Vec<CoreRow>,
    /// The matrix, by columns and by rows.
    pub rows_of: Lists,
    pub columns_of: Lists,
    pub ties: Ties,
    /// The columns that were taken on the way here.
    pub base: Arc<Found>,
    /// The relaxation's price of a unit of cost.
    pub rate: f64,
}

impl Core {
    /// A measure of the work of one pass.
    pub fn size(&self) -> u64 {
        let lists = (self.rows.len() + self.columns.len()) as u64;
        self.rows_of.entries() + 4 * lists + self.ties.size() + 16
    }

    pub fn open_choices(&self) -> Vec<Choice> {
        vec![Choice::Open; self.columns.len()]
    }

    /// The columns of which the relaxation takes more than half.
    pub fn rounded(&self) -> Vec<usize> {
        (0..self.columns.len())
            .filter(|&column| self.columns[column].share > 0.5)
            .collect()
    }

    /// The columns that have one of these numbers in the problem.
    pub fn columns_with(&self, ids: &HashSet<usize>) -> Vec<usize> {
        let columns = self.columns.iter();
        columns
            .positions(|column| ids.contains(&column.id))
            .collect()
    }

    /// The core's numbers for those of a solution's columns that it still has.
    pub fn columns_left_of(&self, found: &Found) -> Vec<usize> {
        self.columns_with(&found.columns.iter().copied().collect())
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

    /// The core without what `capacity` rules out.
    pub fn within(&self, capacity: u64) -> Option<Self> {
        self.after(self.open_choices(), capacity)
    }

    /// The core after these choices and all that they force. There is none if they allow no solution
    /// within `capacity`.
    ///
    /// Taking a column leaves less room, which rules out dear columns. In a cover, that can leave a
    /// row with just the columns that it needs, which are then taken in turn.
    pub fn after(&self, mut choices: Vec<Choice>, capacity: u64) -> Option<Self> {
        let mut base = Found::clone(&self.base);
        let mut rows = self.rows.clone();
        let mut is_taken = vec![false; self.columns.len()];
        loop {
            self.ties.follow(&mut choices, &is_taken)?;
            for (column, choice) in choices.iter_mut().enumerate() {
                if *choice == Choice::Take {
                    is_taken[column] = true;
                    self.take(column, &mut base, &mut rows);
                    *choice = Choice::Leave;
                }
            }

            let room = capacity.checked_sub(base.cost)?;
            for (column, choice) in self.columns.iter().zip(&mut choices) {
                if column.cost > room {
                    *choice = Choice::Leave;
                }
            }

            self.ties.follow(&mut choices, &is_taken)?;

            let reach = self.reach(&choices);
            let has_forced =
                self.goal == Goal::Cover && self.force_last_columns(&rows, &reach, &mut choices)?;
            if !has_forced {
                return Some(self.rebuilt(&choices, rows, &reach, base));
            }
        }
    }

    /// Adds a column to `base`, and lowers the demands of its rows.
    fn take(&self, column: usize, base: &mut Found, rows: &mut [CoreRow]) {
        let CoreColumn {
            id, cost, profit, ..
        } = self.columns[column];
        base.columns.push(id);
        base.cost += cost;
        base.value += profit;
        for &row in &self.rows_of[column] {
            let row = &mut rows[row as usize];
            if row.demand > 0 {
                base.value += row.weight;
                row.demand -= 1;
            }
        }
    }

    /// For each row, how many open columns cover it.
    fn reach(&self, choices: &[Choice]) -> Vec<u32> {
        let mut reach = vec![0; self.rows.len()];
        for (rows, &choice) in self.rows_of.iter().zip(choices) {
            if choice == Choice::Open {
                for &row in rows {
                    reach[row as usize] += 1;
                }
            }
        }
        reach
    }

    /// Takes the columns of each row that needs all it has left, and tells whether there were any.
    /// There is no answer if a row has too few.
    fn force_last_columns(
        &self,
        rows: &[CoreRow],
        reach: &[u32],
        choices: &mut [Choice],
    ) -> Option<bool> {
        let mut has_forced = false;
        for (at, row) in rows.iter().enumerate() {
            let spare = reach[at].checked_sub(row.demand)?;
            if row.demand == 0 || spare > 0 {
                continue;
            }
            has_forced = true;
            for &column in &self.columns_of[at] {
                if choices[column as usize] == Choice::Open {
                    choices[column as usize] = Choice::Take;
                }
            }
        }
        Some(has_forced)
    }

    /// A new core of the open columns, and of the rows that are still in doubt.
    fn rebuilt(
        &self,
        choices: &[Choice],
        old_rows: Vec<CoreRow>,
        reach: &[u32],
        base: Found,
    ) -> Self {
        let mut rows = Vec::new();
        let mut new_numbers = vec![GONE; old_rows.len()];
        let mut profits = vec![0; old_rows.len()];
        for (at, row) in old_rows.into_iter().enumerate() {
            if row.demand == 0 {
                continue;
            }
            if reach[at] > row.demand {
                new_numbers[at] = rows.len() as u32;
                rows.push(row);
            } else {
                // It wants every column that it can get, so it is worth its weight to each.
                profits[at] = row.weight;
            }
        }

        let mut columns = Vec::new();
        let mut rows_of = Lists::default();
        let mut kept = Vec::new();
        let is_needed = self.needed_by_useful(choices, &new_numbers, &profits);
        let mut column_numbers = vec![GONE; self.columns.len()];
        for (at, column) in self.columns.iter().enumerate() {
            if choices[at] != Choice::Open {
                continue;
            }
            let mut profit = column.profit;
            let mut count = 0;
            kept.resize(self.rows_of[at].len(), 0);
            for &row in &self.rows_of[at] {
                profit += profits[row as usize];
                // Every row is written, and one that goes is written over: a branch here would be
                // mispredicted half of the time.
                kept[count] = new_numbers[row as usize];
                count += usize::from(new_numbers[row as usize] != GONE);
            }
            if profit > 0 || count > 0 || is_needed[at] {
                column_numbers[at] = columns.len() as u32;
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
            ties: self.ties.renumbered(&column_numbers, &new_numbers),
            base: Arc::new(base),
            rate: self.rate,
        }
    }

    /// For each column, whether an open one needs it that still adds something.
    fn needed_by_useful(
        &self,
        choices: &[Choice],
        new_numbers: &[u32],
        profits: &[u64],
    ) -> Vec<bool> {
        let mut is_needed = vec![false; self.columns.len()];
        for need in &self.ties.needs {
            let column = need.column as usize;
            if choices[column] != Choice::Open || is_needed[need.needed as usize] {
                continue;
            }
            let mut rows = self.rows_of[column].iter().map(|&row| row as usize);
            is_needed[need.needed as usize] = self.columns[column].profit > 0
                || rows.any(|row| new_numbers[row] != GONE || profits[row] > 0);
        }
        self.ties.mark_needs(&mut is_needed);
        is_needed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
