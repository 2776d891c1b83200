//! Gives every test a turn within a number of nights.
//!
//! Where the index is kept up to date, those that ran longest ago go first, until a night's share of
//! the suite is taken. That makes up for any night that was lost, and for any test that did not fit.
//!
//! An index without such a history cannot tell. Then a hash of its name gives each test a night,
//! which it keeps when the times change. If some night is too long, the tests are split evenly.

use std::cmp::Reverse;

use ctsel_base::error::{Error, Result};
use ctsel_base::term::Term;
use ctsel_solve::{Bucket, Solution, Status, balance};
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use super::machines;
use super::options::Rotation;
use super::suite::Suite;
use crate::plan::{MOST_SHARDS, Note, Warning};

/// A night takes this many times its even share, if there is room: times vary, and tests are added.
const MARGIN: f64 = 1.15;

/// Tonight's part of a round.
pub(super) struct Turn {
    /// Its tests, on the machines, beside those that must always run.
    pub solution: Solution,
    pub verdict: Verdict,
}

/// Whether the budget gives every test its turn.
pub(super) enum Verdict {
    Enough(Note),
    TooSlow(Warning),
}

struct Round<'a> {
    suite: &'a Suite<'a>,
    rotation: Rotation,
    buckets: &'a [Bucket],
    /// The tests that must always run, on the machines.
    always: Solution,
    /// The others that may run.
    free: Vec<usize>,
}

impl Turn {
    /// `always` has the tests that must always run.
    pub fn new(
        suite: &Suite,
        rotation: Rotation,
        buckets: &[Bucket],
        always: Solution,
    ) -> Result<Self> {
        if !(1..=MOST_SHARDS).contains(&(rotation.nights as usize)) {
            let message = format!("{} must be from 1 to 100,000", Term::Rotate);
            return Err(Error::usage(message));
        }
        let taken: foldhash::HashSet<usize> = always.columns().into_iter().collect();
        let mut free = suite.problem.with_status(Status::Free);
        free.retain(|column| !taken.contains(column));
        let round = Round {
            suite,
            rotation,
            buckets,
            always,
            free,
        };

        Ok(match round.last_runs() {
            Some(last_runs) => round.by_waiting(&last_runs),
            None => round.by_calendar(),
        })
    }
}

impl Round<'_> {
    /// The number of each test's last run, if the history tells who has waited longest.
    fn last_runs(&self) -> Option<Vec<u32>> {
        // The runs of an index that was never updated are parts of one.
        let index = self.suite.index;
        if index.origin.applied.is_empty() {
            return None;
        }
        let latest = index
            .observations()
            .map(|seen| seen.last().map_or(0, |last| last.run));
        let last_runs = latest.collect_vec();
        let are_alike = self
            .free
            .iter()
            .map(|&column| last_runs[column])
            .all_equal();
        (!are_alike).then_some(last_runs)
    }

    fn by_waiting(&self, last_runs: &[u32]) -> Turn {
        let weights = self.weights();
        let nights = self.rotation.nights;
        let mut lacking = MARGIN * weights.iter().sum::<f64>() / f64::from(nights);

        let mut queue = self.free.clone();
        queue.sort_by_key(|&column| last_runs[column]);
        for equals in queue.chunk_by_mut(|&a, &b| last_runs[a] == last_runs[b]) {
            self.order_equals(equals, &weights, lacking);
        }

        let mut solution = self.always.clone();
        self.suite
            .problem
            .fill_until(&mut solution, self.buckets, queue, |column| {
                lacking -= weights[column];
                lacking <= 0.0
            });

        let needed = self.longest_night(&self.evenly());
        let verdict = if needed > machines::budget_of(self.buckets) {
            self.too_slow(needed)
        } else {
            Verdict::Enough(Note::LongestAgoFirst { nights })
        };
        Turn { solution, verdict }
    }

    /// For each free test, its cost and its share of its set-ups. Other tests weigh nothing.
    fn weights(&self) -> Vec<f64> {
        let problem = &self.suite.problem;
        let mut users = vec![0u32; problem.setups.len()];
        for &setup in self
            .free
            .iter()
            .flat_map(|&column| &problem.columns[column].setups)
        {
            users[setup] += 1;
        }

        let mut weights = vec![0.0; problem.columns.len()];
        for &column in &self.free {
            let own = &problem.columns[column];
            let shares = own
                .setups
                .iter()
                .map(|&setup| problem.setups[setup] as f64 / f64::from(users[setup]));
            weights[column] = own.cost as f64 + shares.sum::<f64>();
        }
        weights
    }

    /// Orders tests that have waited equally long. They are cut into nights by name, which keeps
    /// files together, and tonight's come first. So they all get a turn even if the index stands still.
    fn order_equals(&self, equals: &mut [usize], weights: &[f64], night_weight: f64) {
        let all: f64 = equals.iter().map(|&column| weights[column]).sum();
        let parts = (all / night_weight).ceil().max(1.0);
        let tonight = self.rotation.night % parts as u64;

        let mut before = 0.0;
        let mut part_of = foldhash::HashMap::default();
        for &column in equals.iter() {
            let part = ((before / all * parts) as u64).min(parts as u64 - 1);
            part_of.insert(column, (part + parts as u64 - tonight) % parts as u64);
            before += weights[column];
        }

        // The longest are the hardest to fit. But tests with set-ups are cheaper next to their own.
        let columns = &self.suite.problem.columns;
        equals.sort_by_cached_key(|column| {
            let own = &columns[*column];
            let length = if own.setups.is_empty() { own.cost } else { 0 };
            (part_of[column], Reverse(length))
        });
    }

    fn by_calendar(&self) -> Turn {
        let budget = machines::budget_of(self.buckets);
        let mut split = self.by_hash();
        let hashed = self.longest_night(&split);
        let mut needed = hashed;
        if hashed > budget {
            split = self.evenly();
            needed = self.longest_night(&split);
        }

        let Rotation { nights, night } = self.rotation;
        let verdict = if needed > budget {
            self.too_slow(needed.min(hashed))
        } else {
            let stable_from = (hashed > budget).then(|| self.suite.budget_for(hashed));
            Verdict::Enough(Note::Rotation {
                nights,
                stable_from,
            })
        };

        let mut tests = split.swap_remove((night % u64::from(nights)) as usize);
        let problem = &self.suite.problem;
        let mut solution = self.night_of(&tests);
        if machines::finish(problem, &solution, self.buckets) <= budget {
            solution.taken = balance(problem, &solution.taken, self.buckets);
        } else {
            tests.sort_by_key(|&column| problem.columns[column].cost);
            solution = self.always.clone();
            problem.fill(&mut solution, self.buckets, tests);
        }
        Turn { solution, verdict }
    }

    fn too_slow(&self, needed: u64) -> Verdict {
        Verdict::TooSlow(Warning::RotationTooSlow {
            nights: self.rotation.nights,
            needed: self.suite.budget_for(needed),
        })
    }

    /// Each night's tests.
    fn by_hash(&self) -> Vec<Vec<usize>> {
        let nights = self.rotation.nights;
        let mut split = vec![Vec::new(); nights as usize];
        for &column in &self.free {
            let group = self.suite.group_of(column);
            let name = group.unwrap_or(self.suite.name(column));
            let night = xxh3_64(name.as_bytes()) % u64::from(nights);
            split[night as usize].push(column);
        }
        split
    }

    /// Each night's tests. Every machine of every night is a bucket.
    fn evenly(&self) -> Vec<Vec<usize>> {
        let nights = self.rotation.nights as usize;
        let mut all_machines = self.buckets.repeat(nights);
        for machine in &mut all_machines {
            machine.capacity = u64::MAX;
        }

        let start = Solution::of(self.free.iter().copied());
        let mut split = vec![Vec::new(); nights];
        for placed in balance(&self.suite.problem, &start.taken, &all_machines) {
            split[placed.bucket / self.buckets.len()].push(placed.column);
        }
        split
    }

    fn longest_night(&self, split: &[Vec<usize>]) -> u64 {
        let busy = split.iter().filter(|tests| !tests.is_empty());
        let nights = busy.map(|tests| self.night_of(tests));
        let lengths =
            nights.map(|night| machines::finish(&self.suite.problem, &night, self.buckets));
        lengths.max().unwrap_or(0)
    }

    /// These tests, those that must always run, and all that they need.
    fn night_of(&self, tests: &[usize]) -> Solution {
        let mut columns = self.always.columns();
        columns.extend(tests);
        Solution::of(self.suite.problem.with_needs(&columns))
    }
}
