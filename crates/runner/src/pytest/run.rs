//! Runs tests with one start of pytest, whose plugin lists them and asks which to keep.

use std::collections::BTreeSet;
use std::process::ExitStatus;

use ctsel_base::error::Result;
use ctsel_base::trace::Stage;
use ctsel_core::index::Outcome;
use foldhash::HashSet;
use indexmap::IndexSet;

use super::choice::{Guidance, run_choosing};
use super::invoke::{NO_TESTS, Plugin, expect_modules, own_hash_seed, pytest, set_hash_seed};
use super::recorded::{RecordedListing, by_file, file_of};
use crate::chooser::Chooser;
use crate::environment::python::expected_versions;
use crate::event::{EventLog, Notice};
use crate::project::Project;
use crate::results::{Ran, entry};
use crate::share::with_needs;
use crate::stage;
use crate::test::Test;

/// Runs the tests that `chooser` picks.
pub(super) fn list_and_run(project: &Project, chooser: &Chooser) -> Result<Ran> {
    let _stage = Stage::start(stage::RUNNING);
    let share = chooser.share;
    let recorded = RecordedListing::in_plan(project, share.plan);
    let known = by_file(share.known());

    let mut plugins = vec![Plugin::Choice];
    // Only a plan that comes from `collect` has kept together what belongs together.
    if share.is_one_of_several() && recorded.hash_seed.is_none() {
        plugins.push(Plugin::Sharing);
    }
    let mut hooked = pytest(project, &plugins)?;
    // Shards must number the members of a set alike, whatever seed each machine was given.
    if share.is_one_of_several() || own_hash_seed().is_none() {
        set_hash_seed(&mut hooked.command, recorded.hash_seed.or(own_hash_seed()));
    }

    let planned = share.own_tests().map(|test| file_of(&test.name));
    let planned: IndexSet<&str> = planned.collect();
    let needs = share.own_tests().flat_map(|test| &test.needs);
    let needed: BTreeSet<&str> = needs.map(|test| file_of(test)).collect();

    let mut idle_files = recorded.files;
    idle_files.retain(|file, record| {
        let file = file.as_str();
        let is_idle = !planned.contains(file) && !needed.contains(file);
        is_idle && record.had(known.get(file).map_or(&[], Vec::as_slice))
    });
    let guidance = Guidance {
        exact_order: project.settings.exact_order,
        other_files: known
            .keys()
            .copied()
            .filter(|file| !planned.contains(file))
            .collect(),
        file_order: planned.into_iter().collect(),
        idle_files,
        inputs: recorded.inputs,
        versions: expected_versions(share.plan),
    };

    let log_folder = hooked.log_folder.clone();
    let status = run_choosing(project, &mut hooked, &guidance, |listed| {
        let log = EventLog::so_far(&log_folder)?;
        for file in log.names_with(Notice::Unloaded) {
            chooser.count_as_listed(known.get(file.as_str()).into_iter().flatten().copied());
        }
        // The tests of a broken module are not gone, and pytest will fail.
        if log.names_with(Notice::Broken).is_empty() {
            chooser.choose(listed)
        } else {
            Ok(chooser.choose_from_part(listed))
        }
    })?;

    let log = hooked.log()?;
    if log.events.is_empty() && !status.success() {
        expect_modules(project, &["pytest"])?;
    }
    Ok(ran(&log, status))
}

/// Runs `chosen`, with the tests that they need.
pub(super) fn run(project: &Project, chosen: &[&Test]) -> Result<Ran> {
    let _stage = Stage::start(stage::RUNNING);
    let mut hooked = pytest(project, &[Plugin::Choice])?;
    let status = run_choosing(project, &mut hooked, &Guidance::default(), |listed| {
        let names = chosen.iter().map(|test| &test.name);
        Ok(with_needs(names, listed, |test| {
            test.possible_needs().collect()
        }))
    })?;

    let log = hooked.log()?;
    let mut ran = ran(&log, status);
    // Some names differ from run to run, and one that is gone counts as skipped. If pytest failed
    // to list them, the tests stay without a result.
    let has_listed = !ran.failed || !ran.entries.is_empty();
    if has_listed && log.names_with(Notice::Broken).is_empty() {
        let listed = log.tests(project).into_iter();
        let listed: HashSet<String> = listed.map(|test| test.name).collect();
        let gone = chosen.iter().filter(|test| !listed.contains(&test.name));
        let skipped = gone.map(|test| entry(&test.name, None, Outcome::Skipped));
        ran.entries.extend(skipped);
    }
    Ok(ran)
}

/// It is no failure of pytest's that it was told to run nothing.
fn ran(log: &EventLog, status: ExitStatus) -> Ran {
    let mut ran = log.ran(status);
    if status.code() == Some(NO_TESTS) && log.names_with(Notice::Broken).is_empty() {
        ran.failed = false;
    }
    ran
}
