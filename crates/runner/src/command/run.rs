//! Runs the user's command once for each chosen test.

use std::time::Instant;

use ctsel_base::error::Result;
use ctsel_base::process::{Call, side_by_side, time_since};
use ctsel_base::trace::Stage;
use ctsel_core::index::Outcome;
use ctsel_core::read::results::Entry;
use itertools::Itertools;

use super::invoke::{coverage_path, install_hint, jobs, result_of, test_command};
use crate::files::discard;
use crate::project::Project;
use crate::results::Ran;
use crate::stage;
use crate::test::Test;

pub(super) fn run(project: &Project, chosen: &[&Test]) -> Result<Ran> {
    let _stage = Stage::start(stage::RUNNING);
    let results = side_by_side(chosen, jobs(project), |position, test| {
        run_test(project, position, test)
    })?;

    let entries = results.into_iter().flatten().collect_vec();
    let failed = entries.iter().any(|entry| entry.outcome == Outcome::Failed);
    Ok(Ran {
        failed,
        entries,
        ..Ran::default()
    })
}

fn run_test(project: &Project, position: usize, test: &Test) -> Result<Option<Entry>> {
    let coverage = coverage_path(project, position);
    let mut command = test_command(project, test, &coverage)?;

    let start = Instant::now();
    let status = Call::new(&mut command, &install_hint()).show()?;
    discard(&coverage);
    Ok(result_of(test, status, time_since(start)))
}
