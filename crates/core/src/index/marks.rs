//! What is known about lines, apart from the tests that hit them.

use std::collections::BTreeMap;
use std::mem::take;

use bstr::{BString, ByteSlice};
use roaring::RoaringBitmap;

/// Some lines of some files.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Lines {
    pub(super) by_file: BTreeMap<BString, RoaringBitmap>,
}

impl Lines {
    /// Adds lines of a file. With no lines, the file is not added either.
    pub fn add(&mut self, path: &[u8], lines: impl IntoIterator<Item = u32>) {
        let mut lines = lines.into_iter().peekable();
        if lines.peek().is_some() {
            self.by_file.entry(path.into()).or_default().extend(lines);
        }
    }

    /// The lines of a file, if it has any.
    pub fn of(&self, path: &[u8]) -> Option<&RoaringBitmap> {
        self.by_file.get(path.as_bstr())
    }

    /// The paths of the files that have lines, sorted.
    pub fn files(&self) -> impl Iterator<Item = &[u8]> {
        self.by_file.keys().map(|path| &path[..])
    }

    /// Adds all lines of `other`.
    pub fn merge(&mut self, other: Self) {
        for (path, lines) in other.by_file {
            self.add(&path, lines);
        }
    }
}

/// What a format shows of a source file's version. Only signs of one kind can be compared.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Sign {
    /// The version that a tracefile states.
    Version,
    /// The places of a Go file's blocks.
    GoBlocks,
    /// The number of instructions on each line of a class.
    JavaInstructions,
    /// The places of the file's statements.
    Statements,
    /// The checksum that a tracefile gives for this line.
    LineChecksum(u32),
}

/// Lines that are special, whichever tests hit them.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Marks {
    /// Lines that an input lists as code that a test did not run.
    pub missed: Lines,
    /// Lines that run while a module loads.
    pub at_import: Lines,
    /// Lines that run once for many tests, and show as hits of only the first.
    pub once: Lines,
    /// Test code inside product files.
    pub test_code: Lines,
    /// Digests that tell versions of a file apart, where an input had some.
    pub versions: BTreeMap<(BString, Sign), u64>,
}

impl Marks {
    /// Adds all marks of `other`. Where both have a digest, that of `other` stays.
    pub fn merge(&mut self, other: Self) {
        self.missed.merge(other.missed);
        self.at_import.merge(other.at_import);
        self.once.merge(other.once);
        self.test_code.merge(other.test_code);
        self.versions.extend(other.versions);
    }

    /// Calls `move_file` for each kind of mark and each file that has it, with the path and the
    /// lines. It adds those that stay to its last argument.
    pub(super) fn move_lines(&mut self, move_file: impl Fn(&[u8], RoaringBitmap, &mut Lines)) {
        for marked in [
            &mut self.missed,
            &mut self.at_import,
            &mut self.once,
            &mut self.test_code,
        ] {
            for (path, lines) in take(&mut marked.by_file) {
                move_file(&path, lines, marked);
            }
        }
    }

    pub(super) fn rename_files(&mut self, rename: impl Fn(&[u8]) -> BString) {
        self.move_lines(|path, lines, moved| moved.add(&rename(path), lines));
        for ((path, sign), digest) in take(&mut self.versions) {
            self.versions.insert((rename(&path), sign), digest);
        }
    }
}
