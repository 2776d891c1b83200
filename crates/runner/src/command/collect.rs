//! Runs the user's command once for each test, and reads the coverage that it leaves.

use std::path::PathBuf;

use bstr::ByteSlice;
use ctsel_base::error::Result;
use ctsel_base::process::{Call, side_by_side};
use ctsel_base::text::printable;
use ctsel_base::trace::Stage;
use ctsel_core::index::inputs::{Input, Step};

use super::invoke::{coverage_path, install_hint, jobs, result_of, test_command};
use super::list::list;
use crate::collection::Collection;
use crate::files::{discard, files_in};
use crate::project::Project;
use crate::stage;
use crate::test::Test;
use crate::watch::{Seen, Watch};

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
    let watch = Watch::new(project)?;
    let mut command = watch.wrap(test_command(project, test, &coverage)?);
    let ended = Call::new(&mut command, &install_hint()).capture()?;
    let Some(entry) = result_of(test, ended.status, ended.time) else {
        return Ok(());
    };

    let files = files_in(&coverage)?;
    match read_all(collection, test, &files) {
        Ok(()) => collection.record([entry]),
        // Hours of other tests are worth more than a prompt error.
        Err(error) => {
            collection.missed_some(format!("`{}` is left out: {error}", printable(&test.name)));
        }
    }

    if let Some(seen) = watch.read_all()? {
        collection.depend(Step {
            tests: vec![test.name.clone()],
            inputs: inputs_of(project, &seen, &files),
        });
    }

    discard(&coverage);
    collection.progress.advance(1);
    Ok(())
}

/// What a test was seen to read. How its programs were built is not known, so that is never all.
fn inputs_of(project: &Project, seen: &Seen, coverage: &[PathBuf]) -> Vec<Input> {
    // An interpreter reads code, which goes by its lines. Every format has the names of such files.
    let reports: Vec<Vec<u8>> = coverage.iter().flat_map(std::fs::read).collect();
    let is_code = |file: &[u8]| {
        let name = file.rsplit_str("/").next().unwrap_or(file);
        reports.iter().any(|report| report.contains_str(name))
    };
    let mut inputs = seen.inputs(project, |input| match input {
        Input::Read(file) => !is_code(file),
        _ => true,
    });
    inputs.push(Input::UnseenReads);
    inputs
}

fn read_all(collection: &Collection, test: &Test, files: &[PathBuf]) -> Result<()> {
    for file in files {
        collection.read_for(&test.name, file)?;
    }
    Ok(())
}
