//! The way from a question to the solver that answers it.

use crate::packing::Packing;
use crate::problem::{Problem, Status};
use crate::question::{Bucket, Question, Solution, Solver};
use crate::{best, fit, greedy};

impl Problem {
    /// Answers the question. There is no answer if the forced columns could not be fitted into the
    /// buckets or need a banned one, or if the value cannot be reached.
    pub fn solve(&self, question: &Question, solver: Solver) -> Option<Solution> {
        match question {
            Question::MostValue(buckets) => {
                let forced = self.forced_in(buckets)?;
                Some(self.most_value_after(&forced, buckets, solver))
            }
            Question::LeastCost(target) => self.least_cost(*target, solver),
        }
    }

    /// The most value in these buckets. `forced` has just the forced columns and their needs, in a
    /// way that fits.
    pub fn most_value_after(
        &self,
        forced: &Solution,
        buckets: &[Bucket],
        solver: Solver,
    ) -> Solution {
        let mut packing = Packing::new(self, buckets, &forced.taken);
        if solver == Solver::Simple {
            greedy::ignoring_overlap(self, &mut packing, u64::MAX);
        } else {
            packing = greedy::most_value(self, packing);
        }

        if let Solver::Best { effort } = solver {
            return best::most_value(self, buckets, packing, effort);
        }
        packing.into_solution()
    }

    fn least_cost(&self, target: u64, solver: Solver) -> Option<Solution> {
        let forced = self.forced_in(&[Bucket::UNLIMITED])?.columns();
        let columns = if solver == Solver::Simple {
            let mut packing = Packing::unlimited(self, &forced);
            greedy::ignoring_overlap(self, &mut packing, target);
            packing.columns()
        } else {
            greedy::least_cost(self, &forced, target)
        };
        if self.value_of(&columns) < target {
            return None;
        }

        if let Solver::Best { effort } = solver {
            return Some(best::least_cost(self, target, columns, effort));
        }
        Some(Solution::of(columns))
    }

    /// The forced columns and their needs, if they could be fitted into the buckets.
    pub fn forced_in(&self, buckets: &[Bucket]) -> Option<Solution> {
        let forced = self.forced();
        let mut statuses = forced.iter().map(|&column| self.columns[column].status);
        if statuses.any(|status| status == Status::Banned) {
            return None;
        }
        Some(fit::fit(self, buckets, &forced)?.into_solution())
    }

    /// The free columns that are not in `solution` and for which its buckets still have room, each
    /// on its own.
    pub fn could_join(&self, solution: &Solution, buckets: &[Bucket]) -> Vec<usize> {
        let packing = Packing::new(self, buckets, &solution.taken);
        let mut free = self.with_status(Status::Free);
        free.retain(|&column| packing.has_room_for(column));
        free
    }

    /// Adds to `solution` those of `columns` that fit, in this order and each after its needs.
    /// Returns all that it added.
    pub fn fill(
        &self,
        solution: &mut Solution,
        buckets: &[Bucket],
        columns: Vec<usize>,
    ) -> Vec<usize> {
        self.fill_until(solution, buckets, columns, |_| false)
    }

    /// The same, until `is_enough` holds. It is told each column that is added.
    pub fn fill_until(
        &self,
        solution: &mut Solution,
        buckets: &[Bucket],
        columns: Vec<usize>,
        mut is_enough: impl FnMut(usize) -> bool,
    ) -> Vec<usize> {
        let mut packing = Packing::new(self, buckets, &solution.taken);
        let mut added = Vec::new();
        for column in columns {
            let mut is_done = false;
            for placed in packing.take(column) {
                added.push(placed.column);
                is_done |= is_enough(placed.column);
            }
            if is_done {
                break;
            }
        }
        solution.taken = packing.into_solution().taken;
        added
    }
}
