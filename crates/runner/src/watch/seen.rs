//! What was seen under one label, and the inputs that follow from it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bstr::BString;
use ctsel_core::index::inputs::Input;

use super::Labels;
use crate::project::Project;

const BUILD_TOOLS: &[&str] = &["make", "gmake", "ninja", "ninja-build", "samu", "cargo"];

/// What was done under one label. Paths are absolute, and lead through no link.
///
/// What the label made before it looked at it is only among the written paths.
#[derive(Debug, Clone, Default)]
pub(crate) struct Seen {
    /// Files that were opened for reading or executed, and links that were followed.
    pub read: BTreeSet<PathBuf>,
    pub listed: BTreeSet<PathBuf>,
    /// Paths of which only the presence was asked for, or which were not there.
    pub sought: BTreeSet<PathBuf>,
    pub written: BTreeSet<PathBuf>,
    /// Those that were started or alive under the label, but for the one that set it.
    pub processes: Vec<Process>,
    /// Whether some reads could not be seen.
    pub is_partial: bool,
}

/// One run of one program.
#[derive(Debug, Clone, Default)]
pub(crate) struct Process {
    /// Counts up in the order in which the processes of one command start.
    pub id: usize,
    /// The process that started it, or that it replaced.
    pub parent: Option<usize>,
    /// For a script, this is its interpreter.
    pub program: PathBuf,
    /// Whether it is a copy of its parent, and never became another program.
    pub is_fork: bool,
    pub end: End,
    /// All that it read, even what its label had made.
    pub read: BTreeSet<PathBuf>,
    pub listed: BTreeSet<PathBuf>,
    pub sought: BTreeSet<PathBuf>,
    pub written: BTreeSet<PathBuf>,
}

impl Process {
    /// The name of its program's file.
    pub fn name(&self) -> &str {
        let name = self.program.file_name();
        name.and_then(|name| name.to_str()).unwrap_or_default()
    }

    /// Whether it starts the steps of a build, and skips those whose files are no newer than before.
    pub fn is_build_tool(&self) -> bool {
        BUILD_TOOLS.contains(&self.name())
    }
}

/// How a process ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum End {
    Exited,
    /// It became another program.
    Replaced,
    /// A signal ended it, or it still runs.
    #[default]
    Unfinished,
}

impl Seen {
    pub fn of_all(labels: &Labels) -> Self {
        let mut all = Self::default();
        for seen in labels.values() {
            all.merge(seen);
        }
        all
    }

    pub fn merge(&mut self, other: &Self) {
        self.read.extend(other.read.iter().cloned());
        self.listed.extend(other.listed.iter().cloned());
        self.sought.extend(other.sought.iter().cloned());
        self.written.extend(other.written.iter().cloned());
        self.processes.extend(other.processes.iter().cloned());
        self.is_partial |= other.is_partial;
    }

    /// Takes in a process, with all that it did.
    pub fn add(&mut self, process: Process) {
        self.read.extend(process.read.iter().cloned());
        self.listed.extend(process.listed.iter().cloned());
        self.sought.extend(process.sought.iter().cloned());
        self.written.extend(process.written.iter().cloned());
        self.processes.push(process);
    }

    /// The project's paths as inputs, as far as `keep` wants them.
    pub fn inputs(&self, project: &Project, keep: impl Fn(&Input) -> bool) -> Vec<Input> {
        let named = |path: &PathBuf| input_path(project, path);
        let mut inputs = Vec::new();
        inputs.extend(self.read.iter().filter_map(named).map(Input::Read));
        inputs.extend(self.listed.iter().filter_map(named).map(Input::Listed));
        inputs.extend(self.sought.iter().filter_map(named).map(Input::Sought));

        // What is up to date now will be built again when one of these changes.
        let tools = self.processes.iter().filter(|one| one.is_build_tool());
        let checked = tools.flat_map(|tool| &tool.sought);
        let checked = checked.filter(|path| self.sought.contains(*path) && path.is_file());
        inputs.extend(checked.filter_map(named).map(Input::Read));
        inputs.retain(keep);

        if self.is_partial {
            inputs.push(Input::UnseenReads);
        }
        inputs
    }
}

/// A path that leads through no link, as an input names it. It has no such name if it lies outside
/// the project, or is git's own.
pub(crate) fn input_path(project: &Project, path: &Path) -> Option<BString> {
    let inside = path.strip_prefix(&project.real_root).ok()?;
    if inside.iter().any(|part| part == ".git") {
        return None;
    }
    let name = project.relative_folder(project.root.join(inside));
    Some(name.trim_end_matches('/').into())
}
