//! The globs that a user writes. Those for files and those for tests follow different rules.

mod files;
mod test_names;

pub(crate) use files::FileGlobs;
pub(crate) use test_names::matching_tests;
