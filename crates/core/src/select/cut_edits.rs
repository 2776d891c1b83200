//! The edits that a budget leaves with none of their tests.

use std::collections::BTreeMap;

use ctsel_solve::{RowMask, Solution};
use itertools::Itertools;
use roaring::RoaringBitmap;

use super::suite::Suite;
use crate::change::{EditId, Impact};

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
    let mut edits: BTreeMap<EditId, Tests> = BTreeMap::new();

    let hit_by_planned = changed_rows_of(suite, impact, &planned);
    let hit_by_cut = changed_rows_of(suite, impact, cut);
    for &(edit, group) in &impact.reaches {
        let tests = edits.entry(edit).or_default();
        tests.some_run |= hit_by_planned[group.index()];
        tests.some_are_cut |= hit_by_cut[group.index()];
    }

    let planned: RoaringBitmap = planned.iter().map(|&column| column as u32).collect();
    let cut: RoaringBitmap = cut.iter().map(|&column| column as u32).collect();
    // To load a file tests no edit in it, unless nothing else can.
    let with_tests: Vec<EditId> = edits.keys().copied().collect();
    let loaders = impact.loaders.iter();
    let loaders = loaders.filter(|own| with_tests.binary_search(&impact.edit(own.cause)).is_err());
    for taken in impact.taken.iter().chain(loaders) {
        let tests = edits.entry(impact.edit(taken.cause)).or_default();
        tests.some_run |= !planned.is_disjoint(&taken.tests);
        tests.some_are_cut |= !cut.is_disjoint(&taken.tests);
    }

    let untested = edits
        .iter()
        .filter(|(_, tests)| tests.some_are_cut && !tests.some_run);
    let mut places = untested
        .map(|(&edit, _)| impact.place(edit).to_owned())
        .collect_vec();
    // Every test is one of the tests of these.
    if planned.is_empty() && places.is_empty() {
        places = impact.wide_causes();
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
