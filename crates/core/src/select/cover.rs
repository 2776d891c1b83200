//! A share of the lines, as cheaply as possible.

use std::borrow::Cow;

use ctsel_base::amount::{Micros, Share};
use ctsel_base::error::Result;
use ctsel_solve::{Problem, Question};

use super::options::Minimize;
use super::suite::Suite;
use super::summary::Certificate;
use super::{arrange, assemble, machines, summary};
use crate::plan::{Limit, Plan};

pub(super) fn select(suite: &Suite, share: Share, minimize: Minimize) -> Result<Plan> {
    let problem = match minimize {
        Minimize::Time => Cow::Borrowed(&suite.problem),
        Minimize::Tests => Cow::Owned(counting_tests(suite)),
    };
    let question = Question::LeastCost(share.ceil_of(problem.total_value()));
    let solution = problem
        .solve(&question, suite.options.solver)
        .expect("every line that counts has a test");
    let columns = solution.columns();

    let buckets = machines::for_all_of(suite, &solution)?;
    let picks = assemble::picks(suite, &problem, &[&columns]);
    let picks = arrange::by_worth(suite, picks);
    let mut plan = assemble::plan(suite, &solution, &buckets, picks);

    let reached = problem.cost_of(&columns);
    let limit = if minimize == Minimize::Tests || !suite.has_times() {
        solution.bound.map(Limit::Tests)
    } else {
        solution.bound.map(|bound| Limit::Time(Micros(bound)))
    };
    let certificate = limit.map(|limit| Certificate { reached, limit });
    summary::describe(suite, &mut plan, certificate);
    Ok(plan)
}

/// The problem in which each test costs 1, a fixture too.
fn counting_tests(suite: &Suite) -> Problem {
    let mut problem = suite.problem.with_unit_costs();
    for (column, own) in problem.columns.iter_mut().enumerate() {
        own.needs.extend(suite.fixtures.of(column));
    }
    problem
}
