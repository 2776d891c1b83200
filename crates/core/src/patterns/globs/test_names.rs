//! Patterns for the names of tests.

use ctsel_base::error::{Error, Result};
use ctsel_base::term::Term;
use ctsel_base::text::printable;
use globset::{GlobBuilder, GlobSet};

use crate::index::{Coverage, TestId};

/// The test with exactly this name, or else those that match it as a glob. The user gave the
/// pattern for `option`.
///
/// Names are full of brackets, as in `test_add[1-2]`. So a glob is read in two ways, with its
/// brackets as syntax and as plain text, and a test may match either.
pub(crate) fn matching_tests(
    option: Term,
    pattern: &str,
    coverage: &Coverage,
) -> Result<Vec<TestId>> {
    if let Some(test) = coverage.test_id(pattern) {
        return Ok(vec![test]);
    }

    let readings = [pattern.to_owned(), with_literal_brackets(pattern)];
    let globs = readings
        .iter()
        .filter_map(|glob| GlobBuilder::new(glob).backslash_escape(false).build().ok());
    let set = GlobSet::new(globs)
        .map_err(|error| Error::usage(format!("{option} `{}`: {error}", printable(pattern))))?;

    let tests = coverage
        .test_ids()
        .filter(|&test| set.is_match(coverage.name(test)));
    Ok(tests.collect())
}

fn with_literal_brackets(pattern: &str) -> String {
    let mut glob = String::new();
    for character in pattern.chars() {
        if "[]{}".contains(character) {
            glob.extend(['[', character, ']']);
        } else {
            glob.push(character);
        }
    }
    glob
}
