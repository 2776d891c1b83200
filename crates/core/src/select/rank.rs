//! Every test, the most useful first.

use ctsel_base::error::Result;
use ctsel_solve::{Solution, Status};

use super::options::Options;
use super::suite::Suite;
use super::{arrange, assemble, machines, summary};
use crate::index::Index;
use crate::plan::Plan;

/// Orders every test, the most useful first.
pub fn rank(index: &Index, options: &Options) -> Result<Plan> {
    let suite = Suite::new(index, options)?;
    // Times alone are enough to make shards.
    let coverage = index.coverage();
    let has_only_times = coverage.files().is_empty() && !coverage.tests().is_empty();
    if !has_only_times {
        suite.scope.expect_lines()?;
    }

    let forced = suite.problem.with_status(Status::Forced);
    let free = suite.problem.with_status(Status::Free);
    let solution = Solution::of(forced.iter().chain(&free).copied());
    let buckets = machines::for_all_of(&suite, &solution)?;

    let picks = assemble::picks(&suite, &suite.problem, &[&forced, &free]);
    let picks = arrange::by_worth(&suite, picks);
    let mut plan = assemble::plan(&suite, &solution, &buckets, picks);
    summary::describe(&suite, &mut plan, None);
    Ok(plan)
}
