//! Runs chosen tests with one `go test` for each package.

use std::io::Write;

use ctsel_base::error::Result;
use ctsel_base::process::{Call, Ended, side_by_side};
use ctsel_base::trace::Stage;
use ctsel_core::index::Outcome;
use ctsel_core::read::results::Entry;
use indexmap::IndexMap;
use itertools::Itertools;

use super::invoke::{Arguments, INSTALL, go_test, json_lines};
use super::packages::{function_of, package_of, test_name};
use crate::batch::batches;
use crate::project::Project;
use crate::results::{Ran, reported};
use crate::stage;
use crate::test::Test;

pub(super) fn run(project: &Project, chosen: &[&Test]) -> Result<Ran> {
    let _stage = Stage::start(stage::RUNNING);

    // The packages start in the order of their first tests.
    let mut functions: IndexMap<&str, Vec<&str>> = IndexMap::new();
    for test in chosen {
        let of_package = functions.entry(package_of(test)).or_default();
        of_package.push(function_of(test));
    }

    let packages = functions.keys().copied().collect_vec();
    let by_package = side_by_side(&packages, project.settings.jobs, |position, package| {
        run_package(project, position, package, &functions[package])
    })?;

    let mut ran = Ran::default();
    for of_package in by_package {
        ran.add(of_package);
    }
    Ok(ran)
}

fn run_package(
    project: &Project,
    position: usize,
    package: &str,
    functions: &[&str],
) -> Result<Ran> {
    let mut ran = Ran::default();
    for batch in batches(functions, |function| function.len()) {
        let pattern = format!("^({})$", batch.join("|"));
        let mut command = go_test(project);
        command.args(["-json", "-count=1", "-run", &pattern, package]);
        let ended = Call::new(&mut command, INSTALL).capture()?;

        // Output that is no report gives no results, and tests without a result fail the run.
        let report = project.write(format!("{position}.json"), &ended.stdout)?;
        let mut entries = reported(&report, Entry::key).unwrap_or_default();
        if !project.is_silent {
            pass_on_output(project, package, &ended, &entries);
        }

        entries.retain(|entry| !is_subtest(package, entry));
        ran.add(Ran::new(ended.status, entries));
    }
    Ok(ran)
}

/// Shows what a plain `go test` would have shown: the package's own lines and those of the tests
/// that failed, or with `-v` everything.
fn pass_on_output(project: &Project, package: &str, ended: &Ended, entries: &[Entry]) {
    let is_verbose = Arguments::of(project).flags.contains(&"-v");
    let mut text = String::new();
    for line in json_lines(&ended.stdout) {
        let is_shown = match &line.test {
            Some(function) if !is_verbose => {
                !ended.status.success() && has_failed(&test_name(package, function), entries)
            }
            _ => true,
        };
        if is_shown && let Some(output) = &line.output {
            text.push_str(output);
        }
    }

    // A closed pipe must not change how the tests count.
    let _ = std::io::stdout().write_all(text.as_bytes());
    let _ = std::io::stderr().write_all(&ended.stderr);
}

fn has_failed(test: &str, entries: &[Entry]) -> bool {
    entries
        .iter()
        .any(|entry| entry.outcome == Outcome::Failed && entry.name == test)
}

/// A subtest has a slash in its name, after the package's import path.
fn is_subtest(package: &str, entry: &Entry) -> bool {
    entry.name[package.len()..].contains('/')
}
