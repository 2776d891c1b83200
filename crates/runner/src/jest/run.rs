//! Runs chosen files with jest.

use std::path::Path;
use std::process::Command;

use ctsel_base::error::Result;

use super::invoke::{INSTALL, jest};
use crate::node;
use crate::project::Project;
use crate::results::Ran;
use crate::test::Test;

pub(super) fn run(project: &Project, chosen: &[&Test]) -> Result<Ran> {
    node::run_in_batches(project, chosen, "jest", INSTALL, |tests, report| {
        run_command(project, tests, report)
    })
}

fn run_command(project: &Project, tests: &[&Test], report: &Path) -> Command {
    let mut command = jest(project);
    command.args(["--json", "--outputFile"]).arg(report);
    command.arg("--runTestsByPath");
    command.args(tests.iter().map(|test| node::path_of(test)));
    command
}
