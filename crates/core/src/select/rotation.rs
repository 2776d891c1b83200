//! Gives every test a turn within a number of nights.

use ctsel_base::error::{Error, Result};
use ctsel_base::text::counted;
use ctsel_solve as solve;
use ctsel_solve::{Bucket, Solution, Status};
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use super::suite::Suite;

/// Every test runs at least once in any `nights` nights in a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rotation {
    /// How many nights a round has.
    pub nights: u32,
    /// This night's number. Any count that rises by one each night will do.
    pub night: u64,
}

/// Tonight's tests, as far as they fit beside the `--always` tests, and what there is to say about the round.
pub(super) fn turn(
    suite: &Suite,
    rotation: Rotation,
    buckets: &[Bucket],
) -> Result<(Vec<usize>, Result<String, String>)> {
    let (problem, nights) = (&suite.problem, rotation.nights as usize);
    if !(1..=crate::plan::MOST_SHARDS).contains(&nights) {
        return Err(Error::usage("--rotate must be from 1 to 100,000"));
    }
    let (forced, free) = (
        problem.with_status(Status::Forced),
        problem.with_status(Status::Free),
    );
    let by_night = |turns: Vec<(usize, usize)>| {
        let mut all = vec![Vec::new(); nights];
        turns
            .into_iter()
            .for_each(|(test, night)| all[night].push(test));
        all
    };
    let longest = |all: &[Vec<usize>]| {
        all.iter()
            .filter(|tests| !tests.is_empty())
            .map(|tests| suite.finish(&Solution::of(forced.iter().chain(tests).copied()), buckets))
            .max()
    };
    let budget = (buckets[0].capacity as f64 / buckets[0].speed) as u64;
    // A hash keeps each test's night when the index changes, so it is preferred to an even split.
    let night_of = |test: usize| {
        (xxh3_64(suite.group_of(test).unwrap_or(suite.name(test)).as_bytes()) % nights as u64)
            as usize
    };
    let mut all = by_night(free.iter().map(|&test| (test, night_of(test))).collect());
    let for_stable = longest(&all).unwrap_or(0);
    let mut verdict = Ok(format!(
        "every test runs once in {}",
        counted(nights, "night")
    ));
    if for_stable > budget {
        // Every machine of every night is a bucket.
        let machines = buckets
            .iter()
            .cycle()
            .take(nights * buckets.len())
            .map(|bucket| Bucket {
                capacity: u64::MAX,
                ..*bucket
            })
            .collect_vec();
        let spread = solve::balance(problem, &Solution::of(free).taken, &machines);
        all = by_night(
            spread
                .into_iter()
                .map(|(test, machine)| (test, machine / buckets.len()))
                .collect(),
        );
        verdict = match longest(&all).unwrap_or(0) {
            needed if needed > budget => Err(format!(
                "some tests get no turn: to run every test in {}, --rotate needs a --budget of {}",
                counted(nights, "night"),
                suite.spell_exactly(needed.min(for_stable))
            )),
            _ => verdict.map(|verdict| {
                format!(
                    "{verdict}, if the index stays the same; from a --budget of {} on, it may change",
                    suite.spell_exactly(for_stable)
                )
            }),
        };
    }
    let tonight = all.swap_remove((rotation.night % nights as u64) as usize);
    if suite.finish(
        &Solution::of(forced.iter().chain(&tonight).copied()),
        buckets,
    ) <= budget
    {
        return Ok((tonight, verdict));
    }
    let shortest_first = tonight
        .into_iter()
        .sorted_by_key(|&test| problem.columns[test].cost)
        .collect();
    Ok((
        problem.fill(&mut suite.forced_in(buckets)?, buckets, shortest_first),
        verdict,
    ))
}
