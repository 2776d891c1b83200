//! Starts vitest, for exactly the files that are wanted.

use std::path::Path;
use std::process::Command;

use foldhash::HashSet;
use itertools::Itertools;

use crate::node;
use crate::project::Project;
use crate::test::Test;

pub(super) const INSTALL: &str = "run `npm install`, or `npm install --save-dev vitest`";

/// One of vitest's commands, such as `list`.
pub(super) fn vitest(project: &Project, verb: &str) -> Command {
    let mut command = node::tool(project, "vitest");
    command.arg(verb);
    command
}

/// `vitest run` for `tests` and no others of `listed`, with a JSON report at `report`.
///
/// vitest takes each path as a filter, and runs every file that has it as a part of its own path.
/// So the other files that any filter would match are excluded by name.
pub(super) fn run_command(
    project: &Project,
    tests: &[&Test],
    listed: &[Test],
    report: &Path,
) -> Command {
    let args = without_filters(&project.settings.args);
    let mut command = vitest(project, "run");
    command.args(tests.iter().map(|test| node::path_of(test)));
    command.args(&args);

    for other in also_matched(tests, &args, listed) {
        command.arg(format!("--exclude={}", escape_glob(&other.name)));
    }

    command.args(["--reporter=default", "--reporter=json"]);
    command.arg(format!("--outputFile.json={}", report.display()));
    command
}

fn is_flag(arg: &str) -> bool {
    arg.starts_with('-')
}

/// The user's arguments without those that are surely filters, whose files vitest would add. A word
/// after a flag stays, since it may be that flag's value.
fn without_filters(args: &[String]) -> Vec<&str> {
    let mut kept = Vec::new();
    let mut may_be_value = false;
    for arg in args {
        if is_flag(arg) || may_be_value {
            kept.push(arg.as_str());
        }
        may_be_value = is_flag(arg) && !arg.contains('=');
    }
    kept
}

/// The listed tests besides `tests` that vitest may run when it gets their paths and `args`.
fn also_matched<'a>(tests: &[&Test], args: &[&str], listed: &'a [Test]) -> Vec<&'a Test> {
    let mut filters = tests
        .iter()
        .map(|test| test.name.to_lowercase())
        .collect_vec();
    for word in args.iter().filter(|arg| !is_flag(arg)) {
        filters.push(word.trim_start_matches("./").to_lowercase());
    }

    let wanted: HashSet<&String> = tests.iter().map(|test| &test.name).collect();
    let mut matched = Vec::new();
    for other in listed.iter().filter(|other| !wanted.contains(&other.name)) {
        let name = other.name.to_lowercase();
        if filters.iter().any(|filter| name.contains(filter)) {
            matched.push(other);
        }
    }
    matched
}

/// The pattern that matches only this path.
fn escape_glob(path: &str) -> String {
    let mut pattern = String::new();
    for character in path.chars() {
        if "*?[]{}()!+@|".contains(character) {
            pattern.push('\\');
        }
        pattern.push(character);
    }
    pattern
}
