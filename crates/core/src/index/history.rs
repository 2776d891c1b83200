//! How long each test took and how it ended, run by run.

use std::collections::BTreeMap;

use ctsel_base::amount::Micros;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

/// How many runs are kept for each test.
const KEPT_RUNS: usize = 30;
/// How many of those count for its time and for its place in a ranking.
const RECENT_RUNS: usize = 10;

/// How a test ended. Where a run names a test twice, the later variant here wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It did not run.
    Skipped,
    /// It passed, or the report does not say.
    Passed,
    /// It failed, and passed on a retry.
    Flaky,
    /// It failed or was cut short.
    Failed,
}

/// One call's worth of reports.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RunInfo {
    /// Seconds since 1970, where the reports say.
    pub timestamp: Option<u64>,
    /// For a run with no timestamp of its own, how many updates came between it and the last that had one.
    pub sequence: u32,
    pub digest: u64,
    pub commit: Option<String>,
}

impl RunInfo {
    /// Equal results are one run if they have a timestamp of their own, or else if they are of one commit.
    pub fn identity(&self) -> (u64, Option<&String>) {
        (
            self.digest,
            self.commit
                .as_ref()
                .filter(|_| self.timestamp.is_none() || self.sequence > 0),
        )
    }
}

/// What one report says about one test.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Observation {
    pub run: u32,
    pub time: Option<Micros>,
    pub outcome: Outcome,
}

/// The runs from oldest to newest, and each test's observations in that order.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    pub runs: Vec<RunInfo>,
    pub tests: BTreeMap<String, Vec<Observation>>,
}

/// What a test's history comes to.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Record {
    /// The runs in which it ran.
    pub runs: u32,
    /// Those in which it failed, although it passed on the same commit or on a retry.
    pub flaky_runs: u32,
    /// Its other failures: 1 for one in its last run, and half as much for each run since.
    pub recent_failures: f64,
    pub failed_last: bool,
}

fn by_run(observations: &[Observation]) -> impl DoubleEndedIterator<Item = &[Observation]> {
    observations.chunk_by(|a, b| a.run == b.run)
}

impl History {
    /// The history of a single run, whose observations all have `run` 0.
    pub fn of_one_run(
        mut tests: BTreeMap<String, Vec<Observation>>,
        timestamp: Option<u64>,
    ) -> Self {
        let mut digest = Xxh3Default::new();
        digest.update(&timestamp.unwrap_or_default().to_le_bytes());
        for (name, seen) in &mut tests {
            seen.sort_unstable();
            digest.update(name.as_bytes());
            for seen in seen {
                digest.update(&seen.time.unwrap_or_default().0.to_le_bytes());
                digest.update(&[seen.outcome as u8]);
            }
        }
        Self {
            runs: vec![RunInfo {
                timestamp,
                digest: digest.digest(),
                ..RunInfo::default()
            }],
            tests,
        }
    }

    pub fn place_of(&self, run: &RunInfo) -> Option<usize> {
        self.runs
            .iter()
            .position(|own| own.identity() == run.identity())
    }

    pub fn has_all_of(&self, other: &Self) -> bool {
        other.runs.iter().all(|run| self.place_of(run).is_some())
    }

    pub fn latest(&self) -> Option<(Option<u64>, u32)> {
        self.runs.last().map(|run| (run.timestamp, run.sequence))
    }

    /// Puts the runs that have no timestamp after all of `earlier`.
    pub fn date_after(&mut self, earlier: &Self) {
        if let (Some((timestamp, sequence)), Some((None, _))) = (earlier.latest(), self.latest()) {
            self.runs.iter_mut().for_each(|run| {
                (run.timestamp, run.sequence) = (timestamp, run.sequence + sequence + 1)
            });
        }
    }

    /// Adds the runs of `other` that are not here yet, and forgets each test's oldest runs.
    pub fn merge(&mut self, other: Self) {
        if self.runs.is_empty() {
            *self = other;
            return;
        }
        let mut runs = self.runs.clone();
        let places = other.runs.iter().map(|run| {
            self.place_of(run).unwrap_or_else(|| {
                runs.push(run.clone());
                runs.len() - 1
            })
        });
        let places = places.collect_vec();
        for (test, observations) in other.tests {
            let own = self.tests.entry(test).or_default();
            let moved = observations.into_iter().map(|seen| Observation {
                run: places[seen.run as usize] as u32,
                ..seen
            });
            let new = moved
                .filter(|seen| own.iter().all(|known| known.run != seen.run))
                .collect_vec();
            own.extend(new);
        }
        let mut is_used = vec![false; runs.len()];
        for own in self.tests.values_mut() {
            own.sort_by_key(|seen| (&runs[seen.run as usize], *seen));
            own.drain(
                ..by_run(own)
                    .rev()
                    .skip(KEPT_RUNS)
                    .map(<[_]>::len)
                    .sum::<usize>(),
            );
            own.iter()
                .for_each(|seen| is_used[seen.run as usize] = true);
        }
        let order = is_used
            .into_iter()
            .positions(|is_used| is_used)
            .sorted_by_key(|&run| &runs[run])
            .collect_vec();
        let mut numbers = vec![0; runs.len()];
        order
            .iter()
            .zip(0..)
            .for_each(|(&run, number)| numbers[run] = number);
        self.tests
            .values_mut()
            .flatten()
            .for_each(|seen| seen.run = numbers[seen.run as usize]);
        self.runs = order.into_iter().map(|run| runs[run].clone()).collect();
    }

    /// The median over the recent runs, each of which counts with the median of its reports.
    pub fn time(observations: &[Observation]) -> Option<Micros> {
        median(
            by_run(observations)
                .rev()
                .filter_map(|run| median(run.iter().filter_map(|seen| seen.time)))
                .take(RECENT_RUNS),
        )
    }

    pub fn record(&self, observations: &[Observation]) -> Record {
        let commit = |seen: &Observation| self.runs[seen.run as usize].commit.as_ref();
        let passed_alike = |failure: &Observation| {
            let is_alike = |seen: &&Observation| {
                seen.run == failure.run || commit(seen).is_some() && commit(seen) == commit(failure)
            };
            observations
                .iter()
                .filter(is_alike)
                .any(|seen| matches!(seen.outcome, Outcome::Passed | Outcome::Flaky))
        };
        let worst = by_run(observations)
            .rev()
            .filter_map(|run| run.iter().max_by_key(|seen| seen.outcome));
        let mut record = Record::default();
        for (age, seen) in worst
            .filter(|seen| seen.outcome != Outcome::Skipped)
            .enumerate()
        {
            record.runs += 1;
            record.failed_last |= age == 0 && seen.outcome == Outcome::Failed;
            if seen.outcome == Outcome::Flaky
                || seen.outcome == Outcome::Failed && passed_alike(seen)
            {
                record.flaky_runs += 1;
            } else if seen.outcome == Outcome::Failed && age < RECENT_RUNS {
                record.recent_failures += 1.0 / f64::from(1 << age);
            }
        }
        record
    }
}

fn median(times: impl Iterator<Item = Micros>) -> Option<Micros> {
    let mut times = times.peekable();
    let first = times.next()?;
    if times.peek().is_none() {
        return Some(first);
    }
    let times: Vec<Micros> = times.chain([first]).sorted().collect();
    Some(Micros(
        (times[(times.len() - 1) / 2].0 + times[times.len() / 2].0).div_ceil(2),
    ))
}

#[cfg(test)]
mod tests {
    use super::Outcome::*;
    use super::*;

    /// The runs of the test `t`, oldest first, each with its commit and its reports.
    fn history(runs: &[(Option<&str>, &[Outcome])]) -> History {
        let mut history = History::default();
        for (&(commit, outcomes), timestamp) in runs.iter().zip(1..) {
            let mut run = History::of(
                Some(timestamp),
                &outcomes.iter().map(|&outcome| ("t", outcome)).collect_vec(),
            );
            run.runs[0].commit = commit.map(String::from);
            history.merge(run);
        }
        history
    }

    fn record(runs: &[(Option<&str>, &[Outcome])]) -> (u32, u32, f64, bool) {
        let history = history(runs);
        let record = history.record(&history.tests["t"]);
        (
            record.runs,
            record.flaky_runs,
            record.recent_failures,
            record.failed_last,
        )
    }

    #[test]
    fn a_failure_is_flaky_only_beside_a_pass_of_the_same_code() {
        assert_eq!(
            record(&[(Some("a"), &[Passed]), (Some("a"), &[Failed])]),
            (2, 1, 0.0, true)
        );
        assert_eq!(
            record(&[(Some("a"), &[Passed]), (Some("b"), &[Failed])]),
            (2, 0, 1.0, true)
        );
        assert_eq!(
            record(&[(None, &[Passed]), (None, &[Failed]), (None, &[Skipped])]),
            (2, 0, 1.0, true)
        );
        assert_eq!(
            record(&[(None, &[Passed, Failed]), (None, &[Flaky])]),
            (2, 2, 0.0, false)
        );
    }

    #[test]
    fn failures_halve_with_each_run_and_old_runs_are_forgotten() {
        let failures = (0..KEPT_RUNS + 5)
            .map(|_| (None, &[Failed, Failed][..]))
            .collect_vec();
        assert_eq!(record(&failures), (30, 0, 2.0 - 1.0 / 512.0, true));
        assert_eq!(
            history(&failures)
                .runs
                .iter()
                .filter_map(|run| run.timestamp)
                .collect_vec(),
            Vec::from_iter(6..=35)
        );
    }

    #[test]
    fn a_time_is_the_median_of_the_recent_runs_medians() {
        let time = |runs: &[&[u64]]| {
            let seen = runs.iter().zip(0..).flat_map(|(times, run)| {
                times.iter().map(move |&time| Observation {
                    run,
                    time: Some(Micros(time)),
                    outcome: Passed,
                })
            });
            History::time(&seen.collect_vec()).map(|time| time.0)
        };
        assert_eq!(
            [
                time(&[]),
                time(&[&[9], &[1], &[4]]),
                time(&[&[1, 1, 1, 9], &[10]])
            ],
            [None, Some(4), Some(6)]
        );
        assert_eq!(
            time(&[vec![&[99][..]; 20], vec![&[2]; 6]].concat()),
            Some(2)
        );
    }

    #[test]
    fn equal_results_are_one_run_unless_only_their_commits_tell_them_apart() {
        let run = |timestamp, sequence, commit: &str| RunInfo {
            timestamp,
            sequence,
            digest: 1,
            commit: Some(commit.into()),
        };
        let are_one = |timestamp, sequence| {
            run(timestamp, sequence, "a").identity() == run(timestamp, sequence, "b").identity()
        };
        assert_eq!(
            [are_one(Some(5), 0), are_one(Some(5), 1), are_one(None, 0)],
            [true, false, false]
        );
        let (mut known, other) = (
            History::of(Some(1), &[("t", Passed)]),
            History::of(Some(1), &[("t", Failed)]),
        );
        assert!(!known.has_all_of(&other));
        known.merge(other.clone());
        let before = known.clone();
        known.merge(other.clone());
        assert!(known.has_all_of(&other) && known == before && known.tests["t"].len() == 2);
    }

    #[test]
    fn runs_without_a_date_come_after_the_others_in_their_own_order() {
        let undated = |sequence| History {
            runs: vec![RunInfo {
                sequence,
                ..RunInfo::default()
            }],
            ..History::default()
        };
        let (mut first, mut second) = (undated(2), undated(5));
        first.date_after(&History::of(Some(9), &[]));
        second.date_after(&first);
        assert_eq!(
            [first.latest(), second.latest()],
            [Some((Some(9), 3)), Some((Some(9), 9))]
        );
    }
}
