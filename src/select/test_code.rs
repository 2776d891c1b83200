//! Tells the tests' own source from the product's, by each ecosystem's conventions.

use bstr::ByteSlice;
use itertools::Itertools;

use super::globs::FileGlobs;
use crate::index::{Index, path};

const CONVENTIONS: &[&str] = &[
    "tests/",
    "__tests__/",
    "__mocks__/",
    "./test/",
    "./spec/**/*.rb",
    "**/src/test/",
    // Below the root, a Python package named `test` is often a product, as in Django.
    "**/test/**/*.{js,jsx,mjs,cjs,ts,tsx,mts,cts,c,cc,cpp,cxx,h,hpp,rb}",
    "conftest.py",
    "test_*.{py,c,cc,cpp}",
    "*_test.{py,go,c,cc,cpp,cxx,rb}",
    "*_unittest.{c,cc,cpp}",
    "*_spec.rb",
    "*.{test,spec}.{js,jsx,mjs,cjs,ts,tsx,mts,cts}",
    "*{Test,Tests}.{java,kt,scala,cs}",
    "tests.rs",
];

/// Knows the paths of test code.
pub(crate) struct TestCode(FileGlobs);

impl TestCode {
    pub fn new() -> Self {
        Self(FileGlobs::new("test code", CONVENTIONS).expect("the conventions are valid globs"))
    }

    /// Whether a path below the project's root is test code.
    pub fn matches(&self, relative: &[u8]) -> bool {
        self.0.matches(relative)
    }

    /// For each file of the index, whether it is test code. What lies above the project's root has no say.
    pub fn files_of(&self, index: &Index) -> Vec<bool> {
        let paths = || index.coverage().files().iter().map(|file| file.path().as_bytes());
        // With no root to go by, the files of one top folder are taken as one project, apart from system headers.
        let top_folder = |file: &[u8]| file.split_str("/").take(2).map(<[u8]>::to_vec).collect_vec();
        let rootless = paths().filter(|file| path::is_absolute(file));
        let projects = rootless.into_group_map_by(|file| top_folder(file));
        let roots = projects.into_values().map(|files| path::common_folder(files.into_iter())).sorted().collect_vec();
        let relative =
            |file| roots.iter().rev().find_map(|root| path::below(file, root).filter(|_| path::is_absolute(file)));
        paths().map(|file| self.matches(relative(file).unwrap_or(file))).collect()
    }
}
