//! Carries coverage from one version of the source to another.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use bstr::{BString, ByteSlice};
use roaring::RoaringBitmap;

use super::{Coverage, Index, Run, SourceFile};
use crate::change::diff::FileChange;
use crate::change::git::Git;

impl Index {
    /// Moves the lines to where they are in the source of `other`, and returns the tests for which that cannot be done.
    /// The coverage must be assembled again afterwards.
    pub(super) fn carry_to(&mut self, other: &Self, root: Option<&Path>, notes: &mut Vec<String>) -> BTreeSet<String> {
        let hitting = |coverage: &Coverage, lost: &RoaringBitmap| -> Vec<String> {
            let tests = coverage.tests.iter().zip(&coverage.groups_of);
            tests.filter(|(_, groups)| !groups.is_disjoint(lost)).map(|(test, _)| test.clone()).collect()
        };
        let diff = match (&self.origin.commit, &other.origin.commit) {
            (Some(from), Some(to)) => {
                let between = |git: Git| crate::change::between(&git, &git.commit(from)?, Some(&git.commit(to)?));
                root.and_then(|root| Git::open(root).and_then(between).ok())
            }
            (None, None) => Some(Vec::new()),
            _ => None,
        };
        let Some(diff) = diff else {
            let [from, to] = [&*self, other].map(|side| side.commit().unwrap_or("coverage of no known commit"));
            notes.push(format!("git could not compare {from} with {to}, so no lines were carried"));
            return hitting(&self.coverage, &RoaringBitmap::from_iter(0..self.coverage.sharing.len() as u32))
                .into_iter()
                .collect();
        };
        let of_other_version = self
            .marks
            .versions
            .iter()
            .filter(|(sign, own)| other.marks.versions.get(sign).is_some_and(|theirs| theirs != *own));
        let mut changes: BTreeMap<BString, Option<&FileChange>> =
            of_other_version.map(|((file, _), _)| (file.clone(), None)).collect();
        changes.extend(diff.iter().filter_map(|change| Some((change.old.clone()?, Some(change)))));
        // The lines of uncommitted edits are in no diff.
        changes.extend(self.origin.edited.iter().chain(&other.origin.edited).map(|file| (file.clone(), None)));
        self.marks.versions.retain(|(file, _), _| !changes.contains_key(file));
        self.marks.carry(|path, line| match changes.get(path.as_bstr()) {
            Some(Some(change)) => Some((change.new.clone()?, change.moved(line)?)),
            _ => Some((path.into(), line)),
        });
        let stale = [&mut self.coverage, &mut self.unstable].map(|coverage| {
            let lost = coverage.carry(&changes);
            hitting(coverage, &lost)
        });
        self.unstable.retain(|_| true, |_| true);
        stale.into_iter().flatten().collect()
    }
}

impl Coverage {
    /// Moves runs across the changes, where `None` is a change that is not known. Returns the groups that lost lines or
    /// got new neighbours.
    fn carry(&mut self, changes: &BTreeMap<BString, Option<&FileChange>>) -> RoaringBitmap {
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
