//! Splits a cover into parts that share no column, which can be solved side by side.

use std::sync::Arc;

use super::core::Core;
use super::lists::Lists;

/// The rows and columns of one part, in rising order.
struct Part {
    rows: Vec<usize>,
    columns: Vec<usize>,
}

/// What a walk over the matrix has met so far.
struct Seen {
    rows: Vec<bool>,
    columns: Vec<bool>,
}

impl Core {
    /// The parts, each with nothing taken yet.
    pub(super) fn parts(&self) -> Vec<Self> {
        let mut seen = Seen {
            rows: vec![false; self.rows.len()],
            columns: vec![false; self.columns.len()],
        };
        let mut new_numbers = vec![0; self.rows.len()];
        let mut parts = Vec::new();
        for first in 0..self.rows.len() {
            if seen.rows[first] {
                continue;
            }
            let part = self.part_around(first, &mut seen);
            for (number, &row) in part.rows.iter().enumerate() {
                new_numbers[row] = number as u32;
            }
            parts.push(self.only(&part, &new_numbers));
        }
        parts
    }

    /// Walks from a row to its columns, from those to their rows, and so on.
    fn part_around(&self, first: usize, seen: &mut Seen) -> Part {
        let mut part = Part {
            rows: Vec::new(),
            columns: Vec::new(),
        };
        let mut waiting = vec![first];
        seen.rows[first] = true;
        while let Some(row) = waiting.pop() {
            part.rows.push(row);
            for &column in &self.columns_of[row] {
                let column = column as usize;
                if seen.columns[column] {
                    continue;
                }
                seen.columns[column] = true;
                part.columns.push(column);
                for &other in &self.rows_of[column] {
                    if !seen.rows[other as usize] {
                        seen.rows[other as usize] = true;
                        waiting.push(other as usize);
                    }
                }
            }
        }
        part.rows.sort_unstable();
        part.columns.sort_unstable();
        part
    }

    fn only(&self, part: &Part, new_numbers: &[u32]) -> Self {
        let mut rows_of = Lists::default();
        for &column in &part.columns {
            rows_of.push(
                self.rows_of[column]
                    .iter()
                    .map(|&row| new_numbers[row as usize]),
            );
        }
        Self {
            goal: self.goal,
            columns: part
                .columns
                .iter()
                .map(|&column| self.columns[column])
                .collect(),
            rows: part.rows.iter().map(|&row| self.rows[row]).collect(),
            columns_of: rows_of.transposed(part.rows.len()),
            rows_of,
            base: Arc::default(),
            rate: self.rate,
        }
    }
}
