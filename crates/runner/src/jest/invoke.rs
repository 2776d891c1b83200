//! Starts jest with ctsel's hook.

use bstr::ByteSlice;
use ctsel_base::error::Result;
use ctsel_base::process::{self, Call};

use crate::event::HookedCommand;
use crate::node::{self, Launcher, Task};
use crate::project::Project;

pub(super) const INSTALL: &str = "run `npm install`, or `npm install --save-dev jest`";

pub(super) const LAUNCHER: Launcher = Launcher {
    command: jest,
    install_hint: INSTALL,
};

/// jest with the user's arguments and no others: the hook comes in through Node.
pub(super) fn jest(project: &Project, task: &Task) -> Result<HookedCommand> {
    project.write("reporter.cjs", include_str!("reporter.cjs"))?;
    project.write("sequencer.cjs", include_str!("sequencer.cjs"))?;
    let hook = project.write("hook.cjs", include_str!("hook.cjs"))?;
    node::write_log_module(project)?;

    let mut command = node::tool(project, "jest");
    command.args(&project.settings.args);

    let own_options = std::env::var("NODE_OPTIONS").unwrap_or_default();
    let hook = node::require_option(&hook);
    command.env("NODE_OPTIONS", format!("{own_options} {hook}"));
    command.env("CTSEL_NODE_OPTIONS", own_options);
    task.give_to(project, command)
}

/// jest's major version, if it prints one that can be read.
pub(super) fn major_version(project: &Project) -> Result<Option<u32>> {
    let mut command = node::tool(project, "jest");
    command.arg("--version");
    let output = Call::new(&mut command, INSTALL).output("asking jest for its version")?;
    let version = output.to_str_lossy();
    Ok(process::major_version(version.trim_start_matches('v'), ""))
}
