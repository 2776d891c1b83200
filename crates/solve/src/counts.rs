//! What a set of columns would lose with each of them.

use crate::problem::{Problem, Row, Status};
use crate::rows::RowMask;

/// For each row that is worth something, how many of some columns cover it. For each column, how
/// many of them need it.
pub(crate) struct Counts<'a> {
    problem: &'a Problem,
    counting: RowMask,
    counts: Vec<u32>,
    dependents: Vec<u32>,
}

impl<'a> Counts<'a> {
    pub fn new(problem: &'a Problem, columns: &[usize]) -> Self {
        let counting = problem.counting_rows();
        let mut counts = vec![0; problem.rows.len()];
        let mut dependents = vec![0; problem.columns.len()];
        for &column in columns {
            let column = &problem.columns[column];
            column.rows.each_in(&counting, |row| counts[row] += 1);
            for &needed in &column.needs {
                dependents[needed] += 1;
            }
        }
        Self {
            problem,
            counting,
            counts,
            dependents,
        }
    }

    pub fn of(&self, row: usize) -> u32 {
        self.counts[row]
    }

    /// Whether one of the columns is neither forced nor needed by another.
    pub fn may_go(&self, column: usize) -> bool {
        self.problem.columns[column].status == Status::Free && self.dependents[column] == 0
    }

    /// The value that would go with one of the columns.
    pub fn loss_without(&self, column: usize) -> u64 {
        let mut loss = 0;
        self.problem.columns[column]
            .rows
            .each_in(&self.counting, |row| {
                let Row { weight, demand } = self.problem.rows[row];
                loss += weight * u64::from(self.counts[row] <= demand);
            });
        loss
    }

    pub fn remove(&mut self, column: usize) {
        let rows = &self.problem.columns[column].rows;
        rows.each_in(&self.counting, |row| self.counts[row] -= 1);
        for &needed in &self.problem.columns[column].needs {
            self.dependents[needed] -= 1;
        }
    }
}
