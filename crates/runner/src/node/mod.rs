//! What jest and vitest share: a test is a file, and a hook inside the runner lists the files, keeps
//! the chosen ones, and logs how each ends.

mod evidence;
mod inputs;
mod journal;
mod launcher;
mod packages;
mod settings;
mod task;

use std::path::PathBuf;
use std::process::Command;

use ctsel_base::error::Result;

pub(crate) use evidence::Evidence;
pub(crate) use journal::{Spy, require_option, write_spy};
pub(crate) use launcher::Launcher;
pub(crate) use task::{Choice, Task};

use crate::project::Project;

/// A path below the nearest `node_modules` that has it.
pub(crate) fn installed(project: &Project, path: &str) -> Option<PathBuf> {
    project
        .folder
        .ancestors()
        .map(|folder| folder.join("node_modules").join(path))
        .find(|path| path.exists())
}

/// The project's own copy of a tool, or else the one on the `PATH`.
pub(crate) fn tool(project: &Project, name: &str) -> Command {
    let extension = if cfg!(windows) { ".cmd" } else { "" };
    let script = installed(project, &format!(".bin/{name}{extension}"));
    project.tool(&[script.unwrap_or_else(|| name.into())])
}

/// Writes the module that the hooks of both runners load from their own folder.
pub(crate) fn write_log_module(project: &Project) -> Result<PathBuf> {
    project.write("log.cjs", include_str!("log.cjs"))
}
