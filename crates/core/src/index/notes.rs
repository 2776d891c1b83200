//! What an update has to tell.

use std::collections::BTreeSet;
use std::fmt;

use ctsel_base::text::{counted, some_of};

/// Something that an update did or found. `Display` words it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum UpdateNote {
    /// The index has this run already, so it was not folded in again.
    KnownRun,
    /// git could not say what changed between two commits, so no lines were carried.
    NotCompared {
        /// The commit of the coverage that was to be carried, if it names one.
        from: Option<String>,
        /// The commit that it was to be carried to, if that is known.
        to: Option<String>,
    },
    /// So many tests took their coverage from the run.
    Refreshed(usize),
    /// These tests failed or were skipped, and kept their earlier coverage.
    CutShort(BTreeSet<String>),
    /// These tests kept their coverage, which is from a later run.
    Outdated(BTreeSet<String>),
    /// These tests ran code that has changed since.
    Stale(BTreeSet<String>),
    /// These tests left the index.
    Retired(BTreeSet<String>),
}

impl fmt::Display for UpdateNote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::KnownRun => f.write_str(
                "this run is in the index already: \
                 its results, timestamp and commit are those of an earlier one",
            ),
            Self::NotCompared { from, to } => {
                const UNKNOWN: &str = "coverage of no known commit";
                let from = from.as_deref().unwrap_or(UNKNOWN);
                let to = to.as_deref().unwrap_or(UNKNOWN);
                write!(
                    f,
                    "git could not compare {from} with {to}, so no lines were carried"
                )
            }
            Self::Refreshed(tests) => write!(f, "{} refreshed", counted(*tests, "test")),
            Self::CutShort(tests) => list(
                f,
                tests,
                "failed or skipped, and kept their earlier coverage",
            ),
            Self::Outdated(tests) => list(f, tests, "kept the coverage of a later run"),
            Self::Stale(tests) => list(f, tests, "now stale, as code that they ran has changed"),
            Self::Retired(tests) => list(f, tests, "retired"),
        }
    }
}

fn list(f: &mut fmt::Formatter<'_>, tests: &BTreeSet<String>, what: &str) -> fmt::Result {
    let count = counted(tests.len(), "test");
    write!(f, "{count} {what}: {}", some_of(tests))
}
