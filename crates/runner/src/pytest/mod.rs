//! pytest, through a plugin that ctsel brings along. One run records every test.

mod booking;
mod choice;
mod collect;
mod distributions;
mod evidence;
mod inputs;
mod invoke;
mod list;
mod recorded;
mod run;
mod ties;
mod users;

use ctsel_base::error::Result;

use crate::chooser::Chooser;
use crate::collection::Collection;
use crate::environment::{self, Installed, Wanted};
use crate::project::Project;
use crate::results::Ran;
use crate::runner::Runner;
use crate::test::Test;

pub(crate) struct Pytest;

impl Runner for Pytest {
    fn stored_name(&self) -> &'static str {
        "pytest"
    }

    fn installed(&self, project: &Project, _wanted: &Wanted) -> Installed {
        environment::python::installed(&project.scratch(invoke::MODULE_FOLDER))
    }

    fn list(&self, project: &Project) -> Result<Vec<Test>> {
        list::list(project)
    }

    fn run(&self, project: &Project, chosen: &[&Test], _listed: &[Test]) -> Result<Ran> {
        run::run(project, chosen)
    }

    fn list_and_run(&self, project: &Project, chooser: &Chooser) -> Result<Ran> {
        run::list_and_run(project, chooser)
    }

    fn collect(&self, project: &Project, collection: &Collection) -> Result<()> {
        collect::collect(project, collection)
    }
}
