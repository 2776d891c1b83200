//! Where a test's lines lie: by directory and by file, before and after shared coverage is filtered out.

use bstr::ByteSlice;
use ctsel_base::error::Result;
use ctsel_base::text;
use ctsel_solve::{RowMask, RowSet};
use itertools::Itertools;
use serde::Serialize;

use crate::index::{Index, TestId};
use crate::select::filters::Scope;
use crate::select::{Filters, MaxShared};

/// A directory or file, and how many lines of it are meant.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Lines {
    /// Its path.
    pub path: String,
    /// The number of lines.
    pub lines: u64,
}

/// Directories by number, each with its lines, the most first.
pub(super) type Top = Vec<(u32, u64)>;

/// The lines that count, by line group and by directory.
pub(super) struct Breakdown {
    pub paths: Vec<String>,
    starts: Vec<usize>,
    /// For each group, from its start on: a path's number, and the lines there.
    parts: Vec<(u32, u32)>,
    counting: RowMask,
}

/// The scopes without and with the filters on shared coverage. If the user has none, the suggested one is used.
pub(super) fn before_and_after(index: &Index, filters: &Filters) -> Result<[Scope; 2]> {
    let before = Filters {
        max_shared: None,
        baselines: Vec::new(),
        never: Vec::new(),
        ..filters.clone()
    };
    let max_shared = filters
        .max_shared
        .or(filters.baselines.is_empty().then_some(MaxShared::Auto));
    let after = Filters {
        max_shared,
        never: Vec::new(),
        ..filters.clone()
    };
    let (before, after) = rayon::join(|| before.apply(index), || after.apply(index));
    Ok([before?, after?])
}

impl Breakdown {
    pub fn new(index: &Index, scope: &Scope) -> Self {
        let files = index.coverage().files();
        let paths = files
            .iter()
            .map(|file| directory_of(file.path()))
            .sorted()
            .dedup()
            .collect_vec();
        let mut parts: Vec<Vec<(u32, u32)>> = vec![Vec::new(); scope.weights.len()];
        for (file, counted) in files.iter().zip(&scope.counted_in_runs) {
            let path = paths.partition_point(|other| *other < directory_of(file.path())) as u32;
            for (run, &lines) in file
                .runs()
                .iter()
                .zip(counted)
                .filter(|(run, _)| scope.weights[run.group.index()] > 0)
            {
                let own = &mut parts[run.group.index()];
                match own.last_mut() {
                    Some((last, sum)) if *last == path => *sum += lines,
                    _ => own.push((path, lines)),
                }
            }
        }
        let ends = parts.iter().scan(0, |end, own| {
            *end += own.len();
            Some(*end)
        });
        Self {
            paths: paths.into_iter().map(text::from_bytes).collect(),
            starts: [0].into_iter().chain(ends).collect(),
            counting: RowMask::of(parts.iter().map(|own| !own.is_empty())),
            parts: parts.concat(),
        }
    }

    /// For each path, its lines in these groups.
    pub fn totals(&self, groups: impl Iterator<Item = usize>) -> Vec<u64> {
        let mut totals = vec![0; self.paths.len()];
        groups
            .flat_map(|group| self.parts_of(group))
            .for_each(|&(path, lines)| totals[path as usize] += u64::from(lines));
        totals
    }

    fn parts_of(&self, group: usize) -> &[(u32, u32)] {
        &self.parts[self.starts[group]..self.starts[group + 1]]
    }

    /// The paths with the most lines of a test, by number. `sums` is all zeros, before and after.
    pub fn top(&self, rows: &RowSet, most: usize, sums: &mut Vec<u64>) -> Top {
        sums.resize(self.paths.len(), 0);
        let mut touched = Vec::new();
        rows.each_in(&self.counting, |group| {
            for &(path, lines) in self.parts_of(group) {
                if sums[path as usize] == 0 && lines > 0 {
                    touched.push(path);
                }
                sums[path as usize] += u64::from(lines);
            }
        });
        let totals = touched
            .into_iter()
            .map(|path| (path, std::mem::take(&mut sums[path as usize])))
            .collect_vec();
        totals
            .into_iter()
            .k_smallest_by_key(most, |&(path, lines)| (std::cmp::Reverse(lines), path))
            .collect()
    }
}

/// One test's top directories and top files.
pub(super) fn of_test(index: &Index, scope: &Scope, test: usize, most: usize) -> [Vec<Lines>; 2] {
    let mut is_hit = vec![false; scope.weights.len()];
    index
        .coverage()
        .groups_of(TestId::new(test))
        .iter()
        .for_each(|group| is_hit[group.index()] = scope.weights[group.index()] > 0);
    let files = index
        .coverage()
        .files()
        .iter()
        .zip(&scope.counted_in_runs)
        .map(|(file, counted)| {
            let lines = file
                .runs()
                .iter()
                .zip(counted)
                .filter(|(run, _)| is_hit[run.group.index()])
                .map(|(_, &lines)| u64::from(lines));
            (file.path().as_bytes(), lines.sum::<u64>())
        });
    let files = files.filter(|&(_, lines)| lines > 0).collect_vec();
    let directories = files
        .iter()
        .map(|&(file, lines)| (directory_of(file), lines))
        .into_grouping_map()
        .sum();
    [Vec::from_iter(directories), files].map(|paths| {
        let top = paths
            .into_iter()
            .k_smallest_by_key(most, |&(path, lines)| (std::cmp::Reverse(lines), path));
        top.map(|(path, lines)| Lines {
            path: text::from_bytes(path),
            lines,
        })
        .collect()
    })
}

fn directory_of(file: &[u8]) -> &[u8] {
    file.rfind_byte(b'/')
        .map_or(b".", |slash| &file[..slash.max(1)])
}
