//! From files to an [`Index`]. Formats are told by content, and all feed one builder.

mod cobertura;
mod coveragepy;
mod format;
mod go;
mod istanbul;
mod jacoco;
mod lcov;
mod limits;
mod llvm;
pub mod results;
mod source;
mod teamscale;
mod versions;

use std::path::PathBuf;

use ctsel_base::discover::discover;
use ctsel_base::error::{Error, REWRITE, Result};
use ctsel_base::path;
use ctsel_base::progress::Progress;
use ctsel_base::text::{counted, printable};
use itertools::Itertools;
use limits::line_number;
use rayon::prelude::*;
pub use source::Reader;
use source::{Found, Source};

use crate::index::Index;
use crate::index::origin::Origin;
use crate::index::relocate::Relocation;

/// The files to read.
#[derive(Debug, Clone, Default)]
pub struct Inputs {
    /// Coverage files, indexes, and folders of them.
    pub coverage: Vec<PathBuf>,
    /// Reports of times and outcomes, and folders of them.
    pub results: Vec<PathBuf>,
    /// The project's root. Source paths are made relative to it, those of other checkouts too.
    pub root: Option<PathBuf>,
    /// Folders to take off the front of source paths.
    pub strip_prefixes: Vec<String>,
    /// Files to pass over where they lie in an input folder, such as the index that is being replaced.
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
    pub warnings: Vec<String>,
    /// How well results and coverage matched.
    pub notes: Vec<String>,
    /// Whether any coverage came from other files than indexes.
    pub has_raw_coverage: bool,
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
        let files = discover(
            &self.coverage,
            &[&self.passed_over[..], &self.results].concat(),
        )?;
        let total: u64 = files.iter().map(|file| file.size).sum();
        progress.start(total);
        let reader = Reader::new(Relocation::new(self.root.as_deref(), &self.strip_prefixes));
        // A file is shared between threads only if one thread alone would keep the others waiting.
        let large = total / (16 * rayon::current_num_threads() as u64);
        let found: Vec<Result<Found>> = files
            .par_iter()
            .with_max_len(16)
            .map(|file| reader.read(file, file.size >= large, progress))
            .collect();
        let found: Vec<Found> = found.into_iter().try_collect()?;
        if let (Some(first), true) = (
            self.coverage.first(),
            found.iter().all(|found| matches!(found, Found::Nothing)),
        ) {
            return Err(Error::input(
                first,
                "no coverage was found here",
                "give per-test coverage files, or an index",
            ));
        }
        let mut warnings = Vec::from_iter(collapsed_files(&found));

        let checkouts = reader.builder.relocation.checkouts();
        let (mut index, of_files) = reader.finish();
        let has_raw_coverage = !index.coverage().files().is_empty();
        let outermost = checkouts
            .iter()
            .filter(|inner| {
                !inner
                    .match_indices('/')
                    .any(|(slash, _)| checkouts.contains(&inner[..slash]))
            })
            .cloned()
            .collect_vec();
        if outermost.len() < checkouts.len() {
            // A file that the project lacks was taken for one of the same name higher up. Now the checkouts are known.
            return Self {
                strip_prefixes: [&self.strip_prefixes[..], &outermost].concat(),
                ..self.clone()
            }
            .read(progress);
        }
        if !outermost.is_empty() {
            let relocation = Relocation::new(None, &outermost);
            index.rename_files(|path| relocation.apply(path));
        }
        let (mut stored, mut reports) = (Vec::new(), Vec::new());
        for (file, found) in files.iter().zip(found) {
            match found {
                Found::Index(index) => stored.push((&*file.path, *index)),
                Found::Tests(Some(report)) => reports.push((file.path.clone(), vec![report])),
                _ => {}
            }
        }
        Origin::expect_one_commit(stored.iter().map(|(path, index)| (*path, &index.origin)))?;
        let mut index = stored
            .into_iter()
            .map(|(_, index)| index)
            .chain([index])
            .tree_reduce(Index::unite)
            .unwrap_or_default();
        warnings.extend(two_spellings(&index));
        for path in self.results.iter().sorted().dedup() {
            reports.push((path.clone(), results::read_reports(path, &of_files)?));
        }
        let mut notes = Vec::new();
        if !reports.is_empty() {
            let tests = index
                .coverage()
                .tests()
                .iter()
                .chain(&self.known_tests)
                .cloned()
                .sorted()
                .dedup()
                .collect_vec();
            let mut results = results::join_reports(reports, &tests)?;
            results.history.date_after(&index.history);
            index.add_history(results.history);
            notes = results.notes;
        }
        warnings.extend(of_files.into_lines());
        Ok(Loaded {
            index,
            warnings,
            notes,
            has_raw_coverage,
        })
    }
}

fn two_spellings(index: &Index) -> Option<String> {
    let paths = || index.coverage().files().iter().map(|file| file.path());
    let is_known = |tail: &[u8]| index.coverage().file(tail).is_some();
    let file =
        paths().find(|file| path::is_absolute(file) && path::tails(file).skip(1).any(is_known))?;
    Some(format!(
        "{file} may also be named by a relative path; the two count as different files, unless you give --strip-prefix"
    ))
}

/// Many files under one name usually mean a fixed `TN:`, which leaves nothing to choose between.
fn collapsed_files(found: &[Found]) -> Option<String> {
    let tests = found.iter().filter_map(|found| {
        if let Found::Test(test) = found {
            Some(test)
        } else {
            None
        }
    });
    let (files, test) = tests
        .sorted()
        .dedup_with_count()
        .max()
        .filter(|(files, _)| *files > 1)?;
    Some(format!(
        "{} name the same test, `{}`, and count as one",
        counted(files, "file"),
        printable(test)
    ))
}
