//! Tells the tests' own source from the product's, by each ecosystem's conventions.

use ctsel_base::path;
use ctsel_lang::Language;
use itertools::Itertools;

use super::globs::FileGlobs;
use crate::index::Index;

/// Where tests and their helpers lie, in any language.
const PLACES: &[&str] = &["tests/", "./test/"];

/// Knows the paths of test code.
pub(crate) struct TestCode {
    places: FileGlobs,
    test_files: FileGlobs,
}

impl TestCode {
    pub fn new() -> Self {
        let places = Language::all().flat_map(|language| language.test_places);
        let test_files = Language::all().flat_map(|language| language.test_files);
        Self {
            places: FileGlobs::built_in(&places.chain(PLACES).copied().collect_vec()),
            test_files: FileGlobs::built_in(&test_files.copied().collect_vec()),
        }
    }

    /// Whether a path below the project's root is test code.
    pub fn matches(&self, relative: &[u8]) -> bool {
        self.places.matches(relative) || self.holds_tests(relative)
    }

    /// Whether it is a file of tests, and not a helper.
    pub fn holds_tests(&self, relative: &[u8]) -> bool {
        self.test_files.matches(relative)
    }

    /// For each file of the index, whether it is test code. What lies above the project's root has no say.
    pub fn files_of(&self, index: &Index) -> Vec<bool> {
        let paths = index
            .coverage()
            .files()
            .iter()
            .map(|file| file.path().as_bytes());
        let projects = path::projects(paths.clone());
        let roots = projects.into_iter().map(|(root, _)| root).collect_vec();
        paths
            .map(|file| self.matches(below_its_root(file, &roots)))
            .collect()
    }
}

/// An absolute path from the last of the roots that holds it. Any other path stays as it is.
fn below_its_root<'a>(file: &'a [u8], roots: &[&[u8]]) -> &'a [u8] {
    if !path::is_absolute(file) {
        return file;
    }
    let below = roots.iter().rev().find_map(|root| path::below(file, root));
    below.unwrap_or(file)
}
