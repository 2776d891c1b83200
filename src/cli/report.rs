//! `ctsel report`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use ctsel::Budget;

use super::app::App;
use super::flags::{InputFlags, SolveFlags};
use super::input::{read_index, read_options};
use super::output::write_to;
use super::status::Status;
use super::verbose::timed;

/// Write one HTML file with the suite in pictures
#[derive(Args)]
#[command(after_help = "Example:\n  ctsel report --budget 1h --shards 8 -o report.html")]
pub(super) struct ReportCommand {
    /// The file to write; - is stdout
    #[arg(short, long, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,
    /// Each machine's budget in the plan that the report shows [default: 5%]
    #[arg(long, value_name = "TIME")]
    budget: Option<Budget>,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    solve: SolveFlags,
}

impl ReportCommand {
    pub fn run(self, app: &App) -> Result<Status> {
        let index = read_index(app, &self.input)?;
        let options = read_options(app, &self.solve, &self.input, index)?;
        let budget = app.settings.report_budget(self.budget);

        let page = timed("making the report", || {
            ctsel::html_report(index, budget, &options)
        })?;

        write_to(Some(&self.output), |out| out.write_all(page.as_bytes()))?;
        app.console
            .summarise(&[format!("wrote {}", self.output.display())]);
        Ok(Status::Success)
    }
}
