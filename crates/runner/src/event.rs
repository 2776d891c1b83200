//! The log that ctsel's own hooks inside a runner write: one JSON object a line.

use std::path::{Path, PathBuf};

use ctsel_base::error::{IoContext, Result};
use ctsel_core::index::{Outcome, Place};
use ctsel_core::read::results::{Entry, time_of};
use itertools::Itertools;
use serde::Deserialize;

use super::{Project, Test, entry, files_in};

#[derive(Deserialize)]
pub(super) struct Event {
    pub test: String,
    file: Option<String>,
    class: Option<String>,
    seconds: Option<f64>,
    /// There is none when the test is merely listed.
    pub outcome: Option<Outcome>,
    pub coverage: Option<PathBuf>,
    /// What it says, if it is neither a listing nor an outcome.
    pub state: Option<State>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum State {
    Started,
    /// The test exists, and the runner's options leave it out.
    Deselected,
    /// It is a module that failed to load.
    Broken,
}

impl Event {
    /// The events in the files of a folder. A last line that an interruption cut is passed over.
    pub fn read_all(folder: &Path) -> Result<Vec<Self>> {
        let mut events = Vec::new();
        for file in files_in(folder)? {
            let log = std::fs::read(&file).in_file(&file)?;
            for line in log
                .split_inclusive(|&byte| byte == b'\n')
                .filter(|line| line.ends_with(b"\n"))
            {
                events.push(ctsel_base::json::parse(&file, "log of tests", line)?);
            }
        }
        Ok(events)
    }

    pub fn names(events: &[Self], state: State) -> Vec<&String> {
        events
            .iter()
            .filter(|event| event.state == Some(state))
            .map(|event| &event.test)
            .unique()
            .collect()
    }

    /// The tests that the events list.
    pub fn tests(events: &[Self], project: &Project) -> Vec<Test> {
        events
            .iter()
            .filter(|event| event.outcome.is_none() && event.state.is_none())
            .map(|event| event.test(project))
            .collect()
    }

    pub fn test(&self, project: &Project) -> Test {
        let file = self.file.as_ref().map(|file| project.relative(file));
        Test {
            name: self.test.clone(),
            place: Place {
                runner: String::new(),
                selector: vec![self.test.clone()],
                file,
                class: self.class.clone(),
            },
        }
    }

    pub fn entry(&self) -> Option<Entry> {
        Some(entry(
            &self.test,
            self.seconds.and_then(time_of),
            self.outcome?,
        ))
    }
}
