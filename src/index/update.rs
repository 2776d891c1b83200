//! Folds a new run into an index.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use bstr::{BString, ByteSlice};
use itertools::EitherOrBoth::{Both, Left, Right};
use roaring::RoaringBitmap;

use super::history::Observation;
use super::merge::Overlay;
use super::{Coverage, Index, Outcome, Run, SourceFile, store};
use crate::change::diff::FileChange;
use crate::change::git::Git;
use crate::text::{counted, some_of};

/// How many runs are remembered, so that one given twice counts once.
const REMEMBERED_RUNS: usize = 1000;

/// How to fold in a run.
#[derive(Debug, Clone, Copy, Default)]
pub struct Update<'a> {
    /// The project's root, where git is asked what changed between two commits.
    pub root: Option<&'a Path>,
    /// Every test that exists. Others are retired. Without it, no test is.
    pub all_tests: Option<&'a BTreeSet<String>>,
}

impl Index {
    /// Refreshes the tests that `run` has and keeps the others. Returns what happened, in words.
    ///
    /// A test that failed or was skipped keeps its coverage. Where both runs are of one commit, a test keeps the lines
    /// that both hit, and the rest count as unstable. Otherwise the kept tests' lines are carried across the diff.
    pub fn update(&mut self, mut run: Self, update: Update) -> Vec<String> {
        let mut notes = Vec::new();
        // Only results tell one run from another with the same coverage.
        let digest = (!run.history.runs.is_empty()).then(|| store::digest(&run));
        if digest.is_some_and(|digest| self.origin.applied.contains(&digest))
            || self.history.has_all_of(&run.history) && run.coverage.files.is_empty()
        {
            notes.push("this run is in the index already".into());
        } else {
            let mut applied =
                if self.origin.applied.is_empty() { vec![store::digest(self)] } else { self.origin.applied.clone() };
            applied.extend(digest);
            run.history.date_after(&self.history);
            // A run that comes late must not undo a newer one.
            if run.history.latest().zip(self.history.latest()).is_some_and(|(new, old)| new < old)
                && !run.coverage.files.is_empty()
            {
                std::mem::swap(self, &mut run);
            }
            self.fold_in(run, update.root, &mut notes);
            self.origin.applied = applied.split_off(applied.len().saturating_sub(REMEMBERED_RUNS));
        }
        if let Some(all) = update.all_tests {
            let retired: Vec<&String> = self.coverage.tests.iter().filter(|test| !all.contains(*test)).collect();
            if !retired.is_empty() {
                notes.push(format!("{} retired: {}", counted(retired.len(), "test"), some_of(retired)));
                self.retain_tests(|test| all.contains(test));
            }
        }
        notes
    }

    fn fold_in(&mut self, mut run: Self, root: Option<&Path>, notes: &mut Vec<String>) {
        let outcome = |seen: &[Observation]| seen.iter().map(|seen| seen.outcome).max();
        let has_lines = |coverage: &Coverage, test: &str| {
            coverage.test_id(test).is_some_and(|test| !coverage.groups_of[test].is_empty())
        };
        let tests =
            run.coverage.tests.iter().zip(run.observations()).filter(|(test, _)| has_lines(&run.coverage, test));
        let (mut refreshed, mut cut_short) = (BTreeSet::new(), BTreeSet::new());
        for (test, seen) in tests {
            let keeps_old =
                matches!(outcome(seen), Some(Outcome::Failed | Outcome::Skipped)) && has_lines(&self.coverage, test);
            if keeps_old { &mut cut_short } else { &mut refreshed }.insert(test.clone());
        }
        notes.push(format!("{} refreshed", counted(refreshed.len(), "test")));
        if !cut_short.is_empty() {
            notes.push(format!(
                "{} failed or skipped, and kept their earlier coverage: {}",
                counted(cut_short.len(), "test"),
                some_of(&cut_short)
            ));
        }
        let has_coverage = !run.coverage.files.is_empty();
        let is_same_source = run.origin.commit.is_some()
            && self.origin.commit == run.origin.commit
            && self.origin.edited.is_empty()
            && run.origin.edited.is_empty();
        if has_coverage && !is_same_source {
            self.carry_to(&run, root, &refreshed, notes);
            (self.origin.commit, self.origin.edited) =
                (run.origin.commit.take(), std::mem::take(&mut run.origin.edited));
            self.marks.versions.clear();
        }
        if has_coverage {
            let repeated =
                |test: &str| is_same_source && refreshed.contains(test) && self.origin.confirmed.contains(test);
            let overlay = Overlay::new(std::mem::take(&mut self.coverage), run.coverage);
            let mut unstable = std::mem::take(&mut self.unstable);
            unstable.retain(|test| repeated(test) || !refreshed.contains(test), |_| true);
            let mut differing = overlay.assemble(|test, sides| {
                match sides {
                    Both(old, new) if repeated(test) => Some(old ^ new),
                    Both(old, new) if cut_short.contains(test) => Some(new - old),
                    _ => None,
                }
                .filter(|lines| !lines.is_empty())
            });
            differing = differing.merge(unstable).merge(run.unstable);
            self.coverage = overlay.assemble(|test, sides| {
                Some(match sides {
                    Both(old, new) if repeated(test) => old & new,
                    Both(_, new) if refreshed.contains(test) => new.clone(),
                    Both(only, _) | Left(only) | Right(only) => only.clone(),
                })
            });
            self.unstable = differing;
            refreshed.iter().for_each(|test| _ = self.origin.stale.remove(test));
            self.origin.confirmed.retain(|_| is_same_source);
            self.origin.confirmed.extend(run.origin.confirmed.into_iter().filter(|test| refreshed.contains(test)));
        }
        self.origin.stale.extend(run.origin.stale.into_iter().filter(|test| refreshed.contains(test)));
        self.origin.places.extend(run.origin.places);
        self.marks.merge(run.marks);
        self.add_history(run.history);
    }

    /// Moves the lines to where they are in the source of `run`.
    fn carry_to(&mut self, run: &Self, root: Option<&Path>, refreshed: &BTreeSet<String>, notes: &mut Vec<String>) {
        let (Some(from), Some(to)) = (&self.origin.commit, &run.origin.commit) else { return };
        let diff = |git: Git| crate::change::between(&git, &git.commit(from)?, Some(&git.commit(to)?));
        let changes = root.map(|root| Git::open(root).and_then(diff));
        let mut lost = RoaringBitmap::new();
        if let Some(Ok(changes)) = &changes {
            let mut changes: BTreeMap<&BString, Option<&FileChange>> =
                changes.iter().filter_map(|change| Some((change.old.as_ref()?, Some(change)))).collect();
            // The lines of uncommitted edits are in no diff.
            changes.extend(self.origin.edited.iter().chain(&run.origin.edited).map(|file| (file, None)));
            lost = self.coverage.carry(&changes);
            self.unstable.carry(&changes);
            self.marks.carry(|path, line| match changes.get(&BString::from(path)) {
                Some(Some(change)) => Some((change.new.clone()?, change.moved(line)?)),
                _ => Some((path.into(), line)),
            });
        } else {
            lost.insert_range(..);
            notes.push(format!("git could not compare {from} with {to}, so no lines were carried"));
        }
        let tests = self.coverage.tests.iter().zip(&self.coverage.groups_of);
        let stale: Vec<&String> = tests
            .filter(|(test, groups)| !refreshed.contains(*test) && !groups.is_disjoint(&lost))
            .map(|(test, _)| test)
            .collect();
        if !stale.is_empty() {
            notes.push(format!(
                "{} now stale, as code that they ran has changed: {}",
                counted(stale.len(), "test"),
                some_of(&stale)
            ));
        }
        self.origin.stale.extend(stale.into_iter().cloned());
    }
}

impl Coverage {
    /// Moves runs across the changes, where `None` is a change that is not known. Returns the groups that lost lines or
    /// got new neighbours. Groups keep their numbers, so the coverage must be assembled again afterwards.
    fn carry(&mut self, changes: &BTreeMap<&BString, Option<&FileChange>>) -> RoaringBitmap {
        let mut lost = RoaringBitmap::new();
        for file in &mut self.files {
            match changes.get(&file.path) {
                None => {}
                Some(Some(change @ FileChange { new: Some(new), opaque: None, .. })) => {
                    let mut moved = SourceFile { path: new.clone(), runs: Vec::new() };
                    let touches = |line: u32| {
                        change.edits.binary_search_by(|edit| {
                            if edit.old.end < line {
                                std::cmp::Ordering::Less
                            } else {
                                edit.old.start.cmp(&(line + 1)).max(std::cmp::Ordering::Equal)
                            }
                        })
                    };
                    for (line, group) in
                        file.runs.iter().flat_map(|run| (run.start..run.end).map(|line| (line, run.group)))
                    {
                        let is_next_to_insertion = touches(line).is_ok_and(|edit| change.edits[edit].old.is_empty());
                        let start = change.moved(line);
                        lost.extend((start.is_none() || is_next_to_insertion).then_some(group));
                        start.inspect(|&start| moved.push(Run { start, end: start + 1, group }));
                    }
                    *file = moved;
                }
                Some(change) => {
                    lost.extend(file.runs.iter().map(|run| run.group));
                    file.runs.retain(|_| change.is_none());
                }
            }
        }
        self.files.retain(|file| !file.runs.is_empty());
        self.files.sort_by(|a, b| a.path.as_bstr().cmp(b.path.as_bstr()));
        self.files.dedup_by(|a, b| a.path == b.path);
        lost
    }
}
