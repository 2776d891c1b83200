//! A share of the lines, as cheaply as possible.

use std::borrow::Cow;

use ctsel_base::amount::{Micros, Share};
use ctsel_base::error::Result;
use ctsel_solve::Question;

use super::options::Minimize;
use super::suite::Suite;
use super::summary::Certificate;
use super::{assemble, machines, summary};
use crate::plan::{Limit, Plan};

pub(super) fn select(suite: &Suite, share: Share, minimize: Minimize) -> Result<Plan> {
    let problem = match minimize {
        Minimize::Time => Cow::Borrowed(&suite.problem),
        Minimize::Tests => Cow::Owned(suite.problem.with_unit_costs()),
    };
    let question = Question::LeastCost(share.ceil_of(problem.total_value()));
    let solution = problem
        .solve(&question, suite.options.solver)
        .expect("every line that counts has a test");
    let columns = solution.columns();

    let buckets = machines::for_all_of(suite, &solution)?;
    let picks = assemble::picks(suite, &problem, suite.order(&[&columns]));
    let mut plan = assemble::plan(suite, &solution, &buckets, picks);

    let reached = problem.cost_of(&columns);
    let limit = if minimize == Minimize::Tests || !suite.has_times() {
        solution.bound.map(Limit::Tests)
    } else if reached == plan.time.0 {
        solution.bound.map(|bound| Limit::Time(Micros(bound)))
    } else {
        // With set-up times the solver minimises more than the plan's `seconds`, and its bound
        // would not be on those.
        None
    };
    let certificate = limit.map(|limit| Certificate { reached, limit });
    summary::describe(suite, &mut plan, certificate);
    Ok(plan)
}
