//! The files through which ctsel and a tracer talk: what to watch, and a log of events.
//!
//! An event is written before its thread goes on, so a log is whole when its command has ended.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use ctsel_base::error::Result;
use serde::{Deserialize, Serialize};

use crate::files::files_with_extension;

const SCOPE: &str = "scope.json";

/// What the tracers that log in one folder watch.
#[derive(Serialize, Deserialize)]
pub(super) struct Scope {
    /// Only the paths in these are logged.
    pub folders: Vec<PathBuf>,
    /// Whether asking where a link leads counts as looking for it. gcc asks that of each part of
    /// each header's path, which makes three quarters of its calls.
    pub sees_readlink: bool,
}

impl Scope {
    pub fn write(&self, folder: &Path) -> io::Result<()> {
        std::fs::write(folder.join(SCOPE), serde_json::to_vec(self)?)
    }
}

/// The kernel's id of a thread. That of a process's first thread is also the process's id.
pub(super) type Thread = u32;

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Event {
    /// The first event: this process is about to become the command.
    Start { thread: Thread, words: Vec<String> },
    /// The command runs, but with no tracer.
    Unwatched,
    /// A thread has done something.
    By(Thread, Action),
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Action {
    StartThread(Thread),
    Fork(Thread),
    Exec(Program),
    /// Its process ends by its own will.
    Exit,
    /// It is gone, for whatever reason.
    Vanish,
    MarkProcess(String),
    MarkThread(String),
    Touch(Access, PathBuf),
    /// It may have read something that could not be seen.
    Hide,
}

/// What a process has become.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Program {
    pub path: String,
    /// The value of the variable that gives a label.
    pub label: Option<String>,
}

/// What is done with a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Access {
    Read,
    List,
    Seek,
    /// It is changed, and some of what it held may remain.
    Change,
    /// It is made, or all that it held is replaced.
    Create,
}

/// A log that is being written.
pub(super) struct Log {
    pub path: PathBuf,
    file: File,
}

impl Log {
    pub fn create_in(folder: &Path) -> io::Result<Self> {
        let file = tempfile::Builder::new()
            .suffix(".log")
            .tempfile_in(folder)?;
        Self::open(&file.into_temp_path().keep()?)
    }

    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self {
            path: path.to_owned(),
            file: File::options().append(true).open(path)?,
        })
    }

    pub fn write(&mut self, event: &Event) -> io::Result<()> {
        let mut line = serde_json::to_vec(event)?;
        line.push(b'\n');
        self.file.write_all(&line)
    }

    pub fn scope(&self) -> io::Result<Scope> {
        let bytes = std::fs::read(self.path.with_file_name(SCOPE))?;
        Ok(serde_json::from_slice(&bytes)?)
    }
}

pub(super) fn logs_in(folder: &Path) -> Result<Vec<PathBuf>> {
    files_with_extension(folder, "log")
}

pub(super) fn read(log: &Path) -> io::Result<Vec<Event>> {
    let bytes = std::fs::read(log)?;
    let mut events = Vec::new();
    // The tracer of a daemon may be in the middle of a line.
    for line in bytes.lines_with_terminator() {
        if line.ends_with(b"\n") {
            events.push(serde_json::from_slice(line).unwrap_or(Event::Unwatched));
        }
    }
    Ok(events)
}
