//! What `collect` leaves for `run`, by way of the index and the plan: how pytest came to list the
//! tests that it did.

use std::collections::BTreeMap;
use std::path::Path;

use ctsel_base::error::Result;
use ctsel_core::plan::Plan;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::files::{files_with_extension, read_json};
use crate::project::Project;
use crate::test::Test;

/// The listing of one `collect`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct RecordedListing {
    /// The seed of Python's hashes, and so of the order of its sets.
    pub hash_seed: Option<u32>,
    /// What went into the files' lists of tests. Only `ctsel_digest.py` reads it.
    pub inputs: String,
    /// The files that a run may leave unloaded.
    pub files: BTreeMap<String, RecordedFile>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct RecordedFile {
    digest: String,
    is_computed: bool,
    /// The files that rely on a module that it imports.
    #[serde(default)]
    borrowers: Vec<String>,
    /// A digest of its tests' names.
    #[serde(default)]
    tests: String,
}

impl RecordedListing {
    /// What the plugin wrote into `folder` when it listed `tests`. Each worker writes the same.
    pub fn read(folder: &Path, tests: &[Test]) -> Result<Self> {
        let mut listing = match files_with_extension(folder, "json")?.first() {
            Some(file) => read_json(file, "inputs of tests")?,
            None => Self::default(),
        };
        let names = by_file(tests.iter().map(|test| &test.name));
        for (file, record) in &mut listing.files {
            record.tests = digest_of(names.get(file.as_str()).map_or(&[], Vec::as_slice));
        }
        Ok(listing)
    }

    /// The one for this project's folder. Without one that can be read, every file is loaded.
    pub fn in_plan(project: &Project, plan: &Plan) -> Self {
        let text = plan.listings.get(&Self::key(project));
        let listing = text.and_then(|text| serde_json::from_str(text).ok());
        listing.unwrap_or_default()
    }

    /// Its name among the listings of an index.
    pub fn key(project: &Project) -> String {
        format!("pytest ./{}", project.relative_folder(""))
    }
}

impl RecordedFile {
    /// Whether the file had just these tests.
    pub fn had(&self, tests: &[&String]) -> bool {
        self.tests == digest_of(tests)
    }
}

fn digest_of(tests: &[&String]) -> String {
    let names = tests.iter().sorted().dedup().join("\n");
    format!("{:016x}", xxh3_64(names.as_bytes()))
}

/// The file in a node id.
pub(super) fn file_of(test: &str) -> &str {
    test.split_once("::").map_or(test, |(file, _)| file)
}

pub(super) fn by_file<'a>(
    tests: impl Iterator<Item = &'a String>,
) -> BTreeMap<&'a str, Vec<&'a String>> {
    let mut files: BTreeMap<&str, Vec<&String>> = BTreeMap::new();
    for test in tests {
        files.entry(file_of(test)).or_default().push(test);
    }
    files
}
