//! What can go wrong, with enough detail for a person to put it right.

use std::path::{Path, PathBuf};
use std::{fmt, io};

/// The result of every fallible call in ctsel.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The hint for a file that a tool left damaged.
pub const REWRITE: &str =
    "write the file again; the tool that wrote it may have been stopped, or the disk full";

/// The hint for a file that goes past one of a reader's limits.
const CHECK_THE_TOOL: &str =
    "real coverage stays far below this; check the tool that wrote the file";

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file holds something that cannot be used.
    #[error("{0}")]
    Input(Box<BadInput>),
    /// The options ask for something that cannot be done.
    #[error("{0}")]
    Usage(String),
    /// A test runner or a build failed.
    #[error("{0}")]
    Runner(String),
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

/// Where a file is wrong, why, and what to do about it.
#[derive(Debug)]
pub struct BadInput {
    /// The file.
    pub path: PathBuf,
    /// The line, counted from 1, where the format has lines.
    pub line: Option<u64>,
    /// What is wrong.
    pub cause: String,
    /// What to do.
    pub hint: String,
}

impl fmt::Display for BadInput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        write!(f, ": {}\n  hint: {}", self.cause, self.hint)
    }
}

impl Error {
    /// An error in the file at `path`: what is wrong, and what to do about it.
    pub fn input(path: &Path, cause: impl fmt::Display, hint: impl Into<String>) -> Self {
        Self::Input(Box::new(BadInput {
            path: path.to_owned(),
            line: None,
            cause: cause.to_string(),
            hint: hint.into(),
        }))
    }

    /// Adds the line, counted from 1, to an [`Error::Input`]. Other errors have no line.
    pub fn at_line(mut self, line: u64) -> Self {
        if let Self::Input(input) = &mut self {
            input.line = Some(line);
        }
        self
    }

    /// An error in the options.
    pub fn usage(message: impl Into<String>) -> Self {
        Self::Usage(message.into())
    }
}

/// Names the file behind an I/O error.
pub trait IoContext<T> {
    /// Turns the error into an [`Error::Io`] about `path`.
    fn in_file(self, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn in_file(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Io {
            path: path.to_owned(),
            cause,
        })
    }
}

/// Why a reader gave up, before the file and the line are added. Plain words convert to
/// [`Cause::Damaged`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cause {
    /// The input is cut short, or breaks the rules of its format.
    Damaged(String),
    /// The input keeps the rules, but holds more than a reader takes.
    PastLimit(String),
    /// The input is whole, but what it means would have to be guessed.
    Unclear {
        /// What is unclear.
        words: String,
        /// What to do.
        hint: &'static str,
    },
}

impl Cause {
    /// The same cause, told after the part of the file that it is about, such as "in the test `a`".
    pub fn within(self, part: &str) -> Self {
        match self {
            Self::Damaged(words) => Self::Damaged(format!("{part}, {words}")),
            Self::PastLimit(words) => Self::PastLimit(format!("{part}, {words}")),
            Self::Unclear { words, hint } => Self::Unclear {
                words: format!("{part}, {words}"),
                hint,
            },
        }
    }

    /// The error for the file at `path`, with the hint that suits the cause.
    pub fn in_file(self, path: &Path) -> Error {
        match self {
            Self::Damaged(words) => Error::input(path, words, REWRITE),
            Self::PastLimit(words) => Error::input(path, words, CHECK_THE_TOOL),
            Self::Unclear { words, hint } => Error::input(path, words, hint),
        }
    }
}

impl From<String> for Cause {
    fn from(words: String) -> Self {
        Self::Damaged(words)
    }
}

impl From<&str> for Cause {
    fn from(words: &str) -> Self {
        Self::Damaged(words.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(cause: Cause) -> String {
        cause.in_file(Path::new("a.info")).to_string()
    }

    #[test]
    fn the_hint_follows_the_kind_of_cause_and_not_its_words() {
        let damaged = Cause::from("`the limit of` is no record");
        assert!(message(damaged).ends_with(REWRITE));

        let too_large = Cause::PastLimit("too many".into()).within("in the test `a`");
        assert_eq!(
            message(too_large),
            format!("a.info: in the test `a`, too many\n  hint: {CHECK_THE_TOOL}")
        );
    }
}
