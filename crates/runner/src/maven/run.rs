//! Runs chosen tests with Maven. The hook filters them.

use ctsel_base::error::Result;
use ctsel_base::process::Call;
use ctsel_base::trace::Stage;

use super::hooks::INSTALL;
use super::invoke::mvn_for;
use crate::project::Project;
use crate::results::Ran;
use crate::stage;
use crate::test::Test;

pub(super) fn run(project: &Project, chosen: &[&Test]) -> Result<Ran> {
    let mut hooked = mvn_for(project, chosen)?;
    let _stage = Stage::start(stage::RUNNING);
    let status = Call::new(&mut hooked.command, INSTALL).show()?;
    hooked.ran(status)
}
