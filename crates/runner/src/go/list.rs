//! Lists the tests of all packages, without starting a test program.

use ctsel_base::error::Result;
use ctsel_base::trace::Stage;

use super::filter::Filter;
use super::invoke::Arguments;
use super::packages::{function_of, tested_packages};
use crate::project::Project;
use crate::stage;
use crate::test::Test;

pub(super) fn list(project: &Project) -> Result<Vec<Test>> {
    let _stage = Stage::start(stage::BUILDING_AND_LISTING);
    let arguments = Arguments::of(project)?;
    let filter = Filter::of(&arguments)?;

    // It compiles every package and its tests, so that none is broken unseen.
    let mut list = arguments.command(project, "list");
    list.arg("-export");

    let mut tests = Vec::new();
    for package in tested_packages(list, &arguments.packages)? {
        tests.extend(package.tests(project)?);
    }
    tests.retain(|test| filter.admits(function_of(test)));
    Ok(tests)
}
