//! Failures that a retry put right.

use foldhash::HashMap;

use super::entry::Entry;
use crate::index::Outcome;

/// Marks a failure as flaky if the last try of its test passed.
///
/// The caller must know that entries of one name are tries of one test, in their order. They may
/// otherwise be of two platforms or projects, or be two tests with one title.
pub(super) fn mark_flaky_failures(tries: &mut [Entry]) {
    if tries.iter().all(|entry| entry.outcome != Outcome::Failed) {
        return;
    }
    let mut last_outcomes = HashMap::default();
    for entry in tries.iter_mut().rev() {
        let last = *last_outcomes.entry(entry.key()).or_insert(entry.outcome);
        if entry.outcome == Outcome::Failed && last.is_pass() {
            entry.outcome = Outcome::Flaky;
        }
    }
}
