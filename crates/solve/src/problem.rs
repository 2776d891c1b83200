//! The one question: which cheapest columns cover these rows?

use crate::question::{Placement, Solution};
use crate::rows::{RowMask, RowSet};

/// A requirement, such as a line group.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Row {
    /// What covering it once is worth. A row of weight 0 is ignored.
    pub weight: u64,
    /// How many times covering it is worth that. At least this many columns that are not banned
    /// must cover it.
    pub demand: u32,
}

impl Row {
    /// A row that is worth nothing.
    pub const IGNORED: Self = Self {
        weight: 0,
        demand: 0,
    };
}

/// Whether the solver may choose.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Status {
    /// It may be taken or left.
    #[default]
    Free,
    /// It must be taken.
    Forced,
    /// It must be left.
    Banned,
}

/// A choice, such as a test.
#[derive(Debug, Clone, Default)]
pub struct Column {
    /// What it covers.
    pub rows: RowSet,
    /// What it costs; at least 1.
    pub cost: u64,
    /// Whether the solver may choose.
    pub status: Status,
    /// Its place in [`Problem::setups`]. Columns with the same set-up share a bucket.
    pub setup: Option<usize>,
}

/// Weighted rows, and columns that cover them at a cost.
///
/// A problem owns its weights, costs and statuses, and shares the matrix with its clones. So a
/// question that needs other weights or costs makes a problem of its own, at little cost.
#[derive(Debug, Clone, Default)]
pub struct Problem {
    /// The requirements.
    pub rows: Vec<Row>,
    /// The choices.
    pub columns: Vec<Column>,
    /// Costs that are paid once, if any column that needs them is taken.
    pub setups: Vec<u64>,
}

impl Problem {
    /// The same problem with other weights and demands.
    pub fn with_rows(&self, rows: Vec<Row>) -> Self {
        assert_eq!(rows.len(), self.rows.len(), "the number of rows must stay");
        Self {
            rows,
            columns: self.columns.clone(),
            setups: self.setups.clone(),
        }
    }

    /// The same problem, in which the cost of a solution is its number of columns.
    pub fn with_unit_costs(&self) -> Self {
        let mut problem = self.clone();
        for column in &mut problem.columns {
            column.cost = 1;
        }
        problem.setups.fill(0);
        problem
    }

    /// The value of covering everything.
    pub fn total_value(&self) -> u64 {
        self.rows
            .iter()
            .map(|row| row.weight * u64::from(row.demand))
            .sum()
    }

    /// The cost of these columns, with their set-ups.
    pub fn cost_of(&self, columns: &[usize]) -> u64 {
        let in_one_bucket = Solution::of(columns.iter().copied());
        self.loads(&in_one_bucket.taken, 1)[0]
    }

    /// The cost of a column alone, with its set-up.
    pub fn cost_of_one(&self, column: usize) -> u64 {
        let column = &self.columns[column];
        let setup = column.setup.map_or(0, |setup| self.setups[setup]);
        column.cost + setup
    }

    /// The cost in each bucket, with set-ups.
    pub fn loads(&self, taken: &[Placement], buckets: usize) -> Vec<u64> {
        let mut loads = vec![0; buckets];
        let mut unpaid = self.setups.clone();
        for placed in taken {
            let column = &self.columns[placed.column];
            loads[placed.bucket] += column.cost;
            if let Some(setup) = column.setup {
                loads[placed.bucket] += std::mem::take(&mut unpaid[setup]);
            }
        }
        loads
    }

    /// The columns with this status.
    pub fn with_status(&self, status: Status) -> Vec<usize> {
        (0..self.columns.len())
            .filter(|&column| self.columns[column].status == status)
            .collect()
    }

    /// The rows that are worth something.
    #[doc(hidden)]
    pub fn counting_rows(&self) -> RowMask {
        RowMask::of(self.rows.iter().map(|row| row.weight > 0 && row.demand > 0))
    }
}

/// For each row that is worth something, how many of some columns cover it.
pub(crate) struct Counts<'a> {
    problem: &'a Problem,
    counting: RowMask,
    counts: Vec<u32>,
}

impl<'a> Counts<'a> {
    pub fn new(problem: &'a Problem, columns: &[usize]) -> Self {
        let counting = problem.counting_rows();
        let mut counts = vec![0; problem.rows.len()];
        for &column in columns {
            problem.columns[column]
                .rows
                .each_in(&counting, |row| counts[row] += 1);
        }
        Self {
            problem,
            counting,
            counts,
        }
    }

    pub fn of(&self, row: usize) -> u32 {
        self.counts[row]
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
    }
}
