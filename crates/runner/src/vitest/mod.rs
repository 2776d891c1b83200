//! vitest, by test file. It merges coverage before any hook sees it, so collecting gives each file
//! a run of its own.

mod collect;
mod invoke;

use ctsel_base::error::Result;

use self::invoke::LAUNCHER;
use crate::chooser::Chooser;
use crate::collection::Collection;
use crate::environment::{self, Installed, Wanted};
use crate::project::Project;
use crate::results::Ran;
use crate::runner::Runner;
use crate::test::Test;

pub(crate) struct Vitest;

impl Runner for Vitest {
    fn stored_name(&self) -> &'static str {
        "vitest"
    }

    fn installed(&self, project: &Project, wanted: &Wanted) -> Installed {
        environment::node::installed(project, wanted)
    }

    fn list(&self, project: &Project) -> Result<Vec<Test>> {
        LAUNCHER.list(project)
    }

    fn run(&self, project: &Project, chosen: &[&Test], _listed: &[Test]) -> Result<Ran> {
        LAUNCHER.run(project, chosen)
    }

    fn list_and_run(&self, project: &Project, chooser: &Chooser) -> Result<Ran> {
        LAUNCHER.list_and_run(project, chooser)
    }

    fn collect(&self, project: &Project, collection: &Collection) -> Result<()> {
        collect::collect(project, collection)
    }
}
