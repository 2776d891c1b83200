//! The way from a question to the solver that answers it.

use crate::packing::Packing;
use crate::problem::{Problem, Status};
use crate::question::{Bucket, Question, Solution, Solver};
use crate::{best, fit, greedy};

impl Problem {
    /// Answers the question. There is no answer if the forced columns could not be fitted into the
    /// buckets, or the value cannot be reached.
    pub fn solve(&self, question: &Question, solver: Solver) -> Option<Solution> {
        match question {
            Question::MostValue(buckets) => self.most_value(buckets, solver),
            Question::LeastCost(target) => self.least_cost(*target, solver),
        }
    }

    fn most_value(&self, buckets: &[Bucket], solver: Solver) -> Option<Solution> {
        let mut packing = fit::fit(self, buckets, &self.with_status(Status::Forced))?;
        if solver == Solver::Simple {
            greedy::ignoring_overlap(self, &mut packing, u64::MAX);
        } else {
            packing = greedy::most_value(self, packing);
        }

        if let Solver::Best { effort } = solver {
            return Some(best::most_value(self, buckets, packing, effort));
        }
        Some(packing.into_solution())
    }

    fn least_cost(&self, target: u64, solver: Solver) -> Option<Solution> {
        let forced = self.with_status(Status::Forced);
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

    /// The forced columns alone, if they could be fitted into the buckets.
    pub fn forced_in(&self, buckets: &[Bucket]) -> Option<Solution> {
        let packing = fit::fit(self, buckets, &self.with_status(Status::Forced))?;
        Some(packing.into_solution())
    }

    /// The free columns that are not in `solution` and for which its buckets still have room, each
    /// on its own.
    pub fn could_join(&self, solution: &Solution, buckets: &[Bucket]) -> Vec<usize> {
        let packing = Packing::new(self, buckets, &solution.taken);
        let mut free = self.with_status(Status::Free);
        free.retain(|&column| packing.has_room_for(column));
        free
    }

    /// Adds to `solution` those of `columns` that fit, in this order, and returns them.
    pub fn fill(
        &self,
        solution: &mut Solution,
        buckets: &[Bucket],
        columns: Vec<usize>,
    ) -> Vec<usize> {
        let mut packing = Packing::new(self, buckets, &solution.taken);
        let mut added = Vec::new();
        for column in columns {
            if packing.take(column) {
                added.push(column);
            }
        }
        solution.taken = packing.into_solution().taken;
        added
    }
}
