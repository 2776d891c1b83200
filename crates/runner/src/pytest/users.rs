//! Finds the tests that use each piece of work, directly or through others.

use std::collections::VecDeque;

use foldhash::HashMap;
use indexmap::IndexSet;
use roaring::{MultiOps, RoaringBitmap};

use super::evidence::{Evidence, Fact};

pub(super) struct Users<'a> {
    tests: IndexSet<&'a str>,
    /// For each piece of work, places in `tests`.
    by_work: HashMap<&'a str, RoaringBitmap>,
}

impl<'a> Users<'a> {
    pub fn of(evidence: &'a Evidence) -> Self {
        let mut users = Self {
            tests: evidence.values(Fact::Test).into_iter().collect(),
            by_work: HashMap::default(),
        };
        for (name, work) in &evidence.works {
            let places = work.values(Fact::Test);
            let places = places.filter_map(|test| users.tests.get_index_of(test));
            let places = places.map(|place| place as u32).collect();
            users.by_work.insert(name, places);
        }

        // New users of one piece of work may open the way to another that lies within it.
        while users.spread(evidence) {}
        users
    }

    /// Passes the users of all work on to what it uses. Returns whether any has gained one.
    fn spread(&mut self, evidence: &'a Evidence) -> bool {
        let mut has_grown = false;
        let mut is_waiting: foldhash::HashSet<&str> = self.by_work.keys().copied().collect();
        let mut waiting: VecDeque<&str> = is_waiting.iter().copied().collect();

        while let Some(name) = waiting.pop_front() {
            is_waiting.remove(name);
            for used in evidence.works[name].values(Fact::Uses) {
                let admitted = self.admitted(evidence, name, used);
                let Some(users) = self.by_work.get_mut(used) else {
                    continue;
                };
                if !admitted.is_subset(users) {
                    *users |= admitted;
                    has_grown = true;
                    if is_waiting.insert(used) {
                        waiting.push_back(used);
                    }
                }
            }
        }
        has_grown
    }

    /// Those users of `name` that `used` can serve.
    fn admitted(&self, evidence: &Evidence, name: &str, used: &str) -> RoaringBitmap {
        let users = &self.by_work[name];
        match evidence.works.get(used) {
            Some(work) if work.has(Fact::Within) => {
                let roots = work.values(Fact::Within);
                let roots = roots.filter_map(|root| self.by_work.get(root));
                roots.map(|allowed| users & allowed).union()
            }
            _ => users.clone(),
        }
    }

    /// The names of all work that some tests use, by those tests.
    pub fn groups(&self) -> impl Iterator<Item = (Vec<String>, Vec<&'a str>)> {
        let mut groups: HashMap<Vec<u32>, Vec<&str>> = HashMap::default();
        for (name, users) in &self.by_work {
            if !users.is_empty() {
                groups.entry(users.iter().collect()).or_default().push(name);
            }
        }
        groups.into_iter().map(|(places, works)| {
            let tests = places.iter().map(|&place| self.tests[place as usize]);
            (tests.map(String::from).collect(), works)
        })
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn work_within_other_work_serves_only_the_users_of_both() {
        let facts = [
            ("1", Fact::Test, "a"),
            ("2", Fact::Test, "b"),
            ("3", Fact::Test, "c"),
            ("1", Fact::Uses, "file"),
            ("3", Fact::Uses, "module"),
            ("file", Fact::Uses, "module"),
            ("module", Fact::Uses, "file"),
            ("1", Fact::Uses, "gate"),
            ("2", Fact::Uses, "gate"),
            ("gate", Fact::Within, "module"),
            ("gate", Fact::Uses, "miss"),
            ("miss", Fact::Read, "table"),
            ("miss", Fact::Uses, "silent"),
        ];
        let mut evidence = Evidence::default();
        for (name, fact, value) in facts {
            let work = evidence.works.entry(name.into()).or_default();
            work.facts.insert((fact, value.into()));
        }

        let users = Users::of(&evidence);
        let groups = users.groups().map(|(tests, works)| {
            format!("{}: {}", tests.concat(), works.iter().sorted().join(" "))
        });
        assert_eq!(
            groups.sorted().collect_vec(),
            ["a: 1 gate miss", "ac: file module", "b: 2", "c: 3"]
        );
    }
}
