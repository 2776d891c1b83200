//! Maven with JUnit 5 and JaCoCo. One run records every test, through a hook that ctsel compiles on
//! the spot.

mod collect;
mod hooks;
mod invoke;
mod jars;
mod list;
mod modules;
mod run;

use ctsel_base::error::Result;

use crate::collection::Collection;
use crate::project::Project;
use crate::results::Ran;
use crate::runner::Runner;
use crate::test::Test;

pub(crate) struct Maven;

impl Runner for Maven {
    fn stored_name(&self) -> &'static str {
        "maven"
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
