//! Records every test in one run of Maven. The hook saves JaCoCo's data before and after each test,
//! and `Lines.java` turns that into lcov. ctsel's own agent traces what each test depends on.

use std::path::{Path, PathBuf};

use ctsel_base::error::Result;
use ctsel_base::process::Call;
use ctsel_base::trace::Stage;
use rayon::prelude::*;

use super::agent::Agents;
use super::evidence;
use super::hooks::INSTALL;
use super::invoke::{Choice, mvn, run_one_at_a_time, set_agents};
use super::layout::root_for_jvm;
use super::list::tests_in;
use super::log::Log;
use super::modules::{modules, own_class_patterns};
use super::trace::Trace;
use crate::collection::Collection;
use crate::event::HookedCommand;
use crate::project::Project;
use crate::stage;
use crate::watch::Watch;

pub(super) fn collect(project: &Project, collection: &Collection) -> Result<()> {
    let agents = Agents::build(project)?;
    let coverage = project.fresh_folder("coverage")?;
    let modules = modules(project);
    let mut hooked = mvn_with_coverage(project, &agents, &modules, &coverage)?;
    // The agent sees what the JVMs read, and the watcher what their child processes do.
    let watch = Watch::new(project)?;
    hooked.command = watch.wrap(hooked.command);

    let running = Stage::start(stage::RUNNING);
    let status = Call::new(&mut hooked.command, INSTALL).show_progress()?;
    if !status.success() {
        collection.missed_some("Maven stopped early".into());
    }
    let log = Log::read(&hooked)?;
    collection.list(&tests_in(project, &log));
    collection.deselected(log.deselected().collect());
    collection.tie(log.ties());
    drop(running);

    let _stage = Stage::start(stage::READING_COVERAGE);
    let classes = agents.read(&coverage, &modules)?;
    let files = log.coverage_files().par_bridge();
    files.try_for_each(|(test, file)| read_lines(collection, test, &coverage.join(file)))?;

    let trace = Trace::read(&log, &coverage, watch.read()?)?;
    evidence::record(project, collection, &modules, classes, &trace);
    collection.record(log.entries());
    Ok(())
}

/// A test that ran no line of the product has no file.
fn read_lines(collection: &Collection, test: &str, file: &Path) -> Result<()> {
    if file.exists() {
        return collection.read_for(test, file);
    }
    let mut writer = collection.writer();
    let no_hits = writer.take();
    writer.submit(test, no_hits);
    Ok(())
}

/// Maven with the agents, which goes on after a test that fails.
fn mvn_with_coverage(
    project: &Project,
    agents: &Agents,
    modules: &[PathBuf],
    coverage: &Path,
) -> Result<HookedCommand> {
    let mut hooked = mvn(project, Choice::All)?;
    let command = &mut hooked.command;
    run_one_at_a_time(command);

    set_agents(command, &agents.options(&own_class_patterns(modules)?));

    command.env("CTSEL_ROOT", root_for_jvm(project));
    command.env("CTSEL_COVERAGE", coverage);
    command.args(["-Dmaven.test.failure.ignore=true", "-Djacoco.skip=true"]);
    Ok(hooked)
}
