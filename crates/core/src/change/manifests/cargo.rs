//! Cargo.toml and Cargo.lock.
//!
//! Cargo builds a crate with the features that any of its users asks for. So a dependency can change
//! crates below it for tests that do not link it.

use std::collections::{BTreeMap, BTreeSet};

use super::ManifestChange;
use super::lock::{Dependency, Lock, Locked, unknown_keys};
use super::tree::{self, Difference, Rule, Value, entries, is_among, items, text};
use crate::index::inputs::Ecosystem::Cargo;

#[derive(Clone, Copy)]
enum Meaning {
    Nothing,
    /// Only a crate that reads a `CARGO_PKG_` variable can tell.
    OwnPackage,
    /// The key is the name of a crate.
    Package,
    /// A list of programs that are no tests.
    OtherTargets,
}

use Meaning::{Nothing, OtherTargets, OwnPackage, Package};

const DEPENDENCIES: &str = "dependencies dev-dependencies build-dependencies";
const FOR_PUBLISHING: &str = "categories documentation exclude include keywords publish";
const IN_VARIABLES: &str = "authors description homepage license license-file readme repository";
const TOOLS: &str = "binstall cargo-machete cargo-semver-checks cargo-shear cargo-udeps \
    cargo_check_external_types deb dist docs docs.rs generate-rpm msrv playground release typos wix";
/// The keys of a dependency that choose its version, and not how it is built.
const VERSION_KEYS: &str = "version git branch tag rev registry";

const RULES: &[Rule<Meaning>] = &[
    Rule(Nothing, &["badges"]),
    Rule(Nothing, &["package", FOR_PUBLISHING]),
    Rule(Nothing, &["workspace", "package", FOR_PUBLISHING]),
    Rule(Nothing, &["package workspace", "metadata", TOOLS]),
    Rule(Nothing, &["lints", "clippy rustdoc"]),
    Rule(Nothing, &["workspace", "lints", "clippy rustdoc"]),
    Rule(OwnPackage, &["package", IN_VARIABLES]),
    Rule(Package, &[DEPENDENCIES, "*"]),
    Rule(Package, &["target", "*", DEPENDENCIES, "*"]),
    Rule(Package, &["workspace", "dependencies", "*"]),
    Rule(OtherTargets, &["bench example"]),
];

pub(super) fn compare_manifest(old: &str, new: &str) -> Option<ManifestChange> {
    let (old, new) = (tree::from_toml(old)?, tree::from_toml(new)?);
    let own_names = [&old, &new].map(|file| file["package"]["name"].as_str());

    let mut change = ManifestChange::default();
    for difference in tree::differences(&old, &new, RULES) {
        match difference.meaning {
            Some(Nothing) => {}
            Some(OwnPackage) => change.add_own_package(Cargo, own_names, difference.key()),
            Some(Package) => add_dependency(&mut change, &difference),
            Some(OtherTargets) if only_adds_targets(&difference) => {}
            Some(OtherTargets) | None => change.add_setting(difference.key()),
        }
    }
    Some(change)
}

/// A target that was there before may have tests, and so has one that says `test = true`.
fn only_adds_targets(difference: &Difference<Meaning>) -> bool {
    let (old, new) = (items(difference.old), items(difference.new));
    let mut added = new.iter().filter(|target| !old.contains(target));
    old.iter().all(|target| new.contains(target)) && added.all(|target| target["test"] != true)
}

fn add_dependency(change: &mut ManifestChange, difference: &Difference<Meaning>) {
    let (old, new) = (terms_of(difference.old), terms_of(difference.new));
    let changed_keys: Vec<&String> = tree::differing(&old, &new).collect();
    if changed_keys.is_empty() {
        return;
    }

    for entry in [difference.old, difference.new] {
        if !entry.is_null() {
            change.add_range(
                Cargo,
                entry["package"].as_str().unwrap_or(difference.name()),
            );
        }
    }
    let comes_or_goes = old.is_empty() || new.is_empty();
    if comes_or_goes || changed_keys.iter().any(|key| !is_among(key, VERSION_KEYS)) {
        change.add_setting(difference.key());
    }
}

/// The keys of a dependency, whether it is written as a range or as a table. Features have no order.
fn terms_of(entry: &Value) -> BTreeMap<String, BTreeSet<String>> {
    let range = entry.is_string().then(|| ("version".to_owned(), entry));
    let terms = entries(entry).chain(range);
    terms
        .map(|(key, value)| (key, items(value).iter().map(text).collect()))
        .collect()
}

pub(super) fn compare_lock(old: &str, new: &str) -> Option<ManifestChange> {
    let (old, new) = (tree::from_toml(old)?, tree::from_toml(new)?);
    let mut change = unknown_keys(Cargo, &old, &new, "package version metadata patch");
    let (old, new) = (read_lock(&old)?, read_lock(&new)?);

    // Another version of a crate may ask for other features of all that it needs.
    let changed = old.changed(&new);
    let mut open: Vec<&str> = changed.iter().map(|changed| changed.name).collect();
    let mut reached = BTreeSet::new();
    while let Some(name) = open.pop() {
        if reached.insert(name) {
            change.add_package(Cargo, name);
            open.extend(old.dependencies_of(name).into_keys());
            open.extend(new.dependencies_of(name).into_keys());
        }
    }
    Some(change)
}

fn read_lock(file: &Value) -> Option<Lock> {
    let mut lock = Lock::new(Cargo);
    for package in items(&file["package"]) {
        let mut dependencies = Vec::new();
        for entry in items(&package["dependencies"]) {
            // The version follows the name only if the file has several.
            let mut words = entry.as_str()?.split(' ').map(String::from);
            let (name, choice) = (words.next()?, words.next().unwrap_or_default());
            dependencies.push(Dependency { name, choice });
        }
        let locked = Locked {
            version: text(&package["version"]),
            source: text(&package["source"]),
            hashes: items(&package["checksum"]).iter().map(text).collect(),
            dependencies,
            is_local: package["source"].is_null(),
            ..Locked::default()
        };
        lock.add(package["name"].as_str()?, locked);
    }
    Some(lock)
}
