//! Lists jest's test files.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use ctsel_base::error::Result;
use ctsel_base::json;
use ctsel_base::process::Call;
use ctsel_base::trace::Stage;

use super::invoke::{INSTALL, jest};
use crate::project::Project;
use crate::test::Test;
use crate::{node, stage};

pub(super) fn list(project: &Project) -> Result<Vec<Test>> {
    let _stage = Stage::start(stage::LISTING);
    let mut command = jest(project);
    command.args(["--listTests", "--json"]);
    let output = Call::new(&mut command, INSTALL).output("listing the tests")?;

    // The project's configuration may print something before the list.
    let last_line = output.trim_ascii_end().lines().next_back();
    let json = last_line.unwrap_or_default();
    let files: Vec<PathBuf> = json::parse(Path::new("jest --listTests"), "list of tests", json)?;
    Ok(node::tests_of(project, files))
}
