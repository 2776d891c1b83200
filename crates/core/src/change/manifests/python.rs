//! pyproject.toml, setup.cfg, tox.ini, Pipfile, and files of requirements.

use std::collections::{BTreeMap, BTreeSet};

use super::ManifestChange;
use super::lock::{Lock, Locked};
use super::python_packages::{Requirement, TOOLS, add_package, add_range};
use super::tree::{self, Difference, Rule, Value, is_among};
use crate::index::inputs::Ecosystem::Python;

#[derive(Clone, Copy)]
enum Meaning {
    Nothing,
    /// It goes into the metadata of the project's own package.
    OwnPackage,
    /// A list of requirements.
    Requirements,
    /// The key is the name of a package.
    Package,
    /// The requirements of the build.
    BuildTools,
    /// It counts only where pytest-cov runs.
    Coverage,
}

use Meaning::{BuildTools, Coverage, Nothing, OwnPackage, Package, Requirements};

const DESCRIPTIONS: &str = "author* classifier* description documentation download_url home-page \
    home_page homepage keywords license* long-description* long_description* maintainer* \
    platforms project_urls readme repository summary url urls";
/// The keys that only say which environments tox has, and how it lists them.
const TOX_OVERVIEW: &str = "env_list envlist labels min_version minversion \
    skip_missing_interpreters description";
/// The usual names of environments in which no test runs.
const IDLE_ENVIRONMENTS: &str = "black changelog docs docs-* flake8 fmt format* isort lint* mypy \
    pre-commit publish pylint pyright release ruff style type typecheck typing update-*";
/// Build backends that only pack the sources, and write the metadata.
const PACKING_BACKENDS: &str = "flit-core hatchling pdm-backend poetry-core uv-build";
const COVERAGE_REPORTS: &str = "report html xml json lcov";

const PYPROJECT: &[Rule<Meaning>] = &[
    Rule(Nothing, &["project", DESCRIPTIONS]),
    Rule(OwnPackage, &["project", "name version requires-python"]),
    Rule(Requirements, &["project", "dependencies"]),
    Rule(Requirements, &["project", "optional-dependencies", "*"]),
    Rule(BuildTools, &["build-system", "requires"]),
    Rule(Requirements, &["dependency-groups", "*"]),
    Rule(Nothing, &["tool", "poetry", DESCRIPTIONS]),
    Rule(OwnPackage, &["tool", "poetry", "name version"]),
    Rule(OwnPackage, &["tool", "poetry", "dependencies", "python"]),
    Rule(
        Package,
        &["tool", "poetry", "dependencies dev-dependencies", "*"],
    ),
    Rule(
        Package,
        &["tool", "poetry", "group", "*", "dependencies", "*"],
    ),
    Rule(Requirements, &["tool", "poetry", "extras", "*"]),
    Rule(Package, &["tool", "uv", "sources", "*"]),
    Rule(
        Requirements,
        &[
            "tool",
            "uv",
            "dev-dependencies constraint-dependencies override-dependencies",
        ],
    ),
    Rule(Requirements, &["tool", "pdm", "dev-dependencies", "*"]),
    Rule(Nothing, &["tool", "flit", "sdist"]),
    Rule(Nothing, &["tool", "hatch", "build", "targets", "sdist"]),
    Rule(Nothing, &["tool", "hatch", "envs", IDLE_ENVIRONMENTS]),
    Rule(
        Requirements,
        &[
            "tool",
            "hatch",
            "envs",
            "*",
            "dependencies extra-dependencies",
        ],
    ),
    Rule(Nothing, &["tool", "tox", TOX_OVERVIEW]),
    Rule(Nothing, &["tool", "tox", "env", IDLE_ENVIRONMENTS]),
    Rule(Requirements, &["tool", "tox", "env", "*", "deps"]),
    Rule(Requirements, &["tool", "tox", "env_run_base", "deps"]),
    Rule(Nothing, &["tool", "coverage", COVERAGE_REPORTS]),
    Rule(Coverage, &["tool", "coverage", "*"]),
];

const INI: &[Rule<Meaning>] = &[
    Rule(Nothing, &["metadata", DESCRIPTIONS]),
    Rule(OwnPackage, &["metadata", "name version"]),
    Rule(OwnPackage, &["options", "python_requires"]),
    Rule(Requirements, &["options", "install_requires tests_require"]),
    Rule(Requirements, &["options.extras_require", "*"]),
    Rule(
        Nothing,
        &["bdist_wheel sdist wheel upload* build_sphinx gh gh-actions*"],
    ),
    Rule(Nothing, &["tox tox:tox", TOX_OVERVIEW]),
    Rule(Nothing, &["testenv testenv:*", "description"]),
    Rule(Requirements, &["testenv testenv:*", "deps"]),
    Rule(Coverage, &["coverage:run coverage:paths"]),
    Rule(Nothing, &["coverage:*"]),
];

const PIPFILE: &[Rule<Meaning>] = &[
    Rule(Nothing, &["scripts", IDLE_ENVIRONMENTS]),
    Rule(Package, &["packages dev-packages", "*"]),
];

pub(super) fn compare_pyproject(old: &str, new: &str) -> Option<ManifestChange> {
    let (old, new) = (tree::from_toml(old)?, tree::from_toml(new)?);
    let own_names = [&old, &new].map(|file| {
        let name = file["project"]["name"].as_str();
        name.or(file["tool"]["poetry"]["name"].as_str())
    });

    let mut change = ManifestChange::default();
    for difference in tree::differences(&old, &new, PYPROJECT) {
        let is_tool = matches!(&difference.path[..], [table, _] if table == "tool");
        if !(is_tool && add_if_tool(&mut change, difference.name())) {
            add_difference(&mut change, &difference, own_names);
        }
    }
    Some(change)
}

/// setup.cfg and tox.ini. Their sections have different names, or else mean the same in both.
pub(super) fn compare_ini(old: &str, new: &str) -> Option<ManifestChange> {
    let (old, new) = (tree::from_ini(old)?, tree::from_ini(new)?);
    let own_names = [&old, &new].map(|file| file["metadata"]["name"][0].as_str());

    let mut change = ManifestChange::default();
    for difference in tree::differences(&old, &new, INI) {
        let section = &difference.path[0];
        let environment = section.strip_prefix("testenv:");
        let is_idle = environment.is_some_and(|name| is_among(name, IDLE_ENVIRONMENTS));
        if !is_idle && !add_if_tool(&mut change, section.trim_start_matches("tool:")) {
            add_difference(&mut change, &difference, own_names);
        }
    }
    Some(change)
}

pub(super) fn compare_pipfile(old: &str, new: &str) -> Option<ManifestChange> {
    let (old, new) = (tree::from_toml(old)?, tree::from_toml(new)?);
    let mut change = ManifestChange::default();
    for difference in tree::differences(&old, &new, PIPFILE) {
        match difference.meaning {
            Some(_) => add_difference(&mut change, &difference, [None, None]),
            None => change.add_installer_setting(Python, difference.key()),
        }
    }
    Some(change)
}

/// If a table is that of a linter or the like, adds the plugins that would run it in a test.
fn add_if_tool(change: &mut ManifestChange, table: &str) -> bool {
    let table = Python.usual_spelling(table);
    if !is_among(&table, TOOLS) {
        return false;
    }
    let tool = table.split(['-', ':']).next().unwrap_or_default();
    change.add_tool(Python, &format!("pytest-{tool}"));
    if tool == "mypy" {
        change.add_tool(Python, "pytest-mypy-plugins");
        change.add_tool(Python, "pytest-mypy-testing");
    }
    true
}

fn add_difference(
    change: &mut ManifestChange,
    difference: &Difference<Meaning>,
    own_names: [Option<&str>; 2],
) {
    match difference.meaning {
        Some(Nothing) => {}
        Some(OwnPackage) => change.add_own_package(Python, own_names, difference.key()),
        Some(Package) => add_range(change, difference.name(), difference.old.is_null()),
        Some(Coverage) => change.add_tool(Python, "pytest-cov"),
        Some(Requirements) => add_requirements(change, difference),
        Some(BuildTools) if only_moves_packing(difference) => {
            change.add_own_package(Python, own_names, difference.key());
        }
        Some(BuildTools) | None => change.add_setting(difference.key()),
    }
}

/// Whether the build keeps its tools, and none that compiles or generates gets another range.
fn only_moves_packing(difference: &Difference<Meaning>) -> bool {
    let (old, new) = (List::of(difference.old), List::of(difference.new));
    let has_same_tools = old.others == new.others && old.terms.keys().eq(new.terms.keys());
    let mut moved = tree::differing(&old.terms, &new.terms);
    has_same_tools && moved.all(|name| is_among(name, PACKING_BACKENDS))
}

fn add_requirements(change: &mut ManifestChange, difference: &Difference<Meaning>) {
    let (old, new) = (List::of(difference.old), List::of(difference.new));
    for name in tree::differing(&old.terms, &new.terms) {
        add_range(change, name, !old.terms.contains_key(name));
    }
    if old.others != new.others {
        change.add_installer_setting(Python, difference.key());
    }
}

/// A list of requirements in a manifest.
#[derive(Default)]
struct List {
    terms: BTreeMap<String, BTreeSet<String>>,
    /// The entries that name no package, such as `-r base.txt`.
    others: BTreeSet<String>,
}

impl List {
    fn of(value: &Value) -> Self {
        let mut list = Self::default();
        for entry in tree::items(value).iter().map(tree::text) {
            let entry = without_comment(&entry);
            if let Some(Requirement { name, terms }) = Requirement::parse(entry) {
                list.terms.entry(name).or_default().insert(terms);
            } else {
                list.others.insert(entry.to_owned());
            }
        }
        list
    }
}

/// A `#` starts a comment only where it starts a word, since an address may hold one.
fn without_comment(line: &str) -> &str {
    let mut marks = line
        .match_indices('#')
        .map(|(position, _)| &line[..position]);
    let code = marks.find(|code| code.is_empty() || code.ends_with(char::is_whitespace));
    code.unwrap_or(line).trim()
}

pub(super) fn is_requirements_file(folder: &str, file: &str) -> bool {
    let Some(stem) = file.strip_suffix(".txt").or(file.strip_suffix(".in")) else {
        return false;
    };
    let mut words = stem.split(['-', '_', '.']).chain([folder]);
    stem != "CMakeLists" && words.any(|word| word == "requirements" || word == "constraints")
}

pub(super) fn compare_requirements_file(old: &str, new: &str) -> Option<ManifestChange> {
    let (old, new) = (RequirementsFile::read(old), RequirementsFile::read(new));
    let mut change = ManifestChange::default();
    for changed in old.packages.changed(&new.packages) {
        // A file that pins every package is itself the lock file.
        if new.has_ranges {
            add_range(&mut change, changed.name, changed.is_new);
        } else {
            add_package(&mut change, changed.name, changed.is_new);
        }
    }
    // The lines are not quoted, as the address of an index may hold a password.
    if old.options != new.options {
        change.add_installer_setting(Python, "the options of pip");
    }
    Some(change)
}

struct RequirementsFile {
    packages: Lock,
    has_ranges: bool,
    /// The lines that name no package.
    options: Vec<String>,
}

impl RequirementsFile {
    fn read(text: &str) -> Self {
        let mut file = Self {
            packages: Lock::new(Python),
            has_ranges: false,
            options: Vec::new(),
        };
        let lines: Vec<&str> = text.lines().map(without_comment).collect();
        let joined = lines.join("\n").replace("\\\n", " ");

        for line in joined.lines().filter(|line| !line.trim().is_empty()) {
            let words: Vec<&str> = line.split_whitespace().collect();
            let line = words.join(" ");
            let mut parts = line.split(" --hash");
            let Some(requirement) = parts.next().and_then(Requirement::parse) else {
                file.options.push(line);
                continue;
            };
            file.has_ranges |= !requirement.is_pinned();
            let hashes = parts.map(|hash| hash.trim_start_matches(['=', ' ']).to_owned());
            let locked = Locked {
                version: requirement.terms,
                hashes: hashes.collect(),
                ..Locked::default()
            };
            file.packages.add(&requirement.name, locked);
        }
        file
    }
}
