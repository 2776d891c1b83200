//! The lock files of npm, pnpm and Yarn.

use std::collections::{BTreeMap, BTreeSet};

use super::ManifestChange;
use super::lock::{Dependency, Lock, Locked, unknown_keys};
use super::node::{DEPENDENCIES, add_package};
use super::tree::{self, Mapping, Value, entries, is_among, text};
use crate::index::inputs::Ecosystem::Npm;

pub(super) const FILES: &[&str] = &[
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "yarn.lock",
];

const NPM_KEYS: &str = "packages dependencies lockfileVersion name requires version";
/// Besides the packages, these only say what the resolver was asked.
const PNPM_KEYS: &str = "packages snapshots importers patchedDependencies dependencies \
    devDependencies optionalDependencies catalogs ignoredOptionalDependencies lockfileVersion \
    overrides packageExtensionsChecksum pnpmfileChecksum settings specifiers time";

fn add_changed(change: &mut ManifestChange, old: &Lock, new: &Lock) {
    for changed in old.changed(new) {
        // The root of a project need have no name.
        if !changed.name.is_empty() {
            add_package(change, changed.name);
        }
    }
}

/// The dependencies of a package whose tables hold ranges.
fn dependencies_of(package: &Value) -> Vec<Dependency> {
    let tables = entries(package).filter(|(key, _)| is_among(key, DEPENDENCIES));
    let needs = tables.flat_map(|(_, table)| entries(table));
    needs.map(|(name, _)| Dependency::on(name)).collect()
}

fn hashes_in(value: &Value) -> BTreeSet<String> {
    text(value).split_whitespace().map(String::from).collect()
}

/// Splits `name@version`, or pnpm's older `name/version`. The name may start with `@scope/`.
fn split_name(key: &str) -> (&str, &str) {
    let scope = match key.find('/') {
        Some(slash) if key.starts_with('@') => slash + 1,
        _ => 0,
    };
    match key[scope..].find(['@', '/']) {
        Some(length) => (&key[..scope + length], &key[scope + length + 1..]),
        None => (key, ""),
    }
}

pub(super) fn compare_npm(old: &str, new: &str) -> Option<ManifestChange> {
    let (old, new) = (tree::from_json(old)?, tree::from_json(new)?);
    let mut change = unknown_keys(Npm, &old, &new, NPM_KEYS);
    add_changed(&mut change, &read_npm(&old), &read_npm(&new));
    Some(change)
}

fn read_npm(file: &Value) -> Lock {
    let mut lock = Lock::new(Npm);
    if file["packages"].is_null() {
        add_nested(&mut lock, "", file);
    }
    for (folder, package) in entries(&file["packages"]) {
        let mut locked = npm_package(&folder, package);
        locked.dependencies = dependencies_of(package);
        match folder.rsplit_once("node_modules/") {
            Some((_, name)) => lock.add(name, locked),
            None => {
                locked.is_local = true;
                lock.add(&text(&package["name"]), locked);
            }
        }
    }
    lock
}

/// Adds the packages of the first format, in which each holds those in its own `node_modules`.
fn add_nested(lock: &mut Lock, parent_folder: &str, parent: &Value) {
    for (name, package) in entries(&parent["dependencies"]) {
        let folder = format!("{parent_folder}node_modules/{name}");
        let mut locked = npm_package(&folder, package);
        let needs = entries(&package["requires"]);
        locked.dependencies = needs.map(|(name, _)| Dependency::on(name)).collect();
        lock.add(&name, locked);
        add_nested(lock, &format!("{folder}/"), package);
    }
}

fn npm_package(folder: &str, package: &Value) -> Locked {
    Locked {
        version: text(&package["version"]),
        source: text(&package["resolved"]),
        hashes: hashes_in(&package["integrity"]),
        // Of several versions, the folder decides which an import finds.
        place: folder.to_owned(),
        ..Locked::default()
    }
}

pub(super) fn compare_pnpm(old: &str, new: &str) -> Option<ManifestChange> {
    let (old, new) = (tree::from_yaml(old)?, tree::from_yaml(new)?);
    let mut change = unknown_keys(Npm, &old, &new, PNPM_KEYS);
    add_changed(&mut change, &read_pnpm(&old), &read_pnpm(&new));
    for patched in tree::differing_keys(&old["patchedDependencies"], &new["patchedDependencies"]) {
        add_package(&mut change, split_name(&patched).0);
    }
    Some(change)
}

fn read_pnpm(file: &Value) -> Lock {
    let mut lock = Lock::new(Npm);
    // Before version 9, a single project has its dependencies at the top.
    for (folder, importer) in entries(&file["importers"]).chain([(".".into(), file)]) {
        let locked = Locked {
            dependencies: pnpm_dependencies(&folder, importer),
            is_local: true,
            ..Locked::default()
        };
        lock.add("", locked);
    }

    for (key, package) in entries(&file["packages"]).chain(entries(&file["snapshots"])) {
        let (name, version) = split_name(without_peers(key.trim_start_matches('/')));
        let locked = Locked {
            version: version.to_owned(),
            source: text(&package["resolution"]),
            hashes: hashes_in(&package["resolution"]["integrity"]),
            dependencies: pnpm_dependencies("", package),
            ..Locked::default()
        };
        // Before version 9, the key of a package from git or a folder is its address.
        lock.add(package["name"].as_str().unwrap_or(name), locked);
    }
    lock
}

/// `folder` tells the project's own packages apart, as they have no names here.
fn pnpm_dependencies(folder: &str, package: &Value) -> Vec<Dependency> {
    let mut dependencies = Vec::new();
    for table in ["dependencies", "devDependencies", "optionalDependencies"] {
        for (name, entry) in entries(&package[table]) {
            let version = text(entry.get("version").unwrap_or(entry));
            let choice = format!("{folder} {}", without_peers(&version));
            dependencies.push(Dependency { name, choice });
        }
    }
    dependencies
}

/// A version may be followed by those of its peers, in brackets. They have entries of their own.
fn without_peers(version: &str) -> &str {
    version.split_once('(').map_or(version, |(own, _)| own)
}

pub(super) fn compare_yarn(old: &str, new: &str) -> Option<ManifestChange> {
    let (old, new) = (YarnLock::read(old)?, YarnLock::read(new)?);
    let mut change = ManifestChange::default();
    add_changed(&mut change, &old.packages, &new.packages);
    // A range may move from one version to another, though both stay for other ranges.
    for (range, version) in &old.ranges {
        if new.ranges.get(range).is_some_and(|now| now != version) {
            add_package(&mut change, split_name(range).0);
        }
    }
    Some(change)
}

struct YarnLock {
    packages: Lock,
    /// The version that each `name@range` gets.
    ranges: BTreeMap<String, String>,
}

impl YarnLock {
    fn read(content: &str) -> Option<Self> {
        let file = if content.lines().any(|line| line.starts_with("__metadata:")) {
            tree::from_yaml(content)?
        } else {
            from_classic_yarn(content)?
        };

        let mut packages = Lock::new(Npm);
        let mut ranges = BTreeMap::new();
        for (key, package) in entries(&file).filter(|(key, _)| key != "__metadata") {
            let locked = yarn_package(package);
            let mut names = BTreeSet::new();
            for range in key.split(',').map(|range| range.trim_matches([' ', '"'])) {
                ranges.insert(range.to_owned(), locked.version.clone());
                // An alias has another name than the rest of its entry.
                names.insert(split_name(range).0);
            }
            for name in names {
                packages.add(name, yarn_package(package));
            }
        }
        Some(Self { packages, ranges })
    }
}

fn yarn_package(package: &Value) -> Locked {
    let source = text(package.get("resolution").unwrap_or(&package["resolved"]));
    Locked {
        version: text(&package["version"]),
        hashes: hashes_in(package.get("checksum").unwrap_or(&package["integrity"])),
        dependencies: dependencies_of(package),
        is_local: source.contains("@workspace:"),
        source,
        ..Locked::default()
    }
}

/// Reads the format of Yarn 1: a line is `key value`, or `key:` with a table indented below it.
fn from_classic_yarn(content: &str) -> Option<Value> {
    let mut file = Mapping::new();
    // The tables that are open, each with the indentation of its key.
    let mut open: Vec<(usize, &str)> = Vec::new();
    for line in content.lines() {
        let entry = line.trim();
        if entry.is_empty() || entry.starts_with('#') {
            continue;
        }
        let indent = line.len() - line.trim_start().len();
        open.retain(|&(outer, _)| outer < indent);
        let mut table = &mut file;
        for (_, key) in &open {
            table = table.get_mut(key)?.as_mapping_mut()?;
        }

        if let Some(key) = entry.strip_suffix(':') {
            table.insert(key.into(), Mapping::new().into());
            open.push((indent, key));
        } else {
            // Only a package's name stands at the top. This may be the mark of a conflict.
            open.last()?;
            let (key, value) = entry.split_once(' ')?;
            table.insert(
                key.trim_matches('"').into(),
                value.trim_matches([' ', '"']).into(),
            );
        }
    }
    Some(file.into())
}
