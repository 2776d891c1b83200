//! Starts the user's commands.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use ctsel_base::amount::Micros;
use ctsel_base::error::{Error, Result};
use ctsel_base::process::{self, is_interrupted};
use ctsel_base::term::Term;
use ctsel_core::index::Outcome;
use ctsel_core::read::results::Entry;
use itertools::Itertools;

use crate::project::Project;
use crate::results::entry;
use crate::settings::Settings;
use crate::test::Test;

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

/// What to do if one of the commands is not found.
pub(super) fn install_hint() -> String {
    format!("check {} and {}", Term::ListCommand, Term::RunCommand)
}

/// One test at a time, unless the user says that their tests can run side by side.
pub(super) fn jobs(project: &Project) -> Option<usize> {
    project.settings.jobs.or(Some(1))
}

/// The command that prints the tests.
pub(super) fn list_command(project: &Project) -> Result<Command> {
    check_commands(&project.settings)?;
    Ok(process::command(&project.settings.list_command))
}

/// Where the test at this position of a run may write its coverage, as a file or a folder.
pub(super) fn coverage_path(project: &Project, position: usize) -> PathBuf {
    project.scratch(format!("coverage-{position}"))
}

/// The command that runs one test.
pub(super) fn test_command(project: &Project, test: &Test, coverage: &Path) -> Result<Command> {
    let settings = &project.settings;
    check_commands(settings)?;

    let words = settings.run_command.iter();
    let words = words.map(|word| fill_in(word, &test.name, coverage));
    let mut command = project.test_command(&words.collect_vec());
    command
        .args(&settings.args)
        .env("CTSEL_TEST", &test.name)
        .env("CTSEL_COVERAGE", coverage);
    Ok(command)
}

/// The result of a test whose command has ended. A test that an interruption stopped has none.
pub(super) fn result_of(test: &Test, status: ExitStatus, time: Micros) -> Option<Entry> {
    let outcome = match status.code() {
        Some(0) => Outcome::Passed,
        Some(SKIPPED) => Outcome::Skipped,
        _ if is_interrupted() => return None,
        _ => Outcome::Failed,
    };
    Some(entry(&test.name, Some(time), outcome))
}

/// Replaces the placeholders in a word, but none that the test's name or the path happens to hold.
fn fill_in(word: &str, test: &str, coverage: &Path) -> String {
    word.split("{test}")
        .map(|part| part.replace("{coverage}", &coverage.to_string_lossy()))
        .join(test)
}

fn check_commands(settings: &Settings) -> Result<()> {
    let list = Term::ListCommand;
    let run = Term::RunCommand;

    if settings.list_command.is_empty() || settings.run_command.is_empty() {
        return Err(Error::usage(format!(
            "the `command` runner needs {list} and {run}\n  hint: for example \
             {list} './suite --list' {run} './suite {{test}} --lcov {{coverage}}'"
        )));
    }
    if shell_script(&settings.run_command).is_some_and(|script| script.contains("{test}")) {
        return Err(Error::usage(format!(
            "{run} would let a shell read a test's name as code; write \"$CTSEL_TEST\" for {{test}}"
        )));
    }
    Ok(())
}

/// The word that a shell would read as code, as in `sh -c SCRIPT`.
fn shell_script(words: &[String]) -> Option<&String> {
    words
        .iter()
        .skip_while(|word| !is_shell(word))
        .skip_while(|word| !is_script_flag(word))
        .nth(1)
}

fn is_shell(word: &str) -> bool {
    let stem = Path::new(word).file_stem();
    stem.is_some_and(|stem| SHELLS.iter().any(|shell| stem == *shell))
}

/// Whether a shell takes a script after this word, as after `-c`, `-euc`, `/C` or `-Command`.
fn is_script_flag(word: &str) -> bool {
    let is_short_flag = word.starts_with(['-', '/']) && word.len() <= 8;
    word == "-Command" || (is_short_flag && word.ends_with(['c', 'C']))
}
