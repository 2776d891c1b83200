//! Which packages from outside the workspace go into a member's crates, by the lock file.

use std::collections::{BTreeMap, BTreeSet};

use cargo_metadata::{DependencyKind, Metadata};
use ctsel_core::index::inputs::{Ecosystem, Input, Package};
use serde::Deserialize;

#[derive(Default, Deserialize)]
struct LockFile {
    package: Vec<Locked>,
}

#[derive(Deserialize)]
struct Locked {
    name: String,
    /// Each is a name, and perhaps a version after it.
    #[serde(default)]
    dependencies: Vec<String>,
}

pub(super) struct Packages<'a> {
    workspace: &'a Metadata,
    /// What any version of a package depends on.
    locked: BTreeMap<String, Vec<String>>,
}

/// What a crate needs through packages from outside.
#[derive(Default)]
pub(super) struct Outside {
    pub packages: BTreeSet<String>,
    /// The members of the workspace that those lead back to, as through a patch.
    pub members: BTreeSet<String>,
}

impl<'a> Packages<'a> {
    pub fn of(workspace: &'a Metadata) -> Self {
        let text = std::fs::read_to_string(workspace.workspace_root.join("Cargo.lock"));
        let lock_file: LockFile = toml::from_str(&text.unwrap_or_default()).unwrap_or_default();

        let mut locked: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for package in lock_file.package {
            let dependencies = package.dependencies.iter();
            let names = dependencies.filter_map(|one| one.split(' ').next());
            let known = locked.entry(package.name).or_default();
            known.extend(names.map(String::from));
        }
        Self { workspace, locked }
    }

    /// `is_for_tests` adds the dependencies that only tests and examples have.
    pub fn outside(&self, member: &str, is_for_tests: bool) -> Outside {
        let mut waiting = Vec::new();
        for dependency in self.member(member).iter().flat_map(|it| &it.dependencies) {
            let is_used = is_for_tests || dependency.kind != DependencyKind::Development;
            let is_member = dependency.path.is_some() && self.member(&dependency.name).is_some();
            if is_used && !is_member {
                waiting.push(&dependency.name);
            }
        }

        let mut outside = Outside::default();
        while let Some(name) = waiting.pop() {
            if self.member(name).is_some() {
                outside.members.insert(name.clone());
            }
            if outside.packages.insert(name.clone()) {
                waiting.extend(self.locked.get(name).into_iter().flatten());
            }
        }
        outside
    }

    fn member(&self, name: &str) -> Option<&'a cargo_metadata::Package> {
        let mut members = self.workspace.packages.iter();
        members.find(|package| package.name.as_str() == name)
    }
}

/// A package as an input. Its version is filled in later, for every runner alike.
pub(super) fn package_input(name: &str) -> Input {
    Input::Package(Package {
        ecosystem: Ecosystem::Cargo,
        name: name.to_owned(),
        version: String::new(),
    })
}
