//! What ctsel asks of its hook inside jest or vitest.

use std::borrow::Cow;
use std::path::Path;
use std::process::Command;

use ctsel_base::error::Result;
use serde::Serialize;

use crate::event::HookedCommand;
use crate::project::Project;

/// Which files run, of those that the runner would run by itself.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Choice<'a> {
    All,
    /// Few enough for the environment.
    Only(Vec<&'a str>),
    /// The hook asks, by way of [`crate::questions`].
    Ask,
}

/// The hook reads this as JSON.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Task<'a> {
    choice: Choice<'a>,
    /// Tests are named from here.
    folder: Cow<'a, str>,
    exact_order: bool,
    jobs: Option<usize>,
    /// The folder for coverage, if ctsel records it.
    coverage: Option<Cow<'a, str>>,
}

impl<'a> Task<'a> {
    pub fn new(project: &'a Project, choice: Choice<'a>) -> Self {
        Self {
            choice,
            folder: project.folder.to_string_lossy(),
            exact_order: project.settings.exact_order,
            jobs: project.settings.jobs,
            coverage: None,
        }
    }

    pub fn with_coverage(mut self, folder: &'a Path) -> Self {
        self.coverage = Some(folder.to_string_lossy());
        self
    }

    /// Hands the task to the hook in `command`.
    pub fn give_to(&self, project: &Project, mut command: Command) -> Result<HookedCommand> {
        let task = serde_json::to_string(self).expect("a task is only text, numbers and lists");
        command.env("CTSEL_TASK", task);
        HookedCommand::new(project, command)
    }
}
