//! Why a test is in a plan.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Why a test is in a plan.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// It is one of the tests that must always run.
    Always,
    /// For the lines that it covers.
    Coverage,
    /// The budget had time left.
    SpareTime,
    /// It is its turn in the rotation.
    Rotation,
    /// Its own file changed.
    ChangedTest,
    /// It failed in its last run.
    FailedLast,
    /// It hits a changed line, or the code around one.
    ChangedLine,
    /// It reads a changed parameter, or one that depends on it.
    Parameter,
    /// A rule ties it to a changed file.
    Rule,
    /// It reaches a changed file: every test is affected, or no other test would load that file.
    ChangedFile,
    /// Its coverage is of code that has changed since.
    Stale,
    /// It is new, or hits no known line.
    NoCoverage,
    /// Every test is affected.
    Everything,
    /// Another test of the plan needs it.
    Needed,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
