//! Starts vitest with ctsel's hook.

use std::path::PathBuf;

use ctsel_base::error::Result;

use crate::event::HookedCommand;
use crate::node::{self, Launcher, Task};
use crate::project::Project;

pub(super) const INSTALL: &str = "run `npm install`, or `npm install --save-dev vitest`";

pub(super) const LAUNCHER: Launcher = Launcher {
    command: vitest,
    install_hint: INSTALL,
};

/// `vitest run` with the hook and the user's arguments. No path is added: vitest would take it as a
/// filter, and run every file that has it as a part of its own.
pub(super) fn vitest(project: &Project, task: &Task) -> Result<HookedCommand> {
    let mut command = node::tool(project, "vitest");
    command.arg("run");
    command.arg(format!("--reporter={}", hook(project)?.display()));
    command.args(&project.settings.args);
    task.give_to(project, command)
}

/// Writes the hook, once for a project: other starts of vitest may be reading it.
fn hook(project: &Project) -> Result<PathBuf> {
    let hook = project.scratch("hook.mjs");
    if hook.exists() {
        return Ok(hook);
    }
    node::write_log_module(project)?;
    project.write("reporters.mjs", include_str!("reporters.mjs"))?;
    project.write("result.mjs", include_str!("result.mjs"))?;
    project.write("workers.mjs", include_str!("workers.mjs"))?;
    project.write("hook.mjs", include_str!("hook.mjs"))
}
