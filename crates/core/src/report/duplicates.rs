//! Tests that add nothing, or next to nothing, to a cheaper one.

use std::cmp::Reverse;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use rayon::prelude::*;
use serde::Serialize;

use super::containers::{self, Covering};
use crate::select::suite::Suite;

/// A test whose lines another test, which takes no longer, hits too.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Contained {
    /// The test.
    pub name: String,
    /// The other.
    pub within: String,
    /// The share of its lines that the other hits, from 0.95 to 1.
    pub share: f64,
}

/// The redundant tests of a suite, by the lines that count.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Duplicates {
    /// The sets of tests with identical coverage, each with its cheapest test first.
    pub identical: Vec<Vec<String>>,
    /// Of the others and of each set's first, those that a cheaper test contains, wholly or nearly.
    pub contained: Vec<Contained>,
    /// Whether every candidate was looked at. If not, there may be more.
    pub exhaustive: bool,
}

impl Duplicates {
    pub(super) fn of(suite: &Suite) -> Self {
        let tests = cheapest_first(suite);
        let mut sets: IndexMap<_, Vec<&Covering>, RandomState> = IndexMap::default();
        for test in &tests {
            sets.entry(&test.rows).or_default().push(test);
        }

        let mut identical = Vec::new();
        for set in sets.values().filter(|set| set.len() > 1) {
            identical.push(suite.names(set.iter().map(|test| test.column)));
        }
        identical.sort_by_key(|set| Reverse(set.len()));

        let distinct: Vec<&Covering> = sets.values().map(|set| set[0]).collect();
        let mut contained = Vec::new();
        let mut exhaustive = true;
        for (test, found) in distinct.iter().zip(containers::find(suite, &distinct)) {
            exhaustive &= found.is_exhaustive;
            if let Some(container) = found.container {
                contained.push(Contained {
                    name: suite.name(test.column).to_owned(),
                    within: suite.name(distinct[container.place].column).to_owned(),
                    share: (test.lines - container.lacking) as f64 / test.lines as f64,
                });
            }
        }
        contained.sort_by(|a, b| b.share.total_cmp(&a.share).then(a.name.cmp(&b.name)));

        Self {
            identical,
            contained,
            exhaustive,
        }
    }
}

/// The tests with lines that count: the cheapest first, and then the broadest.
fn cheapest_first(suite: &Suite) -> Vec<Covering> {
    let problem = &suite.problem;
    let counting = problem.counting_rows();
    let columns = (0..problem.columns.len()).into_par_iter();
    let tests = columns.map(|column| {
        let rows = problem.columns[column].rows.within(&counting);
        let mut lines = 0;
        rows.each_in(&counting, |row| lines += problem.rows[row].weight);
        Covering {
            column,
            rows,
            lines,
        }
    });

    let mut tests: Vec<Covering> = tests.filter(|test| test.lines > 0).collect();
    tests.sort_by_key(|test| (suite.own_cost(test.column), Reverse(test.lines)));
    tests
}
