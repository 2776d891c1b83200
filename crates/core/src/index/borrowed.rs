//! Lines that run once, for tests that only use the result.

use std::collections::BTreeMap;
use std::mem::take;

use roaring::RoaringBitmap;

use super::builder::CoverageBuilder;
use super::coverage::{Column, Coverage};
use super::marks::Lines;
use super::model::Index;

/// One run of some code whose result lasts: an import, a wide fixture, the miss of a cache, a
/// static initialiser or a generator in the build.
#[derive(Debug, Clone, Default)]
pub struct SharedRun {
    /// All that ran, with paths from the project's root.
    pub lines: Lines,
    /// The tests that may use the result.
    pub users: Vec<String>,
}

impl Index {
    /// Lets an edit to the lines of each run select its users. The lines count toward no goal.
    #[doc(hidden)]
    pub fn add_shared_runs(&mut self, runs: &[SharedRun]) {
        // The lines are grouped once for each run, which stands in for its many users.
        let builder = CoverageBuilder::default();
        for (number, run) in runs.iter().enumerate() {
            builder.add(&number.to_string(), &run.lines.by_file);
        }
        let mut by_run = builder.finish();

        let mut by_user: BTreeMap<&String, RoaringBitmap> = BTreeMap::new();
        for column in by_run.take_columns() {
            let number: usize = column.name.parse().expect("runs are named by number");
            for user in &runs[number].users {
                if self.coverage.test_id(user).is_some() {
                    *by_user.entry(user).or_default() |= &column.groups;
                }
            }
        }

        let columns = by_user.into_iter().map(|(name, groups)| Column {
            name: name.clone(),
            groups,
        });
        let added = Coverage::assemble(by_run.files, columns.collect(), by_run.sharing.len());
        self.borrowed = take(&mut self.borrowed).merge(added);
    }
}

#[cfg(test)]
mod tests {
    use super::super::samples::hits;
    use super::*;

    #[test]
    fn each_user_borrows_the_lines_of_all_its_runs_and_its_own_coverage_stays() {
        let run = |lines: &[u32], users: &[&str]| {
            let mut run = SharedRun::default();
            run.lines.add(b"f", lines.to_vec());
            run.users = users.iter().map(|user| user.to_string()).collect();
            run
        };
        let mut index = Index::of(&[("a", &[1]), ("b", &[2])]);
        index.add_shared_runs(&[run(&[5, 6], &["a", "b"]), run(&[6, 7], &["b", "gone"])]);
        let expected = hits(&[("a", &[5, 6]), ("b", &[5, 6, 7])]);
        assert_eq!(index.borrowed.hits(), expected);
        assert_eq!(
            index.coverage,
            Index::of(&[("a", &[1]), ("b", &[2])]).coverage
        );
    }
}
