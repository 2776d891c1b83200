//! The one question: which cheapest columns cover these rows?

use super::rows::{RowMask, RowSet};

/// A requirement, such as a line group.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Row {
    /// What covering it once is worth. A row of weight 0 is ignored.
    pub weight: u64,
    /// How many times covering it is worth that. At least this many columns that are not banned must cover it.
    pub demand: u32,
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
#[derive(Debug, Clone, Default)]
pub struct Problem {
    /// The requirements.
    pub rows: Vec<Row>,
    /// The choices.
    pub columns: Vec<Column>,
    /// Costs that are paid once, if any column that needs them is taken.
    pub setups: Vec<u64>,
}

/// A machine.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bucket {
    /// The most cost that it takes.
    pub capacity: u64,
    /// The cost that it works off in a unit of time.
    pub speed: f64,
}

/// What to ask of a problem.
#[derive(Debug, Clone, PartialEq)]
pub enum Question {
    /// The most value that fits in these buckets.
    MostValue(Vec<Bucket>),
    /// The least cost for at least this value.
    LeastCost(u64),
}

/// The columns to take.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Solution {
    /// Each column that is taken, with its bucket.
    pub taken: Vec<(usize, usize)>,
    /// No solution has more value, or less cost, than this.
    pub bound: Option<u64>,
}

impl Solution {
    /// These columns, all in the first bucket.
    pub fn of(columns: impl IntoIterator<Item = usize>) -> Self {
        Self {
            taken: columns.into_iter().map(|column| (column, 0)).collect(),
            bound: None,
        }
    }

    /// The columns that are taken.
    pub fn columns(&self) -> Vec<usize> {
        self.taken.iter().map(|&(column, _)| column).collect()
    }
}

impl Problem {
    /// The value of covering everything.
    pub fn total_value(&self) -> u64 {
        self.rows
            .iter()
            .map(|row| row.weight * u64::from(row.demand))
            .sum()
    }

    /// The value of these columns.
    pub fn value_of(&self, columns: &[usize]) -> u64 {
        let mut worth = super::worth::Worth::of_demands(self);
        columns
            .iter()
            .map(|&column| worth.take(column) as u64)
            .sum()
    }

    /// The cost of these columns, with their set-ups.
    pub fn cost_of(&self, columns: &[usize]) -> u64 {
        self.loads(&Solution::of(columns.iter().copied()).taken, 1)[0]
    }

    /// The cost of a column alone, with its set-up.
    pub fn cost_of_one(&self, column: usize) -> u64 {
        self.columns[column].cost
            + self.columns[column]
                .setup
                .map_or(0, |setup| self.setups[setup])
    }

    /// The cost in each bucket, with set-ups.
    pub fn loads(&self, taken: &[(usize, usize)], buckets: usize) -> Vec<u64> {
        let (mut loads, mut unpaid) = (vec![0; buckets], self.setups.clone());
        for &(column, bucket) in taken {
            let column = &self.columns[column];
            loads[bucket] += column.cost
                + column
                    .setup
                    .map_or(0, |setup| std::mem::take(&mut unpaid[setup]));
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
    pub fn counting_rows(&self) -> RowMask {
        RowMask::of(self.rows.iter().map(|row| row.weight > 0 && row.demand > 0))
    }

    /// The value that a solution with these `counts` loses with one of its columns.
    pub(super) fn loss_without(&self, column: usize, counts: &[u32], counting: &RowMask) -> u64 {
        let mut loss = 0;
        let add = |row: usize| {
            loss += self.rows[row].weight * u64::from(counts[row] <= self.rows[row].demand)
        };
        self.columns[column].rows.each_in(counting, add);
        loss
    }

    /// For each row, how many of these columns cover it.
    pub(super) fn counts(&self, columns: &[usize]) -> Vec<u32> {
        let (mut counts, counting) = (vec![0; self.rows.len()], self.counting_rows());
        for &column in columns {
            self.columns[column]
                .rows
                .each_in(&counting, |row| counts[row] += 1);
        }
        counts
    }
}
