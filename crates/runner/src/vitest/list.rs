//! Lists vitest's test files.

use std::path::PathBuf;

use ctsel_base::error::Result;
use ctsel_base::process::Call;
use ctsel_base::trace::Stage;
use serde::Deserialize;

use super::invoke::{INSTALL, vitest};
use crate::files::read_json;
use crate::project::Project;
use crate::test::Test;
use crate::{node, stage};

#[derive(Deserialize)]
struct ListedFile {
    file: PathBuf,
}

pub(super) fn list(project: &Project) -> Result<Vec<Test>> {
    let _stage = Stage::start(stage::LISTING);
    let listing = project.scratch("list.json");
    let mut command = vitest(project, "list");
    command.args(&project.settings.args).arg("--filesOnly");
    command.arg(format!("--json={}", listing.display()));
    Call::new(&mut command, INSTALL).output("listing the tests")?;

    let listed: Vec<ListedFile> = read_json(&listing, "list of tests")?;
    let files = listed.into_iter().map(|listed| listed.file).collect();
    Ok(node::tests_of(project, files))
}
