//! The most lines within a time.

use std::borrow::Cow;

use ctsel_base::error::Result;
use ctsel_solve::{Bucket, Preferences, Problem, Solution, Status, order};

use super::options::Budget;
use super::pick::Pick;
use super::rotation::{Turn, Verdict};
use super::suite::Suite;
use super::summary::Certificate;
use super::{arrange, assemble, machines, summary};
use crate::plan::{Limit, Note, Plan, Reason, Warning};

pub(crate) fn select(suite: &Suite, budget: Budget) -> Result<Plan> {
    let capacity = suite.capacity(budget)?;
    let buckets = machines::with_budget(&suite.options.shards, capacity)?;
    let mut forced = machines::forced_on(suite, &buckets)?;

    let mut problem = Cow::Borrowed(&suite.problem);
    let mut verdict = None;
    if let Some(rotation) = suite.options.rotation {
        let turn = Turn::new(suite, rotation, &buckets, forced)?;
        forced = turn.solution;
        for placed in &forced.taken {
            problem.to_mut().columns[placed.column].status = Status::Forced;
        }
        verdict = Some(turn.verdict);
    }

    let mut solution = problem.most_value_after(&forced, &buckets, suite.options.solver);
    let mut picks = assemble::picks(suite, &problem, &[&solution.columns()]);
    for column in use_spare_time(suite, &mut solution, &buckets) {
        picks.push(Pick::new(column, Reason::SpareTime));
    }
    let picks = arrange::by_worth(suite, picks);

    let mut plan = assemble::plan(suite, &solution, &buckets, picks);
    let certificate = certificate(suite, &solution, &plan);
    summary::describe(suite, &mut plan, certificate);

    let too_long = count_too_long(&problem, &buckets);
    if plan.tests.is_empty() {
        plan.warnings
            .push(Warning::NothingFits(suite.cost(capacity)));
    } else if too_long > 0 {
        plan.summary.push(Note::TooLong(too_long));
    }
    match verdict {
        Some(Verdict::Enough(note)) => plan.summary.push(note),
        Some(Verdict::TooSlow(warning)) => plan.warnings.push(warning),
        None => {}
    }
    Ok(plan)
}

/// Gives the time that is left to the tests that coverage says nothing about, and then to the next
/// most useful. Returns the tests that it added.
fn use_spare_time(suite: &Suite, solution: &mut Solution, buckets: &[Bucket]) -> Vec<usize> {
    let problem = &suite.problem;
    let without_lines = suite.tests_without_lines();
    let (mut wanted, others): (Vec<_>, Vec<_>) = problem
        .could_join(solution, buckets)
        .into_iter()
        .partition(|column| without_lines.binary_search(column).is_ok());
    wanted.sort_by_key(|&column| problem.columns[column].cost);

    if !others.is_empty() {
        // Past failures change the order of a plan, not its tests.
        let no_bonuses = Preferences::default();
        let taken = solution.columns();
        let solver = suite.options.solver;
        wanted.extend(order(problem, &taken, &[&others], &no_bonuses, solver));
    }
    problem.fill(solution, buckets, wanted)
}

fn certificate(suite: &Suite, solution: &Solution, plan: &Plan) -> Option<Certificate> {
    let bound = solution.bound?;
    Some(if suite.options.depth == 1 {
        Certificate {
            reached: plan.lines_covered,
            limit: Limit::Lines(bound),
        }
    } else {
        Certificate {
            reached: suite.problem.value_of(&solution.columns()),
            limit: Limit::Hits(bound),
        }
    })
}

/// How many free tests fit on no machine, even alone.
fn count_too_long(problem: &Problem, buckets: &[Bucket]) -> usize {
    let capacities = buckets.iter().map(|bucket| bucket.capacity);
    let largest = capacities.max().unwrap_or(0);
    let free = problem.with_status(Status::Free).into_iter();
    free.filter(|&column| problem.cost_of_one(column) > largest)
        .count()
}
