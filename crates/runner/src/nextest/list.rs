//! Builds and lists the tests with `nextest list`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use ctsel_base::error::Result;
use ctsel_base::json;
use ctsel_base::process::Call;
use ctsel_base::trace::Stage;
use serde::Deserialize;

use super::invoke::{INSTALL, nextest};
use crate::project::Project;
use crate::stage;
use crate::test::Test;

/// Flags of `nextest run` that `nextest list` refuses, and that take a value.
const RUN_OPTIONS: &[&str] = &[
    "-j",
    "--jobs",
    "--test-threads",
    "--retries",
    "--max-fail",
    "--status-level",
    "--final-status-level",
    "--failure-output",
    "--success-output",
    "--no-tests",
];
/// Flags of `nextest run` that `nextest list` refuses, and that take no value.
const RUN_SWITCHES: &[&str] = &[
    "--fail-fast",
    "--no-fail-fast",
    "--no-capture",
    "--nocapture",
    "--hide-progress-bar",
];

pub(super) fn list(project: &Project) -> Result<Vec<Test>> {
    let listing = Listing::of(project, |_| {})?;
    Ok(listing.tests(project))
}

/// nextest's id for the program that holds a test.
pub(super) fn binary_id_of(test: &Test) -> &str {
    &test.place.selector[0]
}

/// A test's name inside its program.
pub(super) fn case_of(test: &Test) -> &str {
    &test.place.selector[1]
}

/// What `nextest list` prints. The format is nextest's own, and not one of Cargo's.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Listing {
    rust_build_meta: BuildMeta,
    /// By the id of their program.
    rust_suites: BTreeMap<String, Suite>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct BuildMeta {
    target_directory: PathBuf,
    non_test_binaries: BTreeMap<String, Vec<Binary>>,
}

#[derive(Deserialize)]
struct Binary {
    /// From the target folder.
    path: PathBuf,
}

/// The tests of one program.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Suite {
    binary_path: PathBuf,
    binary_name: String,
    kind: String,
    cwd: PathBuf,
    testcases: BTreeMap<String, serde_json::Value>,
}

impl Listing {
    /// Asks nextest. `prepare` adds to the command before the user's arguments go in.
    pub fn of(project: &Project, prepare: impl Fn(&mut Command)) -> Result<Self> {
        let _stage = Stage::start(stage::BUILDING_AND_LISTING);
        let mut command = nextest(project, "list")?;
        command.args(["--message-format", "json"]);
        prepare(&mut command);
        command.args(without_run_flags(&project.settings.args));

        let output = Call::new(&mut command, INSTALL).output("building and listing the tests")?;
        json::parse(Path::new("cargo nextest list"), "list of tests", &output)
    }

    /// The tests that pass the user's filters.
    pub fn tests(&self, project: &Project) -> Vec<Test> {
        let mut tests = Vec::new();
        for (binary_id, suite) in &self.rust_suites {
            let file = suite.own_file().map(|file| project.relative(file));
            for (case, details) in &suite.testcases {
                if details["filter-match"]["status"] == "matches" {
                    tests.push(test_of(binary_id, case).in_file(file.clone()));
                }
            }
        }
        tests
    }

    /// The program that holds one of this listing's tests.
    pub fn binary_of(&self, test: &Test) -> &Path {
        &self.rust_suites[binary_id_of(test)].binary_path
    }

    /// The workspace's programs that hold no tests, which a test may start.
    pub fn other_programs(&self) -> Vec<PathBuf> {
        let build = &self.rust_build_meta;
        let binaries = build.non_test_binaries.values().flatten();
        binaries
            .map(|binary| build.target_directory.join(&binary.path))
            .collect()
    }
}

impl Suite {
    /// The source of an integration test. nextest does not say where a unit test stands.
    fn own_file(&self) -> Option<PathBuf> {
        let file = self.cwd.join(format!("tests/{}.rs", self.binary_name));
        (self.kind == "test" && file.is_file()).then_some(file)
    }
}

fn test_of(binary_id: &str, case: &str) -> Test {
    let name = format!("{binary_id}::{case}");
    let module = name.rsplit_once("::").map(|(module, _)| module.to_owned());
    let selector = vec![binary_id.to_owned(), case.to_owned()];
    Test::new(name, selector).in_class(module)
}

/// The user's arguments that `nextest list` takes.
fn without_run_flags(args: &[String]) -> Vec<&str> {
    let mut kept = Vec::new();
    let mut args = args.iter().map(String::as_str);
    while let Some(arg) = args.next() {
        if RUN_OPTIONS.contains(&arg) {
            // Its value is the next word.
            args.next();
        } else if !is_run_flag(arg) {
            kept.push(arg);
        }
    }
    kept
}

/// Whether a word is a flag of `nextest run` alone, perhaps with its value: `--retries=2`, `-j4`.
fn is_run_flag(arg: &str) -> bool {
    let name = arg.split('=').next().unwrap_or_default();
    RUN_OPTIONS.contains(&name) || RUN_SWITCHES.contains(&name) || arg.starts_with("-j")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_gets_no_flag_that_only_a_run_takes() {
        let args = "-j 2 --workspace -j4 --retries=1 --no-capture slow --max-fail 3 -p a";
        let args: Vec<String> = args.split(' ').map(String::from).collect();
        assert_eq!(without_run_flags(&args), ["--workspace", "slow", "-p", "a"]);
    }
}
