//! Warnings from many files and threads, one for each kind.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use crate::text::grouped;

/// Something in an input file that can be read, but may not be as the user meant. Warnings are
/// told in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Oddity {
    /// An lcov `DA` record has `NaN` or `undefined` for a number.
    NoCount,
    /// A count is so large that the counter must have run below zero.
    WrappedCount,
    /// An lcov section has its totals, but no `end_of_record`.
    UnendedSection,
    /// A comma in a time may be a decimal comma, or group thousands.
    AmbiguousTime,
    /// A table of times has further columns, and none that is known to hold outcomes.
    NoOutcomes,
    /// A file in a folder of coverage is something else.
    NotCoverage,
    /// A file in a folder of results is something else.
    NotResults,
    /// A tracefile has no section and names no test.
    EmptyCoverage,
}

impl fmt::Display for Oddity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoCount => "a DA record without a number is skipped",
            Self::WrappedCount => {
                "a count near 2^64 is taken as a hit; build with -fprofile-update=atomic to get \
                 true counts"
            }
            Self::UnendedSection => "a section lacks its end_of_record",
            Self::AmbiguousTime => "a time like `2,345` is read with a decimal comma",
            Self::NoOutcomes => "the table has further columns, and none is known to hold outcomes",
            Self::NotCoverage => "skipped, as it holds no coverage in a known format",
            Self::NotResults => "skipped, as it holds no test results",
            Self::EmptyCoverage => {
                "the file holds no coverage, so its test counts as hitting no lines"
            }
        })
    }
}

/// One kind of oddity: where it came up first, and how often in all.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileWarning {
    /// What is odd.
    pub kind: Oddity,
    /// The first file that has it, by name.
    pub path: PathBuf,
    /// Its first line in that file, where the format has lines.
    pub line: Option<u64>,
    /// How often it came up, in all files.
    pub count: u64,
}

impl fmt::Display for FileWarning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        write!(f, ": {}", self.kind)?;
        if self.count > 1 {
            write!(f, " ({} more like it)", grouped(self.count - 1))?;
        }
        Ok(())
    }
}

/// Gathers warnings. What comes out does not depend on the order in which threads add them.
#[derive(Default)]
pub struct Warnings(Mutex<BTreeMap<Oddity, FileWarning>>);

impl Warnings {
    /// Notes one oddity.
    pub fn add(&self, kind: Oddity, path: &Path, line: Option<u64>) {
        self.add_many(kind, path, line, 1);
    }

    /// Notes `count` oddities of one kind, the first of which is at `line`.
    pub fn add_many(&self, kind: Oddity, path: &Path, line: Option<u64>, count: u64) {
        let mut kinds = self.0.lock();
        let warning = kinds.entry(kind).or_insert_with(|| FileWarning {
            kind,
            path: path.to_owned(),
            line,
            count: 0,
        });

        warning.count += count;
        if (path, line) < (warning.path.as_path(), warning.line) {
            warning.path = path.to_owned();
            warning.line = line;
        }
    }

    /// One warning for each kind that came up.
    pub fn into_each(self) -> impl Iterator<Item = FileWarning> {
        self.0.into_inner().into_values()
    }

    /// The same in words.
    pub fn into_lines(self) -> impl Iterator<Item = String> {
        self.into_each().map(|warning| warning.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_is_told_once_at_its_first_place() {
        let warnings = Warnings::default();
        warnings.add(Oddity::UnendedSection, Path::new("b.info"), Some(1));
        warnings.add_many(Oddity::UnendedSection, Path::new("a.info"), Some(7), 2);

        let lines: Vec<String> = warnings.into_lines().collect();
        assert_eq!(
            lines,
            ["a.info:7: a section lacks its end_of_record (2 more like it)"]
        );
    }
}
