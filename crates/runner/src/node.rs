//! What jest and vitest share: a test is a file, and both write the same JSON report.

use std::path::{Path, PathBuf};
use std::process::Command;

use ctsel_base::error::{IoContext, Result};
use ctsel_base::{json, text};
use ctsel_core::index::relocate::bytes_of;
use ctsel_core::index::{Outcome, Place};
use ctsel_core::read::results::{Entry, time_of};
use itertools::Itertools;
use serde::Deserialize;

use super::{Project, Test, entry};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    test_results: Vec<File>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    name: PathBuf,
    status: String,
    start_time: Option<f64>,
    end_time: Option<f64>,
}

/// A path below the nearest `node_modules` that has it.
pub(super) fn installed(project: &Project, path: &str) -> Option<PathBuf> {
    project
        .folder
        .ancestors()
        .map(|folder| folder.join("node_modules").join(path))
        .find(|path| path.exists())
}

pub(super) fn tool(project: &Project, name: &str) -> Command {
    let script = format!(".bin/{name}{}", if cfg!(windows) { ".cmd" } else { "" });
    project.tool(&[installed(project, &script).unwrap_or_else(|| name.into())])
}

/// A test's name is its path from the working folder.
pub(super) fn name_of(project: &Project, file: &Path) -> String {
    text::from_bytes(&bytes_of(
        file.strip_prefix(&project.folder).unwrap_or(file),
    ))
}

pub(super) fn by_file(project: &Project, files: Vec<PathBuf>) -> Vec<Test> {
    let test = |file: PathBuf| Test {
        name: name_of(project, &file),
        place: Place {
            runner: String::new(),
            selector: vec![file.to_string_lossy().into_owned()],
            file: Some(project.relative(&file)),
            class: None,
        },
    };
    files.into_iter().sorted().dedup().map(test).collect()
}

pub(super) fn reported(project: &Project, report: &Path) -> Result<Vec<Entry>> {
    if !report.exists() {
        return Ok(Vec::new());
    }
    let files = json::parse::<Report>(
        report,
        "report of tests",
        &std::fs::read(report).in_file(report)?,
    )?
    .test_results;
    let entries = files.into_iter().map(|file| {
        let outcome = match &*file.status {
            "failed" => Outcome::Failed,
            "skipped" | "pending" => Outcome::Skipped,
            _ => Outcome::Passed,
        };
        let time = file
            .start_time
            .zip(file.end_time)
            .and_then(|(start, end)| time_of((end - start) / 1000.0));
        entry(&name_of(project, &file.name), time, outcome)
    });
    Ok(entries.collect())
}
