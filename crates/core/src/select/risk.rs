//! What its history adds to a test's worth in a ranking.
//!
//! Coverage stands for the chance that a test fails: one that has a tenth of all lines to itself
//! meets a tenth of the faults. History gives a chance too, and the two add up. So a test that
//! always fails is worth all lines.

use crate::index::history::Record;

/// A test starts with this many imagined runs, so that its first few do not count as certain.
const IMAGINED_RUNS: f64 = 0.5;

/// For each test, its chance to fail in its next run, as that share of `all_lines`.
///
/// Where no line counts, the imagined runs fail as often as those of the whole suite, which puts
/// quick and new tests ahead of slow ones that have long passed. Otherwise coverage does that.
pub(super) fn worth_of_failures(records: &[Record], all_lines: u64) -> Vec<f64> {
    let imagined_failures = if all_lines == 0 {
        IMAGINED_RUNS * failure_rate(records)
    } else {
        0.0
    };

    let chances = records.iter().map(|record| {
        (record.weight_of_failures + imagined_failures) / (record.weight_of_runs + IMAGINED_RUNS)
    });
    chances
        .map(|chance| chance * all_lines.max(1) as f64)
        .collect()
}

fn failure_rate(records: &[Record]) -> f64 {
    let failures: f64 = records.iter().map(|record| record.weight_of_failures).sum();
    let runs: f64 = records.iter().map(|record| record.weight_of_runs).sum();
    failures / runs.max(1.0)
}
