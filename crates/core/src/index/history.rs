//! How long each test took and how it ended, run by run.

use std::collections::BTreeMap;

use ctsel_base::amount::Micros;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

/// How many runs are kept for each test.
const KEPT_RUNS: usize = 30;
/// How many of those count for its time.
const RECENT_RUNS: usize = 10;

/// How a test ended. Where a run names a test twice, the later variant here wins.
// serde is for JSON only: the index file has its own type. The numbers go into a run's digest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It did not run.
    Skipped = 0,
    /// It passed, or the report does not say.
    Passed = 1,
    /// It failed, and passed on a retry.
    Flaky = 2,
    /// It failed or was cut short.
    Failed = 3,
}

impl Outcome {
    /// Whether the test passed in the end, and so ran all its code.
    pub(crate) fn is_pass(self) -> bool {
        matches!(self, Self::Passed | Self::Flaky)
    }
}

/// One call's worth of reports. Runs sort from oldest to newest.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct RunInfo {
    /// Seconds since 1970, where the reports say.
    pub timestamp: Option<u64>,
    /// For a run with no timestamp of its own, how many updates came between it and the last that had one.
    pub sequence: u32,
    /// A digest of its timestamp and its results.
    pub digest: u64,
    /// The commit that it ran on, if that is known.
    pub commit: Option<String>,
}

/// What tells one run from another.
#[derive(PartialEq, Eq)]
pub(super) struct RunIdentity<'a> {
    pub digest: u64,
    pub commit: Option<&'a str>,
}

impl RunInfo {
    /// Equal results are one run if they have a timestamp of their own, or else if they are of one commit.
    pub(super) fn identity(&self) -> RunIdentity<'_> {
        let has_own_timestamp = self.timestamp.is_some() && self.sequence == 0;
        RunIdentity {
            digest: self.digest,
            commit: self.commit.as_deref().filter(|_| !has_own_timestamp),
        }
    }
}

/// What one report says about one test.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Observation {
    /// A place in [`History::runs`].
    pub run: u32,
    /// How long the test took, if the report says.
    pub time: Option<Micros>,
    /// How it ended.
    pub outcome: Outcome,
}

/// The runs so far, and what they saw of each test.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct History {
    /// The runs, from oldest to newest.
    pub runs: Vec<RunInfo>,
    /// Each test's observations, in the order of the runs.
    pub tests: BTreeMap<String, Vec<Observation>>,
}

/// What a test's history comes to.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Record {
    /// The runs in which it ran.
    pub runs: u32,
    /// Those in which it failed, and passed on a retry.
    pub flaky_runs: u32,
    /// Its runs by how recent they are: 1 for the last, 1/2 for the one before, then 1/3, and so
    /// on. The latest news counts most, and yet a test that fails now and then is not forgotten.
    pub weight_of_runs: f64,
    /// The same sum over the runs in which it failed for good.
    pub weight_of_failures: f64,
    /// Whether it failed the last time that it ran.
    pub failed_last: bool,
    /// Whether it was skipped in the last run that names it.
    pub skipped_last: bool,
}

impl History {
    /// The history of a single run, whose observations all have `run` 0.
    pub fn of_one_run(
        mut tests: BTreeMap<String, Vec<Observation>>,
        timestamp: Option<u64>,
    ) -> Self {
        let mut digest = Xxh3Default::new();
        digest.update(&timestamp.unwrap_or_default().to_le_bytes());
        for (name, observations) in &mut tests {
            observations.sort_unstable();
            digest.update(name.as_bytes());
            for seen in observations {
                digest.update(&seen.time.unwrap_or_default().0.to_le_bytes());
                digest.update(&[seen.outcome as u8]);
            }
        }

        let run = RunInfo {
            timestamp,
            digest: digest.digest(),
            ..RunInfo::default()
        };
        Self {
            runs: vec![run],
            tests,
        }
    }

    /// The place of a run among these, if it is one of them.
    pub(super) fn place_of(&self, run: &RunInfo) -> Option<usize> {
        self.runs
            .iter()
            .position(|own| own.identity() == run.identity())
    }

    pub(super) fn has_all_of(&self, other: &Self) -> bool {
        other.runs.iter().all(|run| self.place_of(run).is_some())
    }

    pub(super) fn latest_timestamp(&self) -> Option<u64> {
        self.runs.last()?.timestamp
    }

    /// The place of the last run that names this test.
    pub(super) fn last_run_of(&self, test: &str) -> Option<usize> {
        Some(self.tests.get(test)?.last()?.run as usize)
    }

    /// If these runs have no timestamp, puts them after all of `earlier`.
    pub fn date_after(&mut self, earlier: &Self) {
        if let Some(last) = earlier.runs.last()
            && self.latest_timestamp().is_none()
        {
            for run in &mut self.runs {
                run.timestamp = last.timestamp;
                run.sequence += last.sequence + 1;
            }
        }
    }

    /// Adds the runs of `other` that are not here yet, and forgets each test's oldest runs.
    pub fn merge(&mut self, other: Self) {
        if self.runs.is_empty() {
            *self = other;
            return;
        }
        self.append(other);
        self.keep_latest_observations();
        self.renumber_runs();
    }

    /// Adds what is new in `other` at the ends of the lists, which leaves them out of order.
    fn append(&mut self, other: Self) {
        let mut places = Vec::new();
        let mut new_runs = Vec::new();
        for run in other.runs {
            if let Some(place) = self.place_of(&run) {
                places.push(place);
            } else {
                places.push(self.runs.len() + new_runs.len());
                new_runs.push(run);
            }
        }
        self.runs.extend(new_runs);

        for (test, mut observations) in other.tests {
            let own = self.tests.entry(test).or_default();
            for seen in &mut observations {
                seen.run = places[seen.run as usize] as u32;
            }
            observations.retain(|seen| own.iter().all(|known| known.run != seen.run));
            own.extend(observations);
        }
    }

    /// Sorts each test's observations by the age of their runs, and drops the oldest.
    fn keep_latest_observations(&mut self) {
        for observations in self.tests.values_mut() {
            observations.sort_by_key(|seen| (&self.runs[seen.run as usize], *seen));
            let too_old: usize = latest_runs_first(observations)
                .skip(KEPT_RUNS)
                .map(<[_]>::len)
                .sum();
            observations.drain(..too_old);
        }
    }

    /// Drops the runs that no observation is of, and sorts the others by age.
    fn renumber_runs(&mut self) {
        let mut is_used = vec![false; self.runs.len()];
        for seen in self.tests.values().flatten() {
            is_used[seen.run as usize] = true;
        }
        let mut order = (0..self.runs.len())
            .filter(|&run| is_used[run])
            .collect_vec();
        order.sort_by_key(|&run| &self.runs[run]);

        let mut numbers = vec![0; self.runs.len()];
        for (number, &run) in (0..).zip(&order) {
            numbers[run] = number;
        }
        for seen in self.tests.values_mut().flatten() {
            seen.run = numbers[seen.run as usize];
        }
        self.runs = order
            .into_iter()
            .map(|run| self.runs[run].clone())
            .collect();
    }

    /// The median over the recent runs, each of which counts with the median of its reports.
    pub fn time(observations: &[Observation]) -> Option<Micros> {
        let times = latest_runs_first(observations)
            .filter_map(|run| median(run.iter().filter_map(|seen| seen.time)));
        median(times.take(RECENT_RUNS))
    }

    /// What one test's observations come to. Each run counts with its worst report.
    pub fn record(&self, observations: &[Observation]) -> Record {
        let worst_of_each_run = latest_runs_first(observations)
            .filter_map(|run| run.iter().max_by_key(|seen| seen.outcome))
            .filter(|seen| seen.outcome != Outcome::Skipped);

        let mut record = Record::default();
        if let Some(last_run) = latest_runs_first(observations).next() {
            record.skipped_last = last_run.iter().all(|seen| seen.outcome == Outcome::Skipped);
        }
        for seen in worst_of_each_run {
            record.runs += 1;
            let weight = 1.0 / f64::from(record.runs);
            record.weight_of_runs += weight;

            if seen.outcome == Outcome::Flaky {
                record.flaky_runs += 1;
            } else if seen.outcome == Outcome::Failed {
                record.weight_of_failures += weight;
                record.failed_last |= record.runs == 1;
            }
        }
        record
    }
}

/// One test's observations, run by run.
fn latest_runs_first(observations: &[Observation]) -> impl Iterator<Item = &[Observation]> {
    observations.chunk_by(|a, b| a.run == b.run).rev()
}

pub(crate) fn median(times: impl Iterator<Item = Micros>) -> Option<Micros> {
    // One time is the common case, and needs no list.
    let mut times = times.peekable();
    let first = times.next()?;
    if times.peek().is_none() {
        return Some(first);
    }

    let times: Vec<Micros> = times.chain([first]).sorted().collect();
    let lower = times[(times.len() - 1) / 2];
    let upper = times[times.len() / 2];
    Some(Micros((lower.0 + upper.0).div_ceil(2)))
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
            record.weight_of_failures,
            record.failed_last,
        )
    }

    #[test]
    fn a_failure_is_flaky_only_where_a_report_says_so() {
        assert_eq!(
            record(&[(Some("a"), &[Passed]), (Some("a"), &[Failed])]),
            (2, 0, 1.0, true)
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
            (2, 1, 0.5, false)
        );
    }

    #[test]
    fn failures_fade_with_each_run_and_old_runs_are_forgotten() {
        let failures = (0..KEPT_RUNS + 5)
            .map(|_| (None, &[Failed, Failed][..]))
            .collect_vec();
        let weight = (1..=30).map(|age| 1.0 / f64::from(age)).sum();
        assert_eq!(record(&failures), (30, 0, weight, true));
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
        let mut known = History::of(Some(1), &[("t", Passed)]);
        let other = History::of(Some(1), &[("t", Failed)]);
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
        let mut first = undated(2);
        first.date_after(&History::of(Some(9), &[]));
        assert_eq!(first.latest_timestamp(), Some(9));
        assert_eq!(first.runs[0].sequence, 3);

        let mut second = undated(5);
        second.date_after(&first);
        assert_eq!(second.latest_timestamp(), Some(9));
        assert_eq!(second.runs[0].sequence, 9);
    }
}
