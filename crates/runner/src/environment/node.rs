//! Node.js, and the packages in `node_modules`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use ctsel_core::index::inputs::Ecosystem;
use foldhash::HashSet;
use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64;

use super::{Installed, Wanted, version_of_tool};
use crate::project::Project;

const MODULES: &str = "node_modules";

pub(crate) fn installed(project: &Project, wanted: &Wanted) -> Installed {
    let mut installed = Installed::of(Ecosystem::Npm);
    let node = version_of_tool(Command::new("node"));
    installed.tools.insert("node", node);

    let names = wanted.names_in(Ecosystem::Npm);
    // Yarn's Plug'n'Play has no folders, but one file that changes with any package.
    let mut maps = project
        .folder
        .ancestors()
        .map(|folder| folder.join(".pnp.cjs"));
    if let Some(map) = maps.find_map(|file| fs::read(file).ok()) {
        let digest = format!("{:016x}", xxh3_64(&map));
        for name in names {
            installed.add_package(name, digest.clone());
        }
        return installed;
    }

    for (name, folder) in packages_around(&project.folder) {
        if names.contains(name.as_str())
            && let Some(version) = version_in(&folder)
        {
            installed.add_package(&name, version);
        }
    }
    installed
}

/// The name and the folder of each package in or above a folder, and of those inside them. Links
/// lead to the members of a workspace, and into pnpm's store.
fn packages_around(start: &Path) -> Vec<(String, PathBuf)> {
    let mut packages = Vec::new();
    let mut open: Vec<PathBuf> = start
        .ancestors()
        .map(|folder| folder.join(MODULES))
        .collect();
    let mut seen = HashSet::default();
    while let Some(modules) = open.pop() {
        if !fs::canonicalize(&modules).is_ok_and(|real| seen.insert(real)) {
            continue;
        }
        let stored = entries_of(&modules.join(".pnpm"));
        open.extend(stored.map(|(_, folder)| folder.join(MODULES)));

        for (name, folder) in packages_in(&modules) {
            open.push(folder.join(MODULES));
            packages.push((name, folder));
        }
    }
    packages
}

fn packages_in(modules: &Path) -> Vec<(String, PathBuf)> {
    let mut packages = Vec::new();
    for (name, folder) in entries_of(modules) {
        if name.starts_with('@') {
            let members = entries_of(&folder);
            packages.extend(members.map(|(member, folder)| (format!("{name}/{member}"), folder)));
        } else if !name.starts_with('.') {
            packages.push((name, folder));
        }
    }
    packages
}

/// A folder that cannot be read has none.
fn entries_of(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| {
        (
            entry.file_name().to_string_lossy().into_owned(),
            entry.path(),
        )
    })
}

fn version_in(folder: &Path) -> Option<String> {
    #[derive(Deserialize)]
    struct Manifest {
        version: String,
    }

    if !folder.exists() {
        return None;
    }
    let bytes = fs::read(folder.join("package.json")).unwrap_or_default();
    let manifest = serde_json::from_str(&ctsel_base::open::decode_text(&bytes));
    Some(manifest.map_or("installed".into(), |Manifest { version }| version))
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn every_copy_of_a_package_is_found() {
        let root = tempfile::tempdir().unwrap();
        for (folder, version) in [
            ("node_modules/a", "1"),
            ("node_modules/@s/b", "2"),
            ("node_modules/@s/b/node_modules/a", "3"),
            ("node_modules/.pnpm/a@4/node_modules/a", "4"),
            ("app/node_modules/a", "5"),
        ] {
            let folder = root.path().join(folder);
            fs::create_dir_all(&folder).unwrap();
            let manifest = format!(r#"{{"version": "{version}"}}"#);
            fs::write(folder.join("package.json"), manifest).unwrap();
        }

        let mut packages = packages_around(&root.path().join("app"));
        packages.retain(|(_, folder)| folder.starts_with(root.path()));
        let found = packages
            .iter()
            .map(|(name, folder)| format!("{name}={}", version_in(folder).unwrap()));
        assert_eq!(found.sorted().join(" "), "@s/b=2 a=1 a=3 a=4 a=5");
    }
}
