//! The steps that lead from an edit to a test, and their wording.

use std::fmt;

use crate::plan::Rung;
use crate::vcs::edits::Opaque;

/// One step. A chain starts with what happened, and ends with what the test does. Each text is the
/// title of a declaration, such as `fee()`, or else a path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Link {
    StatementChanged(String),
    StatementAdded(String),
    Changed(String),
    Added(String),
    Removed(String),
    Moved(String),
    Renamed(String),
    Relinked(String),
    NotesChanged(String),
    ModeChanged(String),
    Opaque(String, Opaque),
    Unreadable(String),
    NoSource(String),
    NoGrammar(String),
    EditedWhenRecorded(String),
    Setting { file: String, key: String },
    Package(String),

    UsedBy(String),
    CalledBy(String),
    MemberOf(String),
    KeepsResult(String),
    Stores(String),
    NamesDoNotShow,
    ModuleHandedOn(String),
    StillImported(String),
    ImportHasEffects(String),
    MayShadow(String),
    ReadsNotes(String),
    RunsAtImport,
    RunsOnce,

    Runs { title: String, rung: Rung },
    Borrows,
    IsTheTest,
    Loads(String),
    ChecksLoading(String),
    Reads,
    Lists(String),
    Seeks,
    HasSettings,
    LoadsPackage,
    Mentions(String),
    HasUnseenLines,
    HasUnseenReads,
    HasUnseenProcess,
    IsRuled,
}

impl Link {
    /// How wide a net this step casts.
    pub fn rung(&self) -> Rung {
        match self {
            Self::Runs { rung, .. } => *rung,
            Self::IsTheTest => Rung::Function,
            Self::UsedBy(_) | Self::CalledBy(_) | Self::MemberOf(_) | Self::Mentions(_) => {
                Rung::Uses
            }
            Self::ModuleHandedOn(_) | Self::ReadsNotes(_) => Rung::Uses,
            Self::Loads(_) | Self::ChecksLoading(_) | Self::LoadsPackage | Self::IsRuled => {
                Rung::File
            }
            Self::Reads | Self::Lists(_) | Self::Seeks | Self::HasUnseenLines => Rung::File,
            Self::HasSettings | Self::HasUnseenReads | Self::HasUnseenProcess => Rung::Everything,
            _ => Rung::Lines,
        }
    }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::StatementChanged(title) => write!(f, "a statement of {title} changed"),
            Self::StatementAdded(title) => write!(f, "{title} has a new statement"),
            Self::Changed(title) => write!(f, "{title} changed"),
            Self::Added(title) => write!(f, "{title} is new"),
            Self::Removed(title) => write!(f, "{title} is gone"),
            Self::Moved(title) => write!(f, "{title} has moved"),
            Self::Relinked(path) => write!(f, "the link {path} no longer leads where it did"),
            Self::Renamed(path) => write!(f, "it is renamed to {path}"),
            Self::NotesChanged(title) => {
                write!(f, "the docstring or annotations of {title} changed")
            }
            Self::ModeChanged(path) => write!(f, "the mode of {path} changed"),
            Self::Opaque(path, what) => write!(f, "{path} is {what}"),
            Self::Unreadable(path) => write!(f, "{path} does not parse where it changed"),
            Self::NoSource(path) => write!(f, "the diff alone cannot place this edit of {path}"),
            Self::NoGrammar(path) => write!(f, "{path} changed, and ctsel has no grammar for it"),
            Self::EditedWhenRecorded(path) => {
                write!(f, "{path} had uncommitted edits when it was recorded")
            }
            Self::Setting { file, key } => write!(f, "{key} changed in {file}"),
            Self::Package(name) => write!(f, "the dependency on {name} changed"),

            Self::UsedBy(title) => write!(f, "{title} uses it"),
            Self::CalledBy(title) => write!(f, "{title} calls it"),
            Self::MemberOf(title) => write!(f, "it is part of {title}"),
            Self::Stores(name) => write!(f, "it may leave {name} changed"),
            Self::KeepsResult(title) => write!(f, "{title} may keep its result"),
            Self::NamesDoNotShow => f.write_str("names do not show who depends on it"),
            Self::ModuleHandedOn(title) => write!(f, "{title} may look it up by name"),
            Self::StillImported(path) => write!(f, "{path} needs it to load"),
            Self::ImportHasEffects(path) => {
                write!(f, "importing {path} may do more than bind names")
            }
            Self::MayShadow(path) => write!(f, "{path} may import it"),
            Self::ReadsNotes(title) => write!(f, "{title} reads docstrings or annotations"),
            Self::RunsAtImport => f.write_str("it runs at import"),
            Self::RunsOnce => f.write_str("it runs once for all tests of a process"),

            Self::Runs { title, rung } => match rung {
                Rung::Lines => f.write_str("the test runs that line"),
                Rung::Place => f.write_str("the test passes that place"),
                _ => write!(f, "the test runs {title}"),
            },
            Self::Borrows => f.write_str("that code runs on the test's behalf"),
            Self::IsTheTest => f.write_str("that is the test"),
            Self::Loads(path) => write!(f, "the test may load {path}"),
            Self::ChecksLoading(path) => write!(f, "the test shows that {path} still loads"),
            Self::Reads => f.write_str("the test or its build reads it"),
            Self::Lists(folder) => write!(f, "the test or its build lists {folder}/"),
            Self::Seeks => f.write_str("the test or its build looks for it"),
            Self::HasSettings => f.write_str("the runner or the build reads it"),
            Self::LoadsPackage => f.write_str("the test may load it"),
            Self::Mentions(path) => write!(f, "{path} names it"),
            Self::HasUnseenLines => f.write_str("the test ran code that left no lines"),
            Self::HasUnseenReads => f.write_str("what the test reads was not recorded"),
            Self::HasUnseenProcess => f.write_str("the test starts a process that was not traced"),
            Self::IsRuled => f.write_str("a rule names the test"),
        }
    }
}
