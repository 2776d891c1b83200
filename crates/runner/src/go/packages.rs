//! Go's packages, from `go list`, and the tests in each.
//!
//! The names of the tests come from the `main` package that Go writes for a test program. Asking the
//! program itself would link it, and run its `TestMain`, even if none of its tests is wanted.

use std::path::{Path, PathBuf};
use std::process::Command;

use ctsel_base::error::{Error, IoContext, Result};
use ctsel_base::process::Call;
use foldhash::HashMap;
use itertools::Itertools;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::invoke::INSTALL;
use crate::project::Project;
use crate::test::Test;

const TEST_PREFIXES: &[&str] = &["Test", "Example", "Fuzz"];

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Package {
    pub import_path: String,
    /// Empty for a package that was not found.
    #[serde(default)]
    pub dir: PathBuf,
    #[serde(default)]
    go_files: Vec<PathBuf>,
    #[serde(default)]
    test_go_files: Vec<String>,
    /// The files of the package `NAME_test` beside it.
    #[serde(default, rename = "XTestGoFiles")]
    outside_test_files: Vec<String>,
    /// Set if this is a copy of a package, made for the tests of the one named here.
    for_test: Option<String>,
    /// Set if Go could not load the package.
    error: Option<IgnoredAny>,
    /// The source that Go wrote for the package's test program.
    #[serde(skip)]
    test_main: Option<PathBuf>,
}

/// These fields of the packages that a `go list` finds for these patterns.
pub(super) fn listed_by_go<T: DeserializeOwned>(
    mut list: Command,
    fields: &str,
    patterns: &[String],
) -> Result<Vec<T>> {
    list.arg(format!("-json={fields}"));
    list.args(patterns);
    let listing = Call::new(&mut list, INSTALL).output("building and listing the packages")?;
    let packages = serde_json::Deserializer::from_slice(&listing).into_iter();
    packages
        .try_collect()
        .map_err(|cause| Error::Runner(format!("`go list` printed something unexpected: {cause}")))
}

/// The packages that may have tests. These can tell which they have.
pub(super) fn tested_packages(mut list: Command, patterns: &[String]) -> Result<Vec<Package>> {
    list.arg("-test");
    let fields = "ImportPath,Dir,GoFiles,TestGoFiles,XTestGoFiles,ForTest,Error";
    let mut packages: Vec<Package> = listed_by_go(list, fields, patterns)?;

    let mut mains = HashMap::default();
    for program in &packages {
        if let Some(tested) = program.import_path.strip_suffix(".test")
            && let [source] = &program.go_files[..]
            && source.is_absolute()
        {
            mains.insert(tested.to_owned(), source.clone());
        }
    }

    packages.retain(|package| package.for_test.is_none() && package.may_have_tests());
    for package in &mut packages {
        package.test_main = mains.remove(&package.import_path);
    }
    Ok(packages)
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
    fn may_have_tests(&self) -> bool {
        self.test_files().next().is_some() || self.error.is_some()
    }

    /// Its top-level tests, in the order in which Go runs them.
    pub fn tests(&self, project: &Project) -> Result<Vec<Test>> {
        let Some(main) = &self.test_main else {
            let package = &self.import_path;
            return Err(Error::Runner(format!(
                "Go found no test program for {package}"
            )));
        };
        let file_of = self.files_by_function(project);

        let mut tests = Vec::new();
        for function in functions_in(main)? {
            let name = test_name(&self.import_path, &function);
            let file = file_of.get(&function).cloned();
            let test = Test::new(name, vec![self.import_path.clone(), function])
                .in_file(file)
                .in_class(Some(self.import_path.clone()));
            tests.push(test);
        }
        Ok(tests)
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

/// The tests in the tables of a test program, whose rows start like `{"TestName", `.
fn functions_in(main: &Path) -> Result<Vec<String>> {
    let source = std::fs::read_to_string(main).in_file(main)?;
    if !source.contains("[]testing.InternalTest{") {
        let cause = "this test program of Go's has no table of tests";
        return Err(Error::input(
            main,
            cause,
            "use a version of Go that ctsel knows",
        ));
    }

    let mut functions = Vec::new();
    for line in source.lines() {
        if let Some(row) = line.trim_start().strip_prefix("{\"")
            && let Some((name, _)) = row.split_once('"')
            && TEST_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        {
            functions.push(name.to_owned());
        }
    }
    Ok(functions.into_iter().unique().collect())
}
