//! Lays two sets of line groups over each other.
//!
//! A line has a group on the left, on the right, or on both sides. Each such pair of groups becomes
//! a new group, and each test's bitmap is rewritten in the new groups. The tests of the two sides
//! can then be compared or united by plain set algebra, without a visit to any line.

use std::mem::take;

use bstr::BString;
use foldhash::HashMap;
use itertools::{EitherOrBoth, Itertools};
use rayon::prelude::*;
use roaring::RoaringBitmap;

use super::bitmaps::bitmap_of;
use super::coverage::{Column, Coverage, Run, SourceFile};
use super::ids::GroupId;
use super::source_path::SourcePath;

/// Two coverages over one set of groups.
pub(super) struct Overlay {
    files: Vec<SourceFile>,
    groups: usize,
    left: Vec<Column>,
    right: Vec<Column>,
}

/// The groups that a line has on the two sides.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Pair {
    left: Option<GroupId>,
    right: Option<GroupId>,
}

/// Gives each pair a new group.
struct Pairing {
    groups: HashMap<Pair, GroupId>,
    /// For each group of the left side, the new groups that it falls into.
    left_parts: Vec<Vec<u32>>,
    /// The same for the right side.
    right_parts: Vec<Vec<u32>>,
}

impl Overlay {
    pub fn new(left: Coverage, right: Coverage) -> Self {
        let mut pairing = Pairing {
            groups: HashMap::default(),
            left_parts: vec![Vec::new(); left.sharing.len()],
            right_parts: vec![Vec::new(); right.sharing.len()],
        };

        let mut files = Vec::new();
        for sides in left
            .files
            .iter()
            .merge_join_by(&right.files, |a, b| a.path.cmp(&b.path))
        {
            let mut file = SourceFile::new(sides.into_left().path.clone());
            let (left_runs, right_runs) = sides
                .map_any(SourceFile::runs, SourceFile::runs)
                .or_default();
            pairing.overlay_runs(left_runs, right_runs, &mut file);
            files.push(file);
        }

        let groups = pairing.groups.len();
        Self {
            files,
            groups,
            left: split_columns(left, pairing.left_parts, groups),
            right: split_columns(right, pairing.right_parts, groups),
        }
    }

    /// The coverage in which each test hits what `combine` makes of its groups on the two sides.
    /// A test for which it gives `None` is left out.
    pub fn assemble(
        &self,
        combine: impl Fn(&str, EitherOrBoth<&RoaringBitmap>) -> Option<RoaringBitmap> + Sync,
    ) -> Coverage {
        let tests = self
            .left
            .iter()
            .merge_join_by(&self.right, |a, b| a.name.cmp(&b.name))
            .collect_vec();
        let columns: Vec<Column> = tests
            .into_par_iter()
            .filter_map(|sides| {
                let name = &sides.into_left().name;
                let groups = combine(
                    name,
                    sides.map_any(|left| &left.groups, |right| &right.groups),
                )?;
                Some(Column {
                    name: name.clone(),
                    groups,
                })
            })
            .collect();
        if columns.is_empty() {
            return Coverage::default();
        }
        Coverage::assemble(self.files.clone(), columns, self.groups)
    }
}

impl Pairing {
    /// Walks the runs of both sides together, and gives `file` a run for every stretch of lines
    /// over which neither side changes its group.
    fn overlay_runs(&mut self, mut left: &[Run], mut right: &[Run], file: &mut SourceFile) {
        let mut end = 0;
        loop {
            let heads = left.first().into_iter().chain(right.first());
            let Some(first) = heads.clone().map(|run| run.start).min() else {
                return;
            };
            let start = first.max(end);
            end = heads
                .map(|run| next_change(run, start))
                .fold(u32::MAX, u32::min);

            let group = self.group_of(Pair {
                left: group_at(left, start),
                right: group_at(right, start),
            });
            file.push(Run { start, end, group });
            left = after(left, end);
            right = after(right, end);
        }
    }

    fn group_of(&mut self, pair: Pair) -> GroupId {
        let next = GroupId::new(self.groups.len());
        *self.groups.entry(pair).or_insert_with(|| {
            if let Some(old) = pair.left {
                self.left_parts[old.index()].push(next.0);
            }
            if let Some(old) = pair.right {
                self.right_parts[old.index()].push(next.0);
            }
            next
        })
    }
}

/// The next line after `line` at which a run starts or ends.
fn next_change(run: &Run, line: u32) -> u32 {
    if run.start > line { run.start } else { run.end }
}

/// The group of `line`, where no run ends before it.
fn group_at(runs: &[Run], line: u32) -> Option<GroupId> {
    let run = runs.first()?;
    (run.start <= line).then_some(run.group)
}

/// The runs, less a first one that ends at `line`.
fn after(runs: &[Run], line: u32) -> &[Run] {
    match runs {
        [first, rest @ ..] if first.end == line => rest,
        _ => runs,
    }
}

/// The tests of one side, with each old group replaced by its parts. Those are all below `limit`.
fn split_columns(mut side: Coverage, parts: Vec<Vec<u32>>, limit: usize) -> Vec<Column> {
    side.groups_of
        .par_iter_mut()
        .for_each_init(Vec::new, |ids, hit| {
            ids.clear();
            // A bitmap's `for_each` runs a container at a time, which a `for` loop cannot.
            hit.iter().for_each(|group| {
                for &part in &parts[group as usize] {
                    ids.push(part);
                }
            });
            *hit = bitmap_of(ids, limit);
        });
    side.take_columns().collect()
}

impl Coverage {
    /// The coverage of both. A test that is in both hits what it hits in either.
    pub fn merge(self, other: Self) -> Self {
        if self.tests.is_empty() {
            return other;
        }
        if other.tests.is_empty() {
            return self;
        }
        let overlay = Overlay::new(self, other);
        let mut columns = overlay.left;
        columns.extend(overlay.right);
        Self::assemble(overlay.files, columns, overlay.groups)
    }

    /// Keeps only some tests and some files.
    #[doc(hidden)]
    pub fn retain(
        &mut self,
        keeps_test: impl Fn(&str) -> bool,
        keeps_file: impl Fn(&[u8]) -> bool,
    ) {
        let columns = self
            .take_columns()
            .filter(|column| keeps_test(&column.name))
            .collect();
        self.files.retain(|file| keeps_file(&file.path));
        *self = Self::assemble(take(&mut self.files), columns, self.sharing.len());
    }

    /// Gives each file a new path. Files that come to have the same one become one file.
    ///
    /// The first file of each path goes into the first layer, the second into the second, and so
    /// on. Each layer is then a coverage of its own, and they are merged.
    pub(super) fn with_renamed_files(mut self, rename: impl Fn(&[u8]) -> BString) -> Self {
        let mut files = take(&mut self.files);
        for file in &mut files {
            file.path = SourcePath::new(rename(&file.path));
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));

        let mut layers = vec![Vec::new()];
        for (_, namesakes) in &files.into_iter().chunk_by(|file| file.path.clone()) {
            for (layer, file) in namesakes.enumerate() {
                if layer == layers.len() {
                    layers.push(Vec::new());
                }
                layers[layer].push(file);
            }
        }

        let columns = self.take_columns().collect_vec();
        layers
            .into_iter()
            .map(|files| Self::assemble(files, columns.clone(), self.sharing.len()))
            .tree_reduce(Self::merge)
            .unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::super::samples::{Hits, random_hits};
    use super::*;

    /// Equal coverage is equal in its groups and their numbers too, however it came about.
    fn for_pairs(check: impl Fn(Hits, Hits)) {
        let mut rng = fastrand::Rng::with_seed(1);
        for tests in 0..20 {
            check(random_hits(&mut rng, tests), random_hits(&mut rng, tests));
        }
    }

    #[test]
    fn a_merge_has_the_hits_of_both() {
        for_pairs(|mut own, other| {
            let merged = Coverage::of(&own).merge(Coverage::of(&other));
            for (test, lines) in other {
                own.entry(test).or_default().extend(lines);
            }
            assert_eq!(merged, Coverage::of(&own));
        });
    }

    #[test]
    fn dropped_tests_and_files_leave_no_trace() {
        for_pairs(|mut own, other| {
            let mut coverage = Coverage::of(&own);
            coverage.retain(|test| other.contains_key(test), |file| file != b"f1");
            own.retain(|test, _| other.contains_key(test));
            for lines in own.values_mut() {
                lines.retain(|(file, _)| file != "f1");
            }
            assert_eq!(coverage, Coverage::of(&own));
        });
    }

    #[test]
    fn files_that_get_one_name_are_one_file() {
        for_pairs(|mut own, _| {
            let rename = |file: &[u8]| if file == b"f1" { "a" } else { "b" };
            let coverage = Coverage::of(&own).with_renamed_files(|file| rename(file).into());
            for lines in own.values_mut() {
                *lines = lines
                    .iter()
                    .map(|(file, line)| (rename(file.as_bytes()).into(), *line))
                    .collect();
            }
            assert_eq!(coverage, Coverage::of(&own));
        });
    }
}
