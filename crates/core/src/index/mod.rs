//! Everything that is known about a suite: its coverage as line groups, and its history.

mod builder;
mod carry;
mod coverage;
pub(crate) mod history;
mod ids;
pub mod marks;
mod merge;
pub(crate) mod origin;
mod partition;
mod regroup;
pub mod relocate;
#[cfg(test)]
mod samples;
mod source_path;
pub(crate) mod store;
mod update;
pub(crate) mod words;

use std::path::Path;

use bstr::BString;
pub use builder::{CoverageBuilder, Writer};
pub use coverage::{Coverage, GroupSet, Run, SourceFile};
use ctsel_base::amount::Micros;
use ctsel_base::error::{Error, IoContext, Result};
use ctsel_base::output::{starts_with, write_atomically};
pub use ctsel_base::path::LAST_LINE;
pub use history::Outcome;
use history::{History, Observation, Record};
pub use ids::{GroupId, TestId};
use itertools::{EitherOrBoth, Itertools};
use marks::Marks;
use origin::Origin;
pub use origin::Place;
pub(crate) use partition::{Word, ones};
use roaring::RoaringBitmap;
pub use source_path::SourcePath;
pub use update::Update;

/// A suite's coverage, times and outcomes.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Index {
    pub coverage: Coverage,
    /// The lines that a test hit in some runs and not in others.
    pub(crate) unstable: Coverage,
    pub(crate) history: History,
    pub marks: Marks,
    pub origin: Origin,
}

impl From<Coverage> for Index {
    fn from(coverage: Coverage) -> Self {
        Self {
            coverage,
            ..Self::default()
        }
    }
}

impl Index {
    /// Reads an index that [`Index::save`] wrote.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        store::read(path, &std::fs::read(path).in_file(path)?)
    }

    /// Writes the index. If that fails, a file that was there stays whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        write_atomically(path.as_ref(), |out| store::write(self, out))
    }

    /// Whether `path` is a plain file that starts as an index does.
    pub fn is_at(path: &Path) -> bool {
        starts_with(path, store::MAGIC)
    }

    /// The line groups, and the names of all tests.
    pub fn coverage(&self) -> &Coverage {
        &self.coverage
    }

    /// Each test's time, where one is known.
    pub fn times(&self) -> Vec<Option<Micros>> {
        self.observations().map(History::time).collect()
    }

    /// Each test's history.
    pub(crate) fn observations(&self) -> impl Iterator<Item = &[Observation]> {
        let joined = self
            .coverage
            .tests
            .iter()
            .merge_join_by(&self.history.tests, |a, b| a.cmp(&b.0));
        joined.filter_map(|test| match test {
            EitherOrBoth::Both(_, (_, seen)) => Some(&seen[..]),
            EitherOrBoth::Left(_) => Some(&[]),
            EitherOrBoth::Right(_) => None,
        })
    }

    /// What both know. It answers as an index of all their inputs would.
    ///
    /// Indexes of different commits are refused, since their line numbers do not agree. [`Index::update`] takes those.
    pub fn merge(self, other: Self) -> Result<Self> {
        if let Some(own) = self.commit()
            && let Some(theirs) = other.commit()
            && own != theirs
        {
            return Err(Error::usage(format!(
                "one index is of commit {own}, and the other of commit {theirs}"
            )));
        }
        Ok(self.unite(other))
    }

    /// Merges two indexes that are known to be of one commit.
    pub(crate) fn unite(mut self, other: Self) -> Self {
        let lacks = |side: &Self, test: &String| {
            side.origin.unrecorded.contains(test) || side.coverage.test_id(test).is_none()
        };
        let unrecorded = self
            .origin
            .unrecorded
            .iter()
            .chain(&other.origin.unrecorded)
            .filter(|test| lacks(&self, test) && lacks(&other, test));
        self.origin.unrecorded = unrecorded.cloned().collect();
        self.coverage = self.coverage.merge(other.coverage);
        self.history.merge(other.history);
        self.marks.merge(other.marks);
        self.unstable = self.unstable.merge(other.unstable);
        self.origin.merge(other.origin);
        self
    }

    pub(crate) fn records(&self) -> Vec<Record> {
        self.observations()
            .map(|seen| self.history.record(seen))
            .collect()
    }

    /// When the latest run began, in seconds since 1970, if its reports say.
    pub fn latest_run(&self) -> Option<u64> {
        self.history.latest()?.0
    }

    pub(crate) fn retain_tests(&mut self, is_kept: impl Fn(&str) -> bool) {
        self.coverage.retain(&is_kept, |_| true);
        self.unstable.retain(&is_kept, |_| true);
        self.history.tests.retain(|test, _| is_kept(test));
        self.origin.places.retain(|test, _| is_kept(test));
        self.origin.confirmed.retain(|test| is_kept(test));
        self.origin.stale.retain(|test| is_kept(test));
        self.origin.unrecorded.retain(|test| is_kept(test));
        self.origin.recorded_at.retain(|test, _| is_kept(test));
    }

    /// Takes in a run of the same tests in another order. A line that passes from some tests to others with the order
    /// runs once for each process.
    pub fn compare_orders(&mut self, other: Self) {
        let overlay = merge::Overlay::new(self.coverage.clone(), other.coverage);
        let lost = overlay.assemble(|_, sides| sides.both().map(|(first, second)| first - second));
        let gained =
            overlay.assemble(|_, sides| sides.both().map(|(first, second)| second - first));
        let lines = |file: &SourceFile| {
            file.runs
                .iter()
                .flat_map(|run| run.start..run.end)
                .collect::<RoaringBitmap>()
        };
        for (file, other) in lost
            .files
            .iter()
            .filter_map(|file| Some((file, gained.file(&file.path)?)))
        {
            self.marks.once.add(&file.path, lines(file) & lines(other));
        }
        self.unstable = gained;
        self.marks.merge(other.marks);
    }

    pub(crate) fn rename_files(&mut self, rename: impl Fn(&[u8]) -> BString) {
        self.coverage = std::mem::take(&mut self.coverage).with_renamed_files(&rename);
        self.unstable = std::mem::take(&mut self.unstable).with_renamed_files(&rename);
        self.marks.rename_files(&rename);
    }

    pub fn add_history(&mut self, history: History) {
        self.origin.unrecorded.extend(
            history
                .tests
                .keys()
                .filter(|test| self.coverage.test_id(test).is_none())
                .cloned(),
        );
        self.coverage.add_tests(history.tests.keys());
        self.history.merge(history);
    }
}

#[cfg(test)]
mod tests {
    use super::samples::{hits, names};
    use super::*;

    #[test]
    fn a_test_is_unrecorded_until_some_side_has_its_coverage() {
        let timed = |tests: [&'static str; 3]| tests.map(|test| (test, Outcome::Passed));
        let own = Index::of(&[("a", &[1])]).with_run(Some(7), &timed(["b", "both", "own"]));
        let other = Index::of(&[("b", &[])]).with_run(Some(5), &timed(["a", "both", "other"]));
        let merged = own.unite(other);
        assert_eq!(
            (merged.latest_run(), merged.origin.unrecorded),
            (Some(7), names(["both", "other", "own"]))
        );
    }

    #[test]
    fn a_line_that_passes_to_another_test_with_the_order_runs_once() {
        let mut index = Index::of(&[("a", &[1, 2, 3]), ("b", &[1])]);
        index.compare_orders(Index::of(&[("a", &[1]), ("b", &[1, 2, 4])]));
        assert_eq!(index.marks.once.of(b"f"), Some(&[2].into()));
        assert_eq!(index.unstable.hits(), hits(&[("a", &[]), ("b", &[2, 4])]));
    }

    #[test]
    fn a_new_name_reaches_all_that_is_known_of_a_file() {
        let named = |file: &str| {
            let coverage = Coverage::of(&[("a".into(), [(file.into(), 1)].into())].into());
            let mut index = Index {
                unstable: coverage.clone(),
                ..coverage.into()
            };
            index.marks.test_code.add(file.as_bytes(), [2]);
            index
                .marks
                .versions
                .insert((file.into(), marks::Sign::Version), 3);
            index
        };
        let mut index = named("old");
        index.rename_files(|_| "new".into());
        assert_eq!(index, named("new"));
        assert!(index.marks.test_code.files().eq([b"new"]));
    }

    #[test]
    fn a_merge_has_the_marks_of_both() {
        let marked = |lines: &[u32]| {
            let mut index = Index::default();
            index.marks.at_import.add(b"f", lines.to_vec());
            index
        };
        assert_eq!(marked(&[1]).unite(marked(&[2])), marked(&[1, 2]));
    }
}
