//! The one question: which cheapest columns cover these rows?

use foldhash::HashSet;
use rayon::prelude::*;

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
    /// What it costs: at least 1, unless it has a set-up that costs something.
    pub cost: u64,
    /// Whether the solver may choose.
    pub status: Status,
    /// Its places in [`Problem::setups`], in rising order.
    pub setups: Vec<usize>,
    /// The columns that must be taken with it, into its bucket.
    pub needs: Vec<usize>,
    /// Columns of one group share a bucket, as far as they are taken. Groups count from 0.
    pub group: Option<usize>,
}

impl Column {
    /// Whether it has a set-up, a need or a group.
    pub(crate) fn is_tied(&self) -> bool {
        !self.setups.is_empty() || !self.needs.is_empty() || self.group.is_some()
    }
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
    /// Costs that a bucket pays once, if it has any column that uses them.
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

    /// The cost of a column alone, with its needs and their set-ups.
    pub fn cost_of_one(&self, column: usize) -> u64 {
        let own = &self.columns[column];
        if !own.needs.is_empty() {
            return self.cost_of(&self.with_needs(&[column]));
        }
        let setups = own.setups.iter().map(|&setup| self.setups[setup]);
        own.cost + setups.sum::<u64>()
    }

    /// The cost in each bucket, with set-ups.
    pub fn loads(&self, taken: &[Placement], buckets: usize) -> Vec<u64> {
        let mut loads = vec![0; buckets];
        let mut paid = HashSet::default();
        for &Placement { column, bucket } in taken {
            let column = &self.columns[column];
            loads[bucket] += column.cost;
            for &setup in &column.setups {
                if paid.insert((bucket, setup)) {
                    loads[bucket] += self.setups[setup];
                }
            }
        }
        loads
    }

    /// These columns, followed by all others that they need, directly or not.
    pub fn with_needs(&self, columns: &[usize]) -> Vec<usize> {
        let mut all = columns.to_vec();
        if all
            .iter()
            .all(|&column| self.columns[column].needs.is_empty())
        {
            return all;
        }

        let mut known: HashSet<usize> = all.iter().copied().collect();
        let mut visited = 0;
        while let Some(&column) = all.get(visited) {
            visited += 1;
            for &needed in &self.columns[column].needs {
                if known.insert(needed) {
                    all.push(needed);
                }
            }
        }
        all
    }

    /// The columns that are forced, and those that they need.
    pub(crate) fn forced(&self) -> Vec<usize> {
        self.with_needs(&self.with_status(Status::Forced))
    }

    /// The free columns that no forced one needs, and that need no banned one.
    pub(crate) fn choosable(&self) -> Vec<usize> {
        let mut is_forced = vec![false; self.columns.len()];
        for column in self.forced() {
            is_forced[column] = true;
        }
        let mut free = self.with_status(Status::Free);
        free.retain(|&column| !is_forced[column] && !self.needs_banned(column));
        free
    }

    pub(crate) fn needs_banned(&self, column: usize) -> bool {
        if self.columns[column].needs.is_empty() {
            return false;
        }
        let mut all = self.with_needs(&[column]).into_iter();
        all.any(|column| self.columns[column].status == Status::Banned)
    }

    /// A problem with one column for each block of these. It covers what its block covers, and
    /// costs what its block costs, less the set-ups that other blocks use too.
    pub fn in_blocks(&self, blocks: &[Vec<usize>]) -> Self {
        let mut users = vec![0; self.setups.len()];
        let mut setups_of = Vec::new();
        for block in blocks {
            let setups = block
                .iter()
                .flat_map(|&column| &self.columns[column].setups);
            let setups: HashSet<usize> = setups.copied().collect();
            for &setup in &setups {
                users[setup] += 1;
            }
            setups_of.push(setups);
        }

        let columns = blocks.par_iter().zip(setups_of).map(|(block, setups)| {
            let members = block.iter().map(|&column| &self.columns[column]);
            let own_setups = setups.into_iter().filter(|&setup| users[setup] == 1);
            let of_setups: u64 = own_setups.map(|setup| self.setups[setup]).sum();
            let of_members: u64 = members.clone().map(|column| column.cost).sum();
            Column {
                rows: RowSet::union(members.map(|column| &column.rows)),
                cost: (of_members + of_setups).max(1),
                ..Column::default()
            }
        });
        Self {
            rows: self.rows.clone(),
            columns: columns.collect(),
            setups: Vec::new(),
        }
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
