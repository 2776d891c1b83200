//! Records each test file in a run of vitest of its own.

use std::path::Path;

use ctsel_base::error::Result;
use ctsel_base::process::{self, Call, is_interrupted, side_by_side};
use ctsel_base::trace::Stage;

use super::invoke::{INSTALL, LAUNCHER, vitest};
use crate::collection::Collection;
use crate::event::HookedCommand;
use crate::files::discard;
use crate::node::{self, Choice, Evidence, Spy, Task};
use crate::project::Project;
use crate::results::one_for_each_test;
use crate::stage;
use crate::test::Test;

pub(super) fn collect(project: &Project, collection: &Collection) -> Result<()> {
    let tests = LAUNCHER.list(project)?;
    let provider = coverage_provider(project)?;
    collection.list(&tests);
    project.write("inputs.mjs", include_str!("inputs.mjs"))?;
    node::write_spy(project, include_str!("preload.cjs"))?;
    let evidence = Evidence::new(project, &tests);

    let _stage = Stage::start(stage::RUNNING_AND_READING);
    collection.progress.start(tests.len() as u64);
    side_by_side(&tests, project.settings.jobs, |_, test| {
        collect_file(project, collection, &evidence, test, provider)
    })?;
    evidence.hand_to(collection);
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
    evidence: &Evidence,
    test: &Test,
    provider: &str,
) -> Result<()> {
    let folder = project.fresh_folder("coverage")?;
    let mut hooked = vitest_with_coverage(project, test, provider, &folder)?;
    let spy = Spy::new(project)?;
    spy.join(project, &mut hooked.command, &["NODE_OPTIONS"]);
    let ended = Call::new(&mut hooked.command, INSTALL).capture()?;

    let entries = one_for_each_test(hooked.log()?.entries());
    let coverage = folder.join("coverage-final.json");
    if coverage.exists() && !entries.is_empty() {
        collection.read_for(&test.name, &coverage)?;
        evidence.add_coverage(&test.name, &coverage)?;
        evidence.add_notes(std::slice::from_ref(test), spy.into_notes()?);
        collection.record(entries);
    } else if !is_interrupted() {
        let failure = ended.failure(&format!("collecting {}", test.name));
        collection.missed_some(failure.to_string());
    }

    discard(&folder);
    collection.progress.advance(1);
    Ok(())
}

/// vitest for one file, which writes its coverage into `folder`.
fn vitest_with_coverage(
    project: &Project,
    test: &Test,
    provider: &str,
    folder: &Path,
) -> Result<HookedCommand> {
    let task = Task::new(project, Choice::Only(vec![&test.name])).with_coverage(folder);
    let mut hooked = vitest(project, &task)?;
    let command = &mut hooked.command;
    command.args([
        "--coverage.enabled",
        "--coverage.reporter=json",
        "--coverage.reportOnFailure",
        "--coverage.all=false",
    ]);
    command.arg(format!("--coverage.provider={provider}"));
    command.arg(format!("--coverage.reportsDirectory={}", folder.display()));

    // With these, vitest writes no snapshot, cache or report into the project.
    command.args(["--no-cache", "--reporter=default"]);
    command.env("CI", "true");
    Ok(hooked)
}
