//! Starts pytest so that its plugin asks which tests to run.

use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitStatus;

use ctsel_base::error::Result;
use serde::Serialize;

use super::invoke::INSTALL;
use super::recorded::RecordedFile;
use crate::event::HookedCommand;
use crate::project::Project;
use crate::questions::show_and_answer_at_start;
use crate::test::Test;

/// What `ctsel_choice.py` must know before pytest has listed its tests. Files are named as in node
/// ids.
#[derive(Default, Serialize)]
pub(super) struct Guidance<'a> {
    /// Whether tests run in the order of the answer. If not, pytest and its plugins order them.
    pub exact_order: bool,
    /// The files that have planned tests, in the order in which the plugins are to get them.
    pub file_order: Vec<&'a str>,
    /// The other files that the plan knows.
    pub other_files: BTreeSet<&'a str>,
    /// The files that need no loading if they are as recorded.
    pub idle_files: BTreeMap<String, RecordedFile>,
    /// What went into those when they were recorded.
    pub inputs: String,
    /// Names and versions of packages. If one differs, a test of any file may be added.
    pub versions: Vec<[&'a str; 2]>,
}

/// Runs the tests that `choose` picks. The command must have [`super::invoke::Plugin::Choice`].
pub(super) fn run_choosing(
    project: &Project,
    hooked: &mut HookedCommand,
    guidance: &Guidance,
    choose: impl Fn(&[Test]) -> Result<Vec<&Test>>,
) -> Result<ExitStatus> {
    let file = project.write("guidance.json", serde_json::json!(guidance).to_string())?;
    hooked.command.env("CTSEL_GUIDANCE", file);
    show_and_answer_at_start(project, &mut hooked.command, INSTALL, choose)
}
