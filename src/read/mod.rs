//! From files to an [`Index`]. Formats are told by content, and all feed one builder.

mod discover;
mod lcov;
pub(crate) mod open;
mod results;
mod warnings;

use std::path::{Path, PathBuf};

use itertools::Itertools;
use rayon::prelude::*;

use discover::{InputFile, discover};
use open::Content;
use warnings::Warnings;

use crate::error::{Error, Result};
use crate::index::{CoverageBuilder, Index, path, store};
use crate::progress::Progress;
use crate::text::{counted, printable};

/// A file with one of these extensions must be coverage. Other unknown files in a folder are passed over.
const COVERAGE_EXTENSIONS: &[&str] = &["info", "lcov", "dat", "idx"];

/// The files to read.
#[derive(Debug, Clone, Default)]
pub struct Inputs {
    /// Coverage files, indexes, and folders of them.
    pub coverage: Vec<PathBuf>,
    /// Reports of times and outcomes, and folders of them.
    pub results: Vec<PathBuf>,
    /// The project's root. Globs and the conventions for test code apply below it.
    pub root: Option<PathBuf>,
    /// Files to pass over where they lie in an input folder, such as the index that is being replaced.
    pub passed_over: Vec<PathBuf>,
}

/// What [`Inputs::read`] found.
#[derive(Debug)]
pub struct Loaded {
    /// All that the inputs hold.
    pub index: Index,
    /// What the user should know about them.
    pub warnings: Vec<String>,
}

/// What the readers of all files share.
#[derive(Default)]
struct Reader {
    builder: CoverageBuilder,
    warnings: Warnings,
    buffers: lcov::Buffers,
}

enum Found {
    Nothing,
    /// Hits went to the builder; this is the first test that got some.
    Hits(String),
    Index(Box<Index>),
}

impl Inputs {
    /// Inputs with these coverage files or folders, and nothing else.
    pub fn new(coverage: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self { coverage: coverage.into_iter().map_into().collect(), ..Self::default() }
    }

    /// Adds a report of times and outcomes, or a folder of them.
    pub fn with_results(mut self, path: impl Into<PathBuf>) -> Self {
        self.results.push(path.into());
        self
    }

    /// Reads everything, on all threads of the current rayon pool.
    pub fn read(&self, progress: &dyn Progress) -> Result<Loaded> {
        let files = discover(&self.coverage, &[&self.passed_over[..], &self.results].concat())?;
        let total: u64 = files.iter().map(|file| file.size).sum();
        progress.start(total);
        let reader = Reader::default();
        // A file is shared between threads only if one thread alone would keep the others waiting.
        let large = total / (16 * rayon::current_num_threads() as u64);
        let found: Vec<Result<Found>> =
            files.par_iter().with_max_len(16).map(|file| reader.read(file, file.size >= large, progress)).collect();
        let found: Vec<Found> = found.into_iter().try_collect()?;
        if let (Some(first), true) = (self.coverage.first(), found.iter().all(|found| matches!(found, Found::Nothing)))
        {
            return Err(Error::input(
                first,
                "no coverage was found here",
                "give per-test lcov tracefiles, or an index",
            ));
        }
        let mut warnings = Vec::from_iter(collapsed_files(&found));

        let (coverage, missed) = reader.builder.finish_with_missed();
        let mut index = Index::from(coverage);
        index.marks.missed = missed;
        let stored =
            found.into_iter().filter_map(|found| if let Found::Index(index) = found { Some(*index) } else { None });
        index = stored.chain([index]).tree_reduce(Index::merge).unwrap_or_default();
        self.note_root(&mut index, &mut warnings);
        if !self.results.is_empty() {
            index.add_history(results::read(&self.results, index.coverage(), &reader.warnings)?);
        }
        warnings.extend(reader.warnings.into_lines());
        Ok(Loaded { index, warnings })
    }

    fn note_root(&self, index: &mut Index, warnings: &mut Vec<String>) {
        let (absolute, relative): (Vec<_>, Vec<_>) =
            index.coverage.files().iter().map(|file| file.path()).partition(|file| path::is_absolute(file));
        let is_relative = |tail: &[u8]| relative.binary_search(&tail.into()).is_ok();
        if let Some(file) = absolute.iter().find(|file| path::tails(file).any(is_relative)) {
            warnings.push(format!("{file} may also be named by a relative path; the two count as different files"));
        }
        let root = self.root.as_ref().map(|root| path::fold(root.as_os_str().as_encoded_bytes()));
        let root = root.filter(|root| absolute.iter().any(|file| path::below(file, root).is_some()));
        index.origin.root = index.origin.root.take().or(root);
    }
}

impl Reader {
    fn read(&self, file: &InputFile, spread: bool, progress: &dyn Progress) -> Result<Found> {
        let content = Content::open(&file.path, progress)?;
        let head = content.head();
        let expected = !file.in_folder || COVERAGE_EXTENSIONS.contains(&&*file.extension());
        if head.starts_with(store::MAGIC) || file.extension() == "idx" {
            Ok(Found::Index(Box::new(store::read(&file.path, &content.into_bytes()?)?)))
        } else if lcov::recognises(head) || expected && !head.contains(&0) && !results::recognises(head) {
            lcov::read(self, file, content, spread).map(Found::Hits)
        } else if expected {
            Err(not_coverage(&file.path))
        } else {
            self.warnings.add("skipped, as it holds no coverage", &file.path, None);
            Ok(Found::Nothing)
        }
    }
}

fn not_coverage(path: &Path) -> Error {
    Error::input(
        path,
        "this is not coverage in a known format",
        "give an lcov tracefile or an index; times go after --results",
    )
}

/// Many files under one name usually mean a fixed `TN:`, which leaves nothing to choose between.
fn collapsed_files(found: &[Found]) -> Option<String> {
    let tests = found.iter().filter_map(|found| if let Found::Hits(test) = found { Some(test) } else { None });
    let (files, test) = tests.sorted().dedup_with_count().max().filter(|(files, _)| *files > 1)?;
    Some(format!("{} name the same test, `{}`, and count as one", counted(files, "file"), printable(test)))
}
