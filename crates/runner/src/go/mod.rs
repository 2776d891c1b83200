//! Go. Collecting compiles each package once, and runs each test in a process of its own. Packages
//! run side by side, as `go test` runs them.

mod collect;
mod filter;
mod invoke;
mod list;
mod output;
mod packages;
mod run;
mod starts;
mod timing;

use ctsel_base::error::Result;

use crate::collection::Collection;
use crate::project::Project;
use crate::results::Ran;
use crate::runner::Runner;
use crate::test::Test;

pub(crate) struct Go;

impl Runner for Go {
    fn stored_name(&self) -> &'static str {
        "go"
    }

    fn list(&self, project: &Project) -> Result<Vec<Test>> {
        list::list(project)
    }

    fn run(&self, project: &Project, chosen: &[&Test], listed: &[Test]) -> Result<Ran> {
        run::run(project, chosen, listed)
    }

    fn collect(&self, project: &Project, collection: &Collection) -> Result<()> {
        collect::collect(project, collection)
    }
}
