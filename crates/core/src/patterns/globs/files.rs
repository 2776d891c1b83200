//! Patterns for the paths of files.

use bstr::ByteSlice;
use ctsel_base::error::{Error, Result};
use ctsel_base::path;
use ctsel_base::term::Term;
use ignore::gitignore::{Gitignore, GitignoreBuilder, Glob};

/// Patterns as in `.gitignore`: one without a slash matches at any depth, a folder stands for all
/// that it holds, `!` takes files back, and the last pattern that matches a file decides.
///
/// Each pattern becomes two lines of a `.gitignore`, one for itself and one for all below it. So a
/// path is matched once, and not once for each of its folders.
pub(crate) struct FileGlobs {
    matcher: Gitignore,
    /// The matcher's lines, in order.
    lines: Vec<String>,
}

impl FileGlobs {
    /// The patterns that the user gave for `option`.
    pub fn new(option: Term, patterns: &[impl AsRef<str>]) -> Result<Self> {
        Self::build(patterns).map_err(|error| Error::usage(format!("{option}: {error}")))
    }

    /// Patterns that are part of ctsel.
    pub fn built_in(patterns: &[&str]) -> Self {
        Self::build(patterns).expect("the built-in patterns are valid")
    }

    fn build(patterns: &[impl AsRef<str>]) -> Result<Self, ignore::Error> {
        let mut builder = GitignoreBuilder::new(".");
        builder.allow_unclosed_class(false);

        let mut lines = Vec::new();
        for pattern in patterns {
            let (sign, pattern) = match pattern.as_ref().strip_prefix('!') {
                // As in git, a `!` alone takes nothing back.
                Some("") => continue,
                Some(negated) => ("!", negated),
                None => ("", pattern.as_ref()),
            };
            let glob = glob_from_root(pattern);
            for glob in [glob.clone(), format!("{glob}/**")] {
                let line = gitignore_line(sign, &glob);
                builder
                    .add_line(None, &line)
                    .map_err(|error| naming(glob, error))?;
                lines.push(line);
            }
        }
        Ok(Self {
            matcher: builder.build()?,
            lines,
        })
    }

    /// Whether a path below the project's root matches.
    pub fn matches(&self, relative: &[u8]) -> bool {
        self.last_match(relative)
            .is_some_and(|glob| !glob.is_whitelist())
    }

    /// Whether a path of the index matches. An absolute one may have its project's root at any
    /// depth, so the last pattern that matches any of its ends decides.
    pub fn matches_source(&self, file: &[u8]) -> bool {
        if !path::is_absolute(file) {
            return self.matches(file);
        }
        path::tails(file)
            .filter_map(|tail| self.last_match(tail))
            .max_by_key(|glob| self.lines.iter().rposition(|line| line == glob.original()))
            .is_some_and(|glob| !glob.is_whitelist())
    }

    fn last_match(&self, path: &[u8]) -> Option<&Glob> {
        let is_folder = false;
        let found = self.matcher.matched(path.to_path_lossy(), is_folder);
        found.inner().copied()
    }
}

/// A pattern as a glob for a whole path from the root. A backslash is a slash, as on Windows.
fn glob_from_root(pattern: &str) -> String {
    let pattern = pattern.replace('\\', "/");
    let pattern = pattern.trim_end_matches('/');
    if pattern.is_empty() {
        // The root itself, which holds every file.
        "**".to_owned()
    } else if pattern.contains('/') {
        pattern
            .trim_start_matches("./")
            .trim_start_matches('/')
            .to_owned()
    } else {
        format!("**/{pattern}")
    }
}

/// The first slash ties the glob to the root, and keeps a `#` from starting a comment. A space at
/// the end counts only after a backslash.
fn gitignore_line(sign: &str, glob: &str) -> String {
    match glob.strip_suffix(' ') {
        Some(start) => format!("{sign}/{start}\\ "),
        None => format!("{sign}/{glob}"),
    }
}

/// Makes an error show the glob, and not the line that was made of it.
fn naming(glob: String, error: ignore::Error) -> ignore::Error {
    match error {
        ignore::Error::Glob { err, .. } => ignore::Error::Glob {
            glob: Some(glob),
            err,
        },
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(patterns: &[&str], file: &str) -> bool {
        FileGlobs::built_in(patterns).matches_source(file.as_bytes())
    }

    #[test]
    fn file_globs_read_as_in_gitignore() {
        for (pattern, file, expected) in [
            ("*.c", "src/deep/a.c", true),
            ("vendor", "a/vendor/b.c", true),
            ("vendor/", "a/vendor", true),
            ("./src/", "src/a.c", true),
            ("./src/", "lib/src/a.c", false),
            ("src/*.c", "src/deep/a.c", false),
            ("src/a.c", "lib/src/a.c", false),
            ("src/**", "/ci/app/src/a.c", true),
            ("/ci/app/*/a.c", "/ci/app/src/a.c", true),
            ("src\\*.{c,h}", "src/a.h", true),
            ("/", "src/a.c", true),
        ] {
            assert_eq!(matches(&[pattern], file), expected, "{pattern} on {file}");
        }
    }

    #[test]
    fn a_hash_or_a_last_space_is_part_of_the_name() {
        assert!(matches(&["#a#/b"], "#a#/b"));
        assert!(matches(&["a  "], "a  "));
        assert!(!matches(&["a "], "a"));
        assert!(matches(&["**/!a"], "src/!a"));
    }

    #[test]
    fn the_last_pattern_that_matches_decides() {
        for (patterns, file, expected) in [
            (&["*.json", "!prices.json"][..], "data/prices.json", false),
            (&["*.json", "!prices.json"], "data/other.json", true),
            (&["!prices.json", "*.json"], "prices.json", true),
            (&["src", "!src/gen"], "src/gen/a.c", false),
            (&["src", "!src/gen", "own.c"], "src/gen/own.c", true),
            (&["*.c", "!src/keep.c"], "/ci/app/src/keep.c", false),
            (&["!*.c", "src/keep.c"], "/ci/app/src/keep.c", true),
            (&["!a.c"], "b.c", false),
            (&["*.c", "!"], "a.c", true),
        ] {
            assert_eq!(matches(patterns, file), expected, "{patterns:?} on {file}");
        }
    }

    #[test]
    fn a_broken_pattern_is_refused() {
        let error = FileGlobs::new(Term::Exclude, &["src/[a"]).err().unwrap();
        assert!(
            error.to_string().contains("glob 'src/[a': unclosed"),
            "{error}"
        );
    }
}
