//! A queue of columns whose scores can only fall.
//!
//! An old score is then a limit on the present one. So only the column in front needs a fresh
//! look: if it still beats the old score of the next, it beats them all.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A whole number that sorts as this score does. The score must not be negative.
pub(crate) fn sort_key(score: f64) -> u64 {
    score.to_bits()
}

/// These sort by score, and ties go to the first column.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    score: u64,
    column: Reverse<usize>,
}

impl Entry {
    fn new(column: usize, score: f64) -> Self {
        Self {
            score: sort_key(score),
            column: Reverse(column),
        }
    }
}

#[derive(Default)]
pub(crate) struct LazyQueue {
    entries: BinaryHeap<Entry>,
}

impl LazyQueue {
    /// Adds a column, unless it scores 0.
    pub fn push(&mut self, column: usize, score: f64) {
        if score > 0.0 {
            self.entries.push(Entry::new(column, score));
        }
    }

    /// The column with the best score now. Those that score 0 are dropped.
    pub fn pop(&mut self, mut score_of: impl FnMut(usize) -> f64) -> Option<usize> {
        while let Some(front) = self.entries.pop() {
            let Reverse(column) = front.column;
            let score = score_of(column);
            let fresh = Entry::new(column, score);
            if score > 0.0 && self.entries.peek().is_none_or(|&next| fresh >= next) {
                return Some(column);
            }
            self.push(column, score);
        }
        None
    }
}
