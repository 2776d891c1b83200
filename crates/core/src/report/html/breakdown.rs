//! The lines that count, by line group and by directory.

use std::cmp::Reverse;

use ctsel_base::text;
use ctsel_solve::{RowMask, RowSet};
use itertools::Itertools;
use serde::Serialize;

use crate::index::Index;
use crate::report::profile::directory_of;
use crate::select::scope::Scope;

/// A directory's number, and a test's lines in it. The page's script reads it as a pair.
#[derive(Clone, Copy, Serialize)]
pub(super) struct DirectoryLines(u32, u64);

/// The lines of one group in one directory.
#[derive(Clone, Copy)]
struct Part {
    directory: u32,
    lines: u32,
}

pub(super) struct Breakdown {
    /// The path for each directory's number.
    pub directories: Vec<String>,
    /// The parts of one group after the other.
    parts: Vec<Part>,
    /// Where each group's parts start, and where the last one's end.
    starts: Vec<usize>,
    counting: RowMask,
}

impl Breakdown {
    pub fn new(index: &Index, scope: &Scope) -> Self {
        let files = index.coverage().files();
        let directories = files.iter().map(|file| directory_of(file.path()));
        let directories = directories.sorted().dedup().collect_vec();

        let mut parts_of_groups: Vec<Vec<Part>> = vec![Vec::new(); scope.weights.len()];
        for (file, counted) in files.iter().zip(&scope.counted_in_runs) {
            let own = directory_of(file.path());
            let directory = directories.partition_point(|&other| other < own) as u32;
            for (run, &lines) in file.runs().iter().zip(counted) {
                if scope.weights[run.group.index()] == 0 {
                    continue;
                }
                let parts = &mut parts_of_groups[run.group.index()];
                match parts.last_mut() {
                    Some(last) if last.directory == directory => last.lines += lines,
                    _ => parts.push(Part { directory, lines }),
                }
            }
        }

        let mut parts = Vec::new();
        let mut starts = vec![0];
        for own in &parts_of_groups {
            parts.extend_from_slice(own);
            starts.push(parts.len());
        }
        Self {
            directories: directories.into_iter().map(text::from_bytes).collect(),
            parts,
            starts,
            counting: RowMask::of(parts_of_groups.iter().map(|own| !own.is_empty())),
        }
    }

    /// For each directory, its lines in these groups.
    pub fn totals(&self, groups: impl Iterator<Item = usize>) -> Vec<u64> {
        let mut totals = vec![0; self.directories.len()];
        for part in groups.flat_map(|group| self.parts_of(group)) {
            totals[part.directory as usize] += u64::from(part.lines);
        }
        totals
    }

    /// The directories with the most lines of a test. `sums` is all zeros, before and after.
    pub fn top(&self, rows: &RowSet, most: usize, sums: &mut Vec<u64>) -> Vec<DirectoryLines> {
        sums.resize(self.directories.len(), 0);
        let mut touched = Vec::new();
        rows.each_in(&self.counting, |group| {
            for &Part { directory, lines } in self.parts_of(group) {
                if sums[directory as usize] == 0 && lines > 0 {
                    touched.push(directory);
                }
                sums[directory as usize] += u64::from(lines);
            }
        });

        let mut totals = Vec::with_capacity(touched.len());
        for directory in touched {
            totals.push(DirectoryLines(directory, sums[directory as usize]));
            sums[directory as usize] = 0;
        }
        let totals = totals.into_iter();
        let largest = totals.k_smallest_by_key(most, |&DirectoryLines(directory, lines)| {
            (Reverse(lines), directory)
        });
        largest.collect()
    }

    fn parts_of(&self, group: usize) -> &[Part] {
        &self.parts[self.starts[group]..self.starts[group + 1]]
    }
}
