//! Runs chosen files with vitest.

use ctsel_base::error::Result;

use super::invoke::{INSTALL, run_command};
use crate::node;
use crate::project::Project;
use crate::results::Ran;
use crate::test::Test;

pub(super) fn run(project: &Project, chosen: &[&Test], listed: &[Test]) -> Result<Ran> {
    node::run_in_batches(project, chosen, "vitest", INSTALL, |tests, report| {
        run_command(project, tests, listed, report)
    })
}
