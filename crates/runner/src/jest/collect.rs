//! Records every test file in one run of jest, with `reporter.cjs`.

use std::path::Path;

use ctsel_base::error::Result;
use ctsel_base::process::{self, Call};
use ctsel_base::trace::Stage;
use ctsel_core::read::results::Entry;
use rayon::prelude::*;

use super::invoke::{INSTALL, jest, major_version};
use super::list::list;
use crate::collection::Collection;
use crate::event::{Event, EventLog, HookedCommand};
use crate::project::Project;
use crate::{node, stage};

/// Older versions discard a file's coverage before any reporter of the user's sees it.
const OLDEST: u32 = 26;

pub(super) fn collect(project: &Project, collection: &Collection) -> Result<()> {
    if major_version(project)?.is_some_and(|major| major < OLDEST) {
        return Err(process::missing(
            &format!("jest {OLDEST} or later"),
            "run `npm install --save-dev jest@latest`",
        ));
    }

    collection.list(&list(project)?);
    let log = run_with_coverage(project)?;

    let _stage = Stage::start(stage::READING_COVERAGE);
    let events = log.events.par_iter();
    events.try_for_each(|event| record(project, collection, event))
}

fn run_with_coverage(project: &Project) -> Result<EventLog> {
    let _stage = Stage::start(stage::RUNNING);
    let reporter = project.write("reporter.cjs", include_str!("reporter.cjs"))?;
    let mut hooked = HookedCommand::new(project, jest(project))?;
    let command = &mut hooked.command;

    command.env("CTSEL_COVERAGE", project.fresh_folder("coverage")?);
    // With `--ci`, jest writes no snapshots.
    command.args(["--ci", "--bail=0", "--coverage"]);
    command.args(["--coverageReporters=none", "--coverageThreshold={}"]);
    // V8's coverage reaches no reporter by file.
    command.arg("--coverageProvider=babel");
    if let Some(jobs) = project.settings.jobs {
        command.arg(format!("--maxWorkers={jobs}"));
    }
    command.arg("--coverageDirectory");
    command.arg(project.scratch("merged"));
    command.args(["--reporters=default", "--reporters"]);
    command.arg(reporter);

    Call::new(command, INSTALL).show_progress()?;
    hooked.log()
}

/// Takes the coverage and the result of one file, which the event names by its full path.
fn record(project: &Project, collection: &Collection, event: &Event) -> Result<()> {
    let name = node::name_of(project, Path::new(&event.test));
    if let Some(coverage) = &event.coverage {
        collection.read_for(&name, coverage)?;
    }
    if let Some(entry) = event.entry() {
        collection.record([Entry { name, ..entry }]);
    }
    Ok(())
}
