//! The log that ctsel's own hooks inside a runner write: one JSON object a line.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use ctsel_base::error::{IoContext, Result};
use ctsel_base::json;
use ctsel_core::index::Outcome;
use ctsel_core::read::results::{Entry, time_of};
use itertools::Itertools;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::files::files_in;
use crate::project::Project;
use crate::results::{Ran, entry};
use crate::test::Test;

/// A runner with ctsel's hook inside, ready to start.
pub(crate) struct HookedCommand {
    pub command: Command,
    /// Each of the runner's processes writes a log of its own here.
    pub log_folder: PathBuf,
}

impl HookedCommand {
    /// Gives the hook a fresh folder for its log.
    pub fn new(project: &Project, mut command: Command) -> Result<Self> {
        let log_folder = project.fresh_folder("events")?;
        command.env("CTSEL_EVENTS", &log_folder);
        Ok(Self {
            command,
            log_folder,
        })
    }

    /// What the hook has logged.
    pub fn log(&self) -> Result<EventLog> {
        let events = self.logs()?.into_iter().flatten().collect();
        Ok(EventLog { events })
    }

    /// For a hook with events of its own: what each of the runner's processes has logged.
    pub fn logs<T: DeserializeOwned>(&self) -> Result<Vec<Vec<T>>> {
        let files = files_in(&self.log_folder)?;
        files.iter().map(|file| read_events(file)).collect()
    }
}

pub(crate) fn read_events<T: DeserializeOwned>(file: &Path) -> Result<Vec<T>> {
    let log = std::fs::read(file).in_file(file)?;
    let mut events = Vec::new();
    for line in log.split_inclusive(|&byte| byte == b'\n') {
        // An interruption may have cut the last line.
        if line.ends_with(b"\n") {
            events.push(json::parse(file, "log of tests", line)?);
        }
    }
    Ok(events)
}

/// One line of the log. With neither an outcome nor a notice, it lists a test.
#[derive(Deserialize)]
pub(crate) struct Event {
    pub test: String,
    file: Option<String>,
    class: Option<String>,
    seconds: Option<f64>,
    outcome: Option<Outcome>,
    #[serde(default)]
    needs: Vec<String>,
    #[serde(default)]
    may_need: Vec<String>,
    #[serde(default)]
    groups: Vec<String>,
    #[serde(default)]
    is_unsteady: bool,
    /// The file with the test's coverage.
    pub coverage: Option<PathBuf>,
    notice: Option<Notice>,
}

/// What an event says about a test, if it is neither a listing nor an outcome.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Notice {
    Started,
    /// The test exists, and the runner's options leave it out.
    Deselected,
    /// It is a module that failed to load.
    Broken,
    /// It was skipped for want of another test.
    Unmet,
    /// It is a file that was not loaded, as none of its tests is to run.
    Unloaded,
    /// It is a set-up, which has taken this long so far.
    Setup,
    /// It has these set-ups, needs or groups.
    Ties,
}

impl Event {
    /// The test's result, if the event has one.
    pub fn entry(&self) -> Option<Entry> {
        let time = self.seconds.and_then(time_of);
        Some(entry(&self.test, time, self.outcome?))
    }

    fn is_listing(&self) -> bool {
        self.outcome.is_none() && self.notice.is_none()
    }

    /// The test that the event lists.
    pub fn to_test(&self, project: &Project) -> Test {
        let file = self.file.as_ref().map(|file| project.relative(file));
        let test = Test {
            needs: self.needs.clone(),
            may_need: self.may_need.clone(),
            groups: self.groups.clone(),
            is_unsteady: self.is_unsteady,
            ..Test::new(self.test.clone(), vec![self.test.clone()])
        };
        test.in_file(file).in_class(self.class.clone())
    }
}

/// The events of one start of a runner.
pub(crate) struct EventLog {
    pub events: Vec<Event>,
}

impl EventLog {
    /// The tests that have this notice, each once.
    pub fn names_with(&self, notice: Notice) -> Vec<&String> {
        self.events
            .iter()
            .filter(|event| event.notice == Some(notice))
            .map(|event| &event.test)
            .unique()
            .collect()
    }

    /// The tests that are listed.
    pub fn tests(&self, project: &Project) -> Vec<Test> {
        let listings = self.events.iter().filter(|event| event.is_listing());
        listings.map(|event| event.to_test(project)).collect()
    }

    /// What a hook that is still running has logged in its folder so far.
    pub fn so_far(log_folder: &Path) -> Result<Self> {
        let mut events = Vec::new();
        for file in files_in(log_folder)? {
            events.extend(read_events(&file)?);
        }
        Ok(Self { events })
    }

    /// How the tests ended, in a runner that ended with `status`.
    pub fn ran(&self, status: ExitStatus) -> Ran {
        let unmet = self.names_with(Notice::Unmet);
        Ran {
            unmet: unmet.into_iter().cloned().collect(),
            ..Ran::new(status, self.entries())
        }
    }

    /// The results of the tests that ended.
    pub fn entries(&self) -> Vec<Entry> {
        self.events.iter().filter_map(Event::entry).collect()
    }
}
