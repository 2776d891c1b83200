//! Patterns that pick source files and tests.

pub(crate) mod globs;
pub(crate) mod test_code;
