//! The history's section.

use ctsel_base::amount::Micros;
use serde::{Deserialize, Serialize};

use crate::index::history::{History, Observation, Outcome, RunInfo};
use crate::index::store::encoding::{Streamed, decode, encode};

/// `Tests` is a list of names, each with a list of [`StoredObservation`]. It can be large, so it
/// is streamed when written.
#[derive(Serialize, Deserialize)]
struct StoredHistory<Tests> {
    runs: Vec<StoredRunInfo>,
    tests: Tests,
}

type ReadTests = Vec<(String, Vec<StoredObservation>)>;

#[derive(Serialize, Deserialize)]
struct StoredRunInfo {
    timestamp: Option<u64>,
    sequence: u32,
    digest: u64,
    commit: Option<String>,
}

#[derive(Serialize)]
struct StoredIdentity<'a> {
    digest: u64,
    commit: Option<&'a str>,
}

#[derive(Serialize, Deserialize)]
struct StoredObservation {
    run: u32,
    micros: Option<u64>,
    outcome: StoredOutcome,
}

#[derive(Serialize, Deserialize)]
enum StoredOutcome {
    Skipped,
    Passed,
    Flaky,
    Failed,
}

pub(super) fn write(history: &History) -> Vec<u8> {
    let tests = history.tests.iter().map(|(test, seen)| {
        let seen = seen.iter().map(StoredObservation::of);
        (test, Streamed(seen))
    });
    encode(&StoredHistory {
        runs: history.runs.iter().map(StoredRunInfo::of).collect(),
        tests: Streamed(tests),
    })
}

/// The bytes that stand for a run in a digest.
pub(super) fn write_identity(run: &RunInfo) -> Vec<u8> {
    let identity = run.identity();
    encode(&StoredIdentity {
        digest: identity.digest,
        commit: identity.commit,
    })
}

pub(super) fn read(body: &[u8]) -> Option<History> {
    let stored: StoredHistory<ReadTests> = decode(body)?;
    let mut observations = stored.tests.iter().flat_map(|(_, seen)| seen);
    if observations.any(|seen| seen.run as usize >= stored.runs.len()) {
        return None;
    }

    let tests = stored.tests.into_iter().map(|(test, seen)| {
        let seen = seen.into_iter().map(StoredObservation::restore);
        (test, seen.collect())
    });
    Some(History {
        runs: stored
            .runs
            .into_iter()
            .map(StoredRunInfo::restore)
            .collect(),
        tests: tests.collect(),
    })
}

impl StoredRunInfo {
    fn of(run: &RunInfo) -> Self {
        Self {
            timestamp: run.timestamp,
            sequence: run.sequence,
            digest: run.digest,
            commit: run.commit.clone(),
        }
    }

    fn restore(self) -> RunInfo {
        RunInfo {
            timestamp: self.timestamp,
            sequence: self.sequence,
            digest: self.digest,
            commit: self.commit,
        }
    }
}

impl StoredObservation {
    fn of(seen: &Observation) -> Self {
        Self {
            run: seen.run,
            micros: seen.time.map(|time| time.0),
            outcome: match seen.outcome {
                Outcome::Skipped => StoredOutcome::Skipped,
                Outcome::Passed => StoredOutcome::Passed,
                Outcome::Flaky => StoredOutcome::Flaky,
                Outcome::Failed => StoredOutcome::Failed,
            },
        }
    }

    fn restore(self) -> Observation {
        Observation {
            run: self.run,
            time: self.micros.map(Micros),
            outcome: match self.outcome {
                StoredOutcome::Skipped => Outcome::Skipped,
                StoredOutcome::Passed => Outcome::Passed,
                StoredOutcome::Flaky => Outcome::Flaky,
                StoredOutcome::Failed => Outcome::Failed,
            },
        }
    }
}
