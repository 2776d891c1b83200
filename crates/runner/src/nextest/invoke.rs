//! Starts cargo-nextest.

use std::process::Command;

use ctsel_base::error::Result;
use ctsel_base::process;
use ctsel_core::read::results::Entry;

use crate::project::Project;
use crate::results;

pub(super) const INSTALL: &str =
    "install Rust, and then run `cargo install --locked cargo-nextest`";

/// What ctsel's own profile of nextest says, besides where to write a report.
#[derive(Default)]
pub(super) struct Profile {
    /// The expression for the tests to run, if not all of them.
    pub filter: Option<String>,
    /// Whether the report holds what the passing tests printed.
    pub stores_output: bool,
}

/// One of nextest's commands, such as `list`.
pub(super) fn nextest(project: &Project, verb: &str) -> Result<Command> {
    if project.settings.tool.is_empty() && process::find(["cargo-nextest"]).is_none() {
        return Err(process::missing("cargo-nextest", INSTALL));
    }
    let mut command = project.tool(&["cargo", "nextest"]);
    command.arg(verb);
    Ok(command)
}

/// `nextest run` with this profile, and without the user's arguments.
pub(super) fn run_command(project: &Project, profile: Profile) -> Result<Command> {
    let report = project.junit_report().to_string_lossy().into_owned();
    let stores_output = profile.stores_output;
    let mut table = toml::toml! { junit = { path = report, store-success-output = stores_output } };
    if let Some(filter) = profile.filter {
        table.insert("default-filter".to_owned(), filter.into());
    }
    let config = toml::toml! { profile = { ctsel = table } };
    let config_file = project.write("nextest.toml", config.to_string())?;

    let mut command = nextest(project, "run")?;
    command.arg(format!(
        "--tool-config-file=ctsel:{}",
        config_file.display()
    ));
    command.args(["--profile", "ctsel"]);
    Ok(command)
}

/// The results in the report of the last run, in its order.
pub(super) fn reported(project: &Project) -> Result<Vec<Entry>> {
    results::reported(&project.junit_report(), Entry::key)
}
