//! A solution as a plan.

use ctsel_solve::{Bucket, Problem, Solution, Status, Worth, balance};
use itertools::Itertools;

use super::suite::Suite;
use crate::plan::{Plan, PlannedTest, Reason};

/// A test that goes into a plan.
pub(super) struct Pick {
    pub column: usize,
    pub reason: Reason,
    pub cause: Option<String>,
}

impl Pick {
    pub fn new(column: usize, reason: Reason) -> Self {
        Self {
            column,
            reason,
            cause: None,
        }
    }
}

/// Tests that were chosen for their lines, or had to be. `problem` is the one that was solved, in
/// which a rotation may have forced more tests than the options do.
pub(super) fn picks(suite: &Suite, problem: &Problem, columns: Vec<usize>) -> Vec<Pick> {
    let mut picks = Vec::with_capacity(columns.len());
    for column in columns {
        let reason = if suite.scope.statuses[column] == Status::Forced {
            Reason::Always
        } else if problem.columns[column].status == Status::Forced {
            Reason::Rotation
        } else {
            Reason::Coverage
        };
        picks.push(Pick::new(column, reason));
    }
    picks
}

/// The plan that runs the tests of `solution` in the order of `picks`, still without its summary.
pub(super) fn plan(
    suite: &Suite,
    solution: &Solution,
    buckets: &[Bucket],
    picks: Vec<Pick>,
) -> Plan {
    let problem = &suite.problem;
    let spread = balance(problem, &solution.taken, buckets);
    let mut shard_of = vec![None; problem.columns.len()];
    for placed in &spread {
        shard_of[placed.column] = Some(placed.bucket);
    }

    let mut first_hits = Worth::of_first_hits(problem);
    let mut tests = Vec::with_capacity(picks.len());
    for pick in with_groups_together(problem, picks) {
        tests.push(PlannedTest {
            name: suite.name(pick.column).to_owned(),
            time: suite.time(problem.columns[pick.column].cost),
            new_lines: first_hits.take(pick.column) as u64,
            shard: shard_of[pick.column].expect("only taken tests are ordered"),
            reason: pick.reason,
            cause: pick.cause,
            parameters: Vec::new(),
            needs: Vec::new(),
            skipped_last: suite.records[pick.column].skipped_last,
        });
    }

    let mut shard_times = Vec::new();
    for (bucket, load) in buckets.iter().zip(problem.loads(&spread, buckets.len())) {
        shard_times.push(suite.time(bucket.time_for(load).round() as u64));
    }
    let flaky = suite
        .records
        .iter()
        .positions(|record| record.flaky_runs > 0);

    Plan {
        left_out: suite.names(shard_of.iter().positions(Option::is_none)),
        shards: buckets.len(),
        time: tests.iter().map(|test| test.time).sum(),
        shard_times,
        lines_covered: tests.iter().map(|test| test.new_lines).sum(),
        lines_total: suite.scope.lines(),
        tests_without_lines: suite.names(suite.tests_without_lines()),
        flaky_tests: suite.names(flaky),
        listings: suite.index.ties.listings.clone(),
        warnings: suite.scope.warnings.clone(),
        tests,
        ..Plan::default()
    }
}

/// Moves each group to where its first test is, so that its set-up is made once.
fn with_groups_together(problem: &Problem, picks: Vec<Pick>) -> Vec<Pick> {
    if problem.setups.is_empty() {
        return picks;
    }
    let mut starts = vec![None; problem.setups.len()];
    let mut placed = Vec::new();
    for (own_place, pick) in picks.into_iter().enumerate() {
        let place = match problem.columns[pick.column].setup {
            Some(setup) => *starts[setup].get_or_insert(own_place),
            None => own_place,
        };
        placed.push((place, pick));
    }
    placed.sort_by_key(|(place, _)| *place);
    placed.into_iter().map(|(_, pick)| pick).collect()
}
