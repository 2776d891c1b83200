//! The exit statuses, and the one place where an error becomes a status.

use std::io::ErrorKind;
use std::process::ExitCode;

use ctsel::Error;
use ctsel_base::process::is_interrupted;

use super::console;

/// How a command ended. Each value is its exit status.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    Success = 0,
    /// The command did its work, and a test or a check said no.
    CheckFailed = 1,
    /// The command could not do its work.
    Error = 2,
    /// What shells report for a program that Ctrl-C ended.
    Interrupted = 130,
}

impl Status {
    pub fn of_check(has_passed: bool) -> Self {
        if has_passed {
            Self::Success
        } else {
            Self::CheckFailed
        }
    }

    /// This status, unless the user has asked ctsel to stop.
    pub fn unless_interrupted(self) -> Self {
        if is_interrupted() {
            Self::Interrupted
        } else {
            self
        }
    }

    /// Tells the user about an error that ended the command, and gives the status for it.
    pub fn report(error: &anyhow::Error) -> Self {
        // A reader such as `head` has seen all that it wants.
        if is_closed_pipe(error) {
            return Self::Success;
        }

        // The alternate form shows the context and then the cause.
        console::error(format_args!("{error:#}"));
        Self::Error.unless_interrupted()
    }
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(status as u8)
    }
}

/// Whether a write failed because its reader has gone.
pub(super) fn is_closed_pipe(error: &anyhow::Error) -> bool {
    match error.downcast_ref() {
        Some(Error::Io { cause, .. }) => cause.kind() == ErrorKind::BrokenPipe,
        _ => false,
    }
}
