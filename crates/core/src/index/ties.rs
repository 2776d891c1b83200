//! What ties tests to each other: the set-ups that they share, and the tests that they need.

use std::collections::{BTreeMap, BTreeSet};

use ctsel_base::amount::Micros;

use super::history::median;

/// How many of a set-up's latest times count.
const KEPT_TIMES: usize = 10;

/// The ties between a suite's tests.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Ties {
    /// For each set-up, its time in the latest runs, the oldest first.
    pub(crate) setups: BTreeMap<String, Vec<Micros>>,
    /// The tests that have any tie.
    pub(crate) tests: BTreeMap<String, TestTies>,
    /// See [`Ties::add_listing`].
    pub(crate) listings: BTreeMap<String, String>,
}

/// What one test needs besides its own time.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct TestTies {
    /// Work that a machine does once for all its tests that use it.
    pub setups: BTreeSet<String>,
    /// Tests that must run before it, on its machine.
    pub needs: BTreeSet<String>,
    /// Tests that prepare for it or clean up after it. They run on every machine that needs them.
    pub fixtures: BTreeSet<String>,
    /// Tests with a group in common share a machine.
    pub groups: BTreeSet<String>,
}

impl Ties {
    /// Records how long a set-up takes, with its teardown. Of several times in one run, as from
    /// several workers, the longest counts.
    ///
    /// The name must be the same in every run, and tell the set-up from all others of the project.
    pub fn time_setup(&mut self, setup: &str, time: Micros) {
        let time = time.min(Micros::LONGEST_TEST);
        let longest = time.max(self.time_of(setup));
        self.setups.insert(setup.to_owned(), vec![longest]);
    }

    /// Records that a test uses a set-up, whose time is not part of the test's own.
    pub fn add_setup(&mut self, test: &str, setup: &str) {
        self.of(test).setups.insert(setup.to_owned());
    }

    /// Records that a test uses the result of another, which must run before it on its machine.
    pub fn add_need(&mut self, test: &str, needed: &str) {
        self.of(test).needs.insert(needed.to_owned());
    }

    /// Records that `fixture` is a test that prepares for `test` or cleans up after it, and that
    /// may run on several machines.
    pub fn add_fixture(&mut self, test: &str, fixture: &str) {
        self.of(test).fixtures.insert(fixture.to_owned());
    }

    /// Records that a test must share a machine with the others of a group.
    pub fn add_group(&mut self, test: &str, group: &str) {
        self.of(test).groups.insert(group.to_owned());
    }

    /// Records how a runner came to list its tests, in a text that only it reads. Plans hand that
    /// back to it, so that it need not load a file just to look for new tests.
    pub fn add_listing(&mut self, key: String, listing: String) {
        self.listings.insert(key, listing);
    }

    fn of(&mut self, test: &str) -> &mut TestTies {
        self.tests.entry(test.to_owned()).or_default()
    }

    /// The median of a set-up's latest times.
    pub(crate) fn time_of(&self, setup: &str) -> Micros {
        let times = self.setups.get(setup).into_iter().flatten();
        median(times.copied()).unwrap_or_default()
    }

    /// Takes in the ties of another part of the same run. Their order makes no difference.
    pub fn merge(&mut self, other: Self) {
        for (setup, times) in other.setups {
            let own = self.setups.entry(setup).or_default();
            let rank = |times: &[Micros]| (times.len(), times.to_vec());
            if rank(&times) > rank(own) {
                *own = times;
            }
        }
        for (key, listing) in other.listings {
            let own = self.listings.entry(key).or_default();
            if listing > *own {
                *own = listing;
            }
        }
        for (test, ties) in other.tests {
            let own = self.tests.entry(test).or_default();
            own.setups.extend(ties.setups);
            own.needs.extend(ties.needs);
            own.fixtures.extend(ties.fixtures);
            own.groups.extend(ties.groups);
        }
    }

    /// Takes in a later run. Its tests have only the ties that it gives them, and so have those
    /// for which `is_renewed` holds.
    pub(super) fn update(&mut self, later: Self, is_renewed: impl Fn(&str) -> bool) {
        self.tests.retain(|test, _| !is_renewed(test));
        self.tests.extend(later.tests);
        self.listings.extend(later.listings);
        for (setup, times) in later.setups {
            let own = self.setups.entry(setup).or_default();
            own.extend(times);
            own.drain(..own.len().saturating_sub(KEPT_TIMES));
        }
        self.drop_unused_setups();
    }

    /// Forgets the ties of the tests that are not kept. Another test may still name one as needed:
    /// a test that no longer exists is passed over when a plan is made.
    pub fn retain_tests(&mut self, is_kept: impl Fn(&str) -> bool) {
        self.tests.retain(|test, _| is_kept(test));
        self.drop_unused_setups();
    }

    fn drop_unused_setups(&mut self) {
        let tests = self.tests.values();
        let used: BTreeSet<&String> = tests.flat_map(|ties| &ties.setups).collect();
        self.setups.retain(|setup, _| used.contains(setup));
    }

    /// The tests that must run with this one: those that it needs, its fixtures, and theirs.
    pub fn required_by(&self, test: &str) -> BTreeSet<&str> {
        self.reached_from(test, |ties| ties.needs.iter().chain(&ties.fixtures))
    }

    /// The tests whose results this one uses, directly or through others.
    pub(super) fn used_by(&self, test: &str) -> BTreeSet<&str> {
        self.reached_from(test, |ties| ties.needs.iter())
    }

    fn reached_from<'a, Links: Iterator<Item = &'a String>>(
        &'a self,
        test: &str,
        links: impl Fn(&'a TestTies) -> Links,
    ) -> BTreeSet<&'a str> {
        let mut reached = BTreeSet::new();
        let mut open = Vec::from_iter(self.tests.get(test));
        while let Some(ties) = open.pop() {
            for other in links(ties) {
                if other != test && reached.insert(other.as_str()) {
                    open.extend(self.tests.get(other));
                }
            }
        }
        reached
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_setup(test: &str, setup: &str, time: u64) -> Ties {
        let mut ties = Ties::default();
        ties.time_setup(setup, Micros(time));
        ties.add_setup(test, setup);
        ties
    }

    #[test]
    fn a_setup_takes_the_median_of_its_latest_runs() {
        let mut ties = with_setup("a", "db", 900);
        for time in [10, 30] {
            ties.update(with_setup("a", "db", time), |_| false);
        }
        assert_eq!(ties.time_of("db"), Micros(30));

        for _ in 0..KEPT_TIMES {
            ties.update(with_setup("a", "db", 7), |_| false);
        }
        assert_eq!(ties.setups["db"], [Micros(7); KEPT_TIMES]);
    }

    #[test]
    fn a_test_that_ran_again_loses_the_ties_that_it_no_longer_has() {
        let mut ties = with_setup("a", "db", 5);
        ties.add_need("b", "a");
        ties.update(Ties::default(), |test| test == "a");
        assert!(ties.setups.is_empty());
        assert!(ties.tests.keys().eq(["b"]));
    }

    #[test]
    fn parts_of_a_run_merge_alike_in_either_order() {
        let mut one = with_setup("a", "db", 5);
        let mut other = with_setup("b", "db", 8);
        let first = one.clone();
        one.merge(other.clone());
        other.merge(first);
        assert_eq!(one, other);
        assert_eq!(one.time_of("db"), Micros(8));
    }

    #[test]
    fn needs_are_followed_to_their_end_and_round_a_circle() {
        let mut ties = Ties::default();
        ties.add_need("a", "b");
        ties.add_need("b", "c");
        ties.add_need("c", "a");
        ties.add_fixture("c", "start");
        assert_eq!(ties.used_by("a"), ["b", "c"].into());
        assert_eq!(ties.required_by("a"), ["b", "c", "start"].into());
    }
}
