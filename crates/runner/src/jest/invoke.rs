//! Starts jest.

use std::process::Command;

use bstr::ByteSlice;
use ctsel_base::error::Result;
use ctsel_base::process::{self, Call};

use crate::node;
use crate::project::Project;

pub(super) const INSTALL: &str = "run `npm install`, or `npm install --save-dev jest`";

/// jest with the user's arguments.
pub(super) fn jest(project: &Project) -> Command {
    let mut command = node::tool(project, "jest");
    command.args(&project.settings.args);
    command
}

/// jest's major version, if it prints one that can be read.
pub(super) fn major_version(project: &Project) -> Result<Option<u32>> {
    let mut command = node::tool(project, "jest");
    command.arg("--version");
    let output = Call::new(&mut command, INSTALL).output("asking jest for its version")?;
    let version = output.to_str_lossy();
    Ok(process::major_version(version.trim_start_matches('v'), ""))
}
