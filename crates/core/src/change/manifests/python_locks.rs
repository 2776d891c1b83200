//! The lock files of uv, Poetry, PDM and Pipenv, and pylock.toml.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::ManifestChange;
use super::lock::{Dependency, Lock, Locked, unknown_keys};
use super::python_packages::{Requirement, add_package};
use super::tree::{self, Value, entries, is_among, items, text};
use crate::index::inputs::Ecosystem::Python;

pub(super) const FILES: &[&str] = &[
    "uv.lock",
    "poetry.lock",
    "pdm.lock",
    "pylock.toml",
    "Pipfile.lock",
];

/// Besides the packages, these only say what the resolver was asked.
const KNOWN_KEYS: &str = "package packages conflicts created-by default-groups dependency-groups \
    environments extras lock-version manifest metadata options required-markers requires-python \
    resolution-markers revision supported-markers tool version";
/// The keys of a package that say where it comes from.
const SOURCE_KEYS: &str = "source index vcs directory archive git hg svn bzr ref revision url \
    path file subdirectory editable";
/// The keys of a package that say where it is installed.
const PLACE_KEYS: &str = "marker markers resolution-markers groups category optional";

/// The four formats in TOML differ in the names of keys, but no name means two things.
pub(super) fn compare_toml(old: &str, new: &str) -> Option<ManifestChange> {
    let (old, new) = (tree::from_toml(old)?, tree::from_toml(new)?);
    let mut change = unknown_keys(Python, &old, &new, KNOWN_KEYS);
    add_changed(&mut change, &read_toml(&old)?, &read_toml(&new)?);
    Some(change)
}

pub(super) fn compare_pipfile_lock(old: &str, new: &str) -> Option<ManifestChange> {
    let (old, new) = (tree::from_json(old)?, tree::from_json(new)?);
    let mut change = ManifestChange::default();
    add_changed(&mut change, &read_pipfile(&old), &read_pipfile(&new));
    Some(change)
}

fn add_changed(change: &mut ManifestChange, old: &Lock, new: &Lock) {
    for changed in old.changed(new) {
        add_package(change, changed.name, changed.is_new);
    }
}

fn read_toml(file: &Value) -> Option<Lock> {
    let mut lock = Lock::new(Python);
    for package in items(&file["package"])
        .iter()
        .chain(items(&file["packages"]))
    {
        lock.add(package["name"].as_str()?, locked(package));
    }
    Some(lock)
}

fn read_pipfile(file: &Value) -> Lock {
    let mut lock = Lock::new(Python);
    for (category, packages) in entries(file).filter(|(key, _)| key != "_meta") {
        for (name, package) in entries(packages) {
            let mut locked = locked(package);
            locked.place += &category;
            lock.add(&name, locked);
        }
    }
    lock
}

fn locked(package: &Value) -> Locked {
    let source = &package["source"];
    Locked {
        version: text(&package["version"]),
        source: values_of(package, SOURCE_KEYS),
        hashes: hashes_of(package),
        place: values_of(package, PLACE_KEYS),
        dependencies: dependencies_of(package),
        is_local: !source["editable"].is_null() || !source["virtual"].is_null(),
    }
}

/// The values of some keys, as one text.
fn values_of(package: &Value, keys: &str) -> String {
    let wanted = entries(package).filter(|(key, _)| is_among(key, keys));
    let values = wanted.map(|(key, value)| format!("{key}={}", text(value)));
    values.sorted().join(" ")
}

fn hashes_of(package: &Value) -> BTreeSet<String> {
    let mut hashes = BTreeSet::from_iter(items(&package["hashes"]).iter().map(text));
    for key in ["sdist", "wheels", "files", "archive"] {
        for archive in items(&package[key]) {
            hashes.extend(archive["hash"].as_str().map(String::from));
            hashes.extend(entries(&archive["hashes"]).map(|(_, hash)| text(hash)));
        }
    }
    hashes
}

fn dependencies_of(package: &Value) -> Vec<Dependency> {
    let listed = &package["dependencies"];
    // Poetry has a table of names and ranges.
    if listed.is_mapping() {
        return entries(listed)
            .map(|(name, _)| Dependency::on(name))
            .collect();
    }

    let groups = entries(&package["optional-dependencies"]);
    let groups = groups.chain(entries(&package["dev-dependencies"]));
    let mut dependencies = Vec::new();
    for (group, list) in groups.chain([(String::new(), listed)]) {
        for entry in items(list) {
            // PDM has requirements, and the others have tables.
            match entry.as_str().and_then(Requirement::parse) {
                Some(requirement) => dependencies.push(Dependency::on(requirement.name)),
                None => dependencies.push(Dependency {
                    name: text(&entry["name"]),
                    choice: format!("{group} {}", values_of(entry, "version marker extra")),
                }),
            }
        }
    }
    dependencies
}
