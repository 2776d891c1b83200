//! What can be asked of a problem, and the form of the answer.

/// How to choose.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Solver {
    /// Searches for the optimum, and bounds it. It is never worse than the greedy.
    Best {
        /// Multiplies the work that it may do; 1 by default.
        effort: f64,
    },
    /// The most new value for its cost first.
    Greedy,
    /// The most value for its cost first, whatever is covered already.
    Simple,
}

impl Default for Solver {
    fn default() -> Self {
        Self::Best { effort: 1.0 }
    }
}

/// A machine.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bucket {
    /// The most cost that it takes.
    pub capacity: u64,
    /// The cost that it works off in a unit of time.
    pub speed: f64,
}

impl Bucket {
    /// A bucket of the usual speed that takes any cost.
    pub const UNLIMITED: Self = Self::holding(u64::MAX);

    /// A bucket of the usual speed.
    pub const fn holding(capacity: u64) -> Self {
        Self {
            capacity,
            speed: 1.0,
        }
    }

    /// How long it takes to work off a cost.
    pub fn time_for(&self, cost: u64) -> f64 {
        cost as f64 / self.speed
    }
}

/// What to ask of a problem.
#[derive(Debug, Clone, PartialEq)]
pub enum Question {
    /// The most value that fits in these buckets.
    MostValue(Vec<Bucket>),
    /// The least cost for at least this value.
    LeastCost(u64),
}

/// A column in a bucket.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Placement {
    /// The column's place in the problem.
    pub column: usize,
    /// The bucket's place in the question.
    pub bucket: usize,
}

/// The columns to take.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Solution {
    /// Each column that is taken, with its bucket.
    pub taken: Vec<Placement>,
    /// No solution has more value, or less cost, than this.
    pub bound: Option<u64>,
}

impl Solution {
    /// These columns, all in the first bucket.
    pub fn of(columns: impl IntoIterator<Item = usize>) -> Self {
        let taken = columns
            .into_iter()
            .map(|column| Placement { column, bucket: 0 });
        Self {
            taken: taken.collect(),
            bound: None,
        }
    }

    /// The columns that are taken.
    pub fn columns(&self) -> Vec<usize> {
        self.taken.iter().map(|placed| placed.column).collect()
    }
}
