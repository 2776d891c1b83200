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
use ctsel_core::index::SharedRun;
use ctsel_core::read::results::Entry;
use foldhash::HashSet;
use itertools::Itertools;
use rayon::prelude::*;

use super::config::Config;
use super::flags::{Role, arguments};
use super::graph::Graph;
use super::inputs::{Dependents, TestRun, seen_of_scripts};
use super::invoke::{INSTALL, reported, run_command};
use super::list::{Listing, case_of};
use super::profiles::Tools;
use super::scripts::scripts_of;
use super::{strays, unit, wrapper};
use crate::collection::Collection;
use crate::files::{children_of, discard};
use crate::project::Project;
use crate::results::drop_interrupted;
use crate::stage;
use crate::test::Test;
use crate::watch::{Labels, Watch};

pub(super) fn collect(project: &Project, collection: &Collection) -> Result<()> {
    let workspace = workspace(project)?;
    let build = CoverageBuild::prepare(project, &workspace)?;
    let listing = Listing::of(project, &[Role::TargetFolder], |command| {
        build.instrument(command)
    })?;
    let tests = listing.tests(project);
    collection.list(&tests);
    let graph = Graph::read(project, &workspace, &build.target_folder);

    let config = Config::read(project)?;
    let common_inputs = graph.common_inputs(&config.file)?;
    let script_rules = config.script_rules();
    let users_strays = strays::in_packages(&workspace);
    let folders = [build.target_folder.clone(), build.profiles.clone()];
    let watch = Watch::with_folders(project, &folders)?;
    let entries = run_all(project, config, &build, &watch)?;
    record(collection, &tests, entries.clone());

    let reading = Reading {
        project,
        collection,
        build: &build,
        listing: &listing,
        graph: &graph,
        programs: listing.other_programs(),
        labels: watch.read()?.unwrap_or_default(),
        panicked: panicked(&project.junit_report(), &entries),
    };
    let runs = reading.read_all(&tests);
    for file in strays::in_packages(&workspace).difference(&users_strays) {
        discard(file);
    }

    let scripts = scripts_of(&script_rules, &entries, |filter| {
        build.tests_matching(project, filter)
    })?;
    collection.tie(scripts.ties);

    let of_scripts = seen_of_scripts(&reading.labels, &build.ctsel);
    let mut dependents = Dependents::new(&graph, &reading.programs);
    for mut run in runs? {
        run.scripts = scripts.served.contains(run.name).then_some(&of_scripts);
        dependents.add(collection, &run);
    }
    dependents.finish(collection, &build.tools, common_inputs);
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
    fn prepare(project: &Project, workspace: &Metadata) -> Result<Self> {
        let tools = Tools::find()?;
        let arguments = arguments(project);
        let users_folder = arguments.value(Role::TargetFolder).map(Path::new);
        let users_folder = users_folder.unwrap_or(workspace.target_directory.as_std_path());
        let mut target_folder = project.folder.join(users_folder).join("ctsel");
        unit::prepare(&target_folder, &project.real_root)?;
        // The watcher names files through no link. On Windows, few programs take such a path.
        if cfg!(unix) {
            target_folder = target_folder.canonicalize().in_file(&target_folder)?;
        }

        let target = arguments.value(Role::Target).unwrap_or(&tools.host);
        Ok(Self {
            target: target.to_owned(),
            tools,
            ctsel: std::env::current_exe().in_file(Path::new("ctsel"))?,
            target_folder,
            profiles: project.fresh_folder("profiles")?,
        })
    }

    /// Makes a command of nextest use this build.
    fn instrument(&self, command: &mut Command) {
        let target = &self.target;
        let runner = toml::Value::from(vec![&*self.ctsel.to_string_lossy(), wrapper::AS_RUNNER]);
        command.arg("--target-dir").arg(&self.target_folder);
        command.arg(format!("--config=target.{target}.runner={runner}"));

        command.env("RUSTC_WORKSPACE_WRAPPER", &self.ctsel);
        command.env(wrapper::PROFILES, &self.profiles);
        command.env(wrapper::TARGET_FOLDER, &self.target_folder);
        command.env("CARGO_BUILD_BUILD_DIR", &self.target_folder);
        // Listings and setup scripts write profiles too, which would land in the project.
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

/// Runs all tests, and gives the entries of the report.
fn run_all(
    project: &Project,
    mut config: Config,
    build: &CoverageBuild,
    watch: &Watch,
) -> Result<Vec<Entry>> {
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

    Call::new(&mut watch.wrap(command), INSTALL).show_progress()?;
    reported(project)
}

fn record(collection: &Collection, tests: &[Test], mut entries: Vec<Entry>) {
    let names: HashSet<&String> = tests.iter().map(|test| &test.name).collect();
    entries.retain(|entry| names.contains(&entry.name));
    drop_interrupted(&mut entries);
    collection.record(entries);
}

/// The tests whose counts may be wrong. `entries` are those of the report, in its order.
fn panicked(report: &Path, entries: &[Entry]) -> HashSet<String> {
    let report = std::fs::read(report).unwrap_or_default();
    let cases = report.split_str("<testcase ").skip(1);

    let mut panicked = HashSet::default();
    for (case, entry) in cases.zip(entries) {
        // A test that should panic may have silenced the message.
        if case.contains_str(" panicked at ") || case.contains_str(" - should panic") {
            panicked.insert(entry.name.clone());
        }
    }
    panicked
}

/// Reads what the tests of one run have left.
struct Reading<'a> {
    project: &'a Project,
    collection: &'a Collection<'a>,
    build: &'a CoverageBuild,
    listing: &'a Listing,
    graph: &'a Graph<'a>,
    /// The workspace's programs that hold no tests.
    programs: Vec<PathBuf>,
    /// Empty if the run was not watched.
    labels: Labels,
    panicked: HashSet<String>,
}

impl Reading<'_> {
    fn read_all<'a>(&'a self, tests: &'a [Test]) -> Result<Vec<TestRun<'a>>> {
        let _stage = Stage::start(stage::READING_COVERAGE);
        self.collection.progress.start(tests.len() as u64);
        // Each test starts two slow programs, so threads take the tests one by one.
        let tests = tests.par_iter().with_max_len(1);
        tests.map(|test| self.read(test)).collect()
    }

    fn read<'a>(&'a self, test: &'a Test) -> Result<TestRun<'a>> {
        let binary = self.listing.binary_of(test);
        let label = wrapper::label_of(binary, case_of(test).as_ref());
        let folder = self.build.profiles.join(&label);
        let mut run = TestRun {
            name: &test.name,
            binary,
            seen: self.labels.get(&label),
            scripts: None,
            has_lost_profiles: false,
        };
        if let Some(seen) = run.seen {
            run.has_lost_profiles = !strays::gather(seen, &folder)?;
        }

        match self.read_profiles(&run, &folder) {
            Ok(true) => {}
            Ok(false) => run.has_lost_profiles = true,
            Err(error) => {
                run.has_lost_profiles = true;
                let reason = format!("the coverage of `{}` is lost: {error}", test.name);
                self.collection.missed_some(reason);
            }
        }
        discard(&folder);
        self.collection.progress.advance(1);
        Ok(run)
    }

    /// Tells whether there were any.
    fn read_profiles(&self, run: &TestRun, folder: &Path) -> Result<bool> {
        let tools = &self.build.tools;
        let Some(profile) = tools.merge(folder, self.programs_of(run, folder))? else {
            return Ok(false);
        };
        let lcov = tools.write_lcov(&profile)?;
        self.collection.read_for(run.name, &lcov)?;

        if self.panicked.contains(run.name) {
            self.collection.share(SharedRun {
                lines: tools.entered_functions(self.project, &profile)?,
                users: vec![run.name.to_owned()],
            });
        }
        Ok(true)
    }

    /// The programs that may have written the profiles in a test's folder.
    fn programs_of(&self, run: &TestRun, folder: &Path) -> Vec<PathBuf> {
        let mut programs = vec![run.binary.to_owned()];
        if let Some(seen) = run.seen {
            let started = seen.processes.iter().map(|process| &process.program);
            let own = started.filter(|program| !self.graph.units_of(program).is_empty());
            programs.extend(own.cloned());
        } else if children_of(folder).len() > 1 {
            // Each program has one profile.
            programs.extend_from_slice(&self.programs);
        }
        programs.into_iter().unique().collect()
    }
}
