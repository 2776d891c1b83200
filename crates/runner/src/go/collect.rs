//! Builds each package's tests with coverage, and runs that program once for each test.

use std::path::PathBuf;
use std::process::Command;

use bstr::ByteSlice;
use ctsel_base::error::Result;
use ctsel_base::process::{Call, Ended, is_interrupted, side_by_side};
use ctsel_base::trace::Stage;
use ctsel_core::index::Outcome;

use super::invoke::{ALL_PACKAGES, Arguments, INSTALL, go_test};
use super::packages::{Package, function_of, packages};
use crate::collection::Collection;
use crate::files::{discard, has_content};
use crate::project::Project;
use crate::results::entry;
use crate::stage;
use crate::test::Test;

/// Flags of `go test` that the test program takes, and not the compiler.
const TEST_FLAGS: &[&str] = &["short", "timeout", "cpu", "parallel", "shuffle"];

pub(super) fn collect(project: &Project, collection: &Collection) -> Result<()> {
    let listing = Stage::start("listing the packages");
    // Profiles name a file by its package's import path.
    let all = packages(project, &[ALL_PACKAGES])?.into_iter();
    collection.relocate(all.map(|one| (one.import_path, project.relative_folder(one.dir))));

    let mut tested = packages(project, &Arguments::of(project).patterns)?;
    tested.retain(Package::has_tests);
    drop(listing);

    collection.progress.start(tested.len() as u64);
    side_by_side(&tested, project.settings.jobs, |position, package| {
        collect_package(&TestProgram::new(project, position, package), collection)
    })?;
    Ok(())
}

/// Packages go side by side, so each times its own stages.
fn collect_package(program: &TestProgram, collection: &Collection) -> Result<()> {
    match program.build_and_list() {
        Ok(tests) => {
            collection.list(&tests);
            collect_tests(program, &tests, collection)?;
        }
        Err(error) => collection.missed_some(error.to_string()),
    }

    discard(&program.binary);
    collection.progress.advance(1);
    Ok(())
}

fn collect_tests(program: &TestProgram, tests: &[Test], collection: &Collection) -> Result<()> {
    let _stage = Stage::start(stage::RUNNING_AND_READING);
    for test in tests.iter().take_while(|_| !is_interrupted()) {
        let ended = program.run(test)?;
        let outcome = outcome_of(test, &ended);
        if outcome == Outcome::Failed && is_interrupted() {
            break;
        }

        // A test that panics leaves no profile.
        if has_content(&program.profile) {
            collection.read_for(&test.name, &program.profile)?;
        }
        discard(&program.profile);
        collection.record([entry(&test.name, Some(ended.time), outcome)]);
    }
    Ok(())
}

fn outcome_of(test: &Test, ended: &Ended) -> Outcome {
    let skip_line = format!("--- SKIP: {} (", function_of(test));
    if !ended.status.success() {
        Outcome::Failed
    } else if ended.stdout.contains_str(skip_line) {
        Outcome::Skipped
    } else {
        Outcome::Passed
    }
}

/// The program that holds one package's tests.
struct TestProgram<'a> {
    project: &'a Project,
    package: &'a Package,
    binary: PathBuf,
    /// Where each run writes its coverage.
    profile: PathBuf,
}

impl<'a> TestProgram<'a> {
    /// `position` keeps its files apart from those of the other packages.
    fn new(project: &'a Project, position: usize, package: &'a Package) -> Self {
        Self {
            project,
            package,
            binary: project.scratch(format!("{position}.test.exe")),
            profile: project.scratch(format!("{position}.out")),
        }
    }

    fn build_and_list(&self) -> Result<Vec<Test>> {
        let _stage = Stage::start(stage::BUILDING_AND_LISTING);
        let doing = format!("building {}", self.package.import_path);

        let mut build = go_test(self.project);
        build.args(["-c", "-vet=off", "-cover", "-coverpkg=./...", "-o"]);
        build.arg(&self.binary).arg(&self.package.import_path);
        Call::new(&mut build, INSTALL).output(&doing)?;

        let mut list = self.command();
        list.arg("-test.list=.");
        let output = Call::new(&mut list, INSTALL).output(&doing)?;
        let listing = output.to_str_lossy();
        Ok(self.package.tests(self.project, listing.lines()))
    }

    fn run(&self, test: &Test) -> Result<Ended> {
        let mut command = self.command();
        command.arg("-test.v");
        command.arg(format!("-test.run=^{}$", function_of(test)));
        command.arg("-test.coverprofile").arg(&self.profile);
        Call::new(&mut command, INSTALL).capture()
    }

    /// The program as `go test` would start it.
    fn command(&self) -> Command {
        let mut command = Command::new(&self.binary);
        command.current_dir(&self.package.dir);
        command.args(["-test.paniconexit0", "-test.timeout=10m"]);

        let arguments = Arguments::of(self.project);
        for name in TEST_FLAGS {
            if let Some(value) = arguments.value_of(name) {
                command.arg(format!("-test.{name}={value}"));
            }
        }
        command
    }
}
