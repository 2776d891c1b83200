//! Reads all the coverage and results that a caller names, into one index.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ctsel_base::discover::{InputFile, discover};
use ctsel_base::error::{Error, Result};
use ctsel_base::path::{is_absolute, tails};
use ctsel_base::progress::Progress;
use itertools::Itertools;
use rayon::prelude::*;

use super::coverage_file::{Found, Threads};
use super::entry::Report;
use super::reader::Reader;
use super::remarks::{Note, Warning};
use super::results::{join_reports, read_reports};
use crate::index::Index;
use crate::index::origin::Origin;
use crate::index::relocate::Relocation;

/// The files to read. Start from [`Inputs::new`] or [`Inputs::default`], and set what you need.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Inputs {
    /// Coverage files, indexes, and folders of them.
    pub coverage: Vec<PathBuf>,
    /// Reports of times and outcomes, and folders of them.
    pub results: Vec<PathBuf>,
    /// The project's root. Source paths are made relative to it, those of other checkouts too.
    pub root: Option<PathBuf>,
    /// Folders to take off the front of source paths.
    pub strip_prefixes: Vec<String>,
    /// Files to pass over where they lie in an input folder, such as the index that is being
    /// replaced.
    pub passed_over: Vec<PathBuf>,
    /// Further tests that results may belong to, such as those of the index that is being updated.
    pub known_tests: Vec<String>,
}

/// An index, with what there is to say about its making.
#[derive(Debug)]
#[non_exhaustive]
pub struct Loaded {
    /// All that the inputs hold.
    pub index: Index,
    /// What may not be as the user meant.
    pub warnings: Vec<Warning>,
    /// How well results and coverage matched.
    pub notes: Vec<Note>,
    /// Whether any coverage came from other files than indexes.
    pub has_raw_coverage: bool,
}

/// An index that was among the inputs.
struct StoredIndex<'a> {
    path: &'a Path,
    index: Index,
}

impl Inputs {
    /// Inputs with these coverage files or folders, and nothing else.
    pub fn new(coverage: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self {
            coverage: coverage.into_iter().map_into().collect(),
            ..Self::default()
        }
    }

    /// Adds a report of times and outcomes, or a folder of them.
    pub fn with_results(mut self, path: impl Into<PathBuf>) -> Self {
        self.results.push(path.into());
        self
    }

    /// Reads everything, on all threads of the current rayon pool.
    pub fn read(&self, progress: &dyn Progress) -> Result<Loaded> {
        let unwanted = [&self.passed_over[..], &self.results].concat();
        let files = discover(&self.coverage, &unwanted)?;
        let reader = Reader::new(Relocation::new(self.root.as_deref(), &self.strip_prefixes));
        let found = read_files(&reader, &files, progress)?;
        self.expect_coverage(&found)?;

        let checkouts = reader.builder.relocation.checkouts();
        let outermost = outermost_folders(&checkouts);
        if outermost.len() < checkouts.len() {
            // A checkout seems to lie within another, so a file that the project lacks was taken
            // for one of the same name higher up. Read again, with the true checkouts given.
            let mut inputs = self.clone();
            inputs.strip_prefixes.extend(outermost);
            return inputs.read(progress);
        }

        let (mut raw, file_warnings) = reader.finish();
        let has_raw_coverage = !raw.coverage().files().is_empty();
        if !outermost.is_empty() {
            let relocation = Relocation::new(None, &outermost);
            raw.rename_files(|path| relocation.apply(path));
        }

        let mut warnings = Vec::from_iter(test_of_many_files(&found));
        let mut stored = Vec::new();
        let mut reports = Vec::new();
        for (file, found) in files.iter().zip(found) {
            match found {
                Found::Index(index) => stored.push(StoredIndex {
                    path: &file.path,
                    index: *index,
                }),
                Found::TestsWithResults(report) => reports.push((file.path.clone(), vec![report])),
                Found::Nothing | Found::Test(_) | Found::Tests => {}
            }
        }
        let mut index = merge(stored, raw)?;
        warnings.extend(path_with_two_spellings(&index));

        for path in self.results.iter().sorted().dedup() {
            reports.push((path.clone(), read_reports(path, &file_warnings)?));
        }
        let notes = self.add_results(&mut index, reports)?;
        warnings.extend(file_warnings.into_each().map(Warning::InFile));

        Ok(Loaded {
            index,
            warnings,
            notes,
            has_raw_coverage,
        })
    }

    /// Fails if coverage was asked for, and every file was skipped.
    fn expect_coverage(&self, found: &[Found]) -> Result<()> {
        if let Some(first) = self.coverage.first()
            && found.iter().all(|found| matches!(found, Found::Nothing))
        {
            return Err(Error::input(
                first,
                "no coverage was found here",
                "give per-test coverage files, or an index",
            ));
        }
        Ok(())
    }

    /// Adds the reports from each path to the index, as its latest run.
    fn add_results(
        &self,
        index: &mut Index,
        reports: Vec<(PathBuf, Vec<Report>)>,
    ) -> Result<Vec<Note>> {
        if reports.is_empty() {
            return Ok(Vec::new());
        }

        let mut tests = [index.coverage().tests(), &self.known_tests].concat();
        tests.sort();
        tests.dedup();

        let mut results = join_reports(reports, &tests)?;
        results.history.date_after(&index.history);
        index.add_history(results.history);
        index.add_reported_ties(results.ties);
        Ok(results.notes)
    }
}

/// Reads the files side by side. Of several errors, that of the first file is told.
fn read_files(reader: &Reader, files: &[InputFile], progress: &dyn Progress) -> Result<Vec<Found>> {
    let total: u64 = files.iter().map(|file| file.size).sum();
    progress.start(total);

    // A file is shared between threads only if one thread alone would keep the others waiting.
    let large = total / (16 * rayon::current_num_threads() as u64);
    let found: Vec<Result<Found>> = files
        .par_iter()
        .with_max_len(16)
        .map(|file| {
            let threads = if file.size >= large {
                Threads::All
            } else {
                Threads::One
            };
            reader.read(file, threads, progress)
        })
        .collect();
    found.into_iter().collect()
}

/// The folders that lie in none of the others.
fn outermost_folders(folders: &BTreeSet<String>) -> Vec<String> {
    let mut outermost = Vec::new();
    for folder in folders {
        let mut above = folder.match_indices('/').map(|(slash, _)| &folder[..slash]);
        if !above.any(|above| folders.contains(above)) {
            outermost.push(folder.clone());
        }
    }
    outermost
}

/// One index from the stored ones, which must be of one commit, and that of the other files.
fn merge(stored: Vec<StoredIndex>, raw: Index) -> Result<Index> {
    let origins = stored
        .iter()
        .map(|stored| (stored.path, &stored.index.origin));
    Origin::expect_one_commit(origins)?;

    let indexes = stored.into_iter().map(|stored| stored.index).chain([raw]);
    Ok(indexes.tree_reduce(Index::unite).unwrap_or_default())
}

/// Warns of the first absolute path that ends in another path of the coverage.
fn path_with_two_spellings(index: &Index) -> Option<Warning> {
    let coverage = index.coverage();
    for file in coverage.files() {
        let path = file.path();
        if is_absolute(path)
            && tails(path)
                .skip(1)
                .any(|tail| coverage.file(tail).is_some())
        {
            return Some(Warning::TwoSpellings {
                path: path.to_string(),
            });
        }
    }
    None
}

/// Warns of many files under one name, which usually mean a fixed `TN:` record.
fn test_of_many_files(found: &[Found]) -> Option<Warning> {
    let tests = found.iter().filter_map(|found| match found {
        Found::Test(test) => Some(test),
        _ => None,
    });
    let (files, test) = tests.sorted().dedup_with_count().max()?;
    (files > 1).then(|| Warning::SameTest {
        test: test.clone(),
        files,
    })
}
