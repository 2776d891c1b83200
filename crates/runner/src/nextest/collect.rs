//! Records every test in one run of nextest, in an instrumented build of its own. See
//! [`wrapper`] for how each test's profiles are kept apart.

use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;
use cargo_metadata::{Metadata, MetadataCommand};
use ctsel_base::error::{IoContext, Result};
use ctsel_base::json;
use ctsel_base::process::Call;
use ctsel_base::trace::Stage;
use ctsel_core::index::Outcome;
use ctsel_core::read::results::Entry;
use rayon::prelude::*;

use super::invoke::{INSTALL, Profile, reported, run_command};
use super::list::{Listing, case_of};
use super::profiles::Tools;
use super::wrapper;
use crate::collection::Collection;
use crate::files::{discard, files_with_extension};
use crate::project::Project;
use crate::results::drop_interrupted;
use crate::stage;
use crate::test::Test;

pub(super) fn collect(project: &Project, collection: &Collection) -> Result<()> {
    let tools = Tools::find()?;
    let workspace = workspace()?;
    mark_macros(project, &workspace, collection)?;
    let build = CoverageBuild {
        tools,
        ctsel: std::env::current_exe().in_file(Path::new("ctsel"))?,
        target_folder: workspace.target_directory.as_std_path().join("ctsel"),
        profiles: project.fresh_folder("profiles")?,
    };

    let listing = Listing::of(project, |command| build.instrument(command))?;
    let tests = listing.tests(project);
    collection.list(&tests);

    run_all(project, collection, &build)?;
    read_coverage(collection, &build, &listing, &tests)
}

/// A build in which the workspace's own crates write profiles.
struct CoverageBuild {
    tools: Tools,
    /// This program, which wraps the compiler and each test.
    ctsel: PathBuf,
    /// Apart from the user's own build, which it would otherwise replace.
    target_folder: PathBuf,
    /// The folder of all profiles.
    profiles: PathBuf,
}

impl CoverageBuild {
    /// Makes a command of nextest use this build.
    fn instrument(&self, command: &mut Command) {
        let host = &self.tools.host;
        let runner = toml::Value::from(vec![&*self.ctsel.to_string_lossy(), wrapper::AS_RUNNER]);
        command.arg("--target-dir").arg(&self.target_folder);
        command.arg(format!("--config=target.{host}.runner={runner}"));

        command.env("RUSTC_WORKSPACE_WRAPPER", &self.ctsel);
        command.env(wrapper::PROFILES, &self.profiles);
        // Build scripts and macros write profiles too, which would land in the project.
        command.env("LLVM_PROFILE_FILE", self.profiles.join("build/%m.profraw"));
    }
}

fn workspace() -> Result<Metadata> {
    // The Cargo on the `PATH`, which also starts nextest, and not one that `CARGO` names.
    let mut command = MetadataCommand::new()
        .cargo_path("cargo")
        .no_deps()
        .cargo_command();
    let output = Call::new(&mut command, INSTALL).output("`cargo metadata`")?;
    json::parse(Path::new("cargo metadata"), "metadata", &output)
}

/// The compiler runs a procedural macro, once for all the tests of the code that uses it.
fn mark_macros(project: &Project, workspace: &Metadata, collection: &Collection) -> Result<()> {
    let targets = workspace
        .packages
        .iter()
        .flat_map(|package| &package.targets);
    let macros = targets.filter(|target| target.is_proc_macro());

    for folder in macros.filter_map(|target| target.src_path.parent()) {
        for file in files_with_extension(folder.as_std_path(), "rs")? {
            let source = std::fs::read_to_string(&file).unwrap_or_default();
            let last_line = source.lines().count() as u32;
            collection.mark_shared(project.relative(&file).as_bytes(), 1..=last_line);
        }
    }
    Ok(())
}

/// Runs all tests, and records their results.
fn run_all(project: &Project, collection: &Collection, build: &CoverageBuild) -> Result<()> {
    let _stage = Stage::start(stage::RUNNING);
    let profile = Profile {
        filter: None,
        stores_output: true,
    };
    let mut command = run_command(project, profile)?;
    command.args(["--no-fail-fast", "--status-level=fail"]);
    build.instrument(&mut command);
    command.args(&project.settings.args);
    Call::new(&mut command, INSTALL).show_progress()?;

    let mut entries = reported(project)?;
    collection.lost_lines(passed_with_a_panic(&project.junit_report(), &entries));
    drop_interrupted(&mut entries);
    collection.record(entries);
    Ok(())
}

/// The tests whose counts may be wrong: LLVM works out most counts from others, as if no panic ever
/// unwound. `entries` are those of the report, in its order.
fn passed_with_a_panic(report: &Path, entries: &[Entry]) -> Vec<String> {
    let report = std::fs::read(report).unwrap_or_default();
    let cases = report.split_str("<testcase ").skip(1);

    let mut panicked = Vec::new();
    for (case, entry) in cases.zip(entries) {
        if entry.outcome == Outcome::Passed && case.contains_str(" panicked at ") {
            panicked.push(entry.name.clone());
        }
    }
    panicked
}

fn read_coverage(
    collection: &Collection,
    build: &CoverageBuild,
    listing: &Listing,
    tests: &[Test],
) -> Result<()> {
    let _stage = Stage::start(stage::READING_COVERAGE);
    let programs = listing.other_programs();
    collection.progress.start(tests.len() as u64);

    // Each test starts two slow programs, so threads take the tests one by one.
    tests
        .par_iter()
        .with_max_len(1)
        .try_for_each(|test| read_test(collection, build, test, listing.binary_of(test), &programs))
}

fn read_test(
    collection: &Collection,
    build: &CoverageBuild,
    test: &Test,
    binary: &Path,
    programs: &[PathBuf],
) -> Result<()> {
    let folder = wrapper::profile_folder(&build.profiles, binary, case_of(test).as_ref());
    match build.tools.export(&folder, binary, programs) {
        Ok(Some(lcov)) => collection.read_for(&test.name, &lcov)?,
        Ok(None) => {}
        Err(error) => {
            collection.missed_some(format!("the coverage of `{}` is lost: {error}", test.name));
        }
    }

    discard(&folder);
    collection.progress.advance(1);
    Ok(())
}
