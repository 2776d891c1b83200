//! Carries coverage from one version of the source to another.
//!
//! A line that the diff leaves alone keeps its group, and gets its new number. A group is lost if
//! one of its lines was removed, or got a new line beside it: its tests may run other lines there.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use bstr::{BString, ByteSlice};
use ctsel_base::error::Result;
use roaring::RoaringBitmap;

use super::coverage::{Coverage, Run, SourceFile};
use super::marks::Marks;
use super::model::Index;
use super::notes::UpdateNote;
use super::source_path::SourcePath;
use crate::vcs::edits::FileChange;
use crate::vcs::git::Git;

/// How a file differs between the two versions.
#[derive(Clone, Copy)]
enum Difference<'a> {
    /// The diff shows how.
    Known(&'a FileChange),
    /// No diff does, so its lines stay where they are.
    Unknown,
}

/// The files that differ, by their old paths.
type Differences<'a> = BTreeMap<BString, Difference<'a>>;

impl Index {
    /// Moves the lines to where they are in the source of `other`, and returns the tests for which
    /// that cannot be done. The coverage must be assembled again afterwards.
    pub(super) fn carry_to(
        &mut self,
        other: &Self,
        root: Option<&Path>,
        notes: &mut Vec<UpdateNote>,
    ) -> BTreeSet<String> {
        let Some(diff) = self.diff_to(other, root) else {
            notes.push(UpdateNote::NotCompared {
                from: self.origin.commit.clone(),
                to: other.origin.commit.clone(),
            });
            let all_groups = (0..self.coverage.sharing.len() as u32).collect();
            return self.coverage.tests_that_hit(&all_groups);
        };

        let differences = self.differences(other, &diff);
        self.marks.carry(&differences);

        let mut stale = BTreeSet::new();
        for coverage in [&mut self.coverage, &mut self.unstable, &mut self.borrowed] {
            let lost = coverage.carry(&differences);
            stale.extend(coverage.tests_that_hit(&lost));
        }
        // This keeps everything, and assembles it again.
        self.unstable.retain(|_| true, |_| true);
        self.borrowed.retain(|_| true, |_| true);
        stale
    }

    /// The changes between the two commits, if git can tell them. Where neither side names a
    /// commit, the source is taken to be the same.
    fn diff_to(&self, other: &Self, root: Option<&Path>) -> Option<Vec<FileChange>> {
        match (&self.origin.commit, &other.origin.commit) {
            (Some(from), Some(to)) => changes_between(root?, from, to).ok(),
            (None, None) => Some(Vec::new()),
            _ => None,
        }
    }

    /// Each source of knowledge here overrules those before it.
    fn differences<'a>(&self, other: &Self, diff: &'a [FileChange]) -> Differences<'a> {
        let mut differences = Differences::new();
        for (key, own) in &self.marks.versions {
            if other
                .marks
                .versions
                .get(key)
                .is_some_and(|theirs| theirs != own)
            {
                let (file, _) = key;
                differences.insert(file.clone(), Difference::Unknown);
            }
        }
        for change in diff {
            if let Some(file) = &change.old {
                differences.insert(file.clone(), Difference::Known(change));
            }
        }
        // The lines of uncommitted edits are in no diff.
        for file in self.origin.edited.union(&other.origin.edited) {
            differences.insert(file.clone(), Difference::Unknown);
        }
        differences
    }
}

fn changes_between(root: &Path, from: &str, to: &str) -> Result<Vec<FileChange>> {
    let git = Git::open(root)?;
    git.changes(&git.commit(from)?, Some(&git.commit(to)?))
}

impl Marks {
    fn carry(&mut self, differences: &Differences) {
        self.versions
            .retain(|(file, _), _| !differences.contains_key(file));
        self.move_lines(|path, lines, moved| match differences.get(path.as_bstr()) {
            Some(Difference::Known(change)) => {
                if let Some(new_path) = &change.new {
                    moved.add(new_path, lines.iter().filter_map(|line| change.moved(line)));
                }
            }
            Some(Difference::Unknown) | None => moved.add(path, lines),
        });
    }
}

impl Coverage {
    /// Moves the runs across the differences, and returns the lost groups.
    fn carry(&mut self, differences: &Differences) -> RoaringBitmap {
        let mut lost = RoaringBitmap::new();
        for file in &mut self.files {
            match differences.get(file.path.as_bstr()) {
                None => {}
                Some(Difference::Unknown) => lose_all_of(file, &mut lost),
                Some(Difference::Known(change)) => carry_file(file, change, &mut lost),
            }
        }
        self.files.retain(|file| !file.runs.is_empty());
        self.files.sort_by(|a, b| a.path.cmp(&b.path));

        // A file may have been renamed onto one that no commit had.
        self.files.dedup_by(|dropped, kept| {
            let is_same = dropped.path == kept.path;
            if is_same {
                lose_all_of(dropped, &mut lost);
            }
            is_same
        });
        lost
    }

    fn tests_that_hit(&self, groups: &RoaringBitmap) -> BTreeSet<String> {
        self.test_ids()
            .filter(|&test| !self.groups_of(test).bitmap().is_disjoint(groups))
            .map(|test| self.name(test).to_owned())
            .collect()
    }
}

fn carry_file(file: &mut SourceFile, change: &FileChange, lost: &mut RoaringBitmap) {
    let (Some(new_path), None) = (&change.new, change.opaque) else {
        // The file is deleted, or the diff has no lines for it.
        lose_all_of(file, lost);
        file.runs.clear();
        return;
    };

    let mut next_to_insertion = RoaringBitmap::new();
    for edit in &change.edits {
        if edit.old.is_empty() {
            next_to_insertion.extend([edit.old.start - 1, edit.old.start]);
        }
    }

    let mut moved = SourceFile::new(SourcePath::new(new_path.clone()));
    for run in &file.runs {
        for line in run.lines() {
            let new_line = change.moved(line);
            if new_line.is_none() || next_to_insertion.contains(line) {
                lost.insert(run.group.0);
            }
            if let Some(new_line) = new_line {
                moved.push(Run::of_line(new_line, run.group));
            }
        }
    }
    *file = moved;
}

fn lose_all_of(file: &SourceFile, lost: &mut RoaringBitmap) {
    lost.extend(file.runs.iter().map(|run| run.group.0));
}

#[cfg(test)]
mod tests {
    use super::super::marks::Sign;
    use super::super::samples::{hits, names};
    use super::*;
    use crate::vcs::edits::Edit;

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
        let difference = change.map_or(Difference::Unknown, Difference::Known);
        let lost = coverage.carry(&[("f".into(), difference)].into());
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
        let (_, lost) = carried(Some(&change("f", &[(1..1, 1), (5..5, 1), (6..7, 1)])));
        assert_eq!(lost, [1, 4, 5, 6]);
        let (_, lost) = carried(Some(&change("f", &[(3..4, 1), (5..5, 1), (8..9, 1)])));
        assert_eq!(lost, [3, 4, 5, 8]);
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
            coverage.carry(&[("f".into(), Difference::Known(&change("g", &[])))].into()),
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
        assert_eq!(carry(version(1).at("one"), version(1)), (names(["a"]), 1));
    }
}
