//! Tells the tests' own source from the product's, by each ecosystem's conventions.

use ctsel_base::path;
use itertools::Itertools;

use super::globs::FileGlobs;
use crate::index::Index;

/// Where tests and their helpers lie.
const PLACES: &[&str] = &[
    "tests/",
    "__tests__/",
    "__mocks__/",
    "./test/",
    "./spec/**/*.rb",
    "**/src/test/",
    // Below the root, a Python package named `test` is often a product, as in Django.
    "**/test/**/*.{js,jsx,mjs,cjs,ts,tsx,mts,cts,c,cc,cpp,cxx,h,hpp,rb}",
    "conftest.py",
    "tests.rs",
    "test_*.{c,cc,cpp}",
    "*_{test,unittest}.{c,cc,cpp,cxx}",
];
/// Files that a runner finds by their names alone.
const TEST_FILES: &[&str] = &[
    "test_*.py",
    "*_test.{py,go,rb}",
    "*_spec.rb",
    "*.{test,spec}.{js,jsx,mjs,cjs,ts,tsx,mts,cts}",
    "*{Test,Tests}.{java,kt,scala,cs}",
];

/// Knows the paths of test code.
pub(crate) struct TestCode {
    places: FileGlobs,
    test_files: FileGlobs,
}

impl TestCode {
    pub fn new() -> Self {
        Self {
            places: FileGlobs::built_in(PLACES),
            test_files: FileGlobs::built_in(TEST_FILES),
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
