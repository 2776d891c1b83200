//! Lists JUnit's tests, with a run of Maven in which the hook lets none of them start.

use ctsel_base::error::Result;
use ctsel_base::process::Call;
use ctsel_base::trace::Stage;
use itertools::Itertools;

use super::hooks::INSTALL;
use super::invoke::mvn_for;
use super::modules::{modules, test_source};
use crate::event::EventLog;
use crate::project::Project;
use crate::stage;
use crate::test::Test;

pub(super) fn list(project: &Project) -> Result<Vec<Test>> {
    let mut hooked = mvn_for(project, &[])?;
    let _stage = Stage::start(stage::BUILDING_AND_LISTING);
    Call::new(&mut hooked.command, INSTALL).output("building and listing the tests")?;
    Ok(tests_in(project, &hooked.log()?))
}

/// The tests that the hook listed, each once. A test's name is `Class#method`.
pub(super) fn tests_in(project: &Project, log: &EventLog) -> Vec<Test> {
    let modules = modules(project);
    let listed = log.tests(project).into_iter();

    let mut tests = Vec::new();
    for test in listed.unique_by(|test| test.name.clone()) {
        let class = test.name.split('#').next().unwrap_or_default().to_owned();
        let file = test_source(&modules, &class).map(|file| project.relative(file));
        tests.push(test.in_file(file).in_class(Some(class)));
    }
    tests
}
