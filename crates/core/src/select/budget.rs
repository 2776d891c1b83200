//! The most lines within a time.

use ctsel_base::error::Result;
use ctsel_base::text::counted;
use ctsel_solve as solve;
use ctsel_solve::{Bucket, Question, Solution, Status};
use itertools::Itertools;

use super::suite::{Pick, Suite};
use super::{Budget, rotation};
use crate::plan::{Objective, Plan, Reason};

pub(crate) fn select(suite: &mut Suite, budget: Budget) -> Result<Plan> {
    let capacity = suite.capacity(budget)?;
    let buckets = suite.buckets(capacity)?;
    suite.forced_in(&buckets)?;
    let (turn, verdict) = suite
        .options
        .rotation
        .map(|rotation| rotation::turn(suite, rotation, &buckets))
        .transpose()?
        .unzip();
    turn.into_iter()
        .flatten()
        .for_each(|test| suite.problem.columns[test].status = Status::Forced);

    let (problem, question) = (&suite.problem, Question::MostValue(buckets.clone()));
    let mut solution = problem
        .solve(&question, suite.options.solver)
        .ok_or_else(|| suite.forced_do_not_fit(&buckets))?;
    let mut picks = suite.picks(suite.order(&[], &[&solution.columns()]));
    let spare = use_spare_time(suite, &mut solution, &buckets);
    picks.extend(spare.into_iter().map(|test| Pick {
        test,
        reason: Reason::SpareTime,
        cause: None,
    }));
    let mut plan = suite.plan(&solution, &buckets, picks);
    let reached = if suite.options.depth == 1 {
        plan.lines_covered
    } else {
        problem.value_of(&solution.columns())
    };
    suite.describe(
        &mut plan,
        solution
            .bound
            .map(|bound| (Objective::Lines, reached, bound)),
    );

    let largest = buckets
        .iter()
        .map(|bucket| bucket.capacity)
        .max()
        .unwrap_or(0);
    let too_long = problem
        .with_status(Status::Free)
        .into_iter()
        .filter(|&test| problem.cost_of_one(test) > largest)
        .count();
    if plan.tests.is_empty() {
        plan.warnings.push(format!(
            "the plan is empty: no test fits a --budget of {}",
            suite.spell(capacity)
        ));
    } else if too_long > 0 {
        plan.summary.push(format!(
            "{} longer than the budget",
            counted(too_long, "test")
        ));
    }
    match verdict {
        Some(Ok(line)) => plan.summary.push(line),
        Some(Err(warning)) => plan.warnings.push(warning),
        None => {}
    }
    Ok(plan)
}

/// Gives the time that is left to the tests that coverage says nothing about, and then to the next most useful.
fn use_spare_time(suite: &Suite, solution: &mut Solution, buckets: &[Bucket]) -> Vec<usize> {
    let (problem, blank) = (&suite.problem, suite.blank_tests());
    let (first, rest): (Vec<_>, Vec<_>) = problem
        .could_join(solution, buckets)
        .into_iter()
        .partition(|test| blank.binary_search(test).is_ok());
    let mut wanted = first
        .into_iter()
        .sorted_by_key(|&test| problem.columns[test].cost)
        .collect_vec();
    if !rest.is_empty() {
        // Past failures change the order of a plan, not its tests.
        wanted.extend(solve::order(
            problem,
            &solution.columns(),
            &[&rest],
            &Default::default(),
            suite.options.solver,
        ));
    }
    problem.fill(solution, buckets, wanted)
}
