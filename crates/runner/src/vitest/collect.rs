//! Records each test file in a run of vitest of its own.

use std::path::Path;
use std::process::Command;

use ctsel_base::amount::Micros;
use ctsel_base::error::Result;
use ctsel_base::process::{self, Call, is_interrupted, side_by_side};
use ctsel_base::trace::Stage;

use super::invoke::{INSTALL, run_command};
use super::list::list;
use crate::collection::Collection;
use crate::files::discard;
use crate::project::Project;
use crate::test::Test;
use crate::{node, stage};

/// The steps in vitest's summary that come before a file's tests.
const LOADING_STEPS: &[&str] = &["setup", "collect", "import", "environment", "prepare"];

pub(super) fn collect(project: &Project, collection: &Collection) -> Result<()> {
    let tests = list(project)?;
    let provider = coverage_provider(project)?;
    collection.list(&tests);

    let _stage = Stage::start(stage::RUNNING_AND_READING);
    collection.progress.start(tests.len() as u64);
    side_by_side(&tests, project.settings.jobs, |_, test| {
        collect_file(project, collection, test, &tests, provider)
    })?;
    Ok(())
}

fn coverage_provider(project: &Project) -> Result<&'static str> {
    for provider in ["v8", "istanbul"] {
        if node::installed(project, &format!("@vitest/coverage-{provider}")).is_some() {
            return Ok(provider);
        }
    }
    Err(process::missing(
        "a coverage provider",
        "run `npm install --save-dev @vitest/coverage-v8`",
    ))
}

fn collect_file(
    project: &Project,
    collection: &Collection,
    test: &Test,
    listed: &[Test],
    provider: &str,
) -> Result<()> {
    let folder = project.fresh_folder("file")?;
    let report = folder.join("vitest.json");
    let coverage_folder = folder.join("coverage");

    let mut command = run_command(project, &[test], listed, &report);
    add_coverage(&mut command, provider, &coverage_folder);
    let ended = Call::new(&mut command, INSTALL).capture()?;

    let mut entries = node::reported(project, &report)?;
    entries.retain(|entry| entry.name == test.name);
    let coverage = coverage_folder.join("coverage-final.json");
    if coverage.exists() && !entries.is_empty() {
        collection.read_for(&test.name, &coverage)?;
        // The report leaves out the time to load the file.
        let loading = loading_time(&ended.stdout);
        for entry in &mut entries {
            entry.time = entry.time.map(|time| [time, loading].into_iter().sum());
        }
        collection.record(entries);
    } else if !is_interrupted() {
        let failure = ended.failure(&format!("collecting {}", test.name));
        collection.missed_some(failure.to_string());
    }

    discard(&folder);
    collection.progress.advance(1);
    Ok(())
}

/// Makes vitest write coverage into `folder`.
fn add_coverage(command: &mut Command, provider: &str, folder: &Path) {
    command.args([
        "--coverage.enabled",
        "--coverage.reporter=json",
        "--coverage.reportOnFailure",
        "--coverage.all=false",
    ]);
    command.arg(format!("--coverage.provider={provider}"));
    command.arg(format!("--coverage.reportsDirectory={}", folder.display()));

    // With these, vitest writes no snapshot, threshold or cache into the project.
    command.args(["--coverage.thresholds.autoUpdate=false", "--no-cache"]);
    command.env("CI", "true");
    // The summary is read for its times.
    command.env("NO_COLOR", "1");
}

/// The sum of the steps before the tests, from the summary in what vitest printed.
fn loading_time(output: &[u8]) -> Micros {
    let mut lines = output.split(|&byte| byte == b'\n');
    let steps = lines.find_map(steps_in).unwrap_or_default();
    steps.split([',', ')']).filter_map(time_if_loading).sum()
}

/// What follows the bracket in a line like `Duration 1s (transform 9ms, setup 0ms, collect 20ms)`.
fn steps_in(line: &[u8]) -> Option<&str> {
    let (_, duration) = str::from_utf8(line).ok()?.split_once("Duration")?;
    let (_, steps) = duration.split_once('(')?;
    Some(steps)
}

/// The time of a step like `collect 20ms`.
fn time_if_loading(step: &str) -> Option<Micros> {
    let (name, time) = step.trim().split_once(' ')?;
    if LOADING_STEPS.contains(&name) {
        time.parse().ok()
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loading_is_the_steps_before_the_tests() {
        let output = b"Tests 1 passed (1)\n Duration 1s (transform 9ms, setup 1ms, collect 20ms, \
                       tests 300ms, prepare 4ms)\n";
        assert_eq!(loading_time(output), Micros(25_000));
        assert_eq!(loading_time(b"no summary\n"), Micros(0));
    }
}
