//! The edits that a budget leaves with none of their tests.

use std::collections::{BTreeMap, BTreeSet};

use ctsel_solve::{RowMask, Solution};
use itertools::Itertools;

use super::suite::Suite;
use crate::change::{CauseId, Impact};

/// What became of the tests of one edit.
#[derive(Default)]
struct Tests {
    some_run: bool,
    some_are_cut: bool,
}

/// The places of the edits that only `cut` tests reach, in the order of the change.
pub(super) fn cut_edits(
    suite: &Suite,
    impact: &Impact,
    solution: &Solution,
    cut: &[usize],
) -> Vec<String> {
    if cut.is_empty() {
        return Vec::new();
    }
    let planned = solution.columns();
    let mut edits: BTreeMap<CauseId, Tests> = BTreeMap::new();

    let hit_by_planned = changed_rows_of(suite, impact, &planned);
    let hit_by_cut = changed_rows_of(suite, impact, cut);
    for reach in &impact.reaches {
        let tests = edits.entry(reach.cause).or_default();
        tests.some_run |= hit_by_planned[reach.group.index()];
        tests.some_are_cut |= hit_by_cut[reach.group.index()];
    }

    let planned: BTreeSet<usize> = planned.into_iter().collect();
    let cut: BTreeSet<usize> = cut.iter().copied().collect();
    for (test, &cause) in impact.changed_tests.iter().chain(&impact.ruled_tests) {
        let tests = edits.entry(cause).or_default();
        tests.some_run |= planned.contains(&test.index());
        tests.some_are_cut |= cut.contains(&test.index());
    }

    let untested = edits
        .iter()
        .filter(|(_, tests)| tests.some_are_cut && !tests.some_run);
    let mut places = untested
        .map(|(&cause, _)| impact.cause(cause).to_owned())
        .collect_vec();
    // Every test is one of the tests of these.
    if planned.is_empty() && places.is_empty() {
        places.clone_from(&impact.wide);
    }
    places.into_iter().unique().collect()
}

/// For each row, whether the change bears on it and one of these tests hits it.
fn changed_rows_of(suite: &Suite, impact: &Impact, columns: &[usize]) -> Vec<bool> {
    let rows = suite.problem.rows.len();
    let changed = RowMask::with(rows, impact.groups.keys().map(|group| group.index()));
    let mut is_hit = vec![false; rows];
    for &column in columns {
        suite.problem.columns[column]
            .rows
            .each_in(&changed, |row| is_hit[row] = true);
    }
    is_hit
}
