//! Where coverage came from, and where its tests are.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use bstr::BString;
use ctsel_base::error::{Error, Result};
use serde::{Deserialize, Serialize};

use super::history::Outcome;
use super::{Index, TestId};
use crate::vcs::git::Git;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// The commit that the coverage's line numbers belong to.
    pub commit: Option<String>,
    /// The covered files that differed from that commit.
    pub edited: BTreeSet<BString>,
    /// Where the runner said that each test is.
    pub places: BTreeMap<String, Place>,
    /// The tests that ran to their end on that very commit. Only their coverage can be compared with a repeat's.
    pub confirmed: BTreeSet<String>,
    /// The tests whose coverage is incomplete, or of code that has changed since.
    pub stale: BTreeSet<String>,
    /// The tests that only results name. A test that was recorded and hit nothing is not among them.
    pub unrecorded: BTreeSet<String>,
    /// Once the index has been updated: the timestamp of the run that each test's coverage came from.
    pub recorded_at: BTreeMap<String, u64>,
    /// The digests of the latest runs that were folded in.
    pub applied: Vec<u64>,
}

/// Where a test is, in its runner's terms.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    /// The runner that listed it.
    pub runner: String,
    /// What the runner needs to run it.
    pub selector: Vec<String>,
    /// Its source file, from the project's root.
    pub file: Option<String>,
    /// Its class, module or package.
    pub class: Option<String>,
}

impl Origin {
    pub fn merge(&mut self, other: Self) {
        self.commit = self.commit.take().or(other.commit);
        self.edited.extend(other.edited);
        self.places.extend(other.places);
        self.confirmed.extend(other.confirmed);
        self.stale.extend(other.stale);
        self.recorded_at.extend(other.recorded_at);
        self.applied = itertools::sorted(self.applied.drain(..).chain(other.applied)).collect();
        self.applied.dedup();
    }

    /// Line numbers of different commits do not agree.
    pub fn expect_one_commit<'a>(
        origins: impl Iterator<Item = (&'a Path, &'a Self)>,
    ) -> Result<()> {
        let mut commits =
            origins.filter_map(|(path, origin)| Some((path, origin.commit.as_ref()?)));
        let Some((first, commit)) = commits.next() else {
            return Ok(());
        };
        commits
            .find(|(_, other)| *other != commit)
            .map_or(Ok(()), |(path, other)| {
                let cause = format!(
                    "its coverage is of commit {other}, and that of {} of commit {commit}",
                    first.display()
                );
                Err(Error::input(
                    path,
                    cause,
                    "fold the one into the other with `ctsel index --update`",
                ))
            })
    }
}

impl Index {
    /// The commit that the coverage came from, if it is known.
    pub fn commit(&self) -> Option<&str> {
        self.origin.commit.as_deref()
    }

    /// Says that the coverage, and the results that name no commit, are of this one.
    pub fn set_commit(&mut self, commit: &str) {
        self.history
            .runs
            .iter_mut()
            .for_each(|run| _ = run.commit.get_or_insert_with(|| commit.to_owned()));
        if self.origin.commit.replace(commit.to_owned()).is_none() {
            let tests = self
                .coverage
                .tests
                .iter()
                .zip(&self.coverage.groups_of)
                .zip(self.observations());
            let whole = tests.filter(|((_, groups), seen)| {
                !groups.is_empty()
                    && seen
                        .iter()
                        .all(|seen| matches!(seen.outcome, Outcome::Passed | Outcome::Flaky))
            });
            self.origin.confirmed = whole.map(|((test, _), _)| test.clone()).collect();
        }
    }

    /// Says that the coverage is of the files that are checked out in `root`, if git knows that folder.
    /// Returns the covered files that have uncommitted edits.
    pub fn set_checked_out(&mut self, root: &Path) -> Vec<String> {
        let state = Git::open(root).and_then(|git| {
            git.commit("HEAD")
                .and_then(|head| Ok((git.changed_files(&head)?, head)))
        });
        let Ok((mut edited, head)) = state else {
            return Vec::new();
        };
        let (is_clean, known) = (edited.is_empty(), self.history.runs.clone());
        self.set_commit(&head);
        if !is_clean {
            // A test that fails before an edit and passes after it is not flaky.
            self.history.runs = known;
        }
        edited.retain(|file| self.knows_file(file));
        self.origin.edited = edited;
        self.origin.edited.iter().map(BString::to_string).collect()
    }

    /// Whether any line of this file is known to run.
    pub(crate) fn knows_file(&self, path: &[u8]) -> bool {
        self.coverage
            .file(path)
            .or(self.unstable.file(path))
            .is_some()
            || self.marks.at_import.of(path).is_some()
    }

    /// The file that holds a test: as its runner said, or as the start of its name shows.
    pub(crate) fn file_of(&self, test: TestId) -> Option<&str> {
        let name = self.coverage.name(test);
        let start = name.split("::").next().unwrap_or_default();
        let extension = start
            .rsplit_once('.')
            .map(|(_, extension)| extension)
            .unwrap_or_default();
        let is_file = [
            "py", "rst", "txt", "md", "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "rb",
            "php", "sh",
        ]
        .contains(&extension);
        self.origin
            .places
            .get(name)
            .and_then(|place| place.file.as_deref())
            .or(is_file.then_some(start))
    }

    /// The class, module or package that holds a test: as its runner said, or its name less the last part.
    pub(crate) fn class_of(&self, test: TestId) -> Option<&str> {
        let name = self.coverage.name(test);
        let plain = name.split(['[', '(']).next().unwrap_or_default();
        let by_name = || {
            ["::", "#", "/", "."]
                .iter()
                .find_map(|separator| Some(plain.rsplit_once(separator)?.0))
        };
        self.origin
            .places
            .get(name)
            .and_then(|place| place.class.as_deref())
            .or_else(by_name)
    }
}

#[cfg(test)]
mod tests {
    use super::super::samples::names;
    use super::*;

    #[test]
    fn a_commit_confirms_the_tests_that_ran_to_their_end() {
        let outcomes = [
            ("failed", Outcome::Failed),
            ("flaky", Outcome::Flaky),
            ("timed", Outcome::Passed),
        ];
        let index = Index::of(&[("failed", &[1]), ("flaky", &[1]), ("untimed", &[1])])
            .with_run(None, &outcomes)
            .at("one");
        let merged = Index::of(&[("other", &[2])]).at("one").unite(index);
        assert_eq!(
            (merged.commit(), &merged.origin.confirmed),
            (Some("one"), &names(["flaky", "other", "untimed"]))
        );
    }

    #[test]
    fn a_runner_knows_best_where_a_test_is_and_else_its_name_tells() {
        let mut index = Index::of(&[
            ("a.py::K::t[x.y]", &[]),
            ("b.K#t", &[]),
            ("c", &[]),
            ("d", &[]),
        ]);
        let place = Place {
            file: Some("d.rs".into()),
            class: Some("m".into()),
            ..Place::default()
        };
        index.origin.places.insert("d".into(), place);
        assert_eq!(
            [0, 1, 2, 3].map(|test| index.file_of(TestId::new(test))),
            [Some("a.py"), None, None, Some("d.rs")]
        );
        assert_eq!(
            [0, 1, 2, 3].map(|test| index.class_of(TestId::new(test))),
            [Some("a.py::K"), Some("b.K"), None, Some("m")]
        );
    }

    #[test]
    fn a_file_is_known_by_any_line_that_runs() {
        let mut index = Index::of(&[("a", &[1])]);
        index.marks.at_import.add(b"loaded", [1]);
        index.marks.missed.add(b"idle", [1]);
        assert_eq!(
            ["f", "loaded", "idle"].map(|file| index.knows_file(file.as_bytes())),
            [true, true, false]
        );
    }
}
