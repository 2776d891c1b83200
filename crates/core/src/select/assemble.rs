//! A solution as a plan.

use ctsel_base::amount::Micros;
use ctsel_solve::{Bucket, Placement, Problem, Solution, Status, Worth, balance};
use foldhash::HashSet;
use itertools::Itertools;

use super::arrange;
use super::pick::Pick;
use super::suite::Suite;
use crate::plan::{Environment, Plan, PlannedTest, Reason};

/// Tests that were chosen for their lines, or had to be, in the order to run. `problem` is the one
/// that was solved, in which a rotation may have forced more tests than the options do.
pub(super) fn picks(suite: &Suite, problem: &Problem, tiers: &[&[usize]]) -> Vec<Pick> {
    let mut picks = Vec::new();
    for column in suite.order(tiers) {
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
/// Tests that those need are added.
pub(super) fn plan(
    suite: &Suite,
    solution: &Solution,
    buckets: &[Bucket],
    picks: Vec<Pick>,
) -> Plan {
    let problem = &suite.problem;
    let spread = balance(problem, &without_carried(suite, solution).taken, buckets);
    let shard_of = shards(suite, &spread);

    let mut first_hits = Worth::of_first_hits(problem);
    let mut tests = Vec::with_capacity(picks.len());
    for pick in arrange::after_needs(suite, picks) {
        tests.push(PlannedTest {
            name: suite.name(pick.column).to_owned(),
            time: suite.time(suite.own_cost(pick.column)),
            new_lines: first_hits.take(pick.column) as u64,
            shard: shard_of[pick.column].expect("only taken tests are ordered"),
            reason: pick.reason,
            cause: pick.cause,
            chain: pick.chain,
            rung: pick.rung,
            parameters: Vec::new(),
            needs: suite.names(suite.needs_of(pick.column).unique()),
            skipped_last: suite.records[pick.column].skipped_last,
        });
    }

    let loads = problem.loads(&spread, buckets.len());
    let mut shard_times = Vec::new();
    for (bucket, &load) in buckets.iter().zip(&loads) {
        shard_times.push(suite.time(bucket.time_for(load).round() as u64));
    }
    let time: Micros = tests.iter().map(|test| test.time).sum();
    let flaky = suite
        .records
        .iter()
        .positions(|record| record.flaky_runs > 0);

    let unplanned = shard_of.iter().positions(Option::is_none).collect_vec();
    let may_run = |place: usize| problem.columns[unplanned[place]].status != Status::Banned;
    let left_out = suite.names(unplanned.iter().copied());

    Plan {
        environment: Environment::new(&suite.index.inputs, &left_out, may_run),
        left_out,
        shards: buckets.len(),
        time,
        setup_time: Micros(suite.time(loads.iter().sum()).0 - time.0),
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

/// The solution without the fixtures of its other tests. Those pay for them wherever they go, so a
/// place of its own would only make a fixture run once more.
fn without_carried(suite: &Suite, solution: &Solution) -> Solution {
    let mut rest = solution.clone();
    if suite.fixtures.is_empty() {
        return rest;
    }

    let mut columns = solution.columns();
    let tests = columns
        .iter()
        .filter(|&&column| suite.fixtures.setup_for(column).is_none());
    let carried: HashSet<usize> = tests
        .flat_map(|&column| suite.fixtures.of(column))
        .copied()
        .collect();
    columns.retain(|column| !carried.contains(column));

    let kept: HashSet<usize> = suite.problem.with_needs(&columns).into_iter().collect();
    rest.taken.retain(|placed| kept.contains(&placed.column));
    rest
}

/// The shard of each test that runs. A fixture is listed under the first shard that needs it.
fn shards(suite: &Suite, spread: &[Placement]) -> Vec<Option<usize>> {
    let mut shard_of = vec![None; suite.problem.columns.len()];
    for placed in spread {
        shard_of[placed.column] = Some(placed.bucket);
    }
    for placed in spread {
        for &fixture in suite.fixtures.of(placed.column) {
            shard_of[fixture].get_or_insert(placed.bucket);
        }
    }
    shard_of
}
