//! Which tests must run with which, from `DEPENDS` and the fixtures.
//!
//! `DEPENDS` only orders tests for CTest, but projects use it where one test reads what another
//! wrote, so it counts as a need. A test that the user's filters leave out is not brought back.

use ctsel_core::index::Ties;
use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};

use super::listing::{Declaration, Listing};

/// The needs of each test that is not disabled.
pub(super) struct Needs<'a> {
    tests: IndexMap<&'a str, TestNeeds<'a>>,
}

#[derive(Default)]
struct TestNeeds<'a> {
    /// The tests whose results it may use.
    depends: IndexSet<&'a str>,
    /// The tests that set up and clean up its fixtures.
    fixtures: IndexSet<&'a str>,
    /// The tests that it waits for, and that are gone, disabled or filtered out.
    absent: IndexSet<&'a str>,
}

/// The tests that have a part in one fixture.
#[derive(Default)]
struct Fixture<'a> {
    /// They set it up or clean it up.
    providers: Vec<&'a str>,
    users: HashSet<&'a str>,
}

impl<'a> Needs<'a> {
    pub fn of(listing: &'a Listing) -> Self {
        let fixtures = fixtures_of(listing);
        let enabled: HashSet<&str> = listing.enabled().map(|test| &*test.name).collect();

        let mut tests: IndexMap<&str, TestNeeds> = IndexMap::new();
        for test in listing.enabled() {
            let needs = tests.entry(&test.name).or_default();
            // A set-up that runs alone must be cleaned up too, and a clean-up may fail without it.
            for fixture in test.requires().chain(provided_by(test)) {
                needs.fixtures.extend(&fixtures[fixture].providers);
            }
            needs.fixtures.shift_remove(test.name.as_str());

            for other in test.depends() {
                let mut cleaned = test.cleans_up();
                let is_only_earlier = cleaned.any(|name| fixtures[name].users.contains(other));
                if !enabled.contains(other) {
                    needs.absent.insert(other);
                } else if !is_only_earlier && !needs.fixtures.contains(other) {
                    needs.depends.insert(other);
                }
            }
        }
        Self { tests }
    }

    /// The tests that should run with this one, without what those need in their turn.
    pub fn of_test(&self, test: &str) -> impl Iterator<Item = &'a str> {
        let needs = self.tests.get(test).into_iter();
        let needs = needs.flat_map(|needs| [&needs.depends, &needs.fixtures, &needs.absent]);
        needs.flatten().copied()
    }

    pub fn ties(&self) -> Ties {
        let mut ties = Ties::default();
        for (test, needs) in &self.tests {
            for needed in &needs.depends {
                ties.add_need(test, needed);
            }
            for fixture in &needs.fixtures {
                ties.add_fixture(test, fixture);
            }
        }
        ties
    }

    /// For each test that runs for a fixture, even indirectly, the tests that it runs for.
    pub fn served_by_fixtures(&self) -> HashMap<&'a str, Vec<&'a str>> {
        let mut served: HashMap<&str, Vec<&str>> = HashMap::default();
        for (&test, needs) in &self.tests {
            for provider in with_all_needs(needs.fixtures.clone(), |name| self.of_test(name)) {
                if provider != test {
                    served.entry(provider).or_default().push(test);
                }
            }
        }
        served
    }
}

/// These tests, those that they need, and so on.
pub(super) fn with_all_needs<'a, Needed: IntoIterator<Item = &'a str>>(
    mut tests: IndexSet<&'a str>,
    needs_of: impl Fn(&'a str) -> Needed,
) -> IndexSet<&'a str> {
    let mut next = 0;
    while let Some(&test) = tests.get_index(next) {
        tests.extend(needs_of(test));
        next += 1;
    }
    tests
}

fn provided_by(test: &Declaration) -> impl Iterator<Item = &str> {
    test.sets_up().chain(test.cleans_up())
}

fn fixtures_of(listing: &Listing) -> HashMap<&str, Fixture<'_>> {
    let mut fixtures: HashMap<&str, Fixture> = HashMap::default();
    for test in listing.enabled() {
        for name in provided_by(test) {
            fixtures.entry(name).or_default().providers.push(&test.name);
        }
        for name in test.requires() {
            fixtures.entry(name).or_default().users.insert(&test.name);
        }
    }
    fixtures
}
