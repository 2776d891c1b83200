//! What there is to say about inputs that could be read.

use std::fmt;

use ctsel_base::term::Term;
use ctsel_base::text::{counted, grouped, printable};
use ctsel_base::warnings::FileWarning;

/// Something in the inputs that may not be as the user meant.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warning {
    /// Several coverage files name one test, which leaves nothing to choose between them.
    SameTest {
        /// The test that the most files name.
        test: String,
        /// How many do.
        files: usize,
    },
    /// An absolute source path ends in a relative one that the coverage has too.
    TwoSpellings {
        /// The absolute path.
        path: String,
    },
    /// Something odd within one or more files.
    InFile(FileWarning),
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SameTest { test, files } => write!(
                f,
                "{} name the same test, `{}`, and count as one",
                counted(*files, "file"),
                printable(test)
            ),
            Self::TwoSpellings { path } => write!(
                f,
                "{path} may also be named by a relative path; the two count as different files, \
                 unless you give {}",
                Term::StripPrefix
            ),
            Self::InFile(warning) => warning.fmt(f),
        }
    }
}

/// How well results and coverage matched.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Note {
    /// How many tests have a result, coverage, or both.
    Matched {
        /// The tests with a result.
        with_result: usize,
        /// Those of them that have coverage too.
        matched: usize,
        /// The tests with coverage and no result.
        without_result: usize,
    },
    /// A result and a test were left apart, though they may be the same.
    NotJoined(NearMiss),
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Matched {
                with_result,
                matched,
                without_result,
            } => {
                let matched = grouped(*matched as u64);
                let with_result = counted(*with_result, "test");
                write!(f, "results: {matched} of {with_result} matched coverage")?;
                if *without_result > 0 {
                    let tests = counted(*without_result, "test");
                    write!(f, "; {tests} with coverage had no result")?;
                }
                Ok(())
            }
            Self::NotJoined(miss) => write!(f, "  not joined: {miss}"),
        }
    }
}

/// A result that belongs to no known test, and the test that is spelt most like it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct NearMiss {
    /// The name in the results.
    pub result: String,
    /// The name in the coverage.
    pub test: String,
}

impl fmt::Display for NearMiss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "`{}` is near `{}`",
            printable(&self.result),
            printable(&self.test)
        )
    }
}
