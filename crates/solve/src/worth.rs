//! What each row is still worth while columns are taken one by one.

use rayon::prelude::*;

use crate::problem::Problem;
use crate::rows::RowMask;

/// How the worth of a row falls with each column that covers it, when columns are put in order.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Fading {
    /// To a tenth, three times, and then ever more slowly. A line's second and third test still find
    /// faults, but far fewer than its first. Faults that escape those too are the hard ones, for
    /// which each further test is nearly as good as the last.
    #[default]
    Steep,
    /// To a half. That suits rows for which one column says little about the next.
    Halving,
}

/// After so many columns, a fading row is worth nothing.
const FADING_STEPS: usize = 48;

/// The share of its worth that a row keeps when it is covered, by the steps that are left then.
const STEEP: [f64; FADING_STEPS] = {
    let mut kept = [0.1; FADING_STEPS];
    let mut beyond_third = 1;
    while beyond_third + 3 <= FADING_STEPS {
        kept[FADING_STEPS - 3 - beyond_third] = beyond_third as f64 / (beyond_third + 2) as f64;
        beyond_third += 1;
    }
    kept
};
const HALVING: [f64; FADING_STEPS] = [0.5; FADING_STEPS];

/// The worth of each row, given the columns taken so far. Whole weights stay exact up to 2^53.
#[derive(Clone)]
pub struct Worth<'a> {
    problem: &'a Problem,
    /// The rows that are still worth something.
    open: RowMask,
    worth: Vec<f64>,
    /// How many more columns each row is worth something to.
    left: Vec<u32>,
    /// As [`STEEP`]. A row keeps all its worth if this is empty.
    kept: &'static [f64],
}

impl<'a> Worth<'a> {
    /// Each row counts as often as it demands.
    pub fn of_demands(problem: &'a Problem) -> Self {
        let demands = problem.rows.iter().map(|row| row.demand).collect();
        Self::new(problem, demands, &[])
    }

    /// Each row counts once.
    pub fn of_first_hits(problem: &'a Problem) -> Self {
        Self::new(problem, vec![1; problem.rows.len()], &[])
    }

    /// Each row counts less each time.
    pub(crate) fn fading(problem: &'a Problem, fading: Fading) -> Self {
        let kept = match fading {
            Fading::Steep => &STEEP,
            Fading::Halving => &HALVING,
        };
        Self::new(problem, vec![FADING_STEPS as u32; problem.rows.len()], kept)
    }

    fn new(problem: &'a Problem, left: Vec<u32>, kept: &'static [f64]) -> Self {
        Self {
            problem,
            open: problem.counting_rows(),
            worth: problem.rows.iter().map(|row| row.weight as f64).collect(),
            left,
            kept,
        }
    }

    /// What a column would add.
    pub fn gain(&self, column: usize) -> f64 {
        let mut gain = 0.0;
        self.problem.columns[column]
            .rows
            .each_in(&self.open, |row| gain += self.worth[row]);
        gain
    }

    /// What each of these columns would add on its own.
    pub fn gains(&self, columns: &[usize]) -> Vec<f64> {
        columns
            .par_iter()
            .with_min_len(16)
            .map(|&column| self.gain(column))
            .collect()
    }

    /// Takes a column, and returns its gain.
    pub fn take(&mut self, column: usize) -> f64 {
        let mut gain = 0.0;
        let mut closed = Vec::new();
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
        for row in closed {
            self.open.remove(row);
        }
        gain
    }

    /// Takes these columns, and returns their gain in whole numbers.
    pub(crate) fn take_all(&mut self, columns: &[usize]) -> u64 {
        let mut gain = 0;
        for &column in columns {
            gain += self.take(column) as u64;
        }
        gain
    }
}

impl Problem {
    /// The value of these columns.
    pub fn value_of(&self, columns: &[usize]) -> u64 {
        Worth::of_demands(self).take_all(columns)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::problem::{Column, Row};
    use crate::rows::RowSet;

    #[test]
    fn a_row_fades_tenfold_three_times_then_ever_more_slowly_and_then_closes() {
        let problem = Problem {
            rows: vec![Row {
                weight: 1000,
                demand: 1,
            }],
            columns: vec![Column {
                rows: RowSet::from_sorted([0]),
                ..Column::default()
            }],
            setups: Vec::new(),
        };
        let mut worth = Worth::fading(&problem, Fading::Steep);
        let slow = (1..46).map(|beyond| 2.0 / f64::from(beyond * (beyond + 1)));
        for expected in [1000.0, 100.0, 10.0].into_iter().chain(slow).chain([0.0]) {
            assert!((worth.take(0) - expected).abs() < 1e-9, "{expected}");
        }
    }
}
