//! What moved, appeared and went between two rankings.

use std::io::{self, Write};

use ctsel_base::table::{Format, Table, write_json};
use foldhash::HashMap;
use serde::Serialize;

use super::Plan;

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

impl Comparison {
    /// Compares two plans.
    pub fn new(old: &Plan, new: &Plan) -> Self {
        let [was, is] = [old, new].map(|plan| {
            plan.tests
                .iter()
                .map(|test| &test.name)
                .zip(1..)
                .collect::<HashMap<_, usize>>()
        });
        let [before, after] = [old, new].map(|plan| {
            let places = |name: &String| Move {
                name: name.clone(),
                from: was.get(name).copied(),
                to: is.get(name).copied(),
            };
            plan.tests
                .iter()
                .map(|test| places(&test.name))
                .partition::<Vec<_>, _>(|test| test.from.is_some() && test.to.is_some())
        });
        // A test that is only pushed along by one that appeared or went has not moved.
        let mut moved: Vec<Move> = after
            .0
            .into_iter()
            .zip(before.0)
            .filter(|(now, then)| now != then)
            .map(|(now, _)| now)
            .collect();
        moved.sort_by_key(|test| {
            std::cmp::Reverse(test.from.zip(test.to).map(|(from, to)| from.abs_diff(to)))
        });
        Self {
            moved,
            appeared: after.1,
            went: before.1,
        }
    }

    /// Prints the differences.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        let kinds = [
            ("appeared", &self.appeared),
            ("went", &self.went),
            ("moved", &self.moved),
        ];
        let place = |place: Option<usize>| place.map(|place| place.to_string()).unwrap_or_default();
        let rows = kinds.iter().flat_map(|(kind, tests)| {
            tests.iter().map(|test| {
                vec![
                    kind.to_string(),
                    place(test.from),
                    place(test.to),
                    test.name.clone(),
                ]
            })
        });
        let table = Table {
            header: vec!["change", "from", "to", "name"],
            text_columns: vec![0, 3],
            rows: rows.collect(),
        };
        match format {
            Format::Json => write_json(self, out),
            _ => table.write(format, out),
        }
    }
}
