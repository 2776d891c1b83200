//! The packages in `node_modules`, as npm, Yarn and pnpm lay them out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use ctsel_core::index::inputs::{Ecosystem, Input, Package};
use foldhash::HashMap;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::files::read_json;

pub(super) const MANIFEST: &str = "package.json";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Manifest {
    version: String,
    dependencies: BTreeMap<String, IgnoredAny>,
    optional_dependencies: BTreeMap<String, IgnoredAny>,
    dev_dependencies: BTreeMap<String, IgnoredAny>,
}

/// A package, with the real folders of those that it depends on.
struct Known {
    version: String,
    dependencies: Vec<PathBuf>,
    /// Only looked up for the project's own packages.
    dev_dependencies: Vec<PathBuf>,
}

/// Reads each manifest once.
#[derive(Default)]
pub(super) struct Packages {
    by_folder: HashMap<PathBuf, Known>,
}

impl Packages {
    /// These real folders, and those of all that they depend on. `is_build` adds what the project's
    /// own packages need for development.
    pub fn with_dependencies(
        &mut self,
        folders: impl IntoIterator<Item = PathBuf>,
        is_build: bool,
    ) -> BTreeSet<PathBuf> {
        let mut found = BTreeSet::new();
        let mut waiting = Vec::from_iter(folders);
        while let Some(folder) = waiting.pop() {
            if !found.insert(folder.clone()) {
                continue;
            }
            let known = self.known(&folder);
            waiting.extend_from_slice(&known.dependencies);
            if is_build {
                waiting.extend_from_slice(&known.dev_dependencies);
            }
        }
        found
    }

    /// The package in a real folder, unless it is the project's own.
    pub fn input_of(&mut self, folder: &Path) -> Option<Input> {
        let name = installed_name(folder)?;
        Some(input(name, self.known(folder).version.clone()))
    }

    /// The package that a request such as `lodash/fp` names, installed or not.
    pub fn named(&mut self, request: &str, from: &Path) -> Option<Input> {
        let name = name_in(request)?;
        match look_up(name, from) {
            Some(folder) => self.input_of(&folder),
            None => Some(input(name.to_owned(), String::new())),
        }
    }

    fn known(&mut self, folder: &Path) -> &Known {
        self.by_folder.entry(folder.to_owned()).or_insert_with(|| {
            let manifest = read_json(&folder.join(MANIFEST), "manifest");
            let mut manifest: Manifest = manifest.unwrap_or_default();
            manifest
                .dependencies
                .append(&mut manifest.optional_dependencies);
            if package_folder_of(folder).is_some() {
                manifest.dev_dependencies.clear();
            }
            let folders_of = |names: &BTreeMap<String, IgnoredAny>| {
                names
                    .keys()
                    .filter_map(|name| look_up(name, folder))
                    .collect()
            };
            Known {
                dependencies: folders_of(&manifest.dependencies),
                dev_dependencies: folders_of(&manifest.dev_dependencies),
                version: manifest.version,
            }
        })
    }
}

fn input(name: String, version: String) -> Input {
    Input::Package(Package {
        ecosystem: Ecosystem::Npm,
        name,
        version,
    })
}

/// The real folder in which Node finds a package from another folder.
fn look_up(name: &str, from: &Path) -> Option<PathBuf> {
    let mut places = from
        .ancestors()
        .map(|folder| folder.join("node_modules").join(name));
    places.find_map(|place| place.canonicalize().ok())
}

/// The folder of the installed package that holds a path.
pub(super) fn package_folder_of(path: &Path) -> Option<&Path> {
    path.ancestors()
        .find(|folder| folder_name(folder).is_some())
}

/// The name of a package's folder in `node_modules`, with its scope.
fn folder_name(folder: &Path) -> Option<String> {
    let mut parts = folder.iter().rev().map(|part| part.to_string_lossy());
    let (name, above) = (parts.next()?, parts.next()?);
    if above == "node_modules" {
        Some(name.into_owned())
    } else if above.starts_with('@') && parts.next()? == "node_modules" {
        Some(format!("{above}/{name}"))
    } else {
        None
    }
}

pub(super) fn is_coverage_provider(folder: &Path) -> bool {
    folder_name(folder).is_some_and(|name| name.starts_with("@vitest/coverage-"))
}

/// A package's name. There is none for the folders that tools keep there, such as `.bin`.
fn installed_name(folder: &Path) -> Option<String> {
    folder_name(folder).filter(|name| name_in(name).is_some())
}

/// The package's name at the start of a request. An alias such as `@/a` or `~/a` has none.
fn name_in(request: &str) -> Option<&str> {
    let scopes = usize::from(request.starts_with('@'));
    let slash = request.match_indices('/').nth(scopes);
    let name = slash.map_or(request, |(place, _)| &request[..place]);

    let parts: Vec<&str> = name.trim_start_matches('@').split('/').collect();
    let is_word = |part: &&str| part.starts_with(char::is_alphanumeric) && !part.contains(':');
    (parts.len() == scopes + 1 && parts.iter().all(is_word)).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_names_a_package_unless_it_is_an_alias() {
        for (request, name) in [
            ("lodash/fp", Some("lodash")),
            ("@babel/core/lib/a.js", Some("@babel/core")),
            ("@/a", None),
            ("~/a", None),
            ("#a", None),
            ("node:fs", None),
        ] {
            assert_eq!(name_in(request), name);
        }
    }

    #[test]
    fn a_file_is_of_the_package_in_the_last_node_modules() {
        for (file, name) in [
            ("/p/node_modules/a/node_modules/b/i.js", Some("b")),
            (
                "/p/node_modules/.pnpm/@s+a@1.0.0/node_modules/@s/a/i.js",
                Some("@s/a"),
            ),
            ("/p/node_modules/.bin/a", None),
            ("/p/src/@s/a/i.js", None),
        ] {
            let folder = package_folder_of(Path::new(file));
            assert_eq!(folder.and_then(installed_name).as_deref(), name);
        }
    }
}
