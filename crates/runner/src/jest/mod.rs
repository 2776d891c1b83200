//! jest, by test file. One run records every file, through a reporter that ctsel brings along.

mod collect;
mod invoke;
mod list;
mod run;

use ctsel_base::error::Result;

use crate::collection::Collection;
use crate::project::Project;
use crate::results::Ran;
use crate::runner::Runner;
use crate::test::Test;

pub(crate) struct Jest;

impl Runner for Jest {
    fn stored_name(&self) -> &'static str {
        "jest"
    }

    fn list(&self, project: &Project) -> Result<Vec<Test>> {
        list::list(project)
    }

    fn run(&self, project: &Project, chosen: &[&Test], _listed: &[Test]) -> Result<Ran> {
        run::run(project, chosen)
    }

    fn collect(&self, project: &Project, collection: &Collection) -> Result<()> {
        collect::collect(project, collection)
    }
}
