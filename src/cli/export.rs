//! `ctsel export`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use ctsel::Export;

use super::app::App;
use super::flags::InputFlags;
use super::input::{read_index, read_optional_plan};
use super::output::write_to;
use super::status::Status;

/// Write per-test coverage as lcov
#[derive(Args)]
#[command(after_help = "Example:\n  ctsel export --plan plan.json -o planned.info")]
pub(super) struct ExportCommand {
    /// Only the tests of this plan
    #[arg(long, value_name = "PLAN")]
    plan: Option<PathBuf>,
    /// Write to this file, atomically, instead of stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    input: InputFlags,
}

impl ExportCommand {
    pub fn run(self, app: &App) -> Result<Status> {
        let plan = read_optional_plan(self.plan.as_deref())?;
        let index = read_index(app, &self.input)?;

        let export = Export::new(index, plan.as_ref())?;
        write_to(self.output.as_deref(), |out| export.write(out))?;
        Ok(Status::Success)
    }
}
