//! Gives each result the name of its test. Two are joined only by a rule that leaves no choice.

use std::collections::BTreeMap;

use ctsel_base::amount::Micros;
use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;

use super::Entry;
use super::naming::{RULES, Rule, pytest_key, pytest_scopes};

/// What a result belongs to.
pub(super) struct Joined {
    pub test: String,
    pub has_coverage: bool,
    pub rule: Rule,
}

/// The test of each entry. `tests` is sorted.
pub(super) fn join(entries: &[&Entry], tests: &[String]) -> Vec<Joined> {
    let mut found: Vec<Option<(usize, Rule)>> = vec![None; entries.len()];
    let mut is_claimed = vec![false; tests.len()];
    let mut most_used = (0, Rule::AsWritten);
    for rule in RULES {
        // A flattened name is too weak a sign to mix with others.
        if found.iter().all(Option::is_some) || rule == Rule::Flattened && most_used.0 > 0 {
            break;
        }
        let aliases = if rule == Rule::Pytest {
            unique_pytest_keys(tests)
        } else {
            HashMap::default()
        };
        let find = |name: &String| {
            if rule == Rule::Pytest {
                aliases.get(name).copied().flatten()
            } else {
                tests.binary_search(name).ok()
            }
        };
        let claims = (0..entries.len())
            .into_par_iter()
            .filter(|&at| found[at].is_none())
            .filter_map(|at| {
                let (identity, names) = rule.candidates(entries[at])?;
                Some((
                    names
                        .iter()
                        .find_map(find)
                        .filter(|&test| !is_claimed[test])?,
                    identity,
                    at,
                ))
            });
        let mut claims: Vec<_> = claims.collect();
        claims.par_sort_unstable();
        let mut used = 0;
        for rivals in claims
            .chunk_by(|a, b| a.0 == b.0)
            .filter(|rivals| rivals[0].1 == rivals[rivals.len() - 1].1)
        {
            is_claimed[rivals[0].0] = true;
            rivals
                .iter()
                .for_each(|&(test, _, at)| found[at] = Some((test, rule)));
            used += rivals.len();
        }
        most_used = most_used.max((used, rule));
    }
    let (manner, scopes) = (
        if most_used.0 > 0 {
            most_used.1
        } else {
            Rule::AsWritten
        },
        pytest_scopes(tests),
    );
    let joined = entries.iter().zip(found).map(|(entry, found)| match found {
        Some((test, rule)) => Joined {
            test: tests[test].clone(),
            has_coverage: true,
            rule,
        },
        None => {
            // A name that coverage has already was ambiguous above, and must not be joined by the back door.
            let test = Some(manner.name_for(entry, &scopes))
                .filter(|name| tests.binary_search(name).is_err());
            Joined {
                test: test.unwrap_or_else(|| entry.key()),
                has_coverage: false,
                rule: manner,
            }
        }
    });
    joined.collect()
}

fn unique_pytest_keys(tests: &[String]) -> HashMap<String, Option<usize>> {
    let mut keys = HashMap::default();
    for (test, key) in tests
        .iter()
        .enumerate()
        .filter_map(|(test, name)| Some((test, pytest_key(name)?)))
    {
        keys.entry(key)
            .and_modify(|ambiguous| *ambiguous = None)
            .or_insert(Some(test));
    }
    keys
}

/// Folds Go's subtests into their top-level test, unless `is_test` knows them by name. A parent's time holds that of
/// its serial subtests but not of its parallel ones, so the larger of the parent's and its children's counts.
pub(super) fn fold_subtests(entries: &mut Vec<Entry>, is_test: impl Fn(&Entry) -> bool) {
    let is_go = |entry: &Entry| {
        entry.class.is_some()
            && ["Test", "Fuzz", "Example"]
                .iter()
                .any(|kind| entry.name.starts_with(kind))
    };
    if !entries
        .iter()
        .any(|entry| is_go(entry) && entry.name.contains('/'))
    {
        return;
    }
    let places: BTreeMap<String, usize> = entries
        .iter()
        .positions(is_go)
        .map(|at| (entries[at].key(), at))
        .collect();
    let mut children = vec![Micros(0); entries.len()];
    let mut is_folded = vec![false; entries.len()];
    for at in entries
        .iter()
        .positions(is_go)
        .sorted_by_key(|&at| std::cmp::Reverse(entries[at].name.len()))
        .collect_vec()
    {
        let entry = &mut entries[at];
        entry.time = entry.time.map(|time| time.max(children[at]));
        let key = entry.key();
        let slashes = key
            .rmatch_indices('/')
            .take(entry.name.matches('/').count());
        let parent = slashes
            .into_iter()
            .find_map(|(slash, _)| places.get(&key[..slash]));
        if let Some(&parent) = parent.filter(|_| !is_test(entry)) {
            children[parent].0 += entry.time.unwrap_or_default().0;
            is_folded[at] = true;
        }
    }
    let mut is_folded = is_folded.into_iter();
    entries.retain(|_| is_folded.next() == Some(false));
}
