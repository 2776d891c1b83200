//! Records every test in one run of pytest.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};

use ctsel_base::error::Result;
use ctsel_base::process::{Call, is_interrupted};
use ctsel_base::text::{counted, some_of};
use ctsel_base::trace::Stage;
use ctsel_core::index::{Outcome, Ties};

use super::booking::book;
use super::choice::{Guidance, run_choosing};
use super::evidence::Evidence;
use super::invoke::{INSTALL, Plugin, expect_modules, leave_no_caches, own_hash_seed, pytest};
use super::recorded::RecordedListing;
use super::ties::logged_ties;
use crate::collection::Collection;
use crate::event::{EventLog, HookedCommand, Notice};
use crate::project::Project;
use crate::results::entry;
use crate::stage;
use crate::test::Test;
use crate::watch::Watch;

/// Where the Python processes of a run leave what they record.
struct Folders {
    /// For the logs of `ctsel_work.py`.
    records: PathBuf,
    /// For the notes of `ctsel_children.py`.
    children: PathBuf,
    /// For what `ctsel_inputs.py` finds.
    inputs: PathBuf,
    watch: Watch,
}

pub(super) fn collect(project: &Project, collection: &Collection) -> Result<()> {
    expect_modules(project, &["pytest"])?;
    let folders = Folders {
        records: project.fresh_folder("records")?,
        children: project.fresh_folder("children")?,
        inputs: project.fresh_folder("inputs")?,
        watch: Watch::new(project)?,
    };
    run_all(project, collection, &folders)?;

    let _stage = Stage::start(stage::READING_COVERAGE);
    let evidence = Evidence::read(&folders.records)?;
    let watched = folders.watch.read()?;
    book(project, collection, &evidence, watched.as_ref());
    Ok(())
}

/// Runs all tests, and records their results.
///
/// A test that takes the interpreter down has failed, and the rest go on in a new one. That repeats
/// until every test has ended, or pytest stops with no test to blame.
fn run_all(project: &Project, collection: &Collection, folders: &Folders) -> Result<()> {
    let _stage = Stage::start(stage::RUNNING);
    let mut ended = BTreeSet::new();

    loop {
        let (hooked, status) = run_rest(project, folders, &ended)?;
        let log = hooked.log()?;
        let listed = log.tests(project);

        // Every start finds the same files.
        if ended.is_empty() {
            report_broken_modules(collection, &log);
            collection.tie(recorded_listing(project, &folders.inputs, &listed)?);
        }
        collection.tie(logged_ties(&hooked)?);
        collection.list(&listed);
        collection.deselected(log.names_with(Notice::Deselected));

        let entries = log.entries();
        ended.extend(entries.iter().map(|entry| entry.name.clone()));
        collection.record(entries);

        let crashed = crashed_tests(&log, &ended);
        for test in &crashed {
            ended.insert(test.to_string());
            collection.record([entry(test, None, Outcome::Failed)]);
        }

        if listed.iter().all(|test| ended.contains(&test.name)) {
            return Ok(());
        }
        if crashed.is_empty() {
            collection.missed_some(format!("pytest stopped early ({status})"));
            return Ok(());
        }
    }
}

/// Runs all tests but those that have `ended`.
fn run_rest(
    project: &Project,
    folders: &Folders,
    ended: &BTreeSet<String>,
) -> Result<(HookedCommand, ExitStatus)> {
    if ended.is_empty() {
        let mut hooked = tracing_pytest(project, folders, &[Plugin::Record])?;
        // The hooks for configuration watch the environment in their own way.
        if project.hooks.is_none() {
            hooked.command.env("CTSEL_INPUTS", &folders.inputs);
        }
        let status = Call::new(&mut hooked.command, INSTALL).show_progress()?;
        return Ok((hooked, status));
    }

    let mut hooked = tracing_pytest(project, folders, &[Plugin::Record, Plugin::Choice])?;
    hooked
        .command
        .stdout(std::io::stderr())
        .stdin(Stdio::null());
    let status = run_choosing(project, &mut hooked, &Guidance::default(), |listed| {
        let rest = listed.iter().filter(|test| !ended.contains(&test.name));
        Ok(rest.collect())
    })?;
    Ok((hooked, status))
}

fn recorded_listing(project: &Project, folder: &Path, listed: &[Test]) -> Result<Ties> {
    let mut listing = RecordedListing::read(folder, listed)?;
    listing.hash_seed = Some(own_hash_seed().unwrap_or(0));

    let mut ties = Ties::default();
    ties.add_listing(
        RecordedListing::key(project),
        serde_json::json!(listing).to_string(),
    );
    Ok(ties)
}

/// pytest, recording itself and watched.
fn tracing_pytest(
    project: &Project,
    folders: &Folders,
    plugins: &[Plugin],
) -> Result<HookedCommand> {
    let mut hooked = pytest(project, plugins)?;
    let command = &mut hooked.command;

    command.args(["--continue-on-collection-errors", "--maxfail=0"]);
    leave_no_caches(project, command);
    command
        .env("CTSEL_RECORDS", &folders.records)
        .env("CTSEL_CHILDREN", &folders.children)
        .env("CTSEL_ROOT", &project.root);

    if project.settings.reversed {
        command.env("CTSEL_REVERSED", "1");
    }

    hooked.command = folders.watch.wrap(hooked.command);
    if project.is_silent {
        hooked.command.stdout(Stdio::null()).stderr(Stdio::null());
    }
    Ok(hooked)
}

fn report_broken_modules(collection: &Collection, log: &EventLog) {
    let broken = log.names_with(Notice::Broken);
    if !broken.is_empty() {
        collection.missed_some(format!(
            "pytest could not load {}: {}",
            counted(broken.len(), "module"),
            some_of(broken)
        ));
    }
}

/// The tests that started and never ended. After an interruption, that is not their fault.
fn crashed_tests<'a>(log: &'a EventLog, ended: &BTreeSet<String>) -> Vec<&'a String> {
    if is_interrupted() {
        return Vec::new();
    }
    let mut started = log.names_with(Notice::Started);
    started.retain(|test| !ended.contains(*test));
    started
}
