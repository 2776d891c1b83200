//! vitest, by test file. It merges coverage before any hook sees it, so each file has a run of its own.

use std::path::{Path, PathBuf};
use std::process::Command;

use ctsel_base::error::{IoContext, Result};
use ctsel_base::process::{Call, side_by_side};
use ctsel_base::{json, process};
use ctsel_core::read::results::Entry;
use foldhash::HashSet;
use itertools::Itertools;
use serde::Deserialize;

use super::command::discard;
use super::node::{self, by_file};
use super::{Collection, Project, Ran, Runner, Test, batches};

const INSTALL: &str = "run `npm install`, or `npm install --save-dev vitest`";

pub(super) struct Vitest;

#[derive(Deserialize)]
struct Listed {
    file: PathBuf,
}

/// `vitest run` for exactly these files. vitest takes a path as a part of others, so those are excluded by name.
fn run_command(project: &Project, tests: &[&Test], listed: &[Test], report: &Path) -> Command {
    // vitest would add the files of the user's own filters. A word after a flag may be one, or else that flag's value.
    let is_flag = |arg: &str| arg.starts_with('-');
    let with_previous = [""]
        .into_iter()
        .chain(project.settings.args.iter().map(String::as_str))
        .tuple_windows();
    let args = with_previous
        .filter(|(previous, arg)| is_flag(arg) || is_flag(previous) && !previous.contains('='))
        .collect_vec();
    let mut command = node::tool(project, "vitest");
    command
        .arg("run")
        .args(tests.iter().map(|test| &test.place.selector[0]))
        .args(args.iter().map(|(_, arg)| arg));
    let wanted: HashSet<&String> = tests.iter().map(|test| &test.name).collect();
    let doubtful = args
        .iter()
        .filter(|(_, arg)| !is_flag(arg))
        .map(|(_, arg)| arg.trim_start_matches("./"));
    let parts = tests
        .iter()
        .map(|test| &*test.name)
        .chain(doubtful)
        .map(str::to_lowercase)
        .collect_vec();
    for other in listed.iter().filter(|other| !wanted.contains(&other.name)) {
        let name = other.name.to_lowercase();
        if parts.iter().any(|part| name.contains(part)) {
            command.arg(format!(
                "--exclude={}",
                other
                    .name
                    .chars()
                    .map(|c| if "*?[]{}()!+@|".contains(c) {
                        format!("\\{c}")
                    } else {
                        c.into()
                    })
                    .collect::<String>()
            ));
        }
    }
    command
        .args(["--reporter=default", "--reporter=json"])
        .arg(format!("--outputFile.json={}", report.display()));
    command
}

impl Runner for Vitest {
    fn list(&self, project: &Project) -> Result<Vec<Test>> {
        let file = project.scratch("list.json");
        let mut command = node::tool(project, "vitest");
        command
            .arg("list")
            .args(&project.settings.args)
            .arg("--filesOnly")
            .arg(format!("--json={}", file.display()));
        Call(&mut command, INSTALL).output("listing the tests")?;
        let listed: Vec<Listed> = json::parse(
            &file,
            "list of tests",
            &std::fs::read(&file).in_file(&file)?,
        )?;
        Ok(by_file(
            project,
            listed.into_iter().map(|listed| listed.file).collect(),
        ))
    }

    fn run(&self, project: &Project, chosen: &[&Test], listed: &[Test]) -> Result<Ran> {
        let mut ran = Ran::default();
        for tests in batches(chosen, |test| test.place.selector[0].len()) {
            let report = project.fresh_folder("report")?.join("vitest.json");
            ran.failed |= !Call(&mut run_command(project, tests, listed, &report), INSTALL)
                .show()?
                .success();
            ran.entries.extend(node::reported(project, &report)?);
        }
        Ok(ran)
    }

    fn collect(&self, project: &Project, collection: &Collection) -> Result<()> {
        let tests = self.list(project)?;
        let provider = ["v8", "istanbul"]
            .into_iter()
            .find(|name| node::installed(project, &format!("@vitest/coverage-{name}")).is_some());
        let provider = provider.ok_or_else(|| {
            process::missing(
                "a coverage provider",
                "run `npm install --save-dev @vitest/coverage-v8`",
            )
        })?;
        collection.list(&tests);
        collection.progress.start(tests.len() as u64);
        let collect_one = |_, test: &Test| {
            let folder = project.fresh_folder("file")?;
            let (report, coverage) = (folder.join("vitest.json"), folder.join("coverage"));
            let mut command = run_command(project, &[test], &tests, &report);
            command.args([
                "--coverage.enabled",
                "--coverage.reporter=json",
                "--coverage.reportOnFailure",
                "--coverage.all=false",
            ]);
            command
                .arg(format!("--coverage.provider={provider}"))
                .arg(format!(
                    "--coverage.reportsDirectory={}",
                    coverage.display()
                ));
            // With these, vitest writes no snapshot, threshold or cache into the project.
            command
                .args(["--coverage.thresholds.autoUpdate=false", "--no-cache"])
                .env("CI", "true")
                .env("NO_COLOR", "1");
            let ended = Call(&mut command, INSTALL).capture()?;
            let mut entries = node::reported(project, &report)?;
            entries.retain(|entry| entry.name == test.name);
            let coverage = coverage.join("coverage-final.json");
            if coverage.exists() && !entries.is_empty() {
                collection.read(&coverage, Some(&test.name))?;
                // The report leaves out the time to load the file.
                let loading = ended
                    .stdout
                    .split(|&byte| byte == b'\n')
                    .find_map(loading_time)
                    .unwrap_or_default();
                collection.record(entries.into_iter().map(|entry| Entry {
                    time: entry.time.map(|time| [time, loading].into_iter().sum()),
                    ..entry
                }));
            } else if !process::is_interrupted() {
                collection.missed_some(
                    ended
                        .failure(&format!("collecting {}", test.name))
                        .to_string(),
                );
            }
            discard(&folder);
            collection.progress.advance(1);
            Ok(())
        };
        side_by_side(&tests, project.settings.jobs, collect_one).map(drop)
    }
}

/// The sum of the steps before the tests, from a line like `Duration 1s (transform 9ms, setup 0ms, collect 20ms, ...)`.
fn loading_time(line: &[u8]) -> Option<ctsel_base::amount::Micros> {
    let steps = str::from_utf8(line)
        .ok()?
        .split_once("Duration")?
        .1
        .split_once('(')?
        .1
        .split([',', ')']);
    let is_loading =
        |step: &str| ["setup", "collect", "import", "environment", "prepare"].contains(&step);
    Some(
        steps
            .filter_map(|step| {
                step.trim()
                    .split_once(' ')
                    .filter(|(step, _)| is_loading(step))?
                    .1
                    .parse::<ctsel_base::amount::Micros>()
                    .ok()
            })
            .sum(),
    )
}
