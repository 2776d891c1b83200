//! package.json.

use super::ManifestChange;
use super::tree::{self, Rule, is_among, text};
use crate::index::inputs::Ecosystem::Npm;

#[derive(Clone, Copy)]
enum Meaning {
    Nothing,
    OwnPackage,
    /// The key is the name of a package.
    Package,
    /// The settings of a linter, which jest can run by this package.
    Linter(&'static str),
}

use Meaning::{Linter, Nothing, OwnPackage, Package};

/// The tables that list what a package needs.
pub(super) const DEPENDENCIES: &str =
    "dependencies devDependencies optionalDependencies peerDependencies";
const DESCRIPTIONS: &str = "$schema // author authors bugs contributors description displayName \
    funding homepage keywords license licenses maintainers man repository";
/// The keys for publishing, for checking the installer's version, and of tools that run no test.
const RELEASE_KEYS: &str = "auto-changelog changelog commitlint engines files gitHead husky \
    jsdelivr lint-staged nano-staged np packageManager private publishConfig release release-it \
    remarkConfig renovate simple-git-hooks size-limit standard-version typedoc* unpkg";
/// The usual names of scripts that neither build nor test.
const IDLE_SCRIPTS: &str = "bench* changelog* clean* docs* eslint* fix* fmt* format* lint* \
    postpublish postversion prepublishOnly prettier* preversion publish* release* typecheck* version";
/// Linters, formatters, and the tools of documents and releases.
const TOOLS: &str = "@biomejs/* @changesets/* @commitlint/* @eslint/* @semantic-release/* \
    @types/* @typescript-eslint/* changelogen eslint* husky lint-staged markdownlint* oxlint \
    prettier* release-it semantic-release standard* stylelint* typedoc* typescript-eslint xo";

const RULES: &[Rule<Meaning>] = &[
    Rule(Nothing, &[DESCRIPTIONS]),
    Rule(Nothing, &[RELEASE_KEYS]),
    Rule(Nothing, &["scripts", IDLE_SCRIPTS]),
    Rule(OwnPackage, &["version"]),
    Rule(Package, &[DEPENDENCIES, "*"]),
    Rule(Linter("jest-runner-eslint"), &["eslintConfig eslintIgnore"]),
    Rule(Linter("jest-runner-prettier"), &["prettier"]),
    Rule(Linter("jest-runner-standard"), &["standard xo"]),
    Rule(Linter("jest-runner-stylelint"), &["stylelint"]),
];

/// The keys below which the first entry that matches wins, so that their order counts.
const ORDERED: &[&str] = &["exports", "imports", "typesVersions", "jest"];

pub(super) fn compare(old: &str, new: &str) -> Option<ManifestChange> {
    let (old, new) = (tree::from_json(old)?, tree::from_json(new)?);
    let own_names = [&old, &new].map(|file| file["name"].as_str());

    let mut change = ManifestChange::default();
    // The nearest such file says whether the sources around it are ES modules, even an empty one.
    if old.is_null() != new.is_null() {
        change.add_setting("type");
    }
    for difference in tree::differences(&old, &new, RULES) {
        match difference.meaning {
            Some(Nothing) => {}
            Some(OwnPackage) => change.add_own_package(Npm, own_names, difference.key()),
            Some(Linter(runner)) => change.add_tool(Npm, runner),
            Some(Package) => add_range(&mut change, difference.name()),
            None => change.add_setting(difference.key()),
        }
    }
    for key in ORDERED {
        if text(&old[key]) != text(&new[key]) {
            change.add_setting(*key);
        }
    }
    Some(change)
}

fn add_range(change: &mut ManifestChange, name: &str) {
    add_package(change, name);
    if !is_among(name, TOOLS) {
        change.add_range(Npm, name);
    }
}

/// Adds a package. No test loads one of types, but ts-jest checks each test against them all.
pub(super) fn add_package(change: &mut ManifestChange, name: &str) {
    change.add_package(Npm, name);
    if name.starts_with("@types/") {
        change.add_tool(Npm, "ts-jest");
    }
}
