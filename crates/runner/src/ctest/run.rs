//! Runs chosen tests with CTest, in the build that listed them.

use ctsel_base::error::Result;
use ctsel_base::process::Call;
use ctsel_base::trace::Stage;
use itertools::Itertools;

use super::build::test_folder;
use super::invoke::{INSTALL, ctest, reported};
use super::list::numbers_of;
use crate::project::Project;
use crate::results::Ran;
use crate::stage;
use crate::test::Test;

pub(super) fn run(project: &Project, chosen: &[&Test]) -> Result<Ran> {
    let _stage = Stage::start(stage::RUNNING);

    // Numbers work with every version of CTest, and have no limit on their length in a file. They
    // follow the start, end and stride of a range, which is empty here.
    let numbers = chosen.iter().flat_map(|test| numbers_of(test)).join(",");
    let numbers_file = project.write("numbers", format!("0,0,0,{numbers}\n"))?;

    let mut command = ctest(project, &test_folder(project));
    command.arg("-I").arg(numbers_file).arg("--no-tests=error");
    command.arg("--output-junit").arg(project.junit_report());
    let status = Call::new(&mut command, INSTALL).show()?;
    Ok(Ran::new(status, reported(project)?))
}
