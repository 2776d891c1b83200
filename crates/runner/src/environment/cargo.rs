//! rustc, and the crates in Cargo.lock, which Cargo has brought up to date as it built the tests.

use std::path::Path;
use std::process::Command;

use ctsel_core::index::inputs::Ecosystem;
use serde::Deserialize;

use super::{Installed, version_of_tool};
use crate::project::Project;

#[derive(Deserialize)]
struct LockFile {
    package: Vec<Crate>,
}

#[derive(Deserialize)]
struct Crate {
    name: String,
    version: String,
    #[serde(default)]
    source: String,
}

/// `manifest` is the Cargo.toml that the user names, if any.
pub(crate) fn installed(project: &Project, manifest: Option<&str>) -> Installed {
    let mut installed = Installed::of(Ecosystem::Cargo);
    installed
        .tools
        .insert("rustc", version_of_tool(rustc(project)));

    let start = project.folder.join(manifest.unwrap_or_default());
    for locked in nearest_lock_file(&start).map_or(Vec::new(), |file| file.package) {
        let version = match locked.source.rsplit_once('#') {
            Some((_, commit)) => format!("{} {commit}", locked.version),
            None => locked.version,
        };
        installed.add_package(&locked.name, version);
    }
    installed
}

/// With the toolchain of the user's own command, as in `cargo +nightly nextest`.
fn rustc(project: &Project) -> Command {
    if let Some(program) = std::env::var_os("RUSTC") {
        return Command::new(program);
    }
    let mut rustc = Command::new("rustc");
    let toolchain = project.settings.tool.get(1);
    rustc.args(toolchain.filter(|word| word.starts_with('+')));
    rustc
}

fn nearest_lock_file(start: &Path) -> Option<LockFile> {
    let mut files = start.ancestors().map(|folder| folder.join("Cargo.lock"));
    let text = std::fs::read_to_string(files.find(|file| file.is_file())?).ok()?;
    toml::from_str(&text).ok()
}
