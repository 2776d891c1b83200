//! Builds each package's tests with coverage, and runs that program once for each test.

use std::ffi::OsStr;
use std::path::PathBuf;

use bstr::ByteSlice;
use ctsel_base::amount::Micros;
use ctsel_base::error::{Error, Result};
use ctsel_base::process::{self, Call, Ended, is_interrupted, side_by_side};
use ctsel_base::trace::Stage;
use ctsel_core::index::{Outcome, Ties};
use itertools::Itertools;

use super::filter::Filter;
use super::invoke::{ALL_PACKAGES, Arguments, Flag, INSTALL, Kind, quoted_words};
use super::packages::{Package, function_of, packages, tested_packages};
use super::timing::{Timing, divide};
use crate::collection::Collection;
use crate::files::{discard, has_content};
use crate::project::Project;
use crate::results::entry;
use crate::stage;
use crate::test::Test;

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
    let mut all = packages(list(), &[ALL_PACKAGES.to_owned()])?;
    // At the top of a workspace that is no module, `./...` finds nothing.
    if all.iter().all(|package| !package.is_found()) {
        let mut with_imports = list();
        with_imports.arg("-deps");
        all = packages(with_imports, &arguments.packages)?;
        all.retain(|package| package.dir.starts_with(&project.root));
    }
    let all = all.into_iter();
    collection.relocate(all.map(|one| (one.import_path, project.relative_folder(one.dir))));
    let tested = tested_packages(list(), &arguments.packages)?;
    drop(listing);

    collection.progress.start(tested.len() as u64);
    let jobs = arguments.value_of("p").and_then(|jobs| jobs.parse().ok());
    side_by_side(&tested, jobs, |position, package| {
        let program = TestProgram {
            project,
            arguments: &arguments,
            package,
            binary: project.scratch(format!("{position}.test.exe")),
            profile: project.scratch(format!("{position}.out")),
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
    let mut outcomes = Vec::new();
    let mut timings = Vec::new();
    for test in tests.iter().take_while(|_| !is_interrupted()) {
        let function = function_of(test);
        let ended = program.run(&filter.pattern_for([function]))?;
        // A test that panics leaves no profile.
        let has_profile = has_content(&program.profile);
        let outcome = program.outcome_of(function, &ended);
        if outcome == Outcome::Failed && is_interrupted() {
            break;
        }

        if has_profile {
            collection.read_for(&test.name, &program.profile)?;
        }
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
    package: &'a Package,
    binary: PathBuf,
    /// Where each run writes its coverage.
    profile: PathBuf,
}

impl TestProgram<'_> {
    fn build_and_list(&self) -> Result<Vec<Test>> {
        let _stage = Stage::start(stage::BUILDING_AND_LISTING);
        let import_path = &self.package.import_path;

        let mut build = self.arguments.command(self.project, "test");
        build.args(self.arguments.flags(Kind::Tool).map(Flag::word));
        build.args(["-c", "-vet=off", "-cover", "-coverpkg=./...", "-o"]);
        build.arg(&self.binary);
        build.args(self.arguments.words_for(import_path));
        Call::new(&mut build, INSTALL).output(&format!("building {import_path}"))?;
        self.package.tests(self.project)
    }

    /// How long the program takes with no test.
    fn time_idle_start(&self) -> Result<Micros> {
        let mut ended = self.run("^$")?;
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
    fn run(&self, pattern: &str) -> Result<Ended> {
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
        command.args(&self.arguments.for_tests);
        Call::new(&mut command, INSTALL).capture()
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
