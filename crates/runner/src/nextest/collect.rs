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
use foldhash::HashSet;
use rayon::prelude::*;

use super::config::Config;
use super::flags::{Role, arguments};
use super::invoke::{INSTALL, reported, run_command};
use super::list::{Listing, case_of};
use super::profiles::Tools;
use super::scripts::ties_of_scripts;
use super::wrapper;
use crate::collection::Collection;
use crate::files::{discard, files_with_extension};
use crate::project::Project;
use crate::results::drop_interrupted;
use crate::stage;
use crate::test::Test;

pub(super) fn collect(project: &Project, collection: &Collection) -> Result<()> {
    let tools = Tools::find()?;
    let workspace = workspace(project)?;
    mark_macros(project, &workspace, collection)?;

    let arguments = arguments(project);
    let users_folder = arguments.value(Role::TargetFolder).map(Path::new);
    let users_folder = users_folder.unwrap_or(workspace.target_directory.as_std_path());
    let build = CoverageBuild {
        target: arguments
            .value(Role::Target)
            .unwrap_or(&tools.host)
            .to_owned(),
        tools,
        ctsel: std::env::current_exe().in_file(Path::new("ctsel"))?,
        target_folder: users_folder.join("ctsel"),
        profiles: project.fresh_folder("profiles")?,
    };

    let listing = Listing::of(project, &[Role::TargetFolder], |command| {
        build.instrument(command)
    })?;
    let tests = listing.tests(project);
    collection.list(&tests);

    let config = Config::read(project)?;
    let script_rules = config.script_rules();
    let entries = run_all(project, config, &build)?;
    record(project, collection, &tests, entries.clone());
    read_coverage(collection, &build, &listing, &tests)?;

    let ties = ties_of_scripts(&script_rules, &entries, |filter| {
        build.tests_matching(project, filter)
    })?;
    collection.tie(ties);
    Ok(())
}

/// A build in which the workspace's own crates write profiles.
struct CoverageBuild {
    tools: Tools,
    /// The triple that the tests are built for.
    target: String,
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
        let target = &self.target;
        let runner = toml::Value::from(vec![&*self.ctsel.to_string_lossy(), wrapper::AS_RUNNER]);
        command.arg("--target-dir").arg(&self.target_folder);
        command.arg(format!("--config=target.{target}.runner={runner}"));

        command.env("RUSTC_WORKSPACE_WRAPPER", &self.ctsel);
        command.env(wrapper::PROFILES, &self.profiles);
        // Build scripts and macros write profiles too, which would land in the project.
        command.env("LLVM_PROFILE_FILE", self.profiles.join("build/%m.profraw"));
    }

    fn tests_matching(&self, project: &Project, filterset: &str) -> Result<Vec<Test>> {
        let replaced = [Role::TargetFolder, Role::Filter, Role::Partition];
        let listing = Listing::of(project, &replaced, |command| {
            self.instrument(command);
            command.args(["--ignore-default-filter", "-E", filterset]);
        })?;
        Ok(listing.tests(project))
    }
}

fn workspace(project: &Project) -> Result<Metadata> {
    // The Cargo on the `PATH`, which also starts nextest, and not one that `CARGO` names.
    let mut command = MetadataCommand::new()
        .cargo_path("cargo")
        .no_deps()
        .cargo_command();
    command.args(arguments(project).words_of(Role::Manifest));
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

/// Runs all tests, and gives the entries of the report.
fn run_all(project: &Project, mut config: Config, build: &CoverageBuild) -> Result<Vec<Entry>> {
    let _stage = Stage::start(stage::RUNNING);
    let arguments = arguments(project);
    config.store_all_output();
    let mut command = run_command(project, &config.write(project)?)?;
    build.instrument(&mut command);

    command.arg("--no-fail-fast");
    if !arguments.has(Role::StatusLevel) {
        command.arg("--status-level=fail");
    }
    // The output must be captured to tell who panicked. What remains of the flag is its one thread.
    if arguments.has(Role::NoCapture) {
        command.env("NEXTEST_TEST_THREADS", "1");
    }
    let replaced = [
        Role::ConfigFile,
        Role::TargetFolder,
        Role::FailFast,
        Role::NoCapture,
    ];
    command.args(arguments.words_without(&replaced));

    Call::new(&mut command, INSTALL).show_progress()?;
    reported(project)
}

fn record(project: &Project, collection: &Collection, tests: &[Test], mut entries: Vec<Entry>) {
    collection.lost_lines(passed_with_a_panic(&project.junit_report(), &entries));
    let names: HashSet<&String> = tests.iter().map(|test| &test.name).collect();
    entries.retain(|entry| names.contains(&entry.name));
    drop_interrupted(&mut entries);
    collection.record(entries);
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
