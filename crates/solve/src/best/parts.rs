//! Splits a cover into parts that share no column, which can be solved side by side.

use std::sync::Arc;

use super::core::Core;
use super::lists::Lists;
use super::ties::{Need, Ties};
use crate::sets::Sets;

/// The rows and columns of one part, in rising order.
#[derive(Clone, Default)]
struct Part {
    rows: Vec<usize>,
    columns: Vec<usize>,
    needs: Vec<Need>,
}

impl Core {
    /// The parts, each with nothing taken yet. The core must have no cells yet.
    pub(super) fn parts(&self) -> Vec<Self> {
        let mut sets = Sets::new(self.columns.len());
        for columns in self.columns_of.iter() {
            for pair in columns.windows(2) {
                sets.unite(pair[0] as usize, pair[1] as usize);
            }
        }
        for need in &self.ties.needs {
            sets.unite(need.column as usize, need.needed as usize);
        }

        // A part is known by the leader of its columns. Parts come in the order of their first rows.
        let mut parts: Vec<Part> = Vec::new();
        let mut part_of_leader = vec![None; self.columns.len()];
        let mut row_numbers = Vec::new();
        for (row, columns) in self.columns_of.iter().enumerate() {
            let leader = sets.leader_of(columns[0] as usize);
            let part = *part_of_leader[leader].get_or_insert(parts.len());
            parts.resize(parts.len().max(part + 1), Part::default());
            row_numbers.push(parts[part].rows.len() as u32);
            parts[part].rows.push(row);
        }

        let mut column_numbers = vec![0; self.columns.len()];
        for (column, number) in column_numbers.iter_mut().enumerate() {
            if let Some(part) = part_of_leader[sets.leader_of(column)] {
                *number = parts[part].columns.len() as u32;
                parts[part].columns.push(column);
            }
        }
        for need in &self.ties.needs {
            if let Some(part) = part_of_leader[sets.leader_of(need.column as usize)] {
                parts[part].needs.push(Need {
                    column: column_numbers[need.column as usize],
                    needed: column_numbers[need.needed as usize],
                    price: need.price,
                });
            }
        }

        let cores = parts.into_iter().map(|part| self.only(part, &row_numbers));
        cores.collect()
    }

    fn only(&self, part: Part, row_numbers: &[u32]) -> Self {
        let mut rows_of = Lists::default();
        let mut columns = Vec::new();
        for column in part.columns {
            let rows = self.rows_of[column].iter();
            rows_of.push(rows.map(|&row| row_numbers[row as usize]));
            columns.push(self.columns[column]);
        }
        Self {
            goal: self.goal,
            columns,
            rows: part.rows.iter().map(|&row| self.rows[row]).collect(),
            columns_of: rows_of.transposed(part.rows.len()),
            rows_of,
            ties: Ties {
                needs: part.needs,
                ..Ties::default()
            },
            base: Arc::default(),
            rate: self.rate,
        }
    }
}
