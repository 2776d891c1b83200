//! Runs chosen tests with pytest. The plugin filters and orders them.

use ctsel_base::error::Result;
use ctsel_base::process::Call;
use ctsel_base::trace::Stage;
use indexmap::IndexSet;
use itertools::Itertools;

use super::invoke::{INSTALL, choose, pytest};
use crate::project::Project;
use crate::results::Ran;
use crate::stage;
use crate::test::Test;

pub(super) fn run(project: &Project, chosen: &[&Test], listed: &[Test]) -> Result<Ran> {
    let _stage = Stage::start(stage::RUNNING);
    let chosen: IndexSet<&String> = chosen.iter().map(|test| &test.name).collect();
    let all = listed.iter().map(|test| &test.name);
    let others = all.filter(|name| !chosen.contains(name)).collect_vec();

    // The listing has checked that pytest is there.
    let mut hooked = pytest(project, &[])?;
    choose(
        project,
        &mut hooked.command,
        &Vec::from_iter(chosen),
        &others,
    )?;
    let status = Call::new(&mut hooked.command, INSTALL).show()?;
    hooked.ran(status)
}
