//! Go's subtests, which reports list beside their parents, as in `TestParse/empty`.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use ctsel_base::amount::Micros;
use itertools::Itertools;

use super::naming::Rule;
use crate::index::Outcome;
use crate::read::entry::Entry;

/// Folds subtests into their top-level test, unless the sorted `tests` know them by name.
///
/// A parent's time holds that of its serial subtests but not of its parallel ones, so the larger of
/// the parent's and its children's counts. The longest names go first, which settles each child
/// before its parent. A parent fails with any child, though it passed on the retry of another.
pub fn fold_subtests(entries: &mut Vec<Entry>, tests: &[String]) {
    let has_subtests = entries
        .iter()
        .any(|entry| is_go_test(entry) && entry.name.contains('/'));
    if !has_subtests {
        return;
    }

    let mut go_tests = entries.iter().positions(is_go_test).collect_vec();
    let by_key: BTreeMap<String, usize> =
        go_tests.iter().map(|&at| (entries[at].key(), at)).collect();
    go_tests.sort_by_key(|&at| Reverse(entries[at].name.len()));

    let mut time_of_children = vec![Micros(0); entries.len()];
    let mut is_folded = vec![false; entries.len()];
    for at in go_tests {
        let entry = &mut entries[at];
        entry.time = entry.time.map(|time| time.max(time_of_children[at]));
        if let Some(parent) = parent_of(entry, &by_key)
            && !is_known(entry, tests)
        {
            time_of_children[parent].0 += entry.time.unwrap_or_default().0;
            is_folded[at] = true;
            if entry.outcome == Outcome::Failed {
                entries[parent].outcome = Outcome::Failed;
            }
        }
    }

    let mut is_folded = is_folded.into_iter();
    entries.retain(|_| is_folded.next() == Some(false));
}

fn is_go_test(entry: &Entry) -> bool {
    let prefixes = ["Test", "Fuzz", "Example"];
    entry.class.is_some() && prefixes.iter().any(|prefix| entry.name.starts_with(prefix))
}

/// The nearest entry above this one. A subtest's own name may hold slashes, and so may its package's.
fn parent_of(entry: &Entry, by_key: &BTreeMap<String, usize>) -> Option<usize> {
    let key = entry.key();
    let slashes_in_name = entry.name.matches('/').count();
    let mut slashes = key.rmatch_indices('/').take(slashes_in_name);
    slashes.find_map(|(slash, _)| by_key.get(&key[..slash]).copied())
}

fn is_known(entry: &Entry, tests: &[String]) -> bool {
    [Rule::AsWritten, Rule::Go]
        .into_iter()
        .filter_map(|rule| rule.candidates(entry))
        .flat_map(|candidates| candidates.names)
        .any(|name| tests.binary_search(&name).is_ok())
}
