//! Coverage as plain sets, for tests to compare with.

use std::collections::{BTreeMap, BTreeSet};

use ctsel_base::amount::Micros;
use fastrand::Rng;
use itertools::Itertools;

use super::history::{History, Observation};
use super::{Coverage, CoverageBuilder, Index, Outcome, Run};

/// Each test's files and lines.
pub(super) type Hits = BTreeMap<String, BTreeSet<(String, u32)>>;

/// Some of the first `tests` tests, each with a few stretches of lines.
pub(super) fn random_hits(rng: &mut Rng, tests: usize) -> Hits {
    let mut hits = Hits::new();
    for test in 0..tests {
        if !rng.bool() {
            continue;
        }
        let lines = hits.entry(format!("t{test}")).or_default();
        for _ in 0..rng.u8(..4) {
            let file = format!("f{}", rng.u8(..3));
            let start = rng.u32(1..150);
            let end = start + rng.u32(1..30);
            lines.extend((start..end).map(|line| (file.clone(), line)));
        }
    }
    hits
}

/// Tests with their lines of the file `f`.
pub(super) fn hits(tests: &[(&str, &[u32])]) -> Hits {
    tests
        .iter()
        .map(|(test, lines)| {
            (
                test.to_string(),
                lines.iter().map(|&line| ("f".into(), line)).collect(),
            )
        })
        .collect()
}

pub(super) fn names<const N: usize>(names: [&str; N]) -> BTreeSet<String> {
    names.map(String::from).into()
}

impl Coverage {
    pub(super) fn of(hits: &Hits) -> Self {
        let builder = CoverageBuilder::default();
        for (test, lines) in hits {
            builder.add(test, lines.iter().cloned().into_group_map());
        }
        builder.finish()
    }

    pub(super) fn hits(&self) -> Hits {
        let mut hits = Hits::new();
        for test in self.test_ids() {
            let lines = hits.entry(self.name(test).to_owned()).or_default();
            for (file, runs) in self.lines_of(test) {
                let numbers = runs.iter().flat_map(Run::lines);
                lines.extend(numbers.map(|line| (file.to_string(), line)));
            }
        }
        hits
    }
}

impl History {
    /// One run, in which each test takes a microsecond.
    pub(super) fn of(timestamp: Option<u64>, outcomes: &[(&str, Outcome)]) -> Self {
        let mut tests = BTreeMap::<String, Vec<_>>::new();
        for &(test, outcome) in outcomes {
            tests.entry(test.into()).or_default().push(Observation {
                run: 0,
                time: Some(Micros(1)),
                outcome,
            });
        }
        Self::of_one_run(tests, timestamp)
    }
}

impl Index {
    pub(super) fn of(tests: &[(&str, &[u32])]) -> Self {
        Coverage::of(&hits(tests)).into()
    }

    pub(super) fn with_run(mut self, timestamp: Option<u64>, outcomes: &[(&str, Outcome)]) -> Self {
        self.add_history(History::of(timestamp, outcomes));
        self
    }

    pub(super) fn at(mut self, commit: &str) -> Self {
        self.set_commit(commit);
        self
    }
}
