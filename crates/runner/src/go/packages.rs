//! Go's packages, from `go list`, and the tests in each.

use std::path::PathBuf;

use ctsel_base::error::{Error, Result};
use ctsel_base::process::Call;
use foldhash::HashMap;
use itertools::Itertools;
use serde::Deserialize;

use super::invoke::{Arguments, INSTALL};
use crate::project::Project;
use crate::test::Test;

/// Each of these flags sets a build tag of its name.
const CHECKERS: &[&str] = &["race", "msan", "asan"];
const TEST_PREFIXES: &[&str] = &["Test", "Example", "Fuzz"];

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Package {
    pub import_path: String,
    pub dir: PathBuf,
    #[serde(default)]
    test_go_files: Vec<String>,
    /// The files of the package `NAME_test` beside it.
    #[serde(default, rename = "XTestGoFiles")]
    outside_test_files: Vec<String>,
}

/// The packages that match these patterns, with the files that the user's build tags choose.
pub(super) fn packages(project: &Project, patterns: &[&str]) -> Result<Vec<Package>> {
    let arguments = Arguments::of(project);
    let mut command = project.tool(&["go"]);
    command.args(["list", "-e", "-json"]);
    if let Some(tags) = arguments.value_of("tags") {
        command.arg(format!("-tags={tags}"));
    }
    for flag in &arguments.flags {
        if CHECKERS.contains(&flag.trim_start_matches('-')) {
            command.arg(flag);
        }
    }
    command.args(patterns);

    let listing = Call::new(&mut command, INSTALL).output("`go list`")?;
    let packages = serde_json::Deserializer::from_slice(&listing).into_iter();
    packages
        .try_collect()
        .map_err(|cause| Error::Runner(format!("`go list` printed something unexpected: {cause}")))
}

/// The import path of a test's package.
pub(super) fn package_of(test: &Test) -> &str {
    &test.place.selector[0]
}

/// The name of a test's function.
pub(super) fn function_of(test: &Test) -> &str {
    &test.place.selector[1]
}

/// The name under which ctsel knows a test.
pub(super) fn test_name(package: &str, function: &str) -> String {
    format!("{package}::{function}")
}

impl Package {
    pub fn has_tests(&self) -> bool {
        self.test_files().next().is_some()
    }

    /// The tests among the lines that `-list` printed for this package.
    pub fn tests<'a>(&self, project: &Project, lines: impl Iterator<Item = &'a str>) -> Vec<Test> {
        let file_of = self.files_by_function(project);
        let functions = lines.filter_map(|line| listed_function(line, &file_of));

        let mut tests = Vec::new();
        for function in functions.unique() {
            let name = test_name(&self.import_path, function);
            let selector = vec![self.import_path.clone(), function.to_owned()];
            let test = Test::new(name, selector)
                .in_file(file_of.get(function).cloned())
                .in_class(Some(self.import_path.clone()));
            tests.push(test);
        }
        tests
    }

    fn test_files(&self) -> impl Iterator<Item = &String> {
        self.test_go_files.iter().chain(&self.outside_test_files)
    }

    /// For each function in the package's test files, its file as the index names it.
    fn files_by_function(&self, project: &Project) -> HashMap<String, String> {
        let mut file_of = HashMap::default();
        for file_name in self.test_files() {
            let path = self.dir.join(file_name);
            let file = project.relative(&path);
            let source = std::fs::read_to_string(&path).unwrap_or_default();
            for function in source.lines().filter_map(declared_function) {
                file_of.insert(function.to_owned(), file.clone());
            }
        }
        file_of
    }
}

/// The name in a line like `func Name(`.
fn declared_function(line: &str) -> Option<&str> {
    let (name, _) = line.strip_prefix("func ")?.split_once('(')?;
    Some(name.trim())
}

/// The test that a line of `-list` names.
///
/// What a package prints as it starts may stand before the first name, on the same line. Then the
/// name is the longest end of the line that is a test function in the package's files.
fn listed_function<'a>(line: &'a str, file_of: &HashMap<String, String>) -> Option<&'a str> {
    let line = line.trim();
    let is_identifier = line.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_identifier && has_test_prefix(line) {
        return Some(line);
    }

    let mut ends = line.char_indices().map(|(start, _)| &line[start..]);
    ends.find(|end| has_test_prefix(end) && file_of.contains_key(*end))
}

fn has_test_prefix(name: &str) -> bool {
    TEST_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}
