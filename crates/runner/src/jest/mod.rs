//! jest, by test file. One run records every file, through a reporter that ctsel brings along.

use std::path::{Path, PathBuf};
use std::process::Command;

use ctsel_base::error::Result;
use ctsel_base::process::Call;
use ctsel_base::{json, process};
use ctsel_core::read::results::Entry;
use rayon::prelude::*;

use super::node::{self, by_file};
use super::{Collection, Event, Project, Ran, Runner, Test, batches};

const INSTALL: &str = "run `npm install`, or `npm install --save-dev jest`";

pub(super) struct Jest;

fn jest(project: &Project) -> Command {
    node::tool(project, "jest")
}

impl Runner for Jest {
    fn list(&self, project: &Project) -> Result<Vec<Test>> {
        let output = Call(
            jest(project)
                .args(&project.settings.args)
                .args(["--listTests", "--json"]),
            INSTALL,
        )
        .output("listing the tests")?;
        let last_line = output
            .trim_ascii_end()
            .rsplit(|&byte| byte == b'\n')
            .next()
            .unwrap_or_default();
        Ok(by_file(
            project,
            json::parse::<Vec<PathBuf>>(Path::new("jest --listTests"), "list of tests", last_line)?,
        ))
    }

    fn run(&self, project: &Project, chosen: &[&Test], _: &[Test]) -> Result<Ran> {
        let mut ran = Ran::default();
        for tests in batches(chosen, |test| test.place.selector[0].len()) {
            let report = project.fresh_folder("report")?.join("jest.json");
            let mut command = jest(project);
            command
                .args(&project.settings.args)
                .args(["--json", "--outputFile"])
                .arg(&report)
                .arg("--runTestsByPath");
            ran.failed |= !Call(
                command.args(tests.iter().map(|test| &test.place.selector[0])),
                INSTALL,
            )
            .show()?
            .success();
            ran.entries.extend(node::reported(project, &report)?);
        }
        Ok(ran)
    }

    fn collect(&self, project: &Project, collection: &Collection) -> Result<()> {
        let version =
            Call(jest(project).arg("--version"), INSTALL).output("asking jest for its version")?;
        // Older versions discard a file's coverage before any reporter of the user's sees it.
        if process::major_version(
            String::from_utf8_lossy(&version).trim_start_matches('v'),
            "",
        )
        .is_some_and(|major| major < 26)
        {
            return Err(process::missing(
                "jest 26 or later",
                "run `npm install --save-dev jest@latest`",
            ));
        }
        collection.list(&self.list(project)?);
        let (events, coverage) = (
            project.fresh_folder("events")?,
            project.fresh_folder("coverage")?,
        );
        let mut command = jest(project);
        command
            .args(&project.settings.args)
            .env("CTSEL_EVENTS", &events)
            .env("CTSEL_COVERAGE", &coverage);
        // With --ci, jest writes no snapshots.
        command.args([
            "--ci",
            "--bail=0",
            "--coverage",
            "--coverageReporters=none",
            "--coverageThreshold={}",
        ]);
        // V8's coverage reaches no reporter by file.
        command.arg("--coverageProvider=babel");
        command.args(
            project
                .settings
                .jobs
                .map(|jobs| format!("--maxWorkers={jobs}")),
        );
        command
            .arg("--coverageDirectory")
            .arg(project.scratch("merged"))
            .args(["--reporters=default", "--reporters"]);
        Call(
            command.arg(project.write("reporter.cjs", include_str!("reporter.cjs"))?),
            INSTALL,
        )
        .show_progress()?;
        Event::read_all(&events)?.par_iter().try_for_each(|event| {
            let name = node::name_of(project, Path::new(&event.test));
            event
                .coverage
                .iter()
                .try_for_each(|coverage| collection.read(coverage, Some(&name)))?;
            collection.record(event.entry().map(|entry| Entry { name, ..entry }));
            Ok(())
        })
    }
}
