//! What moved, appeared and went between two rankings.

use std::cmp::Reverse;
use std::io::{self, Write};

use ctsel_base::table::{Format, Table, write_json};
use foldhash::HashMap;
use serde::Serialize;

use super::model::Plan;

/// One test's places, counted from 1.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Move {
    /// The test.
    pub name: String,
    /// Its old place.
    pub from: Option<usize>,
    /// Its new place.
    pub to: Option<usize>,
}

/// The differences between two rankings.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Comparison {
    /// The tests whose place among those in both has changed, the furthest first.
    pub moved: Vec<Move>,
    /// The tests that only the new one has.
    pub appeared: Vec<Move>,
    /// The tests that only the old one has.
    pub went: Vec<Move>,
}

impl Move {
    fn distance(&self) -> Option<usize> {
        Some(self.from?.abs_diff(self.to?))
    }
}

impl Comparison {
    /// Compares two plans.
    pub fn new(old: &Plan, new: &Plan) -> Self {
        let old_places = places(old);
        let new_places = places(new);
        let move_of = |name: &str| Move {
            name: name.to_owned(),
            from: old_places.get(name).copied(),
            to: new_places.get(name).copied(),
        };

        let mut comparison = Self::default();
        let mut in_both = Vec::new();
        for test in &old.tests {
            if new_places.contains_key(&*test.name) {
                in_both.push(&test.name);
            } else {
                comparison.went.push(move_of(&test.name));
            }
        }

        // A test that is only pushed along by one that appeared or went has not moved.
        let mut in_old_order = in_both.into_iter();
        for test in &new.tests {
            if !old_places.contains_key(&*test.name) {
                comparison.appeared.push(move_of(&test.name));
            } else if in_old_order.next() != Some(&test.name) {
                comparison.moved.push(move_of(&test.name));
            }
        }
        comparison
            .moved
            .sort_by_key(|test| Reverse(test.distance()));
        comparison
    }

    /// Prints the differences.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Json => write_json(self, out),
            _ => self.table().write(format, out),
        }
    }

    fn table(&self) -> Table {
        let mut rows = Vec::new();
        for (change, tests) in [
            ("appeared", &self.appeared),
            ("went", &self.went),
            ("moved", &self.moved),
        ] {
            for test in tests {
                rows.push(vec![
                    change.to_owned(),
                    cell(test.from),
                    cell(test.to),
                    test.name.clone(),
                ]);
            }
        }
        Table {
            header: vec!["change", "from", "to", "name"],
            text_columns: vec![0, 3],
            rows,
        }
    }
}

fn places(plan: &Plan) -> HashMap<&str, usize> {
    let names = plan.tests.iter().map(|test| &*test.name);
    names.zip(1..).collect()
}

fn cell(place: Option<usize>) -> String {
    place.map(|place| place.to_string()).unwrap_or_default()
}
