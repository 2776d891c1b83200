//! Weighted covering problems and their solvers. Nothing here knows about files, tests or lines.

mod balance;
mod best;
mod fit;
mod greedy;
mod order;
mod packing;
mod problem;
mod rows;
mod worth;

pub use balance::balance;
pub use order::{Preferences, order};
use packing::Packing;
pub use problem::{Bucket, Column, Problem, Question, Row, Solution, Status};
pub use rows::{RowMask, RowSet};
pub use worth::Worth;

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

impl Problem {
    /// Answers the question. There is no answer if the forced columns could not be fitted into the buckets, or the
    /// value cannot be reached.
    pub fn solve(&self, question: &Question, solver: Solver) -> Option<Solution> {
        let forced = self.with_status(Status::Forced);
        match question {
            Question::MostValue(buckets) => {
                let mut packing = fit::fit(self, buckets, &forced)?;
                match solver {
                    Solver::Simple => greedy::ignoring_overlap(self, &mut packing, u64::MAX),
                    _ => packing = greedy::most_value(self, packing),
                }
                Some(match solver {
                    Solver::Best { effort } => best::most_value(self, buckets, packing, effort),
                    _ => packing.into_solution(),
                })
            }
            &Question::LeastCost(target) => {
                let mut packing = Packing::unlimited(self, &forced);
                match solver {
                    Solver::Simple => greedy::ignoring_overlap(self, &mut packing, target),
                    _ => {
                        packing =
                            Packing::unlimited(self, &greedy::least_cost(self, &forced, target))
                    }
                }
                (self.value_of(&packing.columns()) >= target).then(|| match solver {
                    Solver::Best { effort } => {
                        best::least_cost(self, target, packing.columns(), effort)
                    }
                    _ => packing.into_solution(),
                })
            }
        }
    }

    /// The forced columns alone, if they could be fitted into the buckets.
    pub fn forced_in(&self, buckets: &[Bucket]) -> Option<Solution> {
        fit::fit(self, buckets, &self.with_status(Status::Forced)).map(Packing::into_solution)
    }

    /// The free columns that are not in `solution` and for which its buckets still have room, each on its own.
    pub fn could_join(&self, solution: &Solution, buckets: &[Bucket]) -> Vec<usize> {
        let packing = Packing::new(self, buckets, &solution.taken);
        self.with_status(Status::Free)
            .into_iter()
            .filter(|&column| packing.place_for(column).is_some())
            .collect()
    }

    /// Adds to `solution` those of `columns` that fit, in this order, and returns them.
    pub fn fill(
        &self,
        solution: &mut Solution,
        buckets: &[Bucket],
        mut columns: Vec<usize>,
    ) -> Vec<usize> {
        let mut packing = Packing::new(self, buckets, &solution.taken);
        columns.retain(|&column| packing.take(column));
        solution.taken = packing.into_solution().taken;
        columns
    }
}
