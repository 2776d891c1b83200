//! CTest. Collecting makes a coverage build of its own, and one run records every test, each in a
//! folder of its own.

mod build;
mod cache;
mod collect;
mod configuring;
mod gcov;
mod inputs;
mod invoke;
mod jobs;
mod list;
mod listing;
mod needs;
mod outcomes;
mod preset;
mod run;

use ctsel_base::error::Result;

use crate::chooser::Chooser;
use crate::collection::Collection;
use crate::environment::{self, Installed, Wanted};
use crate::project::Project;
use crate::results::Ran;
use crate::runner::Runner;
use crate::test::Test;

pub(crate) struct Ctest;

impl Runner for Ctest {
    fn stored_name(&self) -> &'static str {
        "ctest"
    }

    fn installed(&self, project: &Project, _wanted: &Wanted) -> Installed {
        let build = build::Build::for_tests(project);
        let cache = build.map(|build| build.cache()).unwrap_or_default();
        environment::c::installed(|name| cache.value_of(name))
    }

    fn list(&self, project: &Project) -> Result<Vec<Test>> {
        Ok(list::list(project)?.tests)
    }

    fn run(&self, project: &Project, chosen: &[&Test], listed: &[Test]) -> Result<Ran> {
        run::run(project, chosen, listed)
    }

    fn list_and_run(&self, project: &Project, chooser: &Chooser) -> Result<Ran> {
        let listed = list::list(project)?;
        if invoke::may_leave_nothing(project) {
            chooser.count_as_listed(&listed.all_names);
        }
        match &chooser.choose(&listed.tests)?[..] {
            [] => Ok(Ran::default()),
            chosen => run::run(project, chosen, &listed.tests),
        }
    }

    fn collect(&self, project: &Project, collection: &Collection) -> Result<()> {
        collect::collect(project, collection)
    }
}
