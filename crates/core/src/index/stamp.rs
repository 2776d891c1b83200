//! Which commit a run is of.
//!
//! Line numbers mean something only for one version of the source. So an index names its commit,
//! and coverage of two commits is never merged: only an update carries lines from one to the other.

use std::fmt;
use std::path::Path;

use bstr::BString;
use ctsel_base::error::{Error, Result};
use ctsel_base::term::Term;
use ctsel_base::text::{counted, some_of};

use super::inputs::Input;
use super::model::Index;
use super::origin::Origin;
use crate::vcs::git::Git;

/// What [`Index::stamp`] needs to tell which commit a run is of.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Stamp<'a> {
    /// The project's root. Without one, git is asked in the working folder, and a run that names
    /// no commit is left without.
    pub root: Option<&'a Path>,
    /// The revision that the run was on, if the caller knows it.
    pub revision: Option<&'a str>,
    /// Whether some of the run came from coverage files and not from an index, as reading the
    /// inputs reports. Such coverage is taken to be of the commit that is checked out.
    pub has_raw_coverage: bool,
}

impl<'a> Stamp<'a> {
    /// For a run in the project at `root`.
    pub fn new(root: Option<&'a Path>) -> Self {
        Self {
            root,
            ..Self::default()
        }
    }

    /// The id of the commit that a revision names, if git has it.
    fn look_up(&self, revision: &str) -> Option<String> {
        let git = Git::open(self.root.unwrap_or(Path::new("."))).ok()?;
        git.commit(revision).ok()
    }
}

/// Covered files that differed from the commit. No diff shows where their lines have gone.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct UncommittedEdits {
    /// Their paths, sorted. There is at least one.
    pub files: Vec<String>,
}

impl fmt::Display for UncommittedEdits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} with uncommitted edits, so {} will select every test that loads them: {}",
            counted(self.files.len(), "covered file"),
            Term::Since,
            some_of(&self.files)
        )
    }
}

impl Index {
    /// The commit that the coverage came from, if it is known.
    pub fn commit(&self) -> Option<&str> {
        self.origin.commit.as_deref()
    }

    /// Settles which commit a run that was just read is of, and records that.
    ///
    /// It is the stamp's revision, or else the commit of the indexes among the run's inputs, or
    /// else the one that is checked out. In the last case, the result names the covered files
    /// that have uncommitted edits, if there are any.
    ///
    /// # Errors
    ///
    /// An index among the inputs is of another commit than the revision, or than the raw coverage.
    pub fn stamp(&mut self, stamp: Stamp) -> Result<Option<UncommittedEdits>> {
        let stated = match stamp.revision {
            // A commit that git does not have here may still be known where the index is used.
            Some(revision) => Some(stamp.look_up(revision).unwrap_or_else(|| revision.into())),
            // Raw coverage beside an index is of the checked-out commit, so the index must be too.
            None if stamp.has_raw_coverage && self.commit().is_some() => stamp.look_up("HEAD"),
            None => None,
        };

        match (stated, self.origin.commit.clone()) {
            (Some(stated), Some(own)) if stated != own => {
                return Err(Error::usage(format!(
                    "this run is of commit {stated}, and an index among the inputs of commit {own}; \
                     use {} to fold in a later run",
                    Term::Update
                )));
            }
            (Some(stated), _) => self.set_commit(&stated),
            // Results that came with a clean index are of its commit.
            (None, Some(own)) if self.origin.edited.is_empty() => self.set_commit(&own),
            (None, Some(_)) => {}
            (None, None) => {
                if let Some(root) = stamp.root {
                    let files = self.set_checked_out(root);
                    if !files.is_empty() {
                        return Ok(Some(UncommittedEdits { files }));
                    }
                }
            }
        }
        Ok(None)
    }

    /// Says that the coverage, and the results that name no commit, are of this one.
    ///
    /// Unlike [`Index::stamp`], it takes the caller's word, even if the index names another.
    pub fn set_commit(&mut self, commit: &str) {
        for run in &mut self.history.runs {
            run.commit.get_or_insert_with(|| commit.to_owned());
        }
        if self.origin.commit.is_none() {
            self.origin.confirmed = self.tests_that_ran_to_their_end().collect();
        }
        self.origin.commit = Some(commit.to_owned());
    }

    /// Says that the coverage is of the files that are checked out in `root`, if git knows that
    /// folder. Returns the covered files that have uncommitted edits.
    pub fn set_checked_out(&mut self, root: &Path) -> Vec<String> {
        let Ok(checkout) = Git::open(root).and_then(|git| git.checkout()) else {
            return Vec::new();
        };

        let runs = self.history.runs.clone();
        self.set_commit(&checkout.commit);
        if !checkout.edited.is_empty() {
            // The results are of no commit.
            self.history.runs = runs;
        }

        let mut edited = checkout.edited;
        let inputs = self.inputs.readers();
        edited.retain(|file| {
            let kinds = [Input::Source, Input::Read, Input::Settings];
            self.knows_file(file)
                || kinds
                    .iter()
                    .any(|kind| inputs.contains_key(&kind(file.clone())))
        });
        self.origin.edited = edited;
        self.origin.edited.iter().map(BString::to_string).collect()
    }

    /// The tests that hit something, and that no report shows as failed or skipped.
    fn tests_that_ran_to_their_end(&self) -> impl Iterator<Item = String> {
        let coverage = &self.coverage;
        let tests = coverage.test_ids().zip(self.observations());
        tests
            .filter(|(test, _)| !coverage.groups_of(*test).is_empty())
            .filter(|(_, seen)| seen.iter().all(|seen| seen.outcome.is_pass()))
            .map(|(test, _)| coverage.name(test).to_owned())
    }
}

impl Origin {
    /// Refuses index files of different commits, and names the first two that disagree.
    pub(crate) fn expect_one_commit<'a>(
        origins: impl Iterator<Item = (&'a Path, &'a Self)>,
    ) -> Result<()> {
        let mut commits =
            origins.filter_map(|(path, origin)| Some((path, origin.commit.as_ref()?)));
        let Some((first, commit)) = commits.next() else {
            return Ok(());
        };
        let Some((path, other)) = commits.find(|(_, other)| *other != commit) else {
            return Ok(());
        };

        let cause = format!(
            "its coverage is of commit {other}, and that of {} of commit {commit}",
            first.display()
        );
        let hint = format!("fold the one into the other with {}", Term::UpdateIndex);
        Err(Error::input(path, cause, hint))
    }
}

#[cfg(test)]
mod tests {
    use super::super::history::Outcome;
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
        let other = Index::of(&[("other", &[2])]).at("one");
        let merged = other.merge(index).unwrap();
        assert_eq!(merged.commit(), Some("one"));
        assert_eq!(
            merged.origin.confirmed,
            names(["flaky", "other", "untimed"])
        );
    }

    #[test]
    fn indexes_of_different_commits_do_not_merge() {
        let index = || Index::of(&[("a", &[1])]);
        let error = index().at("one").merge(index().at("two")).unwrap_err();
        assert!(
            error
                .to_string()
                .contains("commit one, and the other of commit two")
        );

        let merged = index().merge(index().at("two")).unwrap();
        assert_eq!(merged.commit(), Some("two"));
    }

    #[test]
    fn a_stated_revision_must_be_that_of_the_indexes_among_the_inputs() {
        let folder = tempfile::tempdir().unwrap();
        let mut stamp = Stamp::new(Some(folder.path()));
        let mut run = Index::of(&[("a", &[1])]);
        stamp.revision = Some("one");
        run.stamp(stamp).unwrap();
        assert_eq!(run.commit(), Some("one"));

        stamp.revision = Some("two");
        assert!(run.stamp(stamp).is_err());
        assert_eq!(run.commit(), Some("one"));
    }

    #[test]
    fn results_beside_an_index_take_its_commit_unless_it_had_edits() {
        let index = Index::of(&[("a", &[1])]).at("one");
        let mut clean = index.with_run(None, &[("a", Outcome::Passed)]);
        let mut edited = clean.clone();
        edited.origin.edited.insert("f".into());

        clean.stamp(Stamp::default()).unwrap();
        edited.stamp(Stamp::default()).unwrap();
        assert_eq!(clean.history.runs[0].commit.as_deref(), Some("one"));
        assert_eq!(edited.history.runs[0].commit, None);
    }
}
