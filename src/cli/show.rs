//! `ctsel show`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::app::App;
use super::flags::OutputFlags;
use super::input::read_plan;
use super::output::write_answer;
use super::status::Status;

/// Print a stored plan in another format
#[derive(Args)]
#[command(
    after_help = "Example:\n  ctsel show plan.json --format markdown >> \"$GITHUB_STEP_SUMMARY\""
)]
pub(super) struct ShowCommand {
    /// A plan that was written with --format json
    plan: PathBuf,
    #[command(flatten)]
    output: OutputFlags,
}

impl ShowCommand {
    pub fn run(self, app: &App) -> Result<Status> {
        let plan = read_plan(&self.plan)?;
        write_answer(app, &self.output, |format, out| plan.write(format, out))?;
        Ok(Status::Success)
    }
}
