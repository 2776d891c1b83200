//! Manifests and lock files, compared by what they mean.
//!
//! Each ecosystem has a file. `tree` reads their formats and finds the keys that differ, and `lock`
//! compares the packages of any lock file.

mod cargo;
mod go;
mod lock;
mod maven;
mod node;
mod node_locks;
mod python;
mod python_locks;
mod python_packages;
#[cfg(test)]
mod tests;
mod tree;

use std::collections::BTreeSet;

use bstr::ByteSlice;
use ctsel_base::open::decode_text;

use crate::index::inputs::{Ecosystem, Package};

/// Stands for every package of an ecosystem. No real name has a space.
const ANY_PACKAGE: &str = "any package";

/// What an edit to a manifest or a lock file comes to. If it holds nothing, no test is affected.
#[derive(Debug, Default, PartialEq)]
pub(super) struct ManifestChange {
    /// The packages that may now be installed in another version, or not at all, or for the first time.
    pub packages: BTreeSet<PackageName>,
    /// The keys that changed and that may bear on any test, such as `tool.pytest.ini_options`.
    pub settings: Vec<String>,
    /// The plugins by which a linter or a type checker would bring the edit into a test. They count
    /// only for the tests that are recorded with them.
    pub tools: BTreeSet<PackageName>,
    /// Those of `packages` whose ranges changed, so that an installer may choose anew.
    ranges: BTreeSet<PackageName>,
}

impl ManifestChange {
    /// A new range can move the packages below it, even if no test loads its own. A lock file would
    /// show which; without one, this adds them all. `path` is that of the manifest.
    pub fn widen_unless_locked(
        &mut self,
        path: &[u8],
        exists: impl Fn(&[u8]) -> bool,
        is_recorded: impl Fn(&PackageName) -> bool,
    ) {
        let Some(unloaded) = self.ranges.iter().find(|name| !is_recorded(name)) else {
            return;
        };
        let ecosystem = unloaded.ecosystem;
        let lock_files = match ecosystem {
            Ecosystem::Python => python_locks::FILES,
            Ecosystem::Npm => node_locks::FILES,
            _ => &["Cargo.lock"],
        };

        // pip-compile locks `NAME.in` in `NAME.txt`.
        let stem = path.strip_suffix(b".in");
        if stem.is_some_and(|stem| exists(&[stem, b".txt"].concat())) {
            return;
        }
        // A workspace has its lock file in a folder above.
        let slashes = path.find_iter("/").map(|slash| &path[..=slash]);
        for folder in slashes.chain([&b""[..]]) {
            let is_here = |file: &&str| exists(&[folder, file.as_bytes()].concat());
            if lock_files.iter().any(is_here) {
                return;
            }
        }
        self.add_package(ecosystem, ANY_PACKAGE);
    }

    fn add_package(&mut self, ecosystem: Ecosystem, name: &str) {
        self.packages.insert(PackageName::new(ecosystem, name));
    }

    fn add_range(&mut self, ecosystem: Ecosystem, name: &str) {
        self.add_package(ecosystem, name);
        self.ranges.insert(PackageName::new(ecosystem, name));
    }

    fn add_tool(&mut self, ecosystem: Ecosystem, name: &str) {
        self.tools.insert(PackageName::new(ecosystem, name));
    }

    fn add_setting(&mut self, key: impl Into<String>) {
        let key = key.into();
        if !self.settings.contains(&key) {
            self.settings.push(key);
        }
    }

    /// A setting of the installer. No runner reads its file, so only packages lead to the tests.
    fn add_installer_setting(&mut self, ecosystem: Ecosystem, key: impl Into<String>) {
        self.add_setting(key);
        self.add_package(ecosystem, ANY_PACKAGE);
    }

    /// The project's own package, under its old and its new name. With no name, `key` is a setting.
    fn add_own_package(&mut self, ecosystem: Ecosystem, names: [Option<&str>; 2], key: String) {
        if names == [None, None] {
            self.add_setting(key);
        }
        for name in names.into_iter().flatten() {
            self.add_package(ecosystem, name);
        }
    }
}

/// A package in any version.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PackageName {
    pub ecosystem: Ecosystem,
    pub name: String,
}

impl PackageName {
    fn new(ecosystem: Ecosystem, name: &str) -> Self {
        let name = ecosystem.usual_spelling(name);
        Self { ecosystem, name }
    }

    /// Whether a recorded package is this one, however each is spelled.
    pub fn names(&self, package: &Package) -> bool {
        if self.ecosystem != package.ecosystem {
            return false;
        }
        let recorded = self.ecosystem.usual_spelling(&package.name);
        // Of an import that failed, only the module's name is known.
        let is_module = self.ecosystem == Ecosystem::Python && package.version.is_empty();
        self.name == ANY_PACKAGE
            || self.name == recorded
            || (is_module && python_packages::may_provide(&self.name, &recorded))
    }
}

/// Compares the old text of a file with the new.
type Comparison = fn(&str, &str) -> Option<ManifestChange>;

fn comparison_for(path: &[u8]) -> Option<Comparison> {
    let path = path.to_str_lossy();
    let mut parts = path.rsplit('/');
    let (file, folder) = (parts.next()?, parts.next().unwrap_or_default());
    Some(match file {
        "pyproject.toml" => python::compare_pyproject,
        "setup.cfg" | "tox.ini" => python::compare_ini,
        "Pipfile" => python::compare_pipfile,
        "uv.lock" | "poetry.lock" | "pdm.lock" => python_locks::compare_toml,
        "Pipfile.lock" => python_locks::compare_pipfile_lock,
        "package.json" => node::compare,
        "package-lock.json" | "npm-shrinkwrap.json" => node_locks::compare_npm,
        "pnpm-lock.yaml" => node_locks::compare_pnpm,
        "yarn.lock" => node_locks::compare_yarn,
        "Cargo.toml" => cargo::compare_manifest,
        "Cargo.lock" => cargo::compare_lock,
        "go.mod" => go::compare_module,
        "go.sum" | "go.work.sum" => go::compare_sums,
        "pom.xml" => maven::compare,
        _ if file.starts_with("pylock.") && file.ends_with(".toml") => python_locks::compare_toml,
        _ if python::is_requirements_file(folder, file) => python::compare_requirements_file,
        _ => return None,
    })
}

/// Whether a file of this name is a manifest or a lock file that [`compare`] reads.
pub(super) fn is_manifest(path: &[u8]) -> bool {
    comparison_for(path).is_some()
}

/// Compares two versions of a manifest. An absent file is empty. There is no answer if either
/// cannot be read.
pub(super) fn compare(path: &[u8], old: &[u8], new: &[u8]) -> Option<ManifestChange> {
    comparison_for(path)?(&decode_text(old), &decode_text(new))
}
