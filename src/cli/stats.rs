//! `ctsel stats`.

use anyhow::Result;
use clap::Args;
use ctsel::Stats;

use super::app::App;
use super::flags::{FilterFlags, InputFlags, OutputFlags};
use super::input::{read_filters, read_index};
use super::output::write_answer;
use super::status::Status;
use super::verbose::timed;

/// Show a suite's size and redundancy
#[derive(Args)]
#[command(after_help = "Example:\n  ctsel stats cov/ --results times.csv")]
pub(super) struct StatsCommand {
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    filters: FilterFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl StatsCommand {
    pub fn run(self, app: &App) -> Result<Status> {
        let index = read_index(app, &self.input)?;
        let filters = read_filters(app, &self.filters, &self.input, index)?;

        let stats = timed("measuring", || Stats::of(index, &filters))?;

        write_answer(app, &self.output, |format, out| stats.write(format, out))?;
        Ok(Status::Success)
    }
}
