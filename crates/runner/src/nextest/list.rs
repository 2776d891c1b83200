//! Builds and lists the tests with `nextest list`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use ctsel_base::error::Result;
use ctsel_base::json;
use ctsel_base::process::Call;
use ctsel_base::trace::Stage;
use serde::Deserialize;

use super::flags::{RUN_ROLES, Role, arguments};
use super::invoke::{INSTALL, nextest};
use crate::project::Project;
use crate::stage;
use crate::test::Test;

pub(super) fn list(project: &Project) -> Result<Vec<Test>> {
    let listing = Listing::of(project, &[], |_| {})?;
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
    /// Asks nextest. `prepare` adds to the command, in place of the user's flags with the roles
    /// in `replaced`.
    pub fn of(
        project: &Project,
        replaced: &[Role],
        prepare: impl Fn(&mut Command),
    ) -> Result<Self> {
        let _stage = Stage::start(stage::BUILDING_AND_LISTING);
        let mut command = nextest(project, "list")?;
        command.args(["--message-format", "json"]);
        prepare(&mut command);
        command.args(arguments(project).words_without(&[RUN_ROLES, replaced].concat()));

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

    /// The names of all tests, whether or not they pass the user's filters.
    pub fn all_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for (binary_id, suite) in &self.rust_suites {
            let cases = suite.testcases.keys();
            names.extend(cases.map(|case| test_of(binary_id, case).name));
        }
        names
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
