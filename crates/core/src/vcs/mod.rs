//! What version control knows: commits, and the edits between them.

pub(crate) mod diff;
pub(crate) mod edits;
pub mod git;
