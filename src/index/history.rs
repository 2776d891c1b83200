//! How long each test took and how it ended, report by report.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use crate::amount::Micros;

/// How a test ended. Where a report names a test twice, the later variant here wins.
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
pub(crate) struct RunInfo {
    /// Seconds since 1970, where the reports say.
    pub timestamp: Option<u64>,
    pub digest: u64,
    pub commit: Option<String>,
}

/// What one report says about one test.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Observation {
    pub run: u32,
    pub time: Option<Micros>,
    pub outcome: Outcome,
}

/// The runs from oldest to newest, and each test's observations in that order.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct History {
    pub runs: Vec<RunInfo>,
    pub tests: BTreeMap<String, Vec<Observation>>,
}

impl History {
    /// The history of a single run, whose observations all have `run` 0.
    pub fn of_one_run(mut tests: BTreeMap<String, Vec<Observation>>, timestamp: Option<u64>) -> Self {
        let mut digest = Xxh3Default::new();
        for (name, seen) in &mut tests {
            seen.sort_unstable();
            digest.update(name.as_bytes());
            for seen in seen {
                digest.update(&seen.time.unwrap_or_default().0.to_le_bytes());
                digest.update(&[seen.outcome as u8]);
            }
        }
        Self { runs: vec![RunInfo { timestamp, digest: digest.digest(), commit: None }], tests }
    }

    /// Adds the runs of `other` that are not here yet.
    pub fn merge(&mut self, other: Self) {
        if self.runs.is_empty() {
            *self = other;
            return;
        }
        let known = std::mem::take(&mut self.runs);
        self.runs = known.iter().chain(&other.runs).cloned().sorted().dedup().collect();
        let places = |runs: &[RunInfo]| -> Vec<u32> {
            runs.iter().map(|run| self.runs.partition_point(|earlier| earlier < run) as u32).collect()
        };
        let (own_places, other_places) = (places(&known), places(&other.runs));
        for seen in self.tests.values_mut().flatten() {
            seen.run = own_places[seen.run as usize];
        }
        for (test, observations) in other.tests {
            let own = self.tests.entry(test).or_default();
            let moved =
                observations.into_iter().map(|seen| Observation { run: other_places[seen.run as usize], ..seen });
            let new: Vec<_> = moved.filter(|seen| own.iter().all(|known| known.run != seen.run)).collect();
            own.extend(new);
            own.sort_unstable();
        }
    }

    /// The median over the runs, each of which counts with the median of its reports.
    pub fn time(observations: &[Observation]) -> Option<Micros> {
        let runs = observations.chunk_by(|a, b| a.run == b.run);
        median(runs.filter_map(|run| median(run.iter().filter_map(|seen| seen.time))))
    }
}

fn median(times: impl Iterator<Item = Micros>) -> Option<Micros> {
    let mut times = times.peekable();
    let first = times.next()?;
    if times.peek().is_none() {
        return Some(first);
    }
    let times: Vec<Micros> = times.chain([first]).sorted().collect();
    Some(Micros((times[(times.len() - 1) / 2].0 + times[times.len() / 2].0).div_ceil(2)))
}
