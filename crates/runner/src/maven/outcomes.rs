//! How each test of one JVM ended.
//!
//! A test's outcome is the worst of those of the nodes that bear on it: its own, those inside it, and
//! the classes around it. Surefire retries a node under its id, so only a node that passes after its
//! own failure is flaky.

use std::collections::BTreeMap;

use ctsel_core::index::Outcome;
use foldhash::HashMap;

use super::event::{Event, Node, ancestors};

/// The tests that were let run, by id.
#[derive(Default)]
pub(super) struct Outcomes<'a> {
    tests: BTreeMap<&'a str, Record<'a>>,
}

/// How a test ended.
pub(super) struct TestResult<'a> {
    pub id: &'a str,
    pub test: &'a str,
    pub outcome: Outcome,
    /// Whether the JVM stopped while the test ran.
    pub is_cut_short: bool,
}

#[derive(Default)]
struct Record<'a> {
    test: &'a str,
    progress: Progress,
    /// The outcomes of the nodes that bear on the test, by id.
    nodes: HashMap<&'a str, Outcome>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Progress {
    #[default]
    Waiting,
    Running,
    Ended,
}

impl<'a> Outcomes<'a> {
    pub fn of(events: &'a [Event]) -> Self {
        let mut outcomes = Self::default();
        for event in events {
            match event {
                Event::Listed { id, test, is_chosen: true } => {
                    outcomes.record(id, test);
                }
                Event::Started(node) => outcomes.advance(node, Progress::Running),
                Event::Ended { node, outcome, .. } => {
                    outcomes.advance(node, Progress::Ended);
                    outcomes.spread(node, *outcome);
                }
                Event::Listed { .. } | Event::Deselected { .. } => {}
            }
        }
        outcomes
    }

    /// The tests that have an outcome.
    pub fn results(&self) -> impl Iterator<Item = TestResult<'a>> {
        self.tests.iter().filter_map(|(id, record)| {
            Some(TestResult {
                id,
                test: record.test,
                outcome: record.outcome()?,
                is_cut_short: record.progress == Progress::Running,
            })
        })
    }

    fn record(&mut self, id: &'a str, test: &'a str) -> &mut Record<'a> {
        let record = self.tests.entry(id).or_default();
        record.test = test;
        record
    }

    fn advance(&mut self, node: &'a Node, progress: Progress) {
        if let Some(test) = &node.test {
            self.record(&node.id, test).progress = progress;
        }
    }

    /// Gives a node's outcome to the test that it is or lies in, or else to the tests inside it.
    fn spread(&mut self, node: &'a Node, outcome: Outcome) {
        let id = node.id.as_str();
        for holder in std::iter::once(id).chain(ancestors(id)) {
            if let Some(record) = self.tests.get_mut(holder) {
                return record.note(node, outcome);
            }
        }

        let prefix = format!("{id}/");
        let later = self.tests.range_mut(id..);
        for (test_id, record) in later.take_while(|(test_id, _)| test_id.starts_with(id)) {
            if test_id.starts_with(&prefix) {
                record.note(node, outcome);
            }
        }
    }
}

impl<'a> Record<'a> {
    fn note(&mut self, node: &'a Node, outcome: Outcome) {
        let earlier = self.nodes.get(node.id.as_str()).copied();
        let outcome = match (earlier, outcome) {
            (Some(Outcome::Failed), Outcome::Passed) => Outcome::Flaky,
            (Some(earlier), _) => earlier.max(outcome),
            // That a container passed says nothing about the nodes in it.
            (None, Outcome::Passed) if node.is_container => return,
            (None, _) => outcome,
        };
        self.nodes.insert(&node.id, outcome);
    }

    fn outcome(&self) -> Option<Outcome> {
        let worst = self.nodes.values().copied().max();
        match self.progress {
            Progress::Waiting => worst,
            Progress::Running => Some(Outcome::Failed),
            // A factory may make no tests.
            Progress::Ended => worst.or(Some(Outcome::Passed)),
        }
    }
}
