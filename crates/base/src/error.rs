//! What can go wrong, with enough detail for a person to put it right.

use std::path::{Path, PathBuf};
use std::{fmt, io};

/// The result of every fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The hint for a file that a tool left damaged.
pub const REWRITE: &str =
    "write the file again; the tool that wrote it may have been stopped, or the disk full";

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
    pub fn input(path: &Path, cause: impl fmt::Display, hint: impl Into<String>) -> Self {
        Self::Input(Box::new(BadInput {
            path: path.to_owned(),
            line: None,
            cause: cause.to_string(),
            hint: hint.into(),
        }))
    }

    pub fn at_line(mut self, line: u64) -> Self {
        if let Self::Input(input) = &mut self {
            input.line = Some(line);
        }
        self
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::Usage(message.into())
    }
}

/// Names the file behind an I/O error.
pub trait IoContext<T> {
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

/// The error of a reader, whose input is either damaged or past a limit.
pub fn damaged_or_too_large(path: &Path, cause: String) -> Error {
    let hint = match cause.contains("the limit of") {
        true => "real coverage stays far below this; check the tool that wrote the file",
        false => REWRITE,
    };
    Error::input(path, cause, hint)
}
