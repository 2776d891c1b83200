//! The index in memory: its parts, and what must reach all of them together.

use std::collections::BTreeSet;
use std::mem::take;

use bstr::BString;
use ctsel_base::amount::Micros;
use ctsel_base::error::{Error, Result};
use ctsel_base::term::Term;
use itertools::{EitherOrBoth, Itertools};

use super::coverage::{Column, Coverage};
use super::history::{History, Observation, Record};
use super::inputs::Inputs;
use super::marks::Marks;
use super::merge::Overlay;
use super::origin::Origin;
use super::ties::Ties;

/// A suite's coverage, times and outcomes.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Index {
    #[doc(hidden)]
    pub coverage: Coverage,
    /// The lines that a test hit in some runs and not in others.
    pub(crate) unstable: Coverage,
    /// The lines that ran once, before a test or in another, and whose result it may use.
    pub(crate) borrowed: Coverage,
    #[doc(hidden)]
    pub inputs: Inputs,
    pub(crate) history: History,
    #[doc(hidden)]
    pub marks: Marks,
    #[doc(hidden)]
    pub origin: Origin,
    #[doc(hidden)]
    pub ties: Ties,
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
    /// The line groups, and the names of all tests.
    pub fn coverage(&self) -> &Coverage {
        &self.coverage
    }

    /// Each test's time, where one is known.
    pub fn times(&self) -> Vec<Option<Micros>> {
        self.observations().map(History::time).collect()
    }

    /// When the latest run began, in seconds since 1970, if its reports say.
    pub fn latest_run(&self) -> Option<u64> {
        self.history.latest_timestamp()
    }

    /// Each test's history, in the order of the ids.
    pub(crate) fn observations(&self) -> impl Iterator<Item = &[Observation]> {
        // Both are sorted by name, so one pass joins them.
        let names = self.coverage.tests.iter();
        let joined = names.merge_join_by(&self.history.tests, |name, (other, _)| name.cmp(other));
        joined.filter_map(|test| match test {
            EitherOrBoth::Both(_, (_, seen)) => Some(&seen[..]),
            EitherOrBoth::Left(_) => Some(&[]),
            EitherOrBoth::Right(_) => None,
        })
    }

    /// What each test's history comes to, in the order of the ids.
    pub(crate) fn records(&self) -> Vec<Record> {
        self.observations()
            .map(|seen| self.history.record(seen))
            .collect()
    }

    /// Whether any line of this file is known to run.
    pub(crate) fn knows_file(&self, path: &[u8]) -> bool {
        self.coverage.file(path).is_some()
            || self.unstable.file(path).is_some()
            || self.borrowed.file(path).is_some()
            || self.marks.at_import.of(path).is_some()
    }

    /// What both know. It answers as an index of all their inputs would.
    ///
    /// # Errors
    ///
    /// The two are of different commits, so their line numbers do not agree. [`Index::update`]
    /// folds in a run of another commit.
    pub fn merge(self, other: Self) -> Result<Self> {
        if let Some(own) = &self.origin.commit
            && let Some(theirs) = &other.origin.commit
            && own != theirs
        {
            return Err(Error::usage(format!(
                "one index is of commit {own}, and the other of commit {theirs}; \
                 fold the one into the other with {}",
                Term::UpdateIndex
            )));
        }
        Ok(self.unite(other))
    }

    /// Merges two indexes that are known to be of one commit.
    pub(crate) fn unite(mut self, other: Self) -> Self {
        self.origin.unrecorded = self.unrecorded_on_both_sides(&other);
        self.coverage = self.coverage.merge(other.coverage);
        self.unstable = self.unstable.merge(other.unstable);
        self.borrowed = self.borrowed.merge(other.borrowed);
        self.inputs.merge(other.inputs);
        self.history.merge(other.history);
        self.marks.merge(other.marks);
        self.origin.merge(other.origin);
        self.ties.merge(other.ties);
        self
    }

    fn unrecorded_on_both_sides(&self, other: &Self) -> BTreeSet<String> {
        let on_one_side = self.origin.unrecorded.union(&other.origin.unrecorded);
        on_one_side
            .filter(|test| !self.has_recorded(test) && !other.has_recorded(test))
            .cloned()
            .collect()
    }

    fn has_recorded(&self, test: &str) -> bool {
        !self.origin.unrecorded.contains(test) && self.coverage.test_id(test).is_some()
    }

    /// Adds runs. A test that only they name joins the coverage, with no lines.
    #[doc(hidden)]
    pub fn add_history(&mut self, history: History) {
        for test in history.tests.keys() {
            if self.coverage.test_id(test).is_none() {
                self.origin.unrecorded.insert(test.clone());
            }
        }
        self.coverage.add_tests(history.tests.keys());
        self.history.merge(history);
    }

    /// Adds the set-ups that reports show. A test that its runner listed keeps the ties that were
    /// measured then, as they would otherwise count twice.
    #[doc(hidden)]
    pub fn add_reported_ties(&mut self, mut ties: Ties) {
        ties.retain_tests(|test| !self.origin.places.contains_key(test));
        self.ties.update(ties, |_| false);
    }

    /// Lets what a test runs and reads count also for the tests that use its result.
    #[doc(hidden)]
    pub fn pass_on_coverage(&mut self) {
        let coverage = &mut self.coverage;
        let mut columns = Vec::new();
        for name in self.ties.tests.keys() {
            if coverage.test_id(name).is_none() {
                continue;
            }
            for used in self.ties.used_by(name) {
                self.inputs.pass_on(used, name);
                if let Some(used) = coverage.test_id(used) {
                    let groups = coverage.groups_of(used).bitmap().clone();
                    let name = name.clone();
                    columns.push(Column { name, groups });
                }
            }
        }

        if !columns.is_empty() {
            columns.extend(coverage.take_columns());
            let groups = coverage.sharing.len();
            *coverage = Coverage::assemble(take(&mut coverage.files), columns, groups);
        }
    }

    /// Takes in a run of the same tests in another order. A line that passes from some tests to
    /// others with the order runs once for each process.
    #[doc(hidden)]
    pub fn compare_orders(&mut self, other: Self) {
        let overlay = Overlay::new(self.coverage.clone(), other.coverage);
        let lost = overlay.assemble(|_, sides| sides.both().map(|(first, second)| first - second));
        let gained =
            overlay.assemble(|_, sides| sides.both().map(|(first, second)| second - first));

        for file in &lost.files {
            if let Some(same_file) = gained.file(&file.path) {
                let passed_on = file.lines() & same_file.lines();
                self.marks.once.add(&file.path, passed_on);
            }
        }
        self.unstable = gained;
        self.borrowed = take(&mut self.borrowed).merge(other.borrowed);
        self.inputs.merge(other.inputs);
        self.marks.merge(other.marks);
    }

    /// Forgets all about the tests that are not kept.
    pub(crate) fn retain_tests(&mut self, is_kept: impl Fn(&str) -> bool) {
        self.coverage.retain(&is_kept, |_| true);
        self.unstable.retain(&is_kept, |_| true);
        self.borrowed.retain(&is_kept, |_| true);
        self.inputs.retain_tests(&is_kept);
        self.history.tests.retain(|test, _| is_kept(test));
        self.origin.retain_tests(&is_kept);
        self.ties.retain_tests(&is_kept);
    }

    /// Gives each file a new path. Files that come to have the same one become one file.
    pub(crate) fn rename_files(&mut self, rename: impl Fn(&[u8]) -> BString) {
        self.coverage = take(&mut self.coverage).with_renamed_files(&rename);
        self.unstable = take(&mut self.unstable).with_renamed_files(&rename);
        self.borrowed = take(&mut self.borrowed).with_renamed_files(&rename);
        self.inputs.rename_files(&rename);
        self.marks.rename_files(&rename);
    }
}

#[cfg(test)]
mod tests {
    use super::super::history::Outcome;
    use super::super::marks::Sign;
    use super::super::samples::{hits, names};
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
    fn what_a_test_runs_counts_for_those_that_use_its_result() {
        let mut index = Index::of(&[("check", &[9]), ("convert", &[5]), ("write", &[1, 2])]);
        index.ties.add_need("check", "convert");
        index.ties.add_need("convert", "write");
        index.ties.add_need("gone", "write");
        index.pass_on_coverage();
        let expected = [
            ("check", &[1, 2, 5, 9][..]),
            ("convert", &[1, 2, 5]),
            ("write", &[1, 2]),
        ];
        assert_eq!(index.coverage, Index::of(&expected).coverage);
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
            index.marks.versions.insert((file.into(), Sign::Version), 3);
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

    #[test]
    fn a_file_is_known_by_any_line_that_runs() {
        let mut index = Index::of(&[("a", &[1])]);
        index.marks.at_import.add(b"loaded", [1]);
        index.marks.missed.add(b"idle", [1]);
        assert!(index.knows_file(b"f"));
        assert!(index.knows_file(b"loaded"));
        assert!(!index.knows_file(b"idle"));
    }
}
