//! Where a test's lines lie: by directory and by file, before and after shared coverage is filtered
//! out.

use std::cmp::Reverse;

use bstr::ByteSlice;
use ctsel_base::error::Result;
use ctsel_base::text;
use foldhash::HashMap;
use itertools::Itertools;
use serde::Serialize;

use crate::index::{Index, TestId};
use crate::select::scope::Scope;
use crate::select::{Filters, MaxShared};

/// A directory or file, and how many lines of it are meant.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Lines {
    /// Its path.
    pub path: String,
    /// The number of lines.
    pub lines: u64,
}

/// Where a test's lines lie.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Profile {
    /// The number of its lines.
    pub lines: u64,
    /// Its top directories.
    pub directories: Vec<Lines>,
    /// Its top files.
    pub files: Vec<Lines>,
}

/// What counts without and with the filters on shared coverage.
pub(super) struct Scopes {
    pub before: Scope,
    pub after: Scope,
}

impl Scopes {
    /// If the user has no filter on shared coverage, the suggested one is used.
    pub fn new(index: &Index, filters: &Filters) -> Result<Self> {
        let mut after = filters.clone();
        after.never.clear();
        if after.max_shared.is_none() && after.baselines.is_empty() {
            after.max_shared = Some(MaxShared::Auto);
        }
        let mut before = after.clone();
        before.max_shared = None;
        before.baselines.clear();

        let (before, after) =
            rayon::join(|| Scope::new(index, &before), || Scope::new(index, &after));
        Ok(Self {
            before: before?,
            after: after?,
        })
    }
}

impl Profile {
    /// A test's profile, with at `most` so many directories and files.
    pub(super) fn new(index: &Index, scope: &Scope, test: TestId, most: usize) -> Self {
        let coverage = index.coverage();
        let mut is_hit = vec![false; scope.weights.len()];
        for group in coverage.groups_of(test).iter() {
            is_hit[group.index()] = scope.weights[group.index()] > 0;
        }

        let mut files = HashMap::default();
        let mut directories = HashMap::default();
        for (file, counted) in coverage.files().iter().zip(&scope.counted_in_runs) {
            let runs = file.runs().iter().zip(counted);
            let hit = runs.filter(|(run, _)| is_hit[run.group.index()]);
            let lines: u64 = hit.map(|(_, &lines)| u64::from(lines)).sum();
            if lines > 0 {
                files.insert(file.path().as_bytes(), lines);
                *directories.entry(directory_of(file.path())).or_default() += lines;
            }
        }

        Self {
            lines: files.values().sum(),
            directories: top(directories, most),
            files: top(files, most),
        }
    }
}

fn top(paths: HashMap<&[u8], u64>, most: usize) -> Vec<Lines> {
    let paths = paths.into_iter();
    let largest = paths.k_smallest_by_key(most, |&(path, lines)| (Reverse(lines), path));
    let named = largest.map(|(path, lines)| Lines {
        path: text::from_bytes(path),
        lines,
    });
    named.collect()
}

pub(super) fn directory_of(file: &[u8]) -> &[u8] {
    match file.rfind_byte(b'/') {
        Some(0) => b"/",
        Some(slash) => &file[..slash],
        None => b".",
    }
}
