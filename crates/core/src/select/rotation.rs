//! Gives every test a turn within a number of nights.
//!
//! A hash of its name gives each test a night, which it keeps when the index changes. If some night
//! is then too long, the tests are split evenly instead.

use ctsel_base::error::{Error, Result};
use ctsel_base::term::Term;
use ctsel_solve::{Bucket, Solution, Status, balance};
use xxhash_rust::xxh3::xxh3_64;

use super::machines;
use super::options::Rotation;
use super::suite::Suite;
use crate::plan::{MOST_SHARDS, Note, Warning};

/// Tonight's part of a round.
pub(super) struct Turn {
    /// Its tests, as far as they fit beside those that must always run.
    pub tests: Vec<usize>,
    pub verdict: Verdict,
}

/// Whether the budget gives every test its turn.
pub(super) enum Verdict {
    Enough(Note),
    TooSlow(Warning),
}

struct Round<'a> {
    suite: &'a Suite<'a>,
    buckets: &'a [Bucket],
    nights: usize,
    forced: Vec<usize>,
    free: Vec<usize>,
}

impl Turn {
    /// `start` has the tests that must always run.
    pub fn new(
        suite: &Suite,
        rotation: Rotation,
        buckets: &[Bucket],
        mut start: Solution,
    ) -> Result<Self> {
        let nights = rotation.nights as usize;
        if !(1..=MOST_SHARDS).contains(&nights) {
            let message = format!("{} must be from 1 to 100,000", Term::Rotate);
            return Err(Error::usage(message));
        }
        let problem = &suite.problem;
        let round = Round {
            suite,
            buckets,
            nights,
            forced: problem.with_status(Status::Forced),
            free: problem.with_status(Status::Free),
        };

        let budget = machines::budget_of(buckets);
        let mut split = round.by_hash();
        let hashed = round.longest_night(&split);
        let mut needed = hashed;
        if hashed > budget {
            split = round.evenly();
            needed = round.longest_night(&split);
        }

        let nights = rotation.nights;
        let verdict = if needed > budget {
            let needed = suite.budget_for(needed.min(hashed));
            Verdict::TooSlow(Warning::RotationTooSlow { nights, needed })
        } else {
            let stable_from = (hashed > budget).then(|| suite.budget_for(hashed));
            Verdict::Enough(Note::Rotation {
                nights,
                stable_from,
            })
        };

        let mut tests = split.swap_remove((rotation.night % u64::from(nights)) as usize);
        if round.length_of(&tests) > budget {
            tests.sort_by_key(|&column| problem.columns[column].cost);
            tests = problem.fill(&mut start, buckets, tests);
        }
        Ok(Self { tests, verdict })
    }
}

impl Round<'_> {
    /// Each night's tests.
    fn by_hash(&self) -> Vec<Vec<usize>> {
        let mut split = vec![Vec::new(); self.nights];
        for &column in &self.free {
            let group = self.suite.group_of(column);
            let name = group.unwrap_or(self.suite.name(column));
            let night = xxh3_64(name.as_bytes()) % self.nights as u64;
            split[night as usize].push(column);
        }
        split
    }

    /// Each night's tests. Every machine of every night is a bucket.
    fn evenly(&self) -> Vec<Vec<usize>> {
        let mut all_machines = self.buckets.repeat(self.nights);
        for machine in &mut all_machines {
            machine.capacity = u64::MAX;
        }

        let start = Solution::of(self.free.iter().copied());
        let mut split = vec![Vec::new(); self.nights];
        for placed in balance(&self.suite.problem, &start.taken, &all_machines) {
            split[placed.bucket / self.buckets.len()].push(placed.column);
        }
        split
    }

    fn longest_night(&self, split: &[Vec<usize>]) -> u64 {
        let busy = split.iter().filter(|tests| !tests.is_empty());
        busy.map(|tests| self.length_of(tests)).max().unwrap_or(0)
    }

    fn length_of(&self, tests: &[usize]) -> u64 {
        let night = Solution::of(self.forced.iter().chain(tests).copied());
        machines::finish(&self.suite.problem, &night, self.buckets)
    }
}
