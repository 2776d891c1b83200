//! The user's own commands: one that lists the tests, and one that runs a single test.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use ctsel_base::amount::Micros;
use ctsel_base::error::{Error, Result};
use ctsel_base::open::read_text;
use ctsel_base::process::{Call, is_interrupted, side_by_side};
use ctsel_base::{process, text};
use ctsel_core::index::{Outcome, Place};
use ctsel_core::read::results::Entry;
use itertools::Itertools;

use super::{Collection, Project, Ran, Runner, Test, entry, files_in};

const INSTALL: &str = "check --list-command and --run-command";
const SHELLS: &[&str] = &[
    "sh",
    "bash",
    "dash",
    "zsh",
    "ksh",
    "fish",
    "cmd",
    "powershell",
    "pwsh",
];
/// The status with which a test says that it was skipped, as in Automake.
const SKIPPED: i32 = 77;

pub(super) struct Commands;

fn words(project: &Project) -> Result<(&[String], &[String])> {
    let (list, run) = (
        &project.settings.list_command,
        &project.settings.run_command,
    );
    if list.is_empty() || run.is_empty() {
        return Err(Error::usage(
            "the `command` runner needs --list-command and --run-command\n  hint: for example \
             --list-command './suite --list' --run-command './suite {test} --lcov {coverage}'",
        ));
    }
    let is_shell = |word: &String| {
        Path::new(word)
            .file_stem()
            .is_some_and(|stem| SHELLS.iter().any(|shell| stem == *shell))
    };
    let takes_script = |word: &String| {
        word.starts_with(['-', '/'])
            && word.len() <= 8
            && (word.ends_with(['c', 'C']) || word == "-Command")
    };
    let script = run
        .iter()
        .skip_while(|word| !is_shell(word))
        .skip_while(|word| !takes_script(word))
        .nth(1);
    if script.is_some_and(|script| script.contains("{test}")) {
        return Err(Error::usage(
            "--run-command would let a shell read a test's name as code; write \"$CTSEL_TEST\" for {test}",
        ));
    }
    Ok((list, run))
}

/// The command for one test, which may write its coverage to a file or folder at `coverage`.
fn one_test(project: &Project, test: &Test, coverage: &Path) -> Result<Command> {
    let fill = |word: &String| {
        word.split("{test}")
            .map(|part| part.replace("{coverage}", &coverage.to_string_lossy()))
            .join(&test.name)
    };
    let mut command = project.prepared(process::command(
        &words(project)?.1.iter().map(fill).collect_vec(),
    ));
    command
        .args(&project.settings.args)
        .env("CTSEL_TEST", &test.name)
        .env("CTSEL_COVERAGE", coverage);
    Ok(command)
}

fn ended(test: &Test, status: std::process::ExitStatus, time: Micros) -> Option<Entry> {
    let outcome = match status.code() {
        Some(0) => Outcome::Passed,
        Some(SKIPPED) => Outcome::Skipped,
        _ if is_interrupted() => return None,
        _ => Outcome::Failed,
    };
    Some(entry(&test.name, Some(time), outcome))
}

impl Runner for Commands {
    fn list(&self, project: &Project) -> Result<Vec<Test>> {
        let listing =
            Call(&mut process::command(words(project)?.0), INSTALL).output("listing the tests")?;
        let listing = read_text(&project.write("listing", listing)?)?;
        let names = listing
            .lines()
            .filter(|line| !line.trim_ascii().is_empty())
            .map(String::from)
            .unique();
        Ok(names
            .map(|name| Test {
                place: Place {
                    selector: vec![name.clone()],
                    ..Place::default()
                },
                name,
            })
            .collect())
    }

    fn run(&self, project: &Project, chosen: &[&Test], _: &[Test]) -> Result<Ran> {
        let entries = side_by_side(chosen, project.settings.jobs.or(Some(1)), |at, test| {
            let (coverage, start) = (project.scratch(format!("coverage-{at}")), Instant::now());
            let status = Call(&mut one_test(project, test, &coverage)?, INSTALL).show()?;
            discard(&coverage);
            Ok(ended(
                test,
                status,
                Micros(start.elapsed().as_micros() as u64),
            ))
        });
        let entries = entries?.into_iter().flatten().collect_vec();
        Ok(Ran {
            failed: entries.iter().any(|entry| entry.outcome == Outcome::Failed),
            entries,
        })
    }

    fn collect(&self, project: &Project, collection: &Collection) -> Result<()> {
        let tests = self.list(project)?;
        collection.list(&tests);
        collection.progress.start(tests.len() as u64);
        let collect_one = |at, test: &Test| {
            let coverage = project.scratch(format!("coverage-{at}"));
            let run = Call(&mut one_test(project, test, &coverage)?, INSTALL).capture()?;
            let Some(entry) = ended(test, run.status, run.time) else {
                return Ok(());
            };
            let read = files_in(&coverage)?
                .iter()
                .try_for_each(|file| collection.read(file, Some(&test.name)));
            discard(&coverage);
            collection.progress.advance(1);
            match read {
                // Hours of other tests are worth more than a prompt error.
                Err(error) => collection.missed_some(format!(
                    "`{}` is left out: {error}",
                    text::printable(&test.name)
                )),
                Ok(()) => collection.record([entry]),
            }
            Ok(())
        };
        side_by_side(&tests, project.settings.jobs.or(Some(1)), collect_one).map(drop)
    }
}

/// Frees the disk early. The scratch folder goes in the end anyway.
pub(super) fn discard(path: &Path) {
    let _ = std::fs::remove_file(path).or_else(|_| std::fs::remove_dir_all(path));
}
