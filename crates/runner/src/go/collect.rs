//! Builds each package's tests with coverage, and runs that program once for each test.

use std::ffi::OsStr;
use std::path::PathBuf;

use bstr::ByteSlice;
use ctsel_base::amount::Micros;
use ctsel_base::error::{Error, Result};
use ctsel_base::process::{self, Call, Ended, is_interrupted, side_by_side};
use ctsel_base::trace::Stage;
use ctsel_core::index::inputs::{Input, Step};
use ctsel_core::index::{Outcome, Ties};
use itertools::Itertools;

use super::build_inputs::build_inputs;
use super::filter::Filter;
use super::graph::{Graph, Home, Unit};
use super::invoke::{ALL_PACKAGES, Arguments, Flag, INSTALL, Kind, quoted_words};
use super::packages::{Package, function_of, tested_packages};
use super::run_inputs::{logged_inputs, watched_inputs};
use super::timing::{Timing, divide};
use crate::checkout::Checkout;
use crate::collection::Collection;
use crate::files::{discard, has_content, real_path};
use crate::project::Project;
use crate::results::entry;
use crate::stage;
use crate::test::Test;
use crate::watch::Watch;

pub(super) fn collect(project: &Project, collection: &Collection) -> Result<()> {
    let listing = Stage::start("listing the packages");
    let arguments = Arguments::of(project)?;
    let filter = Filter::of(&arguments)?;
    // With `-e`, a broken package keeps no other from being recorded.
    let list = || {
        let mut command = arguments.command(project, "list");
        command.arg("-e");
        command
    };

    // Profiles name a file by its package's import path.
    let graph = Graph::of(list(), &arguments.packages)?;
    let own = graph
        .units()
        .filter(|unit| unit.home(project) == Home::Project);
    collection.relocate(own.map(|unit| {
        (
            unit.package().to_owned(),
            project.relative_folder(&unit.dir),
        )
    }));
    let checkout = Checkout::of(project);
    let tested = tested_packages(list(), &arguments.packages)?;
    drop(listing);

    collection.progress.start(tested.len() as u64);
    let jobs = arguments.value_of("p").and_then(|jobs| jobs.parse().ok());
    side_by_side(&tested, jobs, |position, package| {
        let program = TestProgram {
            project,
            arguments: &arguments,
            checkout: &checkout,
            package,
            linked: graph.linked_for(&package.import_path),
            binary: project.scratch(format!("{position}.test.exe")),
            profile: project.scratch(format!("{position}.out")),
            log: project.scratch(format!("{position}.log")),
        };
        collect_package(&program, &filter, collection)?;
        discard(&program.binary);
        collection.progress.advance(1);
        Ok(())
    })?;
    Ok(())
}

/// Packages go side by side, so each times its own stages.
fn collect_package(program: &TestProgram, filter: &Filter, collection: &Collection) -> Result<()> {
    let miss = |error: Error| {
        collection.missed_some(error.to_string());
        Ok(())
    };

    let all = match program.build_and_list() {
        Ok(tests) => tests,
        Err(error) => return miss(error),
    };
    let (tests, others): (Vec<_>, Vec<_>) = all
        .into_iter()
        .partition(|test| filter.admits(function_of(test)));
    collection.deselected(others.iter().map(|test| &test.name).collect());
    if tests.is_empty() {
        return Ok(());
    }

    let _stage = Stage::start(stage::RUNNING_AND_READING);
    match program.time_idle_start() {
        Ok(idle) => collect_tests(program, filter, &tests, idle, collection),
        Err(error) => miss(error),
    }
}

fn collect_tests(
    program: &TestProgram,
    filter: &Filter,
    tests: &[Test],
    idle: Micros,
    collection: &Collection,
) -> Result<()> {
    collection.list(tests);
    let names = tests.iter().map(|test| test.name.clone());
    collection.depend(Step {
        tests: names.collect(),
        inputs: program.build_inputs(),
    });

    let mut outcomes = Vec::new();
    let mut timings = Vec::new();
    for test in tests.iter().take_while(|_| !is_interrupted()) {
        let function = function_of(test);
        let watch = Watch::new(program.project)?;
        let ended = program.run(&filter.pattern_for([function]), &watch)?;
        // A test that panics leaves no profile.
        let has_profile = has_content(&program.profile);
        let outcome = program.outcome_of(function, &ended);
        if outcome == Outcome::Failed && is_interrupted() {
            break;
        }

        let mut inputs = program.run_inputs(&watch)?;
        if has_profile {
            collection.read_for(&test.name, &program.profile)?;
        } else {
            inputs.push(Input::UnseenLines);
        }
        collection.depend(Step {
            tests: vec![test.name.clone()],
            inputs,
        });
        discard(&program.profile);
        outcomes.push(outcome);
        timings.push(Timing::of(
            function,
            ended.time,
            &ended.stdout.to_str_lossy(),
        ));
    }

    let times = divide(idle, &timings);
    let setup = format!("go package {}", program.package.import_path);
    let mut ties = Ties::default();
    ties.time_setup(&setup, times.start);
    for (test, time, outcome) in itertools::izip!(tests, times.tests, outcomes) {
        ties.add_setup(&test.name, &setup);
        collection.record([entry(&test.name, Some(time), outcome)]);
    }
    collection.tie(ties);
    Ok(())
}

/// The program that holds one package's tests.
struct TestProgram<'a> {
    project: &'a Project,
    arguments: &'a Arguments,
    checkout: &'a Checkout,
    package: &'a Package,
    /// Unknown if Go cannot load the package.
    linked: Option<Vec<&'a Unit>>,
    binary: PathBuf,
    /// Where each run writes its coverage.
    profile: PathBuf,
    /// Where each run writes which files it has opened.
    log: PathBuf,
}

impl TestProgram<'_> {
    fn build_and_list(&self) -> Result<Vec<Test>> {
        let _stage = Stage::start(stage::BUILDING_AND_LISTING);
        let import_path = &self.package.import_path;

        let mut build = self.arguments.command(self.project, "test");
        build.args(self.arguments.flags(Kind::Tool).map(Flag::word));
        build.args(["-c", "-vet=off", "-cover", "-o"]);
        build.arg(&self.binary);
        build.arg(format!("-coverpkg={}", self.covered_packages()));
        build.args(self.arguments.words_for(import_path));
        Call::new(&mut build, INSTALL).output(&format!("building {import_path}"))?;
        self.package.tests(self.project)
    }

    /// All of the project's packages that it links. Those below the working folder need no naming.
    fn covered_packages(&self) -> String {
        let folder = self.arguments.value_of("C").unwrap_or_default();
        let folder = real_path(&self.project.folder.join(folder));
        let is_elsewhere = |unit: &&&Unit| {
            unit.home(self.project) == Home::Project && !unit.dir.starts_with(&folder)
        };
        let elsewhere = self.linked.iter().flatten().filter(is_elsewhere);
        let packages = elsewhere.map(|unit| unit.package());
        [ALL_PACKAGES]
            .into_iter()
            .chain(packages)
            .unique()
            .join(",")
    }

    fn build_inputs(&self) -> Vec<Input> {
        match &self.linked {
            Some(linked) => build_inputs(
                self.project,
                self.checkout,
                &self.package.import_path,
                linked,
            ),
            None => vec![Input::Anything],
        }
    }

    /// Those of the run that has just ended.
    fn run_inputs(&self, watch: &Watch) -> Result<Vec<Input>> {
        if let Some(seen) = watch.read_all()? {
            return Ok(watched_inputs(
                self.project,
                self.checkout,
                &self.binary,
                &seen,
            ));
        }
        // A test that panics leaves the log unwritten.
        let log = std::fs::read(&self.log).unwrap_or_default();
        if log.is_empty() {
            return Ok(vec![Input::Anything]);
        }
        Ok(logged_inputs(
            self.project,
            &self.package.dir,
            &log.to_str_lossy(),
        ))
    }

    /// How long the program takes with no test.
    fn time_idle_start(&self) -> Result<Micros> {
        let mut ended = self.run("^$", &Watch::new(self.project)?)?;
        let got_to_tests = has_content(&self.profile);
        discard(&self.profile);
        if !ended.status.success() && !got_to_tests {
            // After a wrong flag, the list of all flags would push the cause out of sight.
            if let Some(usage) = ended.stderr.find("Usage of ") {
                ended.stderr.truncate(usage);
            }
            let import_path = &self.package.import_path;
            return Err(ended.failure(&format!("starting the tests of {import_path}")));
        }
        Ok(ended.time)
    }

    /// Starts the program as `go test` would, for the tests that match `pattern`.
    fn run(&self, pattern: &str, watch: &Watch) -> Result<Ended> {
        discard(&self.log);
        let launcher = quoted_words(self.arguments.value_of("exec").unwrap_or_default());
        let mut words = launcher.into_iter().map(OsStr::new).collect_vec();
        words.push(self.binary.as_os_str());

        let mut command = process::command(&words);
        command.current_dir(&self.package.dir);
        command.args(["-test.paniconexit0", "-test.timeout=10m"]);
        for flag in self.arguments.flags(Kind::Tests) {
            command.arg(format!("-test.{}={}", flag.name, flag.value));
        }
        command.args(["-test.v=true", &format!("-test.run={pattern}")]);
        command.arg("-test.coverprofile").arg(&self.profile);
        command.arg("-test.testlogfile").arg(&self.log);
        command.args(&self.arguments.for_tests);
        Call::new(&mut watch.wrap(command), INSTALL).capture()
    }

    fn outcome_of(&self, function: &str, ended: &Ended) -> Outcome {
        let says = |words: &str| {
            ended
                .stdout
                .contains_str(format!("--- {words}: {function} ("))
        };
        // `TestMain` may end the program before any test.
        let was_run = says("PASS") || has_content(&self.profile);
        if !ended.status.success() {
            Outcome::Failed
        } else if says("SKIP") || !was_run {
            Outcome::Skipped
        } else {
            Outcome::Passed
        }
    }
}
