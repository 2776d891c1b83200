//! Carries coverage from one version of the source to another.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use bstr::{BString, ByteSlice};
use roaring::RoaringBitmap;

use super::{Coverage, Index, Run, SourceFile, SourcePath};
use crate::vcs::diff::FileChange;
use crate::vcs::git::Git;

impl Index {
    /// Moves the lines to where they are in the source of `other`, and returns the tests for which that cannot be done.
    /// The coverage must be assembled again afterwards.
    pub(super) fn carry_to(
        &mut self,
        other: &Self,
        root: Option<&Path>,
        notes: &mut Vec<String>,
    ) -> BTreeSet<String> {
        let hitting = |coverage: &Coverage, lost: &RoaringBitmap| -> Vec<String> {
            let tests = coverage.tests.iter().zip(&coverage.groups_of);
            tests
                .filter(|(_, groups)| !groups.is_disjoint(lost))
                .map(|(test, _)| test.clone())
                .collect()
        };
        let diff = match (&self.origin.commit, &other.origin.commit) {
            (Some(from), Some(to)) => {
                let between = |git: Git| {
                    crate::vcs::between(&git, &git.commit(from)?, Some(&git.commit(to)?))
                };
                root.and_then(|root| Git::open(root).and_then(between).ok())
            }
            (None, None) => Some(Vec::new()),
            _ => None,
        };
        let Some(diff) = diff else {
            let [from, to] =
                [&*self, other].map(|side| side.commit().unwrap_or("coverage of no known commit"));
            notes.push(format!(
                "git could not compare {from} with {to}, so no lines were carried"
            ));
            return hitting(
                &self.coverage,
                &RoaringBitmap::from_iter(0..self.coverage.sharing.len() as u32),
            )
            .into_iter()
            .collect();
        };
        let of_other_version = self.marks.versions.iter().filter(|(sign, own)| {
            other
                .marks
                .versions
                .get(sign)
                .is_some_and(|theirs| theirs != *own)
        });
        let mut changes: BTreeMap<BString, Option<&FileChange>> = of_other_version
            .map(|((file, _), _)| (file.clone(), None))
            .collect();
        changes.extend(
            diff.iter()
                .filter_map(|change| Some((change.old.clone()?, Some(change)))),
        );
        // The lines of uncommitted edits are in no diff.
        changes.extend(
            self.origin
                .edited
                .iter()
                .chain(&other.origin.edited)
                .map(|file| (file.clone(), None)),
        );
        self.marks
            .versions
            .retain(|(file, _), _| !changes.contains_key(file));
        self.marks
            .carry(|path, line| match changes.get(path.as_bstr()) {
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
            match changes.get(file.path.as_bstr()) {
                None => {}
                Some(Some(
                    change @ FileChange {
                        new: Some(new),
                        opaque: None,
                        ..
                    },
                )) => {
                    let mut moved = SourceFile {
                        path: SourcePath::new(new.clone()),
                        runs: Vec::new(),
                    };
                    let insertions = change.edits.iter().filter(|edit| edit.old.is_empty());
                    let next_to_insertion: RoaringBitmap = insertions
                        .flat_map(|edit| [edit.old.start - 1, edit.old.start])
                        .collect();
                    for (line, group) in file
                        .runs
                        .iter()
                        .flat_map(|run| (run.start..run.end).map(|line| (line, run.group)))
                    {
                        let start = change.moved(line);
                        lost.extend(
                            (start.is_none() || next_to_insertion.contains(line))
                                .then_some(group.0),
                        );
                        start.inspect(|&start| {
                            moved.push(Run {
                                start,
                                end: start + 1,
                                group,
                            })
                        });
                    }
                    *file = moved;
                }
                Some(change) => {
                    lost.extend(file.runs.iter().map(|run| run.group.0));
                    file.runs.retain(|_| change.is_none());
                }
            }
        }
        self.files.retain(|file| !file.runs.is_empty());
        self.files
            .sort_by(|a, b| a.path.as_bstr().cmp(b.path.as_bstr()));
        // A file may have been renamed onto one that no commit had.
        self.files.dedup_by(|dropped, kept| {
            let is_same = dropped.path == kept.path;
            lost.extend(
                dropped
                    .runs
                    .iter()
                    .filter(|_| is_same)
                    .map(|run| run.group.0),
            );
            is_same
        });
        lost
    }
}

#[cfg(test)]
mod tests {
    use super::super::marks::Sign;
    use super::super::samples::{hits, names};
    use super::*;
    use crate::vcs::diff::Edit;

    /// The file `f`, where each edit is the lines that go and the number that come.
    fn change(new: &str, edits: &[(std::ops::Range<u32>, u32)]) -> FileChange {
        let mut shift = 0;
        let edit = |(old, added): &(std::ops::Range<u32>, u32)| {
            let new_start = old.start.strict_add_signed(shift);
            shift += *added as i32 - old.len() as i32;
            Edit {
                old: old.clone(),
                new_start,
                added: vec![BString::default(); *added as usize],
                diff_line: 0,
            }
        };
        FileChange {
            old: Some("f".into()),
            new: Some(new.into()),
            edits: edits.iter().map(edit).collect(),
            ..Default::default()
        }
    }

    /// Where lines 1 to 9 of `f` end up, and which of them can no longer be trusted.
    fn carried(change: Option<&FileChange>) -> (Vec<u32>, Vec<u32>) {
        let lines = (1..=9).map(|line| (line.to_string(), [("f".into(), line)].into()));
        let mut coverage = Coverage::of(&lines.collect());
        let lost = coverage.carry(&[("f".into(), change)].into());
        (
            coverage
                .hits()
                .into_values()
                .flatten()
                .map(|(_, line)| line)
                .collect(),
            lost.iter().map(|group| group + 1).collect(),
        )
    }

    #[test]
    fn lines_move_and_those_that_went_or_have_new_neighbours_are_lost() {
        let all = Vec::from_iter(1..=9);
        assert_eq!(
            carried(Some(&change("f", &[(2..4, 1), (7..7, 2)]))),
            (vec![1, 3, 4, 5, 8, 9, 10], vec![2, 3, 6, 7])
        );
        assert_eq!(
            carried(Some(&change("f", &[(1..1, 1), (5..5, 1), (6..7, 1)]))).1,
            [1, 4, 5, 6]
        );
        assert_eq!(
            carried(Some(&change("f", &[(3..4, 1), (5..5, 1), (8..9, 1)]))).1,
            [3, 4, 5, 8]
        );
        assert_eq!(carried(Some(&change("g", &[]))), (all.clone(), vec![]));
        assert_eq!(
            carried(Some(&FileChange {
                new: None,
                ..change("f", &[])
            })),
            (vec![], all.clone())
        );
        assert_eq!(carried(None), (all.clone(), all));
    }

    #[test]
    fn lines_that_a_rename_covers_up_are_lost() {
        let files = [("a", "f"), ("b", "g"), ("c", "h")]
            .map(|(test, file)| (test.into(), [(file.into(), 1)].into()));
        let mut coverage = Coverage::of(&files.into());
        assert_eq!(
            coverage.carry(&[("f".into(), Some(&change("g", &[])))].into()),
            RoaringBitmap::from([1])
        );
        assert_eq!(coverage.files.len(), 2);
    }

    #[test]
    fn without_commits_only_signs_tell_that_a_file_has_changed() {
        let version = |digest| {
            let mut index = Index::of(&[("a", &[1]), ("idle", &[])]);
            index.unstable = Coverage::of(&hits(&[("b", &[2])]));
            index
                .marks
                .versions
                .insert(("f".into(), Sign::Version), digest);
            index
        };
        let carry = |mut index: Index, other: Index| {
            (
                index.carry_to(&other, None, &mut Vec::new()),
                index.marks.versions.len(),
            )
        };
        assert_eq!(carry(version(1), version(1)), (names([]), 1));
        assert_eq!(carry(version(1), version(2)), (names(["a", "b"]), 0));
        assert_eq!(carry(version(1).at("one"), version(1)).0, names(["a"]));
    }
}
