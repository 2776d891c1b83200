//! Puts what ties tests together into their problem: set-ups, needs, fixtures and groups.
//!
//! A fixture is a test that runs on every machine whose tests need it. So its time is a set-up of
//! those tests and of itself, and its own column costs nothing.

use std::collections::BTreeSet;

use ctsel_base::amount::Micros;
use ctsel_base::error::{Error, Result};
use ctsel_base::term::Term;
use ctsel_solve::{Problem, Sets};
use foldhash::HashMap;

use super::options::Together;
use crate::index::{Index, TestId};

/// The tests that prepare for others or clean up after them.
#[derive(Default)]
pub(crate) struct Fixtures {
    /// The set-up that stands for each fixture's time.
    setups: HashMap<usize, usize>,
    /// For each test that has any, its fixtures and all that those need.
    of_tests: HashMap<usize, Vec<usize>>,
}

impl Fixtures {
    pub fn is_empty(&self) -> bool {
        self.setups.is_empty()
    }

    pub fn of(&self, column: usize) -> &[usize] {
        self.of_tests.get(&column).map_or(&[], Vec::as_slice)
    }

    /// The set-up that stands for a test's time, if the test is a fixture.
    pub fn setup_for(&self, column: usize) -> Option<usize> {
        self.setups.get(&column).copied()
    }
}

/// Ties the columns of a problem that has one for each test of the index.
pub(super) struct Tying<'a> {
    pub index: &'a Index,
    pub problem: &'a mut Problem,
    /// Without times, costs count tests, and a set-up has no cost to add.
    pub has_times: bool,
}

impl Tying<'_> {
    pub fn run(mut self, keep_together: Option<(Together, Micros)>) -> Result<Fixtures> {
        let mut groups = self.add_recorded_ties();
        if let Some((together, time)) = keep_together {
            groups.extend(self.keep_together(together, time)?);
        }
        self.add_groups(&groups);
        let fixtures = self.add_fixtures();

        for column in &mut self.problem.columns {
            column.setups.sort_unstable();
            column.setups.dedup();
        }
        Ok(fixtures)
    }

    /// The column of a test, unless the index no longer has it.
    fn column_of(&self, test: &str) -> Option<usize> {
        Some(self.index.coverage().test_id(test)?.index())
    }

    fn new_setup(&mut self, cost: u64) -> usize {
        self.problem.setups.push(cost);
        self.problem.setups.len() - 1
    }

    /// Adds the set-ups and needs of the index, and returns the members of each of its groups.
    fn add_recorded_ties(&mut self) -> Vec<Vec<usize>> {
        let ties = &self.index.ties;
        let mut setups = HashMap::default();
        for name in ties.setups.keys() {
            let time = ties.time_of(name);
            if self.has_times && time.0 > 0 {
                setups.insert(name, self.new_setup(time.0));
            }
        }

        let mut groups = Groups::default();
        for (test, own) in &ties.tests {
            let Some(column) = self.column_of(test) else {
                continue;
            };
            let needs = own.needs.iter().filter_map(|needed| self.column_of(needed));
            self.problem.columns[column].needs = needs.filter(|&needed| needed != column).collect();
            let used = own.setups.iter().filter_map(|name| setups.get(name));
            self.problem.columns[column].setups.extend(used);
            for group in &own.groups {
                groups.entry(group).or_default().push(column);
            }
        }
        groups.into_values().collect()
    }

    /// Gives each file or class a set-up of this `time`, and returns the members of each.
    fn keep_together(&mut self, together: Together, time: Micros) -> Result<Vec<Vec<usize>>> {
        let mut groups = Groups::default();
        for test in self.index.coverage().test_ids() {
            if let Some(group) = group_of(self.index, together, test) {
                groups.entry(group).or_default().push(test.index());
            }
        }

        if groups.is_empty() {
            return Err(Error::usage(format!(
                "{} finds no file or class in the tests' names",
                Term::KeepTogether
            )));
        }
        if time > Micros::LONGEST_TEST || (time.0 > 0 && !self.has_times) {
            return Err(Error::usage(format!(
                "{} must be under a year, and needs the tests' times from {}",
                Term::SetupTime,
                Term::Results
            )));
        }

        for members in groups.values().filter(|_| time.0 > 0) {
            let setup = self.new_setup(time.0);
            for &column in members {
                self.problem.columns[column].setups.push(setup);
            }
        }
        Ok(groups.into_values().collect())
    }

    /// Groups that have a test in common become one.
    fn add_groups(&mut self, groups: &[Vec<usize>]) {
        if groups.is_empty() {
            return;
        }
        let mut sets = Sets::new(self.problem.columns.len());
        for members in groups {
            for &column in members {
                sets.unite(column, members[0]);
            }
        }

        let mut numbers = HashMap::default();
        for &column in groups.iter().flatten() {
            let next = numbers.len();
            let number = *numbers.entry(sets.leader_of(column)).or_insert(next);
            self.problem.columns[column].group = Some(number);
        }
    }

    fn add_fixtures(&mut self) -> Fixtures {
        let ties = &self.index.ties;
        let mut fixtures = Fixtures::default();
        for (test, own) in ties
            .tests
            .iter()
            .filter(|(_, own)| !own.fixtures.is_empty())
        {
            let Some(column) = self.column_of(test) else {
                continue;
            };
            let mut names = BTreeSet::new();
            for fixture in &own.fixtures {
                names.insert(fixture.as_str());
                names.extend(ties.required_by(fixture));
            }
            names.remove(test.as_str());

            let columns: Vec<usize> = names
                .iter()
                .filter_map(|name| self.column_of(name))
                .collect();
            for &fixture in &columns {
                if fixtures.setup_for(fixture).is_none() {
                    fixtures
                        .setups
                        .insert(fixture, self.turn_into_setup(fixture));
                }
                let setups = self.problem.columns[fixture].setups.clone();
                self.problem.columns[column].setups.extend(setups);
            }
            fixtures.of_tests.insert(column, columns);
        }
        fixtures
    }

    fn turn_into_setup(&mut self, column: usize) -> usize {
        let setup = self.new_setup(self.problem.columns[column].cost);
        self.problem.columns[column].cost = 0;
        self.problem.columns[column].setups.push(setup);
        setup
    }
}

/// The members of each group, by its name.
type Groups<'a> = indexmap::IndexMap<&'a str, Vec<usize>, foldhash::fast::RandomState>;

/// The file or class of a test.
pub(super) fn group_of(index: &Index, together: Together, test: TestId) -> Option<&str> {
    match together {
        Together::Class => index.class_of(test),
        // Where the names show no file, the outermost class is the nearest thing to one.
        Together::File => index
            .file_of(test)
            .or_else(|| index.class_of(test)?.split('$').next()),
    }
}
