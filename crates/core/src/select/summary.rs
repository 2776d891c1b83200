//! A plan in a few lines that a person can act on.

use ctsel_base::amount::Micros;
use ctsel_solve::Status;

use super::suite::Suite;
use crate::plan::{Bound, Limit, Note, Objective, Plan};

/// How near to the best a plan is.
pub(super) struct Certificate {
    /// What the plan reaches of that which the limit is on.
    pub reached: u64,
    pub limit: Limit,
}

/// The whole summary of a plan that was chosen for its lines.
pub(super) fn describe(suite: &Suite, plan: &mut Plan, certificate: Option<Certificate>) {
    describe_size(suite, plan);
    describe_lines(suite, plan);
    if let Some(certificate) = certificate {
        certify(plan, certificate);
    }
    for aside in &suite.scope.set_aside {
        plan.summary.push(Note::SetAside {
            lines: aside.lines,
            why: aside.why,
        });
    }
    describe_tests_without_lines(plan);
    describe_assumptions(suite, plan);
}

/// Starts the summary: how many tests, how long, and on how many machines.
pub(super) fn describe_size(suite: &Suite, plan: &mut Plan) {
    plan.summary.push(Note::Size {
        planned: plan.tests.len(),
        known: suite.problem.columns.len(),
        time: Micros(plan.time.0 + plan.setup_time.0),
        suite_time: suite.time(suite.total_cost()),
    });
    if plan.setup_time.0 > 0 {
        plan.summary.push(Note::Setups(plan.setup_time));
    }

    if plan.shards > 1 && suite.has_times() {
        let times = plan.shard_times.iter().copied();
        plan.summary.push(Note::Shards {
            count: plan.shards,
            shortest: times.clone().min().unwrap_or_default(),
            longest: times.max().unwrap_or_default(),
        });
    }
}

fn describe_lines(suite: &Suite, plan: &mut Plan) {
    if plan.lines_total > 0 {
        plan.summary.push(Note::Lines {
            covered: plan.lines_covered,
            total: plan.lines_total,
        });
    }
    if suite.options.depth > 1 {
        let columns = suite.columns_of(plan);
        plan.summary.push(Note::Hits {
            reached: suite.problem.value_of(&columns),
            total: suite.problem.total_value(),
            depth: suite.options.depth,
        });
    }
}

/// Puts the solver's bound into the plan, and says how far from the best the plan can be.
fn certify(plan: &mut Plan, Certificate { reached, limit }: Certificate) {
    let is_optimal = reached == limit.amount();
    plan.summary.push(if is_optimal {
        Note::Optimal
    } else {
        Note::NearOptimal { reached, limit }
    });

    let (objective, bound) = match limit {
        Limit::Lines(lines) => (Objective::Lines, Bound::Count(lines)),
        Limit::Time(time) => (Objective::Seconds, Bound::Seconds(time.seconds())),
        Limit::Tests(tests) => (Objective::Tests, Bound::Count(tests)),
        // A plan has no field for hits.
        Limit::Hits(_) => return,
    };
    plan.objective = Some(objective);
    plan.bound = Some(bound);
    plan.optimal = Some(is_optimal);
}

fn describe_tests_without_lines(plan: &mut Plan) {
    let tests = &plan.tests_without_lines;
    if tests.is_empty() || plan.lines_total == 0 {
        return;
    }
    let planned = plan.tests.iter();
    let planned = planned.filter(|test| tests.binary_search(&test.name).is_ok());
    plan.summary.push(Note::WithoutLines {
        planned: planned.count(),
        tests: tests.clone(),
    });
}

pub(super) fn describe_assumptions(suite: &Suite, plan: &mut Plan) {
    match suite.assumed_time {
        None => plan.summary.push(Note::NoTimes),
        Some(median) if suite.untimed > 0 => plan.summary.push(Note::TimeAssumed {
            tests: suite.untimed,
            median,
        }),
        Some(_) => {}
    }

    let quarantined = suite.problem.with_status(Status::Banned).len();
    if quarantined > 0 {
        plan.summary.push(Note::Quarantined(quarantined));
    }
    let stale = suite.index.origin.stale.len();
    if stale > 0 {
        plan.summary.push(Note::Stale(stale));
    }
}
