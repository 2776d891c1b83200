//! The packages of a lock file, in whatever format, and which of them changed.

use std::collections::{BTreeMap, BTreeSet};

use super::ManifestChange;
use super::tree::{Value, differing, differing_keys, is_among};
use crate::index::inputs::Ecosystem;

/// One version of a package.
#[derive(Default)]
pub(super) struct Locked {
    pub version: String,
    /// Where it is fetched from. That counts only if no hash shows the content to be the same.
    pub source: String,
    /// Those of its archives.
    pub hashes: BTreeSet<String>,
    /// Where, or on which machines, it is installed.
    pub place: String,
    pub dependencies: Vec<Dependency>,
    /// Whether it is a folder of the project.
    pub is_local: bool,
}

/// What a package needs.
pub(super) struct Dependency {
    pub name: String,
    /// Which locked version it gets, or on which machines. Not a range, which installs nothing.
    pub choice: String,
}

impl Dependency {
    pub fn on(name: String) -> Self {
        let choice = String::new();
        Self { name, choice }
    }
}

impl Locked {
    fn is_same_as(&self, other: &Self) -> bool {
        let has_same_content = if self.hashes.is_empty() || other.hashes.is_empty() {
            self.source == other.source
        } else {
            !self.hashes.is_disjoint(&other.hashes)
        };
        has_same_content && self.version == other.version && self.place == other.place
    }
}

/// The packages of one lock file.
pub(super) struct Lock {
    ecosystem: Ecosystem,
    packages: BTreeMap<String, Vec<Locked>>,
}

impl Lock {
    pub fn new(ecosystem: Ecosystem) -> Self {
        let packages = BTreeMap::new();
        Self {
            ecosystem,
            packages,
        }
    }

    pub fn add(&mut self, name: &str, mut package: Locked) {
        for dependency in &mut package.dependencies {
            dependency.name = self.ecosystem.usual_spelling(&dependency.name);
        }
        let name = self.ecosystem.usual_spelling(name);
        self.packages.entry(name).or_default().push(package);
    }

    fn versions_of(&self, name: &str) -> &[Locked] {
        self.packages.get(name).map_or(&[], Vec::as_slice)
    }

    /// For each package that any version of this one needs, the choices that are made for it.
    pub fn dependencies_of(&self, name: &str) -> BTreeMap<&str, BTreeSet<&str>> {
        let mut all: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        let versions = self.versions_of(name).iter();
        for Dependency { name, choice } in versions.flat_map(|locked| &locked.dependencies) {
            all.entry(name).or_default().insert(choice);
        }
        all
    }

    /// The packages that are otherwise in `new`.
    pub fn changed<'a>(&'a self, new: &'a Self) -> Vec<Changed<'a>> {
        let names: BTreeSet<&String> = self.packages.keys().chain(new.packages.keys()).collect();
        let mut changed = Vec::new();
        for name in names {
            let (before, after) = (self.versions_of(name), new.versions_of(name));
            let mut is_changed = !are_all_among(before, after) || !are_all_among(after, before);

            let is_local = before.iter().chain(after).all(|locked| locked.is_local);
            let (old_needs, new_needs) = (self.dependencies_of(name), new.dependencies_of(name));
            for needed in differing(&old_needs, &new_needs) {
                let is_new = !old_needs.contains_key(needed);
                let comes_or_goes = is_new || !new_needs.contains_key(needed);
                // Every test may load the project itself, so there only what it needs has changed.
                if comes_or_goes && !is_local {
                    is_changed = true;
                } else {
                    let name = needed;
                    changed.push(Changed { name, is_new });
                }
            }
            if is_changed {
                let is_new = before.is_empty();
                changed.push(Changed { name, is_new });
            }
        }
        changed
    }
}

/// A package that differs between two lock files.
pub(super) struct Changed<'a> {
    pub name: &'a str,
    /// Whether it may be installed for the first time.
    pub is_new: bool,
}

fn are_all_among(some: &[Locked], others: &[Locked]) -> bool {
    let is_among_others = |one: &Locked| others.iter().any(|other| one.is_same_as(other));
    some.iter().all(is_among_others)
}

/// The change that holds those keys at the top of a lock file that differ and are not `known`.
pub(super) fn unknown_keys(
    ecosystem: Ecosystem,
    old: &Value,
    new: &Value,
    known: &str,
) -> ManifestChange {
    let mut change = ManifestChange::default();
    for key in differing_keys(old, new) {
        if !is_among(&key, known) {
            change.add_installer_setting(ecosystem, key);
        }
    }
    change
}
