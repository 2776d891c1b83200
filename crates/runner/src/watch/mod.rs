//! Sees which files a tree of processes reads, lists or looks for, and how each process ends.
//!
//! A watched command starts as `ctsel --watched FOLDER COMMAND`. In `wrapper`, that process gets a
//! tracer and becomes the command. The tracer, in `linux/`, writes a `log` in the folder, and
//! `ledger` books the log's events under labels.
//!
//! A process sets its label by looking for a path, which is never there:
//!
//! - `/.ctsel-mark/process/LABEL` holds for all its threads, and for the children that it starts.
//! - `/.ctsel-mark/thread/LABEL` holds for one thread, until an empty label clears it.
//!
//! A program also takes the value of the variable `CTSEL_WATCH_LABEL` as its label, if its parent had another.
//!
//! The first label is the empty one, and what is booked under `ignore` is dropped. A child that
//! sets no label may be a server, so it is also booked under the present label of its ancestor.

// Without a tracer, most of a log is never written.
#![cfg_attr(not(target_os = "linux"), allow(dead_code))]

mod ledger;
mod log;
mod seen;
pub mod wrapper;

#[cfg(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
#[path = "linux/mod.rs"]
mod system;
#[cfg(not(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
)))]
#[path = "unsupported.rs"]
mod system;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use ctsel_base::error::{IoContext, Result};
use ctsel_base::process;

use self::log::Scope;
pub(crate) use self::seen::{End, Process, Seen, input_path};
use crate::files::discard;
use crate::project::Project;

/// The variable that turns watching off, with the value 0.
const SWITCH: &str = "CTSEL_WATCH";

/// The variable with which a runner gives a label to a program that it starts.
pub(crate) const LABEL: &str = "CTSEL_WATCH_LABEL";

/// What was seen under each label.
pub(crate) type Labels = BTreeMap<String, Seen>;

/// Watches any number of commands.
pub(crate) struct Watch {
    /// Holds a log for each command.
    folder: PathBuf,
}

/// One watched command.
pub(crate) struct Run {
    /// The program and its arguments.
    pub words: Vec<String>,
    /// `None` if it ran unwatched.
    pub labels: Option<Labels>,
}

impl Watch {
    /// Sees the paths under the project's root.
    pub fn new(project: &Project) -> Result<Self> {
        Self::with_folders(project, &[])
    }

    /// Sees the paths in these folders too.
    pub fn with_folders(project: &Project, others: &[PathBuf]) -> Result<Self> {
        Self::with_scope(project, &scope_of(project, others))
    }

    /// The same for a build, at less cost to a compiler.
    pub fn of_build(project: &Project, build: PathBuf) -> Result<Self> {
        let scope = Scope {
            sees_readlink: false,
            ..scope_of(project, &[build])
        };
        Self::with_scope(project, &scope)
    }

    fn with_scope(project: &Project, scope: &Scope) -> Result<Self> {
        let folder = project.fresh_folder("watch")?;
        scope.write(&folder).in_file(&folder)?;
        Ok(Self { folder })
    }

    /// The words to put before a program. There are none where nothing can be watched.
    pub fn prefix(&self) -> Vec<String> {
        prefix_for(&self.folder)
    }

    /// The same command, watched. Its streams are not carried over, so set them afterwards.
    pub fn wrap(&self, command: Command) -> Command {
        let prefix = self.prefix();
        // A missing program must fail to start, so that the user is told how to install it.
        if prefix.is_empty() || !is_installed(&command) {
            return command;
        }

        let mut watched = process::command(&prefix);
        watched.arg(command.get_program()).args(command.get_args());
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => watched.env(name, value),
                None => watched.env_remove(name),
            };
        }
        if let Some(folder) = command.get_current_dir() {
            watched.current_dir(folder);
        }
        watched
    }

    /// Each command that has been started.
    pub fn read_each(&self) -> Result<Vec<Run>> {
        runs_in(&self.folder)
    }

    /// What all commands did, or `None` unless they were all watched.
    pub fn read(&self) -> Result<Option<Labels>> {
        Ok(merged(self.read_each()?))
    }

    /// The same, whatever the label.
    pub fn read_all(&self) -> Result<Option<Seen>> {
        Ok(self.read()?.as_ref().map(Seen::of_all))
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        discard(&self.folder);
    }
}

/// The words to put before a program, so that what it does under `root` is logged in a folder that
/// outlasts this run of ctsel.
pub(crate) fn lasting_prefix(folder: &Path, root: &Path) -> Result<Vec<String>> {
    let scope = Scope {
        folders: vec![root.to_owned()],
        sees_readlink: true,
    };
    scope.write(folder).in_file(folder)?;
    Ok(prefix_for(folder))
}

/// What was logged in such a folder, or `None` if the program ran unwatched.
pub(crate) fn read_lasting(folder: &Path) -> Result<Option<Seen>> {
    Ok(merged(runs_in(folder)?).as_ref().map(Seen::of_all))
}

fn scope_of(project: &Project, others: &[PathBuf]) -> Scope {
    let mut folders = vec![project.real_root.clone()];
    for other in others {
        let other = project.folder.join(other);
        folders.push(other.canonicalize().unwrap_or(other));
    }
    Scope {
        folders,
        sees_readlink: true,
    }
}

fn prefix_for(folder: &Path) -> Vec<String> {
    let is_off = std::env::var_os(SWITCH).is_some_and(|value| value == "0");
    match std::env::current_exe() {
        Ok(ctsel) if system::CAN_WATCH && !is_off => vec![
            ctsel.to_string_lossy().into_owned(),
            wrapper::WATCHED.to_owned(),
            folder.to_string_lossy().into_owned(),
        ],
        _ => Vec::new(),
    }
}

fn runs_in(folder: &Path) -> Result<Vec<Run>> {
    let mut runs = Vec::new();
    for file in log::logs_in(folder)? {
        let events = log::read(&file).in_file(&file)?;
        runs.extend(ledger::book(events));
    }
    Ok(runs)
}

fn merged(runs: Vec<Run>) -> Option<Labels> {
    let mut runs = runs.into_iter();
    let mut all = runs.next()?.labels?;
    for run in runs {
        for (label, seen) in run.labels? {
            all.entry(label).or_default().merge(&seen);
        }
    }
    Some(all)
}

fn is_installed(command: &Command) -> bool {
    let program = Path::new(command.get_program());
    if program.components().count() > 1 {
        let folder = command.get_current_dir().unwrap_or(Path::new(""));
        return folder.join(program).is_file();
    }
    let has_own_path = command.get_envs().any(|(name, _)| name == "PATH");
    has_own_path || process::find([program.to_string_lossy()]).is_some()
}
