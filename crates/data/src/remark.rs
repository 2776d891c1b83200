//! What keeps a view from being modelled, in whole or in part.

use std::fmt;

/// Why a view or a function has no plan. Each `place` is `file:line`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Obstacle {
    /// The SQL may be right, but it is not modelled.
    Unsupported { place: String, what: String },
    /// The parser gave up, for this cause.
    Unparsed { place: String, cause: String },
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unsupported { place, what } => write!(f, "{place}: {what} is not supported"),
            Self::Unparsed { place, cause } => {
                write!(f, "{place}: the SQL cannot be parsed: {cause}")
            }
        }
    }
}

/// A call that is run as it stands, but not modelled.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Note {
    /// `file:line`.
    pub place: String,
    pub function: String,
    pub kind: NoteKind,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum NoteKind {
    /// The solver has no formula for the function.
    UnknownValue,
    /// The function reads the clock.
    ReadsClock,
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.kind {
            NoteKind::UnknownValue => "is run, but the solver knows nothing of its value",
            NoteKind::ReadsClock => "is taken as it is now, so the rows fit only today",
        };
        write!(f, "{}: `{}` {what}", self.place, self.function)
    }
}
