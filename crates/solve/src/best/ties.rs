//! How the columns of a core depend on each other.
//!
//! A set-up is a column of the core too: one with no rows, which its users need.

use super::choice::Choice;
use super::lists::{GONE, Lists};

/// One column may be taken only with another.
#[derive(Clone, Copy)]
pub(super) struct Need {
    pub column: u32,
    pub needed: u32,
    /// What the column pays to the other in the relaxation.
    pub price: f64,
}

/// Several columns that cover one row, and use one set-up.
///
/// With needs alone, the relaxation could cover the row with a tenth of ten columns, and pay for a
/// tenth of their set-up. A cell says that together they cover no more than is taken of the set-up.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub row: u32,
    pub setup: u32,
    /// The part of the row's price that goes to the set-up, and not to each member: 0 to 1.
    pub split: f64,
}

#[derive(Clone, Default)]
pub(super) struct Ties {
    /// Sorted by column, and then by what it needs.
    pub needs: Vec<Need>,
    pub cells: Vec<Cell>,
    /// The columns of each cell. No column is in two cells of one row.
    pub members: Lists,
    /// What each dear set-up pays in the relaxation for its place in their quota.
    pub quota_price: f64,
}

impl Ties {
    pub fn is_empty(&self) -> bool {
        self.needs.is_empty()
    }

    pub fn size(&self) -> u64 {
        self.members.entries() + 12 * self.cells.len() as u64 + 6 * self.needs.len() as u64
    }

    /// For each of so many columns, whether another needs it.
    pub fn needed_among(&self, columns: usize) -> Vec<bool> {
        let mut is_needed = vec![false; columns];
        for need in &self.needs {
            is_needed[need.needed as usize] = true;
        }
        is_needed
    }

    /// For each of so many columns, those that it needs.
    pub fn needs_of(&self, columns: usize) -> Lists {
        let mut lists = Lists::default();
        let mut rest = &self.needs[..];
        for column in 0..columns as u32 {
            let count = rest.iter().take_while(|need| need.column == column).count();
            let (own, later) = rest.split_at(count);
            lists.push(own.iter().map(|need| need.needed));
            rest = later;
        }
        lists
    }

    /// Marks all that the marked columns need, directly or not.
    pub fn mark_needs(&self, is_marked: &mut [bool]) {
        self.until_settled(|need| {
            let is_new = is_marked[need.column as usize] && !is_marked[need.needed as usize];
            is_marked[need.needed as usize] |= is_new;
            is_new
        });
    }

    /// Takes what taken columns need, and leaves the columns that need a left one. A column that
    /// `is_taken` already is done with. There is no result if a taken column needs a left one.
    pub fn follow(&self, choices: &mut [Choice], is_taken: &[bool]) -> Option<()> {
        let mut is_possible = true;
        self.until_settled(|need| {
            let column = need.column as usize;
            let needed = need.needed as usize;
            if is_taken[needed] {
                return false;
            }
            match (choices[column], choices[needed]) {
                (Choice::Take, Choice::Open) => choices[needed] = Choice::Take,
                (Choice::Open, Choice::Leave) => choices[column] = Choice::Leave,
                (own, other) => {
                    is_possible &= !(own == Choice::Take && other == Choice::Leave);
                    return false;
                }
            }
            true
        });
        is_possible.then_some(())
    }

    /// Goes over the needs until `changes` no longer holds for any. It goes forth and back, since a
    /// chain of needs mostly runs one way.
    fn until_settled(&self, mut changes: impl FnMut(&Need) -> bool) {
        loop {
            let forth = self.needs.iter().filter(|need| changes(need)).count();
            if forth == 0 {
                return;
            }
            let back = self.needs.iter().rev().filter(|need| changes(need)).count();
            if back == 0 {
                return;
            }
        }
    }

    /// The ties among the columns and rows that have new numbers. Those keep their order.
    pub fn renumbered(&self, columns: &[u32], rows: &[u32]) -> Self {
        let mut ties = Self {
            quota_price: self.quota_price,
            ..Self::default()
        };
        for need in &self.needs {
            let column = columns[need.column as usize];
            let needed = columns[need.needed as usize];
            if column != GONE && needed != GONE {
                ties.needs.push(Need {
                    column,
                    needed,
                    price: need.price,
                });
            }
        }

        let mut kept = Vec::new();
        for (cell, members) in self.cells.iter().zip(self.members.iter()) {
            let row = rows[cell.row as usize];
            let setup = columns[cell.setup as usize];
            if row == GONE || setup == GONE {
                continue;
            }
            kept.clear();
            kept.extend(members.iter().map(|&member| columns[member as usize]));
            kept.retain(|&member| member != GONE);
            if !kept.is_empty() {
                let split = cell.split;
                ties.cells.push(Cell { row, setup, split });
                ties.members.push(kept.iter().copied());
            }
        }
        ties
    }
}
