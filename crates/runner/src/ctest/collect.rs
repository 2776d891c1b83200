//! Records every test in one run of CTest, in a coverage build. `GCOV_PREFIX` sends each test's
//! counters to a folder of its own.

use std::path::PathBuf;

use ctsel_base::error::{Error, IoContext, Result};
use ctsel_base::process::Call;
use ctsel_base::term::Term;
use ctsel_base::trace::Stage;
use ctsel_core::read::results::Entry;
use foldhash::HashSet;
use itertools::Itertools;
use rayon::prelude::*;

use super::build::Build;
use super::gcov::Gcov;
use super::inputs::{Built, label_of};
use super::invoke::{INSTALL, Role, TEST_SCRIPT, set_property};
use super::list::{numbers_of, tests_of};
use super::listing::Listing;
use super::needs::Needs;
use super::outcomes::{passed_so_far, reported};
use crate::collection::Collection;
use crate::files::discard;
use crate::project::Project;
use crate::results::drop_interrupted;
use crate::stage;
use crate::test::Test;
use crate::watch::{LABEL, Watch};

/// The scratch folder that has a folder of counters for each test.
const COUNTERS: &str = "counters";

pub(super) fn collect(project: &Project, collection: &Collection) -> Result<()> {
    let (build, making) = Build::with_coverage(project)?;
    let gcov = Gcov::of(build.cache().compiler())?;
    // Listing may run the test programs, which would add to the counters that the build left.
    let built = Built::of(project, &build, making, &gcov)?;

    let listing = Listing::of(build.ctest(project))?;
    let needs = Needs::of(&listing);
    let tests = tests_of(&listing, &needs, &listing);
    collection.list(&tests);
    collection.tie(needs.ties());

    let counters = project.scratch(COUNTERS);
    std::fs::create_dir(&counters).in_file(&counters)?;
    separate_tests(project, &build, &listing, &tests)?;
    let watch = Watch::with_folders(project, &[build.real_folder(), counters])?;
    let mut entries = run_all(project, &build, &watch)?;

    let _stage = Stage::start(stage::READING_COVERAGE);
    built.record(project, collection, &tests, &needs, watch.read()?);
    let ended: HashSet<&String> = entries.iter().map(|entry| &entry.name).collect();
    let served = needs.served_by_fixtures();
    collection.progress.start(ended.len() as u64);
    tests
        .par_iter()
        .filter(|test| ended.contains(&test.name))
        .try_for_each(|test| {
            let served = served.get(test.name.as_str());
            read_counters(
                project,
                collection,
                &gcov,
                test,
                served.map_or(&[], Vec::as_slice),
            )
        })?;

    drop_interrupted(&mut entries);
    collection.record(entries);
    Ok(())
}

fn counters_folder(project: &Project, test: &Test) -> PathBuf {
    project.scratch(COUNTERS).join(label_of(test))
}

/// Adds `GCOV_PREFIX` and a label to each test's environment, at the end of the script that declares
/// the tests.
fn separate_tests(
    project: &Project,
    build: &Build,
    listing: &Listing,
    tests: &[Test],
) -> Result<()> {
    let script = build.test_folder.join(TEST_SCRIPT);
    let Ok(mut text) = std::fs::read_to_string(&script) else {
        return Err(Error::Runner(format!(
            "the build has no tests; pass the option that turns them on, as in \
             `{} -DBUILD_TESTING=ON`",
            Term::RunnerArgs
        )));
    };

    for test in tests {
        // The property is replaced as a whole, so the test's own variables are given again.
        let own = listing.declarations[numbers_of(test)[0] - 1].environment();
        let mut variables = own.map(|item| item.replace(';', "\\;")).collect_vec();
        let counters = counters_folder(project, test);
        variables.push(format!("GCOV_PREFIX={}", counters.display()));
        variables.push(format!("{LABEL}={}", label_of(test)));

        text += &set_property(&test.name, "ENVIRONMENT", &variables.join(";"));
    }
    std::fs::write(&script, text).in_file(&script)
}

fn run_all(project: &Project, build: &Build, watch: &Watch) -> Result<Vec<Entry>> {
    let _stage = Stage::start(stage::RUNNING);
    let report = project.junit_report();
    let mut ctest = build.ctest(project).without(Role::StopOnFailure);
    ctest.command.arg("--output-junit").arg(&report);
    Call::new(&mut watch.wrap(ctest.finish()), INSTALL).show_progress()?;

    if report.exists() {
        reported(project, &build.test_folder)
    } else {
        Ok(passed_so_far(&build.test_folder))
    }
}

/// Counts a test's lines for it, and for each test whose fixture it provides.
fn read_counters(
    project: &Project,
    collection: &Collection,
    gcov: &Gcov,
    test: &Test,
    served: &[&str],
) -> Result<()> {
    let counters = counters_folder(project, test);
    let mut writer = collection.writer();
    // An error waits until the writer is emptied, since the next test takes it over.
    let reading = gcov.read(&counters, &mut writer);

    let hits = writer.take();
    for user in served {
        writer.submit(user, hits.clone());
    }
    writer.submit(&test.name, hits);

    discard(&counters);
    collection.progress.advance(1);
    reading
}
