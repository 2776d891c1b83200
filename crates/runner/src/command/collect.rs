//! Runs the user's command once for each test, and reads the coverage that it leaves.

use std::path::PathBuf;

use ctsel_base::error::Result;
use ctsel_base::process::{Call, side_by_side};
use ctsel_base::text::printable;
use ctsel_base::trace::Stage;

use super::invoke::{coverage_path, install_hint, jobs, result_of, test_command};
use super::list::list;
use crate::collection::Collection;
use crate::files::{discard, files_in};
use crate::project::Project;
use crate::stage;
use crate::test::Test;

pub(super) fn collect(project: &Project, collection: &Collection) -> Result<()> {
    let tests = list(project)?;
    collection.list(&tests);

    let _stage = Stage::start(stage::RUNNING_AND_READING);
    collection.progress.start(tests.len() as u64);
    side_by_side(&tests, jobs(project), |position, test| {
        collect_test(project, collection, position, test)
    })?;
    Ok(())
}

fn collect_test(
    project: &Project,
    collection: &Collection,
    position: usize,
    test: &Test,
) -> Result<()> {
    let coverage = coverage_path(project, position);
    let mut command = test_command(project, test, &coverage)?;
    let ended = Call::new(&mut command, &install_hint()).capture()?;
    let Some(entry) = result_of(test, ended.status, ended.time) else {
        return Ok(());
    };

    match read_all(collection, test, &files_in(&coverage)?) {
        Ok(()) => collection.record([entry]),
        // Hours of other tests are worth more than a prompt error.
        Err(error) => {
            collection.missed_some(format!("`{}` is left out: {error}", printable(&test.name)));
        }
    }

    discard(&coverage);
    collection.progress.advance(1);
    Ok(())
}

fn read_all(collection: &Collection, test: &Test, files: &[PathBuf]) -> Result<()> {
    for file in files {
        collection.read_for(&test.name, file)?;
    }
    Ok(())
}
