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
    /// Its own code changed.
    ChangedTest,
    /// It failed in its last run.
    FailedLast,
    /// It runs a changed line, the code around one, or a use of a changed name.
    ChangedLine,
    /// It reads a changed parameter, or one that depends on it.
    Parameter,
    /// A rule ties it to a changed file.
    Rule,
    /// It reads, lists or looks for a changed file, or loads a changed package.
    Input,
    /// It loads a changed file: names do not show who is affected, or no other test would load it.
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

/// How widely an edit selects, from the narrowest to the widest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Rung {
    /// The tests of a replaced statement.
    Lines,
    /// The tests that pass the place of a new one.
    Place,
    /// The tests that enter a function.
    Function,
    /// The tests of a name's uses.
    Uses,
    /// The tests that load, link or read a file.
    File,
    /// Every test, or every one of which too little is known.
    Everything,
}

impl fmt::Display for Rung {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
