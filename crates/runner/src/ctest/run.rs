//! Runs chosen tests with CTest, in the build that listed them.

use std::path::PathBuf;

use ctsel_base::error::Result;
use ctsel_base::process::Call;
use ctsel_base::trace::Stage;
use ctsel_core::index::Outcome;
use ctsel_core::read::results::Entry;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::build::Build;
use super::invoke::{Ctest, INSTALL, Role, TEST_SCRIPT, arguments, quoted, set_property};
use super::list::numbers_of;
use super::listing::Listing;
use super::needs::with_all_needs;
use super::outcomes::reported;
use crate::project::Project;
use crate::results::Ran;
use crate::stage;
use crate::test::Test;

/// The settings that CTest reads from the folder in which it starts.
const SETTINGS_FILES: &[&str] = &[
    "CTestCustom.cmake",
    "CTestCustom.ctest",
    "CTestConfiguration.ini",
    "DartConfiguration.tcl",
];

pub(super) fn run(project: &Project, chosen: &[&Test], listed: &[Test]) -> Result<Ran> {
    let build = Build::for_tests(project)?;
    let folder = if project.settings.exact_order {
        folder_with_order(project, &build, chosen)?
    } else {
        build.test_folder.clone()
    };

    let _stage = Stage::start(stage::RUNNING);
    // Numbers work with every version of CTest, and have no limit on their length in a file. They
    // follow the start, end and stride of a range, which is empty here.
    let numbers = numbers_to_run(chosen, listed).iter().join(",");
    let numbers_file = project.write("numbers", format!("0,0,0,{numbers}\n"))?;

    let mut ctest =
        Ctest::new(project, &folder, build.config.as_deref()).with_numbers(numbers_file);
    ctest.command.arg("--no-tests=error");
    ctest
        .command
        .arg("--output-junit")
        .arg(project.junit_report());
    let status = Call::new(&mut ctest.finish(), INSTALL).show()?;

    if let Some(users_report) = arguments(project).value(Role::Report) {
        project.copy_junit_report(&build.test_folder.join(users_report))?;
    }
    let mut ran = Ran::new(status, reported(project, &folder)?);
    ran.unmet = skipped_with_unmet_needs(chosen, &ran.entries);
    Ok(ran)
}

/// The tests that skipped themselves while a test that they need did not run.
fn skipped_with_unmet_needs(chosen: &[&Test], entries: &[Entry]) -> Vec<String> {
    let entries = entries.iter();
    let outcomes: HashMap<&String, Outcome> = entries.map(|one| (&one.name, one.outcome)).collect();
    let has_not_run = |test: &String| matches!(outcomes.get(test), None | Some(Outcome::Skipped));

    let mut unmet = Vec::new();
    for test in chosen {
        let is_skipped = outcomes.get(&test.name) == Some(&Outcome::Skipped);
        if is_skipped && test.needs.iter().any(has_not_run) {
            unmet.push(test.name.clone());
        }
    }
    unmet
}

/// The numbers of the chosen tests, and of all that they need.
fn numbers_to_run(chosen: &[&Test], listed: &[Test]) -> Vec<usize> {
    let by_name: HashMap<&str, &Test> = listed.iter().map(|test| (&*test.name, test)).collect();
    let names = chosen.iter().map(|test| test.name.as_str()).collect();
    let names = with_all_needs(names, |name| {
        let needs = by_name.get(name).map_or(&[][..], |test| &test.needs);
        needs.iter().map(String::as_str)
    });
    let tests = names.iter().filter_map(|name| by_name.get(name));
    tests.flat_map(|test| numbers_of(test)).collect()
}

/// A folder that has the build's tests, in the order of `chosen`. CTest starts the tests with the
/// highest `COST` first, and a folder of ctsel's own can set that without changing the user's build.
fn folder_with_order(project: &Project, build: &Build, chosen: &[&Test]) -> Result<PathBuf> {
    // A clean-up waits for all users of its fixture, and would pull them forward with it.
    let listing = Listing::of(build.ctest(project))?;
    let cleanups = listing.enabled();
    let cleanups = cleanups.filter(|test| test.cleans_up().next().is_some());
    let cleanups: HashSet<&String> = cleanups.map(|test| &test.name).collect();

    let tests_folder = quoted(&build.test_folder.to_string_lossy());
    let mut script = format!("subdirs({tests_folder})\n");
    for (test, cost) in chosen.iter().rev().zip(1_usize..) {
        let cost = if cleanups.contains(&test.name) {
            0
        } else {
            cost
        };
        script += &set_property(&test.name, "COST", &cost.to_string());
    }
    project.write(format!("ordered/{TEST_SCRIPT}"), script)?;

    for name in SETTINGS_FILES {
        if let Ok(settings) = std::fs::read(build.test_folder.join(name)) {
            project.write(format!("ordered/{name}"), settings)?;
        }
    }
    Ok(project.scratch("ordered"))
}
