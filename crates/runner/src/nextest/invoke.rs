//! Starts cargo-nextest.

use std::path::Path;
use std::process::Command;

use ctsel_base::error::Result;
use ctsel_base::process;
use ctsel_core::read::results::Entry;

use super::flags::{Role, arguments};
use crate::project::Project;
use crate::results;

pub(super) const INSTALL: &str =
    "install Rust, and then run `cargo install --locked cargo-nextest`";

/// One of nextest's commands, such as `list`.
pub(super) fn nextest(project: &Project, verb: &str) -> Result<Command> {
    if project.settings.tool.is_empty() && process::find(["cargo-nextest"]).is_none() {
        return Err(process::missing("cargo-nextest", INSTALL));
    }
    let mut command = project.tool(&["cargo", "nextest"]);
    command.arg(verb);
    Ok(command)
}

/// `nextest run` with this file of settings. The caller adds the user's arguments, but for the file of
/// settings.
pub(super) fn run_command(project: &Project, config_file: &Path) -> Result<Command> {
    let mut command = nextest(project, "run")?;
    command.arg("--config-file").arg(config_file);
    if let Some(jobs) = project.settings.jobs
        && !arguments(project).has(Role::Threads)
    {
        command.arg(format!("--test-threads={jobs}"));
    }
    Ok(command)
}

/// The results in the report of the last run, in its order. Setup scripts are among them.
pub(super) fn reported(project: &Project) -> Result<Vec<Entry>> {
    results::reported(&project.junit_report(), Entry::key)
}
