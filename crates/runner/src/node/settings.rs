//! The settings that the spy may not see being read: Node, and tools that are not written in
//! JavaScript, read them without `fs`, and a package manager does so before the tests start.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::journal::Kind;
use super::packages::MANIFEST;
use crate::files::children_of;
use crate::project::Project;

/// The value of a key by which one `tsconfig.json` names others. Such a file may have comments.
static NAMING_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""(?:extends|path)"\s*:\s*(\[[^\]]*\]|"[^"]*")"#).expect("it is valid")
});

/// What bears on the modules in and below a folder.
#[derive(Default)]
pub(super) struct Settings {
    /// There or not.
    pub files: Vec<PathBuf>,
    /// Requests for settings that a package brings.
    pub packages: Vec<String>,
}

pub(super) fn settings_in(folder: &Path) -> Settings {
    let mut settings = Settings::default();
    settings.files.push(folder.join(MANIFEST));
    settings.files.push(folder.join(".swcrc"));
    settings.add_tsconfig(folder.join("tsconfig.json"));
    settings
}

impl Settings {
    /// Adds the file, and those that it extends or refers to.
    fn add_tsconfig(&mut self, file: PathBuf) {
        let file = file.canonicalize().unwrap_or(file);
        if self.files.contains(&file) {
            return;
        }
        let text = std::fs::read_to_string(&file).unwrap_or_default();
        self.files.push(file.clone());

        for found in NAMING_VALUE.captures_iter(&text) {
            for request in found[1].split('"').skip(1).step_by(2) {
                let is_path = request.starts_with('.') || found[0].starts_with("\"path\"");
                let named = file.with_file_name(request);
                if !is_path {
                    self.packages.push(request.to_owned());
                    // In a workspace, the package may be the project's own.
                    let places = file
                        .ancestors()
                        .map(|up| up.join("node_modules").join(request));
                    for place in places.map(tsconfig_at).filter(|place| place.is_file()) {
                        self.add_tsconfig(place);
                    }
                } else {
                    self.add_tsconfig(tsconfig_at(named));
                }
            }
        }
    }
}

/// The file that is meant by a path, which may be a folder's or lack its extension.
fn tsconfig_at(path: PathBuf) -> PathBuf {
    if path.is_dir() {
        path.join("tsconfig.json")
    } else if path.is_file() {
        path
    } else {
        path.with_added_extension("json")
    }
}

/// What changes installed packages and leaves their versions as they are, or hides those.
pub(super) fn installation_settings(project: &Project) -> Vec<(Kind, PathBuf)> {
    let mut found = Vec::new();
    for folder in [&project.root, &project.folder] {
        // patch-package and pnpm apply these.
        let patches = folder.join("patches");
        found.push((Kind::Listed, patches.clone()));
        let files = children_of(&patches).into_iter();
        found.extend(files.map(|file| (Kind::Read, file.path())));

        // With Plug'n'Play, packages stay in archives.
        if folder.join(".pnp.cjs").exists() {
            found.push((Kind::Read, folder.join("yarn.lock")));
        }
    }
    found
}
