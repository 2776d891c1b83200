//! Lists JUnit's tests, with a run of Maven in which the hook lets none of them start.

use ctsel_base::error::Result;
use ctsel_base::process::Call;
use ctsel_base::trace::Stage;
use itertools::Itertools;

use super::hooks::INSTALL;
use super::invoke::{Choice, mvn};
use super::log::Log;
use super::modules::{modules, test_source};
use crate::project::Project;
use crate::stage;
use crate::test::Test;

pub(super) fn list(project: &Project) -> Result<Vec<Test>> {
    let mut hooked = mvn(project, Choice::Nothing)?;
    let _stage = Stage::start(stage::BUILDING_AND_LISTING);
    Call::new(&mut hooked.command, INSTALL).output("building and listing the tests")?;
    Ok(tests_in(project, &Log::read(&hooked)?))
}

/// The tests that the hook listed, each once.
pub(super) fn tests_in(project: &Project, log: &Log) -> Vec<Test> {
    let modules = modules(project);
    let mut tests = Vec::new();
    for name in log.listed().unique() {
        let class = class_of(name).to_owned();
        let test = Test::new(name.clone(), vec![name.clone()]);
        let file = test_source(&modules, &class).map(|file| project.relative(file));
        tests.push(test.in_file(file).in_class(Some(class)));
    }
    tests
}

/// A test's name is `Class#method`.
pub(super) fn class_of(test: &str) -> &str {
    test.split('#').next().unwrap_or_default()
}
