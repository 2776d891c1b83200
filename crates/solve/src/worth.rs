//! What each row is still worth while columns are taken one by one, and a queue of columns by worth for their cost.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rayon::prelude::*;

use super::problem::{Problem, Row};
use super::rows::RowMask;

/// Whole weights stay exact in an `f64` up to 2^53.
#[derive(Clone)]
pub struct Worth<'a> {
    problem: &'a Problem,
    open: RowMask,
    worth: Vec<f64>,
    /// How many more columns each row is worth something to.
    left: Vec<u32>,
    /// The share of its worth that a row keeps when it is covered, by what is left then. It keeps all if this is empty.
    kept: &'static [f64],
}

/// A line's second and third test still find faults, but far fewer than its first. Faults that escape those too are
/// the hard ones, for which each further test is nearly as good as the last, so the fall slows down.
const FADING: [f64; 48] = {
    let mut kept = [0.1; 48];
    let mut beyond = 1;
    while beyond + 3 <= kept.len() {
        kept[kept.len() - 3 - beyond] = beyond as f64 / (beyond + 2) as f64;
        beyond += 1;
    }
    kept
};

impl<'a> Worth<'a> {
    /// Each row counts as often as it demands.
    pub fn of_demands(problem: &'a Problem) -> Self {
        Self::new(problem, |row| row.demand, &[])
    }

    /// Each row counts once.
    pub fn of_first_hits(problem: &'a Problem) -> Self {
        Self::new(problem, |_| 1, &[])
    }

    /// Each row counts less each time.
    pub fn fading(problem: &'a Problem, halves: bool) -> Self {
        Self::new(
            problem,
            |_| FADING.len() as u32,
            if halves {
                &[0.5; FADING.len()]
            } else {
                &FADING
            },
        )
    }

    fn new(problem: &'a Problem, times: impl Fn(&Row) -> u32, kept: &'static [f64]) -> Self {
        let (worth, left) = problem
            .rows
            .iter()
            .map(|row| (row.weight as f64, times(row)))
            .unzip();
        Self {
            problem,
            open: problem.counting_rows(),
            worth,
            left,
            kept,
        }
    }

    pub fn gain(&self, column: usize) -> f64 {
        let mut gain = 0.0;
        self.problem.columns[column]
            .rows
            .each_in(&self.open, |row| gain += self.worth[row]);
        gain
    }

    pub fn gains(&self, columns: &[usize]) -> Vec<f64> {
        columns
            .par_iter()
            .with_min_len(16)
            .map(|&column| self.gain(column))
            .collect()
    }

    /// Takes a column, and returns its gain.
    pub fn take(&mut self, column: usize) -> f64 {
        let (mut gain, mut closed) = (0.0, Vec::new());
        self.problem.columns[column]
            .rows
            .each_in(&self.open, |row| {
                gain += self.worth[row];
                self.left[row] -= 1;
                self.worth[row] *= self.kept.get(self.left[row] as usize).unwrap_or(&1.0);
                if self.left[row] == 0 {
                    closed.push(row);
                }
            });
        closed.into_iter().for_each(|row| self.open.remove(row));
        gain
    }
}

/// Columns by a score that can only fall, so that only the one in front needs a fresh look. Ties go to the first.
#[derive(Default)]
pub(super) struct LazyQueue(BinaryHeap<(u64, Reverse<usize>)>);

impl LazyQueue {
    pub fn push(&mut self, column: usize, score: f64) {
        if score > 0.0 {
            // Positive floats order as their bits do.
            self.0.push((score.to_bits(), Reverse(column)));
        }
    }

    /// The column with the best `score` now. Those that score 0 are dropped.
    pub fn pop(&mut self, mut score: impl FnMut(usize) -> f64) -> Option<usize> {
        while let Some((_, Reverse(column))) = self.0.pop() {
            let now = score(column);
            if now > 0.0
                && self
                    .0
                    .peek()
                    .is_none_or(|&next| (now.to_bits(), Reverse(column)) >= next)
            {
                return Some(column);
            }
            self.push(column, now);
        }
        None
    }
}

#[test]
fn a_row_fades_tenfold_three_times_then_ever_more_slowly_and_then_closes() {
    let column = super::Column {
        rows: super::RowSet::from_sorted([0]),
        ..Default::default()
    };
    let problem = Problem {
        rows: vec![Row {
            weight: 1000,
            demand: 1,
        }],
        columns: vec![column],
        setups: Vec::new(),
    };
    let mut worth = Worth::fading(&problem, false);
    let slow = (1..46).map(|beyond| 2.0 / f64::from(beyond * (beyond + 1)));
    for expected in [1000.0, 100.0, 10.0].into_iter().chain(slow).chain([0.0]) {
        assert!((worth.take(0) - expected).abs() < 1e-9, "{expected}");
    }
}
