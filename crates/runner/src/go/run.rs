//! Runs chosen tests with `go test`.

use std::fs::File;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;

use ctsel_base::error::{IoContext, Result};
use ctsel_base::process::{Call, is_interrupted};
use ctsel_base::trace::Stage;
use ctsel_base::warnings::Warnings;
use ctsel_core::index::Outcome;
use ctsel_core::read::results::{Entry, fold_subtests, read_reports};
use foldhash::HashSet;

use super::filter::Filter;
use super::invoke::{Arguments, Flag, INSTALL, Kind};
use super::output::{Shown, Told, follow};
use super::packages::{function_of, package_of};
use super::starts::{Start, by_packages, in_exact_order};
use crate::project::Project;
use crate::results::{Ran, entry};
use crate::stage;
use crate::test::Test;

pub(super) fn run(project: &Project, chosen: &[&Test], listed: &[Test]) -> Result<Ran> {
    let _stage = Stage::start(stage::RUNNING);
    let arguments = Arguments::of(project)?;
    let filter = Filter::of(&arguments)?;
    let starts = if project.settings.exact_order {
        in_exact_order(chosen, listed)
    } else {
        by_packages(chosen, listed)
    };

    let mut ran = Ran::default();
    for start in starts.iter().take_while(|_| !is_interrupted()) {
        let command = go_test(project, &arguments, &filter, start);
        let (status, told) = run_and_follow(project, command, shown(project, &arguments))?;
        ran.add(Ran::new(status, entries_of(project, start, chosen, &told)?));
        if ran.failed && arguments.is_on("failfast") {
            break;
        }
    }
    Ok(ran)
}

fn go_test(project: &Project, arguments: &Arguments, filter: &Filter, start: &Start) -> Command {
    let mut command = arguments.command(project, "test");
    for package in &start.packages {
        command.args(arguments.words_for(package));
    }
    // A result from Go's cache would have the time of another run.
    command.args(["-json", "-count=1"]);
    command.arg("-run");
    command.arg(filter.pattern_for(start.functions.iter().copied()));

    for kind in [Kind::Tool, Kind::Tests, Kind::Extras] {
        // `-json` sets the test program's `-v` in its own way.
        let flags = arguments.flags(kind).filter(|flag| flag.name != "v");
        command.args(flags.map(Flag::word));
    }
    command.arg("-args").args(&arguments.for_tests);
    command
}

fn shown(project: &Project, arguments: &Arguments) -> Shown {
    if project.is_silent {
        Shown::Nothing
    } else if arguments.is_on("json") {
        Shown::Json
    } else if arguments.is_on("v") {
        Shown::AllText
    } else {
        Shown::Failures
    }
}

fn run_and_follow(
    project: &Project,
    mut command: Command,
    shown: Shown,
) -> Result<(ExitStatus, Told)> {
    let path = project.scratch("events");
    command.stdin(Stdio::null());
    command.stdout(File::create(&path).in_file(&path)?);
    let events = File::open(&path).in_file(&path)?;

    let (running, is_growing) = mpsc::channel();
    let follower = std::thread::spawn(move || follow(events, is_growing, shown));
    let status = Call::new(&mut command, INSTALL).show();
    drop(running);

    let told = follower.join().expect("following a file does not panic");
    Ok((status?, told.in_file(&path)?))
}

/// The results of a start's top-level tests.
fn entries_of(
    project: &Project,
    start: &Start,
    chosen: &[&Test],
    told: &Told,
) -> Result<Vec<Entry>> {
    // Output that is no report gives no results, and tests without a result fail the run.
    let report = project.write("report.json", &told.report)?;
    let mut entries = Vec::new();
    for mut report in read_reports(&report, &Warnings::default()).unwrap_or_default() {
        // Go leaves parallel subtests out of their parent's time.
        fold_subtests(&mut report.entries, &[]);
        for found in &report.entries {
            entries.push(entry(&found.key(), found.time, found.outcome));
        }
    }
    let names: HashSet<&String> = chosen.iter().map(|test| &test.name).collect();
    entries.retain(|entry| names.contains(&entry.name));

    for test in chosen {
        let is_idle = told.idle_packages.contains(package_of(test));
        if is_idle && start.functions.contains(function_of(test)) {
            entries.push(entry(&test.name, None, Outcome::Skipped));
        }
    }
    Ok(entries)
}
