//! `ctsel select`.

use anyhow::Result;
use clap::{ArgGroup, Args};
use ctsel::Rotation;

use super::app::App;
use super::change::ChangeFlags;
use super::flags::{GoalFlags, InputFlags, OutputFlags, SolveFlags};
use super::input::{read_index, read_options};
use super::output::write_plan;
use super::status::Status;
use super::verbose::timed;

/// Choose the tests for a time budget, for a share of the lines, or for a change
#[derive(Args)]
#[command(group = ArgGroup::new("change").conflicts_with_all(["cover", "minimize", "rotate", "depth"]))]
#[command(after_help = "Examples:
  ctsel select --budget 1h cov/ --results times.csv
  ctsel select --cover 95% --minimize tests
  ctsel select --since origin/main --budget 10m --shards 4 --format json -o plan.json")]
pub(super) struct SelectCommand {
    #[command(flatten)]
    goal: GoalFlags,
    #[command(flatten)]
    change: ChangeFlags,
    /// Under a budget, give every test a turn within this many nights
    #[arg(long, value_name = "K", requires = "night")]
    rotate: Option<u32>,
    /// This night's number, which rises by one each night
    #[arg(long, value_name = "N", requires = "rotate")]
    night: Option<u64>,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    solve: SolveFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl SelectCommand {
    pub fn run(self, app: &App) -> Result<Status> {
        let index = read_index(app, &self.input)?;
        let mut options = read_options(app, &self.solve, &self.input, index)?;
        options.rotation = self.rotation();
        let change = self.change.read(app, index, &self.input, &self.output)?;

        let plan = timed("selecting", || match &change {
            Some(change) => {
                // A budget in ctsel.toml is for the whole suite, and must not cut a change's tests unasked.
                let budget = self.goal.budget;
                let rules = app.settings.change_rules();
                ctsel::select_changed(index, change, rules, budget, &options)
            }
            None => ctsel::select(index, app.settings.goal(&self.goal), &options),
        })?;

        write_plan(app, &self.output, index, &plan)?;
        Ok(Status::of_check(self.change.accepts(&plan)))
    }

    fn rotation(&self) -> Option<Rotation> {
        let nights = self.rotate?;
        let night = self.night?;
        Some(Rotation { nights, night })
    }
}
