//! What configuring a build depends on, and which files it only copied.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use ctsel_core::index::inputs::Input;
use foldhash::{HashMap, HashSet};
use serde::Deserialize;

use super::build::Making;
use crate::project::Project;

/// The forms of `file()` that give a script nothing of what the file holds.
const COPYING: &[&str] = &["COPY", "COPY_FILE", "INSTALL"];

const SCRIPT_ENDINGS: &[&str] = &["CMakeLists.txt", ".cmake", "Presets.json"];

pub(super) struct Configuring {
    /// Every test depends on these.
    pub inputs: Vec<Input>,
    /// Each file that it left in the build, with the project's files that it may be a copy of.
    pub files: HashMap<PathBuf, Vec<PathBuf>>,
}

impl Configuring {
    pub fn of(project: &Project, making: &Making) -> Self {
        let examined = examined_names(&making.trace);
        let is_examined = |file: &Path| {
            let name = file.file_name();
            name.is_none_or(|name| examined.contains(name))
        };

        let mut by_size: HashMap<Option<u64>, Vec<&PathBuf>> = HashMap::default();
        for file in only_read_by_cmake(making) {
            if file.starts_with(&project.real_root) && !is_examined(file) {
                by_size.entry(size_of(file)).or_default().push(file);
            }
        }

        let mut seen = making.configuring.clone();
        let mut files = HashMap::default();
        for file in &making.configured {
            let mut originals = by_size.get(&size_of(file)).cloned().unwrap_or_default();
            originals.retain(|&original| original != file && !is_examined(file));
            originals.retain(|original| have_same_bytes(original, file));
            for &original in &originals {
                seen.read.remove(original);
            }
            files.insert(file.clone(), originals.into_iter().cloned().collect());
        }

        let inputs = seen.inputs(project, |_| true);
        Self {
            inputs: inputs.into_iter().map(as_settings).collect(),
            files,
        }
    }
}

/// CMake's scripts are settings. Other files stay as they are: it may read any part of a manifest.
pub(super) fn as_settings(input: Input) -> Input {
    let is_script = |file: &[u8]| SCRIPT_ENDINGS.iter().any(|end| file.ends_with_str(end));
    match input {
        Input::Read(file) if is_script(&file) => Input::Settings(file),
        other => other,
    }
}

/// The files that CMake itself read, and none of the programs that it started.
fn only_read_by_cmake(making: &Making) -> BTreeSet<&PathBuf> {
    let processes = &making.configuring.processes;
    let Some(place) = processes.iter().position(|one| one.name() == "cmake") else {
        return BTreeSet::new();
    };
    let mut files: BTreeSet<&PathBuf> = processes[place].read.iter().collect();
    for file in processes[place + 1..].iter().flat_map(|other| &other.read) {
        files.remove(file);
    }
    files
}

/// One line of CMake's trace.
#[derive(Deserialize)]
struct Traced {
    /// The script that holds the command.
    file: PathBuf,
    cmd: String,
    args: Vec<String>,
}

/// The names of the scripts that CMake ran, and of the files that they looked into.
fn examined_names(trace: &Path) -> HashSet<OsString> {
    let text = std::fs::read(trace).unwrap_or_default();
    let mut names = HashSet::default();
    for line in text.lines() {
        let Ok(command) = serde_json::from_str::<Traced>(&line.to_str_lossy()) else {
            continue;
        };
        names.extend(command.file.file_name().map(OsString::from));

        let examined = match (command.cmd.to_lowercase().as_str(), &command.args[..]) {
            ("file", [form, file, ..]) if !COPYING.contains(&form.as_str()) => file,
            ("include", [file, ..]) => file,
            _ => continue,
        };
        names.extend(Path::new(examined).file_name().map(OsString::from));
    }
    names
}

fn size_of(file: &Path) -> Option<u64> {
    Some(file.metadata().ok()?.len())
}

/// An empty file is like too many others to be taken for a copy.
fn have_same_bytes(one: &Path, other: &Path) -> bool {
    match (std::fs::read(one), std::fs::read(other)) {
        (Ok(one), Ok(other)) => one == other && !one.is_empty(),
        _ => false,
    }
}
