//! Splits the time of one JVM between the tests and the set-ups of their classes.
//!
//! JUnit reports no hooks, only when classes and tests start and end, so the gaps tell the rest. A
//! class's set-up is the gap before it, the gap before the first thing in it, and the gap before its
//! end: these hold its static initialisers and its hooks. The gap before any other test is that test's,
//! as JUnit makes its instance there. The first test's instance is taken to cost the least of those.

use ctsel_base::amount::Micros;
use ctsel_core::index::Ties;
use foldhash::HashMap;

use super::event::{Event, Node, ancestors};

/// Tests and classes by id. All times are in microseconds.
#[derive(Default)]
pub(super) struct Times<'a> {
    tests: HashMap<&'a str, TestTime<'a>>,
    classes: HashMap<&'a str, ClassTime<'a>>,
    /// When the last gap began.
    last: u64,
}

struct TestTime<'a> {
    name: &'a str,
    start: u64,
    /// `None` if the gap before the test went to its class.
    gap: Option<u64>,
    /// From its start to its end.
    length: Option<u64>,
}

#[derive(Default)]
struct ClassTime<'a> {
    name: &'a str,
    gaps: u64,
    /// Whether a test or a class has started in it.
    is_open: bool,
    has_ended: bool,
    /// The shortest gap before one of its tests.
    instance: Option<u64>,
}

impl<'a> Times<'a> {
    /// A retry does not count.
    pub fn of(events: &'a [Event]) -> Self {
        let mut times = Self::default();
        for event in events {
            match event {
                Event::Started(node) => times.start(node),
                Event::Ended { node, .. } => times.end(node),
                _ => {}
            }
        }
        times
    }

    /// A test's own time, if it ran to its end.
    pub fn of_test(&self, id: &str) -> Option<Micros> {
        let test = self.tests.get(id)?;
        let class = self.classes_around(id).next();
        let gap = test.gap.or(class.and_then(|class| class.instance));
        Some(Micros(test.length? + gap.unwrap_or_default()))
    }

    /// Gives each test the set-ups of the classes around it.
    pub fn add_setups(&self, ties: &mut Ties) {
        // A class may stand in the tree more than once, as in a suite.
        let mut totals: HashMap<&str, u64> = HashMap::default();
        for class in self.classes.values() {
            let first_instance = class.instance.unwrap_or_default();
            *totals.entry(class.name).or_default() += class.gaps.saturating_sub(first_instance);
        }
        for (class, total) in totals {
            ties.time_setup(&setup_of(class), Micros(total));
        }
        for (id, test) in &self.tests {
            for class in self.classes_around(id) {
                ties.add_setup(test.name, &setup_of(class.name));
            }
        }
    }

    fn classes_around(&self, id: &str) -> impl Iterator<Item = &ClassTime<'a>> {
        ancestors(id).filter_map(|ancestor| self.classes.get(ancestor))
    }

    fn nearest_class(&mut self, id: &str) -> Option<&mut ClassTime<'a>> {
        let nearest = ancestors(id).find(|ancestor| self.classes.contains_key(ancestor))?;
        self.classes.get_mut(nearest)
    }

    fn take_gap(&mut self, node: &Node) -> u64 {
        let began = std::mem::replace(&mut self.last, node.at);
        node.at.saturating_sub(began)
    }

    fn start(&mut self, node: &'a Node) {
        let id = node.id.as_str();
        let is_engine = ancestors(id).next().is_none();
        if is_engine || self.tests.contains_key(id) || self.classes.contains_key(id) {
            self.last = node.at;
        } else if let Some(name) = &node.class {
            let gaps = self.gap_before(node).unwrap_or_default();
            let class = ClassTime {
                name,
                gaps,
                ..ClassTime::default()
            };
            self.classes.insert(id, class);
        } else if let Some(name) = &node.test {
            let gap = self.gap_before(node);
            if let Some(class) = self.nearest_class(id) {
                class.instance = class.instance.into_iter().chain(gap).min();
            }
            let test = TestTime {
                name,
                start: node.at,
                gap,
                length: None,
            };
            self.tests.insert(id, test);
        }
    }

    /// The gap before a class or a test, unless it is the first in a class, which then gets the gap.
    fn gap_before(&mut self, node: &Node) -> Option<u64> {
        let gap = self.take_gap(node);
        match self.nearest_class(&node.id) {
            Some(class) if !class.is_open => {
                class.is_open = true;
                class.gaps += gap;
                None
            }
            _ => Some(gap),
        }
    }

    fn end(&mut self, node: &Node) {
        let id = node.id.as_str();
        if let Some(test) = self.tests.get_mut(id) {
            test.length
                .get_or_insert(node.at.saturating_sub(test.start));
            self.last = node.at;
        } else if let Some(class) = self.classes.get_mut(id) {
            if !class.has_ended {
                class.gaps += node.at.saturating_sub(self.last);
            }
            class.has_ended = true;
            self.last = node.at;
        }
    }
}

fn setup_of(class: &str) -> String {
    format!("class {class}")
}
