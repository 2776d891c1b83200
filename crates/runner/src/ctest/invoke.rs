//! Starts CTest, and divides the user's arguments between it and CMake.

use std::path::Path;
use std::process::Command;

use ctsel_base::error::Result;
use ctsel_core::read::results::Entry;

use crate::project::Project;
use crate::results;

pub(super) const INSTALL: &str =
    "install CMake 3.21 or later, as with `apt install cmake` or `pip install cmake`";

/// Whether an argument of the user's is for configuring the build, and not for CTest.
pub(super) fn is_for_cmake(arg: &str) -> bool {
    let is_definition = arg.starts_with("-D") && arg.contains('=');
    is_definition || arg.starts_with("-G")
}

/// CTest for a build folder, with the user's arguments.
pub(super) fn ctest(project: &Project, build: &Path) -> Command {
    let mut command = project.tool(&["ctest"]);
    command.arg("--test-dir").arg(build);
    command.args(
        project
            .settings
            .args
            .iter()
            .filter(|arg| !is_for_cmake(arg)),
    );
    command
}

/// The results in the report of the last run.
pub(super) fn reported(project: &Project) -> Result<Vec<Entry>> {
    results::reported(&project.junit_report(), |entry| entry.name.clone())
}
