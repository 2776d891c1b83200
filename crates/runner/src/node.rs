//! What jest and vitest share: a test is a file, and both write the same JSON report.

use std::path::{Path, PathBuf};
use std::process::Command;

use ctsel_base::amount::Micros;
use ctsel_base::error::Result;
use ctsel_base::process::Call;
use ctsel_base::text;
use ctsel_base::trace::Stage;
use ctsel_core::index::Outcome;
use ctsel_core::index::relocate::bytes_of;
use ctsel_core::read::results::{Entry, time_of};
use serde::Deserialize;

use crate::batch::batches;
use crate::files::read_json;
use crate::project::Project;
use crate::results::{Ran, entry};
use crate::stage;
use crate::test::Test;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JsonReport {
    test_results: Vec<FileResult>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FileResult {
    name: PathBuf,
    status: String,
    /// In milliseconds, as is `end_time`.
    start_time: Option<f64>,
    end_time: Option<f64>,
}

impl FileResult {
    fn outcome(&self) -> Outcome {
        match &*self.status {
            "failed" => Outcome::Failed,
            "skipped" | "pending" => Outcome::Skipped,
            _ => Outcome::Passed,
        }
    }

    fn time(&self) -> Option<Micros> {
        let milliseconds = self.end_time? - self.start_time?;
        time_of(milliseconds / 1000.0)
    }
}

/// A path below the nearest `node_modules` that has it.
pub(crate) fn installed(project: &Project, path: &str) -> Option<PathBuf> {
    project
        .folder
        .ancestors()
        .map(|folder| folder.join("node_modules").join(path))
        .find(|path| path.exists())
}

/// The project's own copy of a tool, or else the one on the `PATH`.
pub(crate) fn tool(project: &Project, name: &str) -> Command {
    let extension = if cfg!(windows) { ".cmd" } else { "" };
    let script = installed(project, &format!(".bin/{name}{extension}"));
    project.tool(&[script.unwrap_or_else(|| name.into())])
}

/// A test's name is its path from the working folder.
pub(crate) fn name_of(project: &Project, file: &Path) -> String {
    let relative = file.strip_prefix(&project.folder).unwrap_or(file);
    text::from_bytes(&bytes_of(relative))
}

/// One test for each of these files, sorted.
pub(crate) fn tests_of(project: &Project, mut files: Vec<PathBuf>) -> Vec<Test> {
    files.sort();
    files.dedup();
    files.iter().map(|file| test_of(project, file)).collect()
}

fn test_of(project: &Project, file: &Path) -> Test {
    let selector = vec![file.to_string_lossy().into_owned()];
    Test::new(name_of(project, file), selector).in_file(Some(project.relative(file)))
}

/// A test's file, as its runner listed it.
pub(crate) fn path_of(test: &Test) -> &str {
    &test.place.selector[0]
}

/// Runs the tests, in as many starts as their paths need. `command_for` gets the tests of one start,
/// and the path at which it should write its report.
pub(crate) fn run_in_batches(
    project: &Project,
    chosen: &[&Test],
    tool_name: &str,
    install_hint: &str,
    command_for: impl Fn(&[&Test], &Path) -> Command,
) -> Result<Ran> {
    let _stage = Stage::start(stage::RUNNING);
    let mut ran = Ran::default();
    for tests in batches(chosen, |test| path_of(test).len()) {
        let folder = project.fresh_folder("report")?;
        let report = folder.join(format!("{tool_name}.json"));
        let status = Call::new(&mut command_for(tests, &report), install_hint).show()?;
        ran.add(Ran::new(status, reported(project, &report)?));
    }
    Ok(ran)
}

/// The result of each file in a report. A runner that stopped early writes no report.
pub(crate) fn reported(project: &Project, report: &Path) -> Result<Vec<Entry>> {
    if !report.exists() {
        return Ok(Vec::new());
    }

    let report: JsonReport = read_json(report, "report of tests")?;
    let mut entries = Vec::new();
    for file in &report.test_results {
        let name = name_of(project, &file.name);
        entries.push(entry(&name, file.time(), file.outcome()));
    }
    Ok(entries)
}
