//! Which tests hit which lines, as groups of lines that exactly the same tests hit.

use std::mem::take;
use std::ops::Range;

use rayon::prelude::*;
use roaring::RoaringBitmap;

use super::bitmaps::bitmap_of_sorted;
use super::ids::{GroupId, TestId};
use super::source_path::SourcePath;

/// Neighbouring lines of one group.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Run {
    /// The first line.
    pub start: u32,
    /// The line after the last.
    pub end: u32,
    /// The group.
    pub group: GroupId,
}

impl Run {
    /// A run of one line.
    #[inline]
    pub(super) fn of_line(line: u32, group: GroupId) -> Self {
        Self {
            start: line,
            end: line + 1,
            group,
        }
    }

    /// The numbers of its lines.
    #[inline]
    pub fn lines(&self) -> Range<u32> {
        self.start..self.end
    }
}

/// A source file that some test hits.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SourceFile {
    pub(crate) path: SourcePath,
    pub(crate) runs: Vec<Run>,
}

impl SourceFile {
    /// A file with no runs yet.
    pub(super) fn new(path: SourcePath) -> Self {
        Self {
            path,
            runs: Vec::new(),
        }
    }

    /// The path, with forward slashes.
    pub fn path(&self) -> &SourcePath {
        &self.path
    }

    /// The lines that are hit, in order.
    pub fn runs(&self) -> &[Run] {
        &self.runs
    }

    /// The numbers of the lines that are hit.
    pub(super) fn lines(&self) -> RoaringBitmap {
        self.runs.iter().flat_map(Run::lines).collect()
    }

    /// Adds a run after the others, or lengthens the last one.
    pub(crate) fn push(&mut self, run: Run) {
        match self.runs.last_mut() {
            Some(last) if last.end == run.start && last.group == run.group => last.end = run.end,
            _ => self.runs.push(run),
        }
    }
}

/// The groups that one test hits.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct GroupSet<'a>(&'a RoaringBitmap);

impl<'a> GroupSet<'a> {
    /// The groups, in rising order.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = GroupId> + 'a {
        self.0.iter().map(GroupId)
    }

    /// Whether the test hits this group.
    #[inline]
    pub fn contains(self, group: GroupId) -> bool {
        self.0.contains(group.0)
    }

    /// How many groups the test hits.
    pub fn len(self) -> usize {
        self.0.len() as usize
    }

    /// Whether the test hits nothing.
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// The groups' numbers, for set algebra.
    pub(crate) fn bitmap(self) -> &'a RoaringBitmap {
        self.0
    }
}

/// A test with the numbers of its groups, while a coverage is taken apart or put together.
#[derive(Clone)]
pub(super) struct Column {
    pub name: String,
    pub groups: RoaringBitmap,
}

/// Per-test line coverage.
///
/// Tests and files are sorted by name, and groups are numbered in the order of their first lines. So equal coverage
/// is equal in every byte, however it was put together.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Coverage {
    #[doc(hidden)]
    pub tests: Vec<String>,
    pub(crate) files: Vec<SourceFile>,
    /// For each test, the groups that it hits.
    pub(crate) groups_of: Vec<RoaringBitmap>,
    /// For each group, how many tests hit it.
    pub(crate) sharing: Vec<u32>,
}

impl Coverage {
    /// The tests' names. A test's id is its place here.
    pub fn tests(&self) -> &[String] {
        &self.tests
    }

    /// The id of the test with this name.
    pub fn test_id(&self, name: &str) -> Option<TestId> {
        let place = self.tests.binary_search_by(|test| test.as_str().cmp(name));
        place.ok().map(TestId::new)
    }

    /// The ids of all tests, in the order of their names.
    pub fn test_ids(&self) -> impl ExactSizeIterator<Item = TestId> + Clone + use<> {
        (0..self.tests.len()).map(TestId::new)
    }

    /// A test's name.
    #[inline]
    pub fn name(&self, test: TestId) -> &str {
        &self.tests[test.index()]
    }

    /// The files with at least one hit.
    pub fn files(&self) -> &[SourceFile] {
        &self.files
    }

    /// The file with this path.
    pub fn file(&self, path: &[u8]) -> Option<&SourceFile> {
        let place = self
            .files
            .binary_search_by(|file| file.path.as_bytes().cmp(path));
        Some(&self.files[place.ok()?])
    }

    /// The groups that a test hits.
    #[inline]
    pub fn groups_of(&self, test: TestId) -> GroupSet<'_> {
        GroupSet(&self.groups_of[test.index()])
    }

    /// For each group, how many tests hit it.
    pub fn sharing(&self) -> &[u32] {
        &self.sharing
    }

    /// For each group, how many lines it has.
    pub fn group_sizes(&self) -> Vec<u64> {
        let mut sizes = vec![0; self.sharing.len()];
        for run in self.files.iter().flat_map(|file| &file.runs) {
            sizes[run.group.index()] += u64::from(run.end - run.start);
        }
        sizes
    }

    /// The runs of lines that a test hits, file by file.
    pub fn lines_of(&self, test: TestId) -> impl Iterator<Item = (&SourcePath, Vec<Run>)> {
        let groups = self.groups_of(test);
        self.files.iter().filter_map(move |file| {
            let runs: Vec<Run> = file
                .runs
                .iter()
                .filter(|run| groups.contains(run.group))
                .copied()
                .collect();
            (!runs.is_empty()).then(|| (file.path(), runs))
        })
    }

    /// Whether there is a test of this name that hits some line.
    pub(super) fn has_lines(&self, name: &str) -> bool {
        self.test_id(name)
            .is_some_and(|test| !self.groups_of(test).is_empty())
    }

    /// Adds tests that hit nothing. Names that are here already are left as they are.
    #[doc(hidden)]
    pub fn add_tests<'a>(&mut self, names: impl IntoIterator<Item = &'a String>) {
        let mut columns = Vec::new();
        for name in names {
            if self.test_id(name).is_none() {
                columns.push(Column {
                    name: name.clone(),
                    groups: RoaringBitmap::new(),
                });
            }
        }
        if !columns.is_empty() {
            columns.extend(self.take_columns());
            self.set_columns(columns);
        }
    }

    /// Takes out all tests, in the order of their names.
    pub(super) fn take_columns(&mut self) -> impl Iterator<Item = Column> + use<> {
        let names = take(&mut self.tests).into_iter();
        names
            .zip(take(&mut self.groups_of))
            .map(|(name, groups)| Column { name, groups })
    }

    /// Sorts the columns by name and unites those of one test.
    pub(super) fn set_columns(&mut self, mut columns: Vec<Column>) {
        columns.par_sort_by(|a, b| a.name.cmp(&b.name));
        columns.dedup_by(|later, first| {
            let is_same_test = later.name == first.name;
            if is_same_test {
                // Built anew, so that equal sets have equal bytes.
                let united = Vec::from_iter(&first.groups | &later.groups);
                first.groups = bitmap_of_sorted(&united);
            }
            is_same_test
        });
        (self.tests, self.groups_of) = columns
            .into_iter()
            .map(|column| (column.name, column.groups))
            .unzip();
    }
}

#[test]
fn neighbouring_lines_of_one_group_are_one_run() {
    let coverage = super::Index::of(&[("a", &[1, 2, 3, 4, 7, 8]), ("b", &[3, 4])]).coverage;
    let runs = [(1, 3, 0), (3, 5, 1), (7, 9, 0)].map(|(start, end, group)| Run {
        start,
        end,
        group: GroupId(group),
    });
    assert_eq!(coverage.files()[0].runs(), runs);
    assert_eq!(coverage.sharing(), [1, 2]);
    assert_eq!(coverage.group_sizes(), [4, 2]);
}
