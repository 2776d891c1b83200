//! Warnings from many files and threads, one line for each kind.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use crate::text::grouped;

type Place = (PathBuf, Option<u64>);

/// For each kind of warning, its first place and how often it came up.
#[derive(Default)]
pub struct Warnings(Mutex<BTreeMap<&'static str, (Place, u64)>>);

impl Warnings {
    pub fn add(&self, kind: &'static str, path: &Path, line: Option<u64>) {
        self.add_many(kind, path, line, 1);
    }

    pub fn add_many(&self, kind: &'static str, path: &Path, line: Option<u64>, count: u64) {
        let place = (path.to_owned(), line);
        let mut kinds = self.0.lock();
        let (first, total) = kinds.entry(kind).or_insert_with(|| (place.clone(), 0));
        *total += count;
        if place < *first {
            *first = place;
        }
    }

    pub fn into_lines(self) -> impl Iterator<Item = String> {
        self.0
            .into_inner()
            .into_iter()
            .map(|(kind, ((path, line), count))| {
                let line = line.map(|line| format!(":{line}")).unwrap_or_default();
                let more = if count > 1 {
                    format!(" ({} more like it)", grouped(count - 1))
                } else {
                    String::new()
                };
                format!("{}{line}: {kind}{more}", path.display())
            })
    }
}
