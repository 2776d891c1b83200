//! `ctsel rank`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use ctsel::{Comparison, Plan};

use super::app::App;
use super::flags::{InputFlags, OutputFlags, SolveFlags};
use super::input::{read_index, read_optional_plan, read_options};
use super::output::{write_answer, write_plan};
use super::status::Status;
use super::verbose::timed;

/// Order every test, the most useful first
#[derive(Args)]
#[command(after_help = "Example:\n  ctsel rank cov/ --results times.csv --shards 8 --format table")]
pub(super) struct RankCommand {
    /// Print what moved, appeared and went since this ranking, instead of the new ranking
    #[arg(long, value_name = "OLD_PLAN")]
    compare: Option<PathBuf>,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    solve: SolveFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl RankCommand {
    pub fn run(self, app: &App) -> Result<Status> {
        let old = read_optional_plan(self.compare.as_deref())?;
        let index = read_index(app, &self.input)?;
        let options = read_options(app, &self.solve, &self.input, index)?;

        let plan = timed("ranking", || ctsel::rank(index, &options))?;

        match &old {
            Some(old) => self.write_comparison(app, old, &plan)?,
            None => write_plan(app, &self.output, index, &plan)?,
        }
        Ok(Status::Success)
    }

    fn write_comparison(&self, app: &App, old: &Plan, new: &Plan) -> Result<()> {
        let changes = timed("comparing", || Comparison::new(old, new));

        app.console.warn(&new.warnings);
        write_answer(app, &self.output, |format, out| changes.write(format, out))?;
        app.console.summarise(&[format!(
            "{} moved, {} appeared, {} went",
            changes.moved.len(),
            changes.appeared.len(),
            changes.went.len()
        )]);
        Ok(())
    }
}
