//! Maven with JUnit 5 and JaCoCo. One run records every test, through a hook that ctsel compiles on
//! the spot.

mod agent;
mod build_step;
mod classes;
mod collect;
mod event;
mod evidence;
mod graph;
mod hooks;
mod invoke;
mod jars;
mod layout;
mod libraries;
mod list;
mod log;
mod modules;
mod outcomes;
mod reach;
mod run;
mod stand_ins;
mod times;
mod trace;

use ctsel_base::error::Result;

use crate::chooser::Chooser;
use crate::collection::Collection;
use crate::environment::{self, Installed, Wanted};
use crate::project::Project;
use crate::results::Ran;
use crate::runner::Runner;
use crate::test::Test;

pub(crate) struct Maven;

impl Runner for Maven {
    fn stored_name(&self) -> &'static str {
        "maven"
    }

    fn installed(&self, _project: &Project, _wanted: &Wanted) -> Installed {
        environment::java::installed(hooks::jdk("java"))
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
