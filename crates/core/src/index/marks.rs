//! What is known about lines, apart from the tests that hit them.

use std::collections::BTreeMap;

use bstr::{BString, ByteSlice};
use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};

/// Some lines of some files.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Lines(BTreeMap<BString, RoaringBitmap>);

impl Lines {
    pub fn add(&mut self, path: &[u8], lines: impl IntoIterator<Item = u32>) {
        let mut lines = lines.into_iter().peekable();
        if lines.peek().is_some() {
            self.0.entry(path.into()).or_default().extend(lines);
        }
    }

    pub fn of(&self, path: &[u8]) -> Option<&RoaringBitmap> {
        self.0.get(path.as_bstr())
    }

    pub fn files(&self) -> impl Iterator<Item = &[u8]> {
        self.0.keys().map(|path| &path[..])
    }

    pub fn merge(&mut self, other: Self) {
        for (path, lines) in other.0 {
            self.add(&path, lines);
        }
    }
}

/// What a format shows of a source file's version. Only signs of one kind can be compared.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Sign {
    Version,
    GoBlocks,
    JavaInstructions,
    Statements,
    LineChecksum(u32),
}

/// Lines that are special, whichever tests hit them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Marks {
    /// Lines that an input lists as code that a test did not run.
    pub missed: Lines,
    /// Lines that run while a module loads.
    pub at_import: Lines,
    /// Lines that run once for many tests, and are booked to the first of them.
    pub once: Lines,
    /// Test code inside product files.
    pub test_code: Lines,
    /// Digests that tell versions of a file apart, where an input had some.
    pub versions: BTreeMap<(BString, Sign), u64>,
}

impl Marks {
    pub fn merge(&mut self, other: Self) {
        self.missed.merge(other.missed);
        self.at_import.merge(other.at_import);
        self.once.merge(other.once);
        self.test_code.merge(other.test_code);
        self.versions.extend(other.versions);
    }

    /// Moves each marked line to its new file and number, if it has them.
    pub fn carry(&mut self, moved: impl Fn(&[u8], u32) -> Option<(BString, u32)>) {
        for marked in [
            &mut self.missed,
            &mut self.at_import,
            &mut self.once,
            &mut self.test_code,
        ] {
            for (path, lines) in std::mem::take(marked).0 {
                let (paths, lines): (Vec<_>, Vec<_>) =
                    lines.iter().filter_map(|line| moved(&path, line)).unzip();
                paths.first().inspect(|path| marked.add(path, lines));
            }
        }
    }

    pub fn rename_files(&mut self, rename: impl Fn(&[u8]) -> BString) {
        self.carry(|path, line| Some((rename(path), line)));
        let versions = std::mem::take(&mut self.versions).into_iter();
        self.versions = versions
            .map(|((path, sign), digest)| ((rename(&path), sign), digest))
            .collect();
    }
}
