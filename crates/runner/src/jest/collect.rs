//! Records every test file in one run of jest.

use ctsel_base::error::Result;
use ctsel_base::process::{self, Call};
use ctsel_base::trace::Stage;
use rayon::prelude::*;

use super::invoke::{INSTALL, jest, major_version};
use crate::collection::Collection;
use crate::event::EventLog;
use crate::node::{self, Choice, Evidence, Spy, Task};
use crate::project::Project;
use crate::results::one_for_each_test;
use crate::stage;

/// Older versions discard a file's coverage before any reporter of the user's sees it.
const OLDEST: u32 = 26;

pub(super) fn collect(project: &Project, collection: &Collection) -> Result<()> {
    if major_version(project)?.is_some_and(|major| major < OLDEST) {
        return Err(process::missing(
            &format!("jest {OLDEST} or later"),
            "run `npm install --save-dev jest@latest`",
        ));
    }

    let spy = Spy::new(project)?;
    let log = run_with_coverage(project, &spy)?;
    let tests = log.tests(project);
    collection.list(&tests);

    let _stage = Stage::start(stage::READING_COVERAGE);
    let evidence = Evidence::new(project, &tests);
    let events = log.events.par_iter();
    events.try_for_each(|event| match &event.coverage {
        Some(coverage) => {
            evidence.add_coverage(&event.test, coverage)?;
            collection.read_for(&event.test, coverage)
        }
        None => Ok(()),
    })?;
    evidence.add_notes(&tests, spy.into_notes()?);
    evidence.hand_to(collection);
    collection.record(one_for_each_test(log.entries()));
    Ok(())
}

fn run_with_coverage(project: &Project, spy: &Spy) -> Result<EventLog> {
    let _stage = Stage::start(stage::RUNNING);
    let coverage = project.fresh_folder("coverage")?;
    let task = Task::new(project, Choice::All).with_coverage(&coverage);
    let mut hooked = jest(project, &task)?;
    project.write("types.cjs", include_str!("types.cjs"))?;
    node::write_spy(project, include_str!("preload.cjs"))?;
    let variables = ["NODE_OPTIONS", "CTSEL_NODE_OPTIONS"];
    spy.join(project, &mut hooked.command, &variables);
    Call::new(&mut hooked.command, INSTALL).show_progress()?;
    hooked.log()
}
