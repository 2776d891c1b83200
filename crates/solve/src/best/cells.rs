//! Finds the cells of a core: the columns that cover one row and use one set-up.

use super::core::Core;
use super::ties::Cell;

/// A column of a row, under its main set-up. These sort by set-up.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct User {
    setup: u32,
    column: u32,
}

impl Core {
    /// Adds the cells, in the order of their rows. The core must have none yet.
    pub(super) fn add_cells(&mut self) {
        if self.ties.is_empty() {
            return;
        }
        let main_setups = self.main_setups();
        let mut users = Vec::new();
        for (row, columns) in (0..).zip(self.columns_of.iter()) {
            // A row that wants two columns may well get both from one set-up.
            if self.rows[row as usize].demand != 1 {
                continue;
            }
            users.clear();
            for &column in columns {
                if let Some(setup) = main_setups[column as usize] {
                    users.push(User { setup, column });
                }
            }
            users.sort_unstable();

            // For a single user, its need says all that a cell would.
            for of_setup in users.chunk_by(|a, b| a.setup == b.setup) {
                if of_setup.len() > 1 {
                    let setup = of_setup[0].setup;
                    self.ties.cells.push(Cell {
                        row,
                        setup,
                        split: 0.5,
                    });
                    self.ties
                        .members
                        .push(of_setup.iter().map(|user| user.column));
                }
            }
        }
    }

    /// For each column, the one of its needs whose cells it joins. That is the dearest, but one that
    /// very many columns need counts for less: it is seldom in doubt.
    fn main_setups(&self) -> Vec<Option<u32>> {
        let mut users = vec![0u32; self.columns.len()];
        for need in &self.ties.needs {
            users[need.needed as usize] += 1;
        }
        let importance = |needed: u32| {
            let needed = needed as usize;
            self.columns[needed].cost as f64 / f64::from(users[needed]).sqrt()
        };

        let mut main: Vec<Option<u32>> = vec![None; self.columns.len()];
        for need in &self.ties.needs {
            let own = &mut main[need.column as usize];
            if own.is_none_or(|other| importance(need.needed) > importance(other)) {
                *own = Some(need.needed);
            }
        }
        main
    }
}
