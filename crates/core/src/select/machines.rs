//! The machines that a plan is split over.

use ctsel_base::amount::Micros;
use ctsel_base::error::{Error, Result};
use ctsel_base::term::Term;
use ctsel_base::text::grouped;
use ctsel_solve::{Bucket, Problem, Solution, Status, balance};

use super::options::Shards;
use super::suite::Suite;
use crate::plan::MOST_SHARDS;

/// The machines, each of which may run for `budget`.
pub(super) fn with_budget(shards: &Shards, budget: u64) -> Result<Vec<Bucket>> {
    match shards {
        Shards::Count(count) => {
            check_count(*count)?;
            Ok(vec![Bucket::holding(budget); *count])
        }
        Shards::Speeds(speeds) => {
            if !speeds.iter().all(|speed| (0.001..=1000.0).contains(speed)) {
                return Err(Error::usage(format!(
                    "{} must each be from 0.001 to 1,000",
                    Term::Speeds
                )));
            }
            check_count(speeds.len())?;
            Ok(speeds.iter().map(|&speed| machine(budget, speed)).collect())
        }
        Shards::Within(_) => Err(Error::usage(format!(
            "{} cannot go with {}, which is the time of each of a given number of machines",
            Term::ShardsWithin,
            Term::Budget
        ))),
    }
}

fn check_count(count: usize) -> Result<()> {
    if (1..=MOST_SHARDS).contains(&count) {
        return Ok(());
    }
    let most = grouped(MOST_SHARDS as u64);
    Err(Error::usage(format!(
        "{} must be from 1 to {most}",
        Term::Shards
    )))
}

fn machine(budget: u64, speed: f64) -> Bucket {
    // A float cannot hold every budget.
    if speed == 1.0 {
        return Bucket::holding(budget);
    }
    let capacity = (budget as f64 * speed) as u64;
    Bucket { capacity, speed }
}

/// The budget that these machines were given.
pub(super) fn budget_of(buckets: &[Bucket]) -> u64 {
    buckets[0].time_for(buckets[0].capacity) as u64
}

/// The machines for tests that must all run.
pub(super) fn for_all_of(suite: &Suite, solution: &Solution) -> Result<Vec<Bucket>> {
    match &suite.options.shards {
        Shards::Within(wall) => {
            let count = fewest_within(suite, solution, *wall)?;
            Ok(vec![Bucket::holding(wall.0); count])
        }
        shards => with_budget(shards, u64::MAX),
    }
}

/// The fewest machines that finish within `wall`.
///
/// The search starts at the number that the total time needs. It goes up in growing steps, as the
/// answer is nearly always the first or second try, and then halves the last step.
fn fewest_within(suite: &Suite, solution: &Solution, wall: Micros) -> Result<usize> {
    if !suite.has_times() {
        return Err(Error::usage(format!(
            "no test has a time, so {} cannot be met; give the times with {}",
            Term::Wall,
            Term::Results
        )));
    }
    let problem = &suite.problem;
    let time_on = |count| finish(problem, solution, &vec![Bucket::holding(wall.0); count]);

    let most = solution.taken.len().clamp(1, MOST_SHARDS);
    let needed = problem.cost_of(&solution.columns()).div_ceil(wall.0) as usize;
    let mut enough = needed.clamp(1, most);
    let mut too_few = enough - 1;
    while time_on(enough) > wall.0 {
        if enough == most {
            return Err(Error::usage(format!(
                "no number of machines finishes within {} {wall}: what cannot be split takes {}",
                Term::Wall,
                suite.budget_for(time_on(most))
            )));
        }
        let step = 2 * (enough - too_few);
        too_few = enough;
        enough = (enough + step).min(most);
    }

    while enough - too_few > 1 {
        let middle = too_few.midpoint(enough);
        if time_on(middle) <= wall.0 {
            enough = middle;
        } else {
            too_few = middle;
        }
    }
    Ok(enough)
}

/// When the last machine finishes, if these tests are spread over them.
pub(super) fn finish(problem: &Problem, solution: &Solution, buckets: &[Bucket]) -> u64 {
    let spread = balance(problem, &solution.taken, buckets);
    let loads = problem.loads(&spread, buckets.len());
    let times = buckets.iter().zip(loads);
    let ends = times.map(|(bucket, load)| bucket.time_for(load).ceil() as u64);
    ends.max().unwrap_or(0)
}

/// The tests that must run, on the machines.
pub(super) fn forced_on(suite: &Suite, buckets: &[Bucket]) -> Result<Solution> {
    let forced = suite.problem.forced_in(buckets);
    forced.ok_or_else(|| forced_do_not_fit(suite, buckets))
}

fn forced_do_not_fit(suite: &Suite, buckets: &[Bucket]) -> Error {
    let problem = &suite.problem;
    let forced = problem.with_needs(&problem.with_status(Status::Forced));
    Error::usage(format!(
        "the {} tests need {} and do not fit a {} of {}; raise it, or name fewer",
        Term::Always,
        suite.cost(problem.cost_of(&forced)),
        Term::Budget,
        suite.cost(budget_of(buckets))
    ))
}
