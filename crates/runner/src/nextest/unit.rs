//! What the wrapper notes of each step of a Cargo build: a crate that is compiled, or a build script
//! that runs. Cargo skips the steps that are up to date, so the notes last as long as the build.
//!
//! Each unit has a folder, with its description, the watcher's log, and the profiles of the project's
//! code that ran in it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use ctsel_base::error::{IoContext, Result};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use crate::files::{discard, read_json};

const DESCRIPTION: &str = "unit.json";
/// Holds the root of the project that the units were built in.
const ROOT: &str = "root";

#[derive(Serialize, Deserialize)]
pub(super) struct Unit {
    pub kind: Kind,
    /// Its package's name.
    pub package: String,
    /// Its package's folder.
    pub package_folder: PathBuf,
    /// The folder in which it ran.
    pub working_folder: PathBuf,
    /// The folder of its results.
    pub out_folder: PathBuf,
    /// The names of the units that it uses. Those from outside the workspace have no folder.
    pub uses: Vec<String>,
    /// The name of the run of its package's build script.
    pub script_run: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Kind {
    Library,
    Macro,
    Program,
    BuildScript,
    ScriptRun,
}

impl Unit {
    /// The name and the unit, if these are arguments with which Cargo has rustc compile a crate.
    pub fn compiled_by(args: &[OsString]) -> Option<(String, Self)> {
        let args: Vec<&str> = args.iter().filter_map(|arg| arg.to_str()).collect();
        let values = |flag: &'static str| {
            let pairs = args.windows(2).filter(move |pair| pair[0] == flag);
            pairs.map(|pair| pair[1])
        };
        // A build script may try the compiler out, and Cargo does so too.
        let crate_name = values("--crate-name").next()?;
        if std::env::var("CARGO_CRATE_NAME").ok()? != crate_name {
            return None;
        }

        let kind = match values("--crate-type").next() {
            Some("bin") if crate_name.starts_with("build_script_") => Kind::BuildScript,
            Some("bin") | None => Kind::Program,
            Some("proc-macro") => Kind::Macro,
            Some(_) => Kind::Library,
        };
        let mut unit = Self::of_this_package(kind, values("--out-dir").next()?.into())?;
        let libraries = values("--extern").filter_map(|value| value.split_once('='));
        let libraries = libraries.flat_map(|(_, file)| name_of_library(Path::new(file)));
        unit.uses = libraries.collect();
        let script_output = std::env::var_os("OUT_DIR");
        unit.script_run = script_output.map(|folder| name_of_script_run(Path::new(&folder)));

        let suffix = values("-C").find_map(|value| value.strip_prefix("extra-filename="));
        Some((format!("{crate_name}{}", suffix.unwrap_or_default()), unit))
    }

    /// The same for the build script that Cargo starts now, which has this name as a unit.
    pub fn running_script(script: &str) -> Option<(String, Self)> {
        let mut unit = Self::of_this_package(Kind::ScriptRun, std::env::var_os("OUT_DIR")?.into())?;
        unit.uses = vec![script.to_owned()];
        Some((name_of_script_run(&unit.out_folder), unit))
    }

    fn of_this_package(kind: Kind, out_folder: PathBuf) -> Option<Self> {
        Some(Self {
            kind,
            package: std::env::var("CARGO_PKG_NAME").ok()?,
            package_folder: std::env::var_os("CARGO_MANIFEST_DIR")?.into(),
            working_folder: std::env::current_dir().ok()?,
            out_folder,
            uses: Vec::new(),
            script_run: None,
        })
    }

    /// Starts the unit's folder anew.
    pub fn write(&self, folder: &Path) -> std::io::Result<()> {
        discard(folder);
        std::fs::create_dir_all(folder)?;
        std::fs::write(folder.join(DESCRIPTION), serde_json::to_vec(self)?)
    }

    pub fn read(folder: &Path) -> Option<Self> {
        read_json(&folder.join(DESCRIPTION), "unit of a build").ok()
    }

    /// The file with the machine code of the unit of this name, unless it is a static library.
    pub fn code(&self, name: &str) -> PathBuf {
        use std::env::consts::{DLL_PREFIX, DLL_SUFFIX, EXE_SUFFIX};
        self.out_folder.join(match self.kind {
            Kind::Library | Kind::Macro => format!("{DLL_PREFIX}{name}{DLL_SUFFIX}"),
            Kind::BuildScript => script_program(name),
            Kind::Program | Kind::ScriptRun => format!("{name}{EXE_SUFFIX}"),
        })
    }
}

/// The name of a build script's own program, once the wrapper has taken its place.
pub(super) fn script_program(name: &str) -> String {
    format!("{name}.program")
}

fn name_of_library(file: &Path) -> Option<String> {
    let stem = file.file_stem()?.to_str()?;
    let has_prefix = file.extension()? != "dll";
    let name = stem.strip_prefix("lib").filter(|_| has_prefix);
    Some(name.unwrap_or(stem).to_owned())
}

fn name_of_script_run(out_folder: &Path) -> String {
    let hash = xxh3_128(out_folder.as_os_str().as_encoded_bytes());
    format!("run-{hash:x}")
}

/// The folder that holds the folders of a build's units.
pub(super) fn units_folder(target_folder: &Path) -> PathBuf {
    target_folder.join("units")
}

/// The root of the project that a build is of.
pub(super) fn root_of(target_folder: &Path) -> Option<PathBuf> {
    let root = std::fs::read_to_string(units_folder(target_folder).join(ROOT));
    Some(root.ok()?.into())
}

/// Removes a build that has no notes, or whose notes name the files of another checkout.
pub(super) fn prepare(target_folder: &Path, root: &Path) -> Result<()> {
    if root_of(target_folder).as_deref() == Some(root) {
        return Ok(());
    }
    discard(target_folder);
    let folder = units_folder(target_folder);
    std::fs::create_dir_all(&folder).in_file(&folder)?;
    std::fs::write(folder.join(ROOT), root.as_os_str().as_encoded_bytes()).in_file(&folder)
}
