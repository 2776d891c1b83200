//! The set-ups that reports show: the time of a suite that is in none of its cases or inner suites.
//!
//! That is the least that a set-up can have taken. Where cases ran side by side, their times add up
//! to more than they took, and hide some or all of it.

use std::collections::BTreeMap;

use ctsel_base::amount::Micros;
use foldhash::HashMap;

use super::join::Joined;
use super::naming::Rule;
use crate::index::Ties;
use crate::index::history::median;
use crate::read::entry::{Entry, Report};

/// Gathers the ties of one run, report by report.
#[derive(Default)]
pub(super) struct ReportedTies {
    ties: Ties,
    /// Each set-up's time, wherever it ran.
    times: BTreeMap<String, Vec<Micros>>,
}

/// What stands directly in a suite.
#[derive(Clone, Default)]
struct Contents<'a> {
    /// The sum of the times of its cases and inner suites.
    time: Micros,
    /// How many times that is a sum of.
    parts: u64,
    /// The first, by name, of the tests that are in it or in an inner suite.
    first_test: Option<&'a str>,
    /// The class or file of each case, as far as they are alike.
    source: Source<'a>,
    /// Whether its cases are parts of a test that is a whole file, and has the file's time.
    is_one_test: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Source<'a> {
    #[default]
    NoCases,
    One(&'a str),
    Several,
}

impl<'a> Contents<'a> {
    fn add_case(&mut self, entry: &'a Entry, joined: &'a Joined, zero: Micros) {
        if let Some(time) = entry.time {
            // A test is charged this much for a time of zero.
            self.add_time(if time.0 == 0 { zero } else { time });
        }
        self.add_test(&joined.test);
        self.is_one_test |= joined.rule == Rule::File;

        let source = entry.source_file().or(entry.outer_class());
        self.source = match (self.source, source) {
            (Source::NoCases, Some(source)) => Source::One(source),
            (Source::One(same), Some(source)) if same == source => self.source,
            _ => Source::Several,
        };
    }

    fn add_time(&mut self, time: Micros) {
        self.time.0 = self.time.0.saturating_add(time.0);
        self.parts += 1;
    }

    fn add_test(&mut self, test: &'a str) {
        self.first_test = Some(self.first_test.map_or(test, |first| first.min(test)));
    }

    /// What is left of the suite's time, unless rounding each time by `zero` explains it.
    fn rest_of(&self, suite_time: Micros, zero: Micros) -> Micros {
        let rest = suite_time.0.saturating_sub(self.time.0);
        let rounding = zero.0 * (self.parts + 1);
        Micros(if rest > rounding { rest } else { 0 })
    }
}

impl ReportedTies {
    /// `joined` has the test of each of the report's entries.
    pub fn add(&mut self, report: &Report, joined: &[Joined]) {
        let contents = contents_of_suites(report, joined);
        let names = names_of_setups(report, &contents);

        // A time of zero is kept too, so that it can outweigh those of earlier runs.
        let mut is_timed = vec![false; report.suites.len()];
        for (place, suite) in report.suites.iter().enumerate() {
            let contents = &contents[place];
            if let Some(time) = suite.time
                && suite.shares_setup
                && contents.first_test.is_some()
                && !contents.is_one_test
            {
                let times = self.times.entry(names[place].clone()).or_default();
                times.push(contents.rest_of(time, report.zero));
                is_timed[place] = true;
            }
        }

        for (entry, joined) in report.entries.iter().zip(joined) {
            if let Some(group) = &entry.group {
                self.ties.add_group(&joined.test, group);
            }
            let around = std::iter::successors(entry.suite, |&place| report.suites[place].outer);
            for place in around.filter(|&place| is_timed[place]) {
                self.ties.add_setup(&joined.test, &names[place]);
            }
        }
    }

    /// A set-up that ran on several shards or platforms takes the median of its times.
    pub fn finish(mut self) -> Ties {
        for (setup, times) in self.times {
            let time = median(times.into_iter()).unwrap_or_default();
            self.ties.time_setup(&setup, time);
        }
        self.ties
    }
}

fn contents_of_suites<'a>(report: &'a Report, joined: &'a [Joined]) -> Vec<Contents<'a>> {
    let mut contents = vec![Contents::default(); report.suites.len()];
    for (entry, joined) in report.entries.iter().zip(joined) {
        if let Some(place) = entry.suite {
            contents[place].add_case(entry, joined, report.zero);
        }
    }

    // An inner suite stands after its outer one, so it is whole when its turn comes.
    for (place, suite) in report.suites.iter().enumerate().rev() {
        let Some(outer) = suite.outer else {
            continue;
        };
        let inner = contents[place].clone();
        contents[outer].add_time(suite.time.unwrap_or(inner.time));
        if let Some(test) = inner.first_test {
            contents[outer].add_test(test);
        }
    }
    contents
}

/// A name for each suite's set-up, which it also has in another shard's or night's report.
///
/// That is the suite's own name, with the class or file of its cases. Where they have no such thing
/// in common, and other suites have the same name, the first test tells them apart.
fn names_of_setups(report: &Report, contents: &[Contents]) -> Vec<String> {
    let mut uses = HashMap::<&str, usize>::default();
    for suite in &report.suites {
        *uses.entry(&suite.name).or_default() += 1;
    }

    let mut names = Vec::new();
    for (suite, contents) in report.suites.iter().zip(contents) {
        let name = &suite.name;
        names.push(match (contents.source, contents.first_test) {
            (Source::One(source), _) if source == name => format!("suite {name}"),
            (Source::One(source), _) => format!("suite {name} in {source}"),
            (_, Some(test)) if uses[&**name] > 1 => format!("suite {name} with {test}"),
            _ => format!("suite {name}"),
        });
    }
    names
}
