//! cargo-nextest. One run records every test, since nextest gives each a process of its own.

mod collect;
mod config;
mod dep_info;
mod flags;
mod graph;
mod inline_tests;
mod inputs;
mod invoke;
mod list;
mod packages;
mod profiles;
mod run;
mod scripts;
mod strays;
mod unit;
pub mod wrapper;

use ctsel_base::error::Result;
use ctsel_core::index::Index;

use self::list::Listing;
use crate::chooser::Chooser;
use crate::collection::Collection;
use crate::environment::{self, Installed, Wanted};
use crate::project::Project;
use crate::results::Ran;
use crate::runner::Runner;
use crate::test::Test;

pub(crate) struct Nextest;

impl Runner for Nextest {
    fn stored_name(&self) -> &'static str {
        "nextest"
    }

    fn installed(&self, project: &Project, _wanted: &Wanted) -> Installed {
        let arguments = flags::arguments(project);
        environment::cargo::installed(project, arguments.value(flags::Role::Manifest))
    }

    fn list(&self, project: &Project) -> Result<Vec<Test>> {
        list::list(project)
    }

    fn run(&self, project: &Project, chosen: &[&Test], listed: &[Test]) -> Result<Ran> {
        run::run(project, chosen, listed)
    }

    fn list_and_run(&self, project: &Project, chooser: &Chooser) -> Result<Ran> {
        let listing = Listing::of(project, &[], |_| {})?;
        if flags::may_leave_nothing(project) {
            chooser.count_as_listed(&listing.all_names());
        }
        let listed = listing.tests(project);
        match &chooser.choose(&listed)?[..] {
            [] => Ok(Ran::default()),
            chosen => run::run(project, chosen, &listed),
        }
    }

    fn collect(&self, project: &Project, collection: &Collection) -> Result<()> {
        collect::collect(project, collection)
    }

    fn mark_test_code(&self, project: &Project, index: &mut Index) {
        inline_tests::mark(&project.root, index);
    }
}
