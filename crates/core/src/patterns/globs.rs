//! Patterns for source files and for test names.

use ctsel_base::error::{Error, Result};
use ctsel_base::path;
use ctsel_base::term::Term;
use ctsel_base::text::printable;
use globset::{Candidate, GlobBuilder, GlobSet, GlobSetBuilder};

use crate::index::{Coverage, TestId};

/// Patterns as in `.gitignore`: one without a slash matches at any depth, and a folder stands for all that it holds.
pub(crate) struct FileGlobs(GlobSet);

impl FileGlobs {
    /// The patterns that the user gave for `option`.
    pub fn new(option: Term, patterns: &[impl AsRef<str>]) -> Result<Self> {
        Self::build(patterns).map_err(|error| Error::usage(format!("{option}: {error}")))
    }

    /// Patterns that are part of ctsel.
    pub fn built_in(patterns: &[&str]) -> Self {
        Self::build(patterns).expect("the built-in patterns are valid")
    }

    fn build(patterns: &[impl AsRef<str>]) -> Result<Self, globset::Error> {
        let mut set = GlobSetBuilder::new();
        for pattern in patterns {
            let given = pattern.as_ref().replace('\\', "/");
            let pattern = given.trim_end_matches('/');
            let depth = if pattern.contains('/') { "" } else { "**/" };
            let pattern = pattern.trim_start_matches("./").trim_start_matches('/');
            for glob in [format!("{depth}{pattern}"), format!("{depth}{pattern}/**")] {
                set.add(GlobBuilder::new(&glob).literal_separator(true).build()?);
            }
        }
        set.build().map(Self)
    }

    pub fn matches(&self, relative: &[u8]) -> bool {
        self.0.is_match_candidate(&Candidate::from_bytes(relative))
    }

    /// An absolute path may have its project's root at any depth.
    pub fn matches_source(&self, file: &[u8]) -> bool {
        if path::is_absolute(file) {
            path::tails(file).any(|tail| self.matches(tail))
        } else {
            self.matches(file)
        }
    }
}

/// The test with exactly this name, or else those that match it as a glob. Names are full of brackets, hence both.
pub(crate) fn matching_tests(
    option: Term,
    pattern: &str,
    coverage: &Coverage,
) -> Result<Vec<TestId>> {
    if let Some(test) = coverage.test_id(pattern) {
        return Ok(vec![test]);
    }
    let literal_brackets = pattern.chars().map(|c| {
        if "[]{}".contains(c) {
            format!("[{c}]")
        } else {
            c.into()
        }
    });
    let readings = [pattern.to_owned(), literal_brackets.collect()];
    let globs = readings
        .iter()
        .filter_map(|glob| GlobBuilder::new(glob).backslash_escape(false).build().ok());
    let set = GlobSet::new(globs)
        .map_err(|error| Error::usage(format!("{option} `{}`: {error}", printable(pattern))))?;
    Ok(coverage
        .test_ids()
        .filter(|&test| set.is_match(coverage.name(test)))
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn file_globs_read_as_in_gitignore() {
        let matches =
            |glob: &str, file: &str| FileGlobs::built_in(&[glob]).matches_source(file.as_bytes());
        assert!(
            matches("*.c", "src/deep/a.c")
                && matches("vendor", "a/vendor/b.c")
                && matches("./src/", "src/a.c")
        );
        assert!(
            matches("src/**", "/ci/app/src/a.c") && matches("/ci/app/*/a.c", "/ci/app/src/a.c")
        );
        assert!(!matches("src/*.c", "src/deep/a.c") && !matches("src/a.c", "lib/src/a.c"));
    }
}
