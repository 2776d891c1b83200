//! Records every test in one run of CTest, in a coverage build. `GCOV_PREFIX` sends each test's
//! counters to a folder of its own.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use ctsel_base::error::{Error, IoContext, Result};
use ctsel_base::process::Call;
use ctsel_base::term::Term;
use ctsel_base::trace::Stage;
use ctsel_core::index::Outcome;
use ctsel_core::read::results::{Entry, time_of};
use foldhash::HashSet;
use itertools::Itertools;
use rayon::prelude::*;

use super::build::{Purpose, compiler_of, own_build};
use super::gcov::Gcov;
use super::invoke::{INSTALL, ctest, reported};
use super::list::{Listing, numbers_of};
use crate::collection::Collection;
use crate::files::{children_of, discard};
use crate::project::Project;
use crate::results::{drop_interrupted, entry};
use crate::stage;
use crate::test::Test;

pub(super) fn collect(project: &Project, collection: &Collection) -> Result<()> {
    let build = own_build(project, Purpose::Coverage)?;
    let gcov = Gcov::of(&compiler_of(&build))?;

    let listing = Listing::of(project, &build, &[])?;
    let tests = listing.tests();
    collection.list(&tests);
    // GoogleTest's name for tests whose child process must crash.
    let crashing = tests.iter().filter(|test| test.name.contains("DeathTest"));
    collection.lost_lines(crashing.map(|test| test.name.clone()));

    separate_counters(project, &build, &listing, &tests)?;
    let mut entries = run_all(project, &build)?;

    let _stage = Stage::start(stage::READING_COVERAGE);
    let ended: HashSet<&String> = entries.iter().map(|entry| &entry.name).collect();
    collection.progress.start(ended.len() as u64);
    tests
        .par_iter()
        .filter(|test| ended.contains(&test.name))
        .try_for_each(|test| read_counters(project, collection, &gcov, &listing, test))?;

    drop_interrupted(&mut entries);
    collection.record(entries);
    Ok(())
}

fn counters_folder(project: &Project, test: &Test) -> PathBuf {
    project.scratch("counters").join(&numbers_of(test)[0])
}

/// Adds `GCOV_PREFIX` to each test's environment, at the end of the script that declares the tests.
fn separate_counters(
    project: &Project,
    build: &Path,
    listing: &Listing,
    tests: &[Test],
) -> Result<()> {
    let script = build.join("CTestTestfile.cmake");
    let Ok(mut text) = std::fs::read_to_string(&script) else {
        return Err(Error::Runner(format!(
            "the build has no tests; pass the option that turns them on, as in \
             `{} -DBUILD_TESTING=ON`",
            Term::RunnerArgs
        )));
    };

    for test in tests {
        // The property is replaced as a whole, so the test's own variables are given again.
        let own = listing.declaration_of(test).environment();
        let mut variables = own.map(|item| item.replace(';', "\\;")).collect_vec();
        let counters = counters_folder(project, test);
        variables.push(format!("GCOV_PREFIX={}", counters.display()));

        text += &format!(
            "\nset_tests_properties({} PROPERTIES ENVIRONMENT {})",
            quoted(&test.name),
            quoted(&variables.join(";"))
        );
    }
    text.push('\n');
    std::fs::write(&script, text).in_file(&script)
}

/// Text as one argument in CMake's language.
fn quoted(text: &str) -> String {
    let escaped = text
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('$', "\\$");
    format!("\"{escaped}\"")
}

fn run_all(project: &Project, build: &Path) -> Result<Vec<Entry>> {
    let _stage = Stage::start(stage::RUNNING);
    let report = project.junit_report();
    let mut command = ctest(project, build);
    if let Some(jobs) = project.settings.jobs {
        command.arg(format!("-j{jobs}"));
    }
    command.arg("--output-junit").arg(&report);
    Call::new(&mut command, INSTALL).show_progress()?;

    if report.exists() {
        reported(project)
    } else {
        Ok(passed_so_far(build))
    }
}

/// Counts a test's lines for it, and for each test whose fixture it provides.
fn read_counters(
    project: &Project,
    collection: &Collection,
    gcov: &Gcov,
    listing: &Listing,
    test: &Test,
) -> Result<()> {
    let counters = counters_folder(project, test);
    let mut writer = collection.writer();
    // An error waits until the writer is emptied, since the next test takes it over.
    let reading = gcov.read(&counters, &mut writer);

    let hits = writer.take();
    for served in listing.served_by(test) {
        writer.submit(served, hits.clone());
    }
    writer.submit(&test.name, hits);

    discard(&counters);
    collection.progress.advance(1);
    reading
}

/// An interrupted CTest writes no report, but its log has the tests that ended. Each ends so:
///
/// ```text
/// Test time =   0.01 sec
/// ----------------------------------------------------------
/// Test Passed.
/// "NAME" end time: Jan 02 16:21 UTC
/// ```
fn passed_so_far(build: &Path) -> Vec<Entry> {
    let mut log = String::new();
    for file in children_of(&build.join("Testing/Temporary")) {
        let name = file.file_name();
        if name.to_string_lossy().starts_with("LastTest.log") {
            let bytes = std::fs::read(file.path()).unwrap_or_default();
            log.push_str(&bytes.to_str_lossy());
        }
    }

    let mut passed = Vec::new();
    for (time_line, _rule, verdict, end_line) in log.lines().tuple_windows() {
        if verdict == "Test Passed."
            && let Some(seconds) = logged_seconds(time_line)
            && let Some(name) = logged_name(end_line)
        {
            passed.push(entry(name, time_of(seconds), Outcome::Passed));
        }
    }
    passed
}

fn logged_seconds(line: &str) -> Option<f64> {
    let time = line.strip_prefix("Test time =")?.trim();
    time.strip_suffix("sec")?.trim().parse().ok()
}

fn logged_name(line: &str) -> Option<&str> {
    let (name, _) = line.strip_prefix('"')?.rsplit_once("\" end time:")?;
    Some(name)
}
