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
                Event::Listed {
                    id,
                    test,
                    is_chosen: true,
                } => {
                    outcomes.record(id, test);
                }
                Event::Started(node) => outcomes.advance(node, Progress::Running),
                Event::Ended { node, outcome, .. } => {
                    outcomes.advance(node, Progress::Ended);
                    outcomes.spread(node, *outcome);
                }
                _ => {}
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

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn listed(id: &str) -> Value {
        json!({"listed": {"id": id, "test": id, "is_chosen": true}})
    }

    fn ended(id: &str, outcome: &str) -> Value {
        let node = json!({"id": id, "at": 0, "is_container": id.ends_with("Class")});
        json!({"ended": {"node": node, "outcome": outcome}})
    }

    fn outcomes(events: &[Value]) -> Vec<Outcome> {
        let events: Vec<Event> = serde_json::from_value(events.into()).unwrap();
        let outcomes = Outcomes::of(&events);
        outcomes.results().map(|result| result.outcome).collect()
    }

    #[test]
    fn only_a_pass_of_the_node_that_failed_is_flaky() {
        let mut events = vec![listed("a"), ended("a/1", "failed"), ended("a/2", "failed")];
        events.extend([ended("a/3", "passed"), listed("a"), ended("a/1", "passed")]);
        assert_eq!(outcomes(&events), [Outcome::Failed]);
        events.push(ended("a/2", "skipped"));
        assert_eq!(outcomes(&events), [Outcome::Failed]);
        events.push(ended("a/2", "passed"));
        assert_eq!(outcomes(&events), [Outcome::Flaky]);
    }

    #[test]
    fn a_class_that_passes_on_a_retry_makes_its_own_tests_flaky() {
        let mut events = vec![listed("Class/a"), listed("Class/b"), listed("Class2/a")];
        events.extend([ended("Class", "failed"), ended("Class2/a", "passed")]);
        events.extend([ended("Class/a", "passed"), ended("Class/b", "failed")]);
        events.push(ended("Class", "passed"));
        assert_eq!(
            outcomes(&events),
            [Outcome::Flaky, Outcome::Failed, Outcome::Passed]
        );
    }
}
