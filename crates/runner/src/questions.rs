//! Lets a hook inside a runner ask which of its tests to run, so that one start lists and runs.
//!
//! They talk through files, which every language and platform has, in the folder that
//! `CTSEL_QUESTIONS` names:
//!
//! 1. The hook writes its listing as it would to [the log](crate::event), one JSON object a line,
//!    and renames the file to `NAME.question`. `NAME` is any that no other question has.
//! 2. It waits until `NAME.answer` exists. That has a line for each test to run, in order: the
//!    test's line number in the question, counted from 0.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use bstr::ByteSlice;
use ctsel_base::error::{IoContext, Result};
use ctsel_base::json;
use ctsel_base::process::Call;
use foldhash::HashMap;
use itertools::Itertools;

use crate::event::Event;
use crate::files::{discard, files_in};
use crate::project::Project;
use crate::test::Test;

/// How long a question may lie unseen.
const PAUSE: Duration = Duration::from_millis(10);
/// The same once the tests run, for a hook that asks only as its process starts.
const LONG_PAUSE: Duration = Duration::from_millis(100);

/// Runs `command` on ctsel's stdout and stderr, and answers its hook with what `choose` picks from
/// each listing. If that fails, the hook is told to run nothing, and the error is returned.
pub(crate) fn show_and_answer(
    project: &Project,
    command: &mut Command,
    install_hint: &str,
    choose: impl Fn(&[Test]) -> Result<Vec<&Test>>,
) -> Result<ExitStatus> {
    answer(project, command, install_hint, PAUSE, choose)
}

/// The same for a hook that asks once in each process, which needs fewer looks after that.
pub(crate) fn show_and_answer_at_start(
    project: &Project,
    command: &mut Command,
    install_hint: &str,
    choose: impl Fn(&[Test]) -> Result<Vec<&Test>>,
) -> Result<ExitStatus> {
    answer(project, command, install_hint, LONG_PAUSE, choose)
}

fn answer(
    project: &Project,
    command: &mut Command,
    install_hint: &str,
    pause_after_first: Duration,
    choose: impl Fn(&[Test]) -> Result<Vec<&Test>>,
) -> Result<ExitStatus> {
    let folder = project.fresh_folder("questions")?;
    command.env("CTSEL_QUESTIONS", &folder);

    let (sender, ending) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(move || sender.send(Call::new(command, install_hint).show_untimed()));

        let mut answered = Ok(());
        let mut pause = PAUSE;
        loop {
            match ending.recv_timeout(pause) {
                Ok(status) => return answered.and(status),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    unreachable!("the thread sends before it ends")
                }
            }
            for question in open_questions(&folder) {
                let lines = answered.and_then(|()| pick(project, &question, &choose));
                let written = write_answer(&question, lines.as_deref().unwrap_or_default());
                answered = lines.and(written);
                pause = pause_after_first;
            }
        }
    })
}

fn open_questions(folder: &Path) -> Vec<PathBuf> {
    // The hook may rename a file while the folder is read. The next look finds it.
    let mut files = files_in(folder).unwrap_or_default();
    files.retain(|file| file.extension().is_some_and(|ending| ending == "question"));
    files
}

/// The lines of a question whose tests are to run. A test that is listed twice runs twice.
fn pick(
    project: &Project,
    question: &Path,
    choose: impl Fn(&[Test]) -> Result<Vec<&Test>>,
) -> Result<Vec<usize>> {
    let mut listed = Vec::new();
    let mut lines_of: HashMap<String, Vec<usize>> = HashMap::default();
    let listing = std::fs::read(question).in_file(question)?;
    for (number, line) in listing.lines().enumerate() {
        let event: Event = json::parse(question, "list of tests", line)?;
        let lines = lines_of.entry(event.test.clone()).or_default();
        if lines.is_empty() {
            listed.push(event.to_test(project));
        }
        lines.push(number);
    }

    let chosen = choose(&listed)?;
    let lines = chosen.iter().flat_map(|test| &lines_of[&test.name]);
    Ok(lines.copied().collect())
}

fn write_answer(question: &Path, lines: &[usize]) -> Result<()> {
    discard(question);
    let draft = question.with_extension("answering");
    let text = lines.iter().map(|line| format!("{line}\n")).join("");
    std::fs::write(&draft, text).in_file(&draft)?;
    std::fs::rename(&draft, question.with_extension("answer")).in_file(&draft)
}

/// The answer that runs `chosen`, as far as the listing has them.
pub(crate) fn pick_named<'t>(chosen: &[&Test], listed: &'t [Test]) -> Vec<&'t Test> {
    let by_name: HashMap<&String, &Test> = listed.iter().map(|test| (&test.name, test)).collect();
    let found = chosen.iter().filter_map(|test| by_name.get(&test.name));
    found.copied().collect()
}
