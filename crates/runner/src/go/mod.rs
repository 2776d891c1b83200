//! Go. Collecting compiles each package once, and runs each test in a process of its own. Packages
//! run side by side, as `go test` runs them.

mod build_inputs;
mod cgo;
mod collect;
mod filter;
mod graph;
mod invoke;
mod list;
mod output;
mod packages;
mod run;
mod run_inputs;
mod starts;
mod test_main;
mod timing;

use ctsel_base::error::Result;

use crate::collection::Collection;
use crate::environment::{self, Installed, Wanted};
use crate::project::Project;
use crate::results::Ran;
use crate::runner::Runner;
use crate::test::Test;

pub(crate) struct Go;

impl Runner for Go {
    fn stored_name(&self) -> &'static str {
        "go"
    }

    fn installed(&self, project: &Project, wanted: &Wanted) -> Installed {
        let arguments = invoke::Arguments::of(project).unwrap_or_default();
        let list = arguments.command(project, "list");
        environment::go::installed(arguments.go(project), list, wanted)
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
