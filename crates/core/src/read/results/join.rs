//! Gives each result the name of its test. Two are joined only by a rule that leaves no choice.
//!
//! The rules are tried in turn. Under a rule, each result that has no test yet may claim one that no
//! earlier rule gave away. If all who claim a test stand for the same thing, as the invocations of
//! one method do, they get it. Otherwise none does, since to pick one would be a guess.
//!
//! The results that are left are tests without coverage. They are named in the manner of the rule
//! that joined the most, which is the manner that their runner understands.

use foldhash::HashMap;
use rayon::prelude::*;

use super::naming::{RULES, Rule, pytest_key, pytest_scopes};
use crate::read::entry::Entry;

/// What a result belongs to.
pub(super) struct Joined {
    pub test: String,
    pub has_coverage: bool,
    /// The rule that gave the name.
    pub rule: Rule,
}

/// A test that an entry got, by its place among the tests.
#[derive(Clone, Copy)]
struct Match {
    test: usize,
    rule: Rule,
}

/// An entry's wish for a test. Claims sort by test, and then by what the entry stands for.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Claim {
    test: usize,
    identity: String,
    entry: usize,
}

/// Finds a test's place by the name that a rule gives it.
enum Lookup<'a> {
    /// The tests' own names, sorted.
    ByName(&'a [String]),
    /// The names in pytest's reports. One that two tests share leads to neither.
    ByPytestKey(HashMap<String, Option<usize>>),
}

impl<'a> Lookup<'a> {
    fn for_rule(rule: Rule, tests: &'a [String]) -> Self {
        if rule != Rule::Pytest {
            return Self::ByName(tests);
        }
        let mut keys = HashMap::default();
        for (test, name) in tests.iter().enumerate() {
            if let Some(key) = pytest_key(name) {
                keys.entry(key)
                    .and_modify(|shared| *shared = None)
                    .or_insert(Some(test));
            }
        }
        Self::ByPytestKey(keys)
    }

    fn find(&self, name: &String) -> Option<usize> {
        match self {
            Self::ByName(tests) => tests.binary_search(name).ok(),
            Self::ByPytestKey(keys) => *keys.get(name)?,
        }
    }
}

/// Who has which test so far.
struct Matching<'a> {
    entries: &'a [&'a Entry],
    tests: &'a [String],
    /// For each entry.
    matches: Vec<Option<Match>>,
    /// For each test.
    is_taken: Vec<bool>,
}

impl Matching<'_> {
    /// Joins what `rule` can, and returns the number of entries.
    fn apply(&mut self, rule: Rule) -> usize {
        let lookup = Lookup::for_rule(rule, self.tests);
        let mut claims: Vec<Claim> = (0..self.entries.len())
            .into_par_iter()
            .filter_map(|entry| self.claim(entry, rule, &lookup))
            .collect();
        claims.par_sort_unstable();

        let mut joined = 0;
        for rivals in claims.chunk_by(|a, b| a.test == b.test) {
            // They are sorted, so all agree if the first and the last do.
            if rivals[0].identity != rivals[rivals.len() - 1].identity {
                continue;
            }
            let test = rivals[0].test;
            self.is_taken[test] = true;
            for claim in rivals {
                self.matches[claim.entry] = Some(Match { test, rule });
            }
            joined += rivals.len();
        }
        joined
    }

    fn claim(&self, entry: usize, rule: Rule, lookup: &Lookup) -> Option<Claim> {
        if self.matches[entry].is_some() {
            return None;
        }
        let candidates = rule.candidates(self.entries[entry])?;
        let test = candidates.names.iter().find_map(|name| lookup.find(name))?;
        if self.is_taken[test] {
            return None;
        }
        Some(Claim {
            test,
            identity: candidates.identity,
            entry,
        })
    }
}

/// The test of each entry. `tests` is sorted.
pub(super) fn join(entries: &[&Entry], tests: &[String]) -> Vec<Joined> {
    let mut matching = Matching {
        entries,
        tests,
        matches: vec![None; entries.len()],
        is_taken: vec![false; tests.len()],
    };

    let mut usual_rule = Rule::AsWritten;
    let mut most_joined = 0;
    for rule in RULES {
        // A flattened name is too weak a sign to mix with others.
        let is_too_weak = rule == Rule::Flattened && most_joined > 0;
        if is_too_weak || matching.matches.iter().all(Option::is_some) {
            break;
        }
        let joined = matching.apply(rule);
        if joined > 0 && joined >= most_joined {
            usual_rule = rule;
            most_joined = joined;
        }
    }

    let scopes = pytest_scopes(tests);
    let mut joined = Vec::with_capacity(entries.len());
    for (entry, found) in entries.iter().zip(matching.matches) {
        if let Some(Match { test, rule }) = found {
            joined.push(Joined {
                test: tests[test].clone(),
                has_coverage: true,
                rule,
            });
            continue;
        }

        let mut test = usual_rule.name_for(entry, &scopes);
        // A name that coverage has already was ambiguous above, and must not be joined after all.
        if tests.binary_search(&test).is_ok() {
            test = entry.key();
        }
        joined.push(Joined {
            test,
            has_coverage: false,
            rule: usual_rule,
        });
    }
    joined
}
