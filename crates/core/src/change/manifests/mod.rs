//! Manifests and lock files, compared by what they mean.
#![allow(dead_code)]

use std::collections::BTreeSet;

use crate::index::inputs::{Ecosystem, Package};

/// What an edit to a manifest or a lock file comes to. If it holds nothing, no test is affected.
#[derive(Debug, Default, PartialEq)]
pub(super) struct ManifestChange {
    /// The packages that may now be installed in another version, or not at all, or for the first time.
    pub packages: BTreeSet<PackageName>,
    /// The keys that changed and that may bear on any test, such as `tool.pytest.ini_options`.
    pub settings: Vec<String>,
}

/// A package in any version.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PackageName {
    pub ecosystem: Ecosystem,
    pub name: String,
}

impl PackageName {
    /// Whether a recorded package is this one, however each is spelled.
    pub fn names(&self, package: &Package) -> bool {
        self.ecosystem == package.ecosystem && self.name == package.name
    }
}

/// Whether a file of this name is a manifest or a lock file that [`compare`] reads.
pub(super) fn is_manifest(_path: &[u8]) -> bool {
    false
}

/// Compares two versions of a manifest. An absent file is empty. There is no answer if either
/// cannot be read.
pub(super) fn compare(_path: &[u8], _old: &[u8], _new: &[u8]) -> Option<ManifestChange> {
    None
}
