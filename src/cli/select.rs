//! `ctsel select`.

use clap::Args;

use super::args::{InputArgs, OutputArgs, SolveArgs};
use super::config::Config;
use super::{Context, Verdict};
use crate::{Budget, Goal, Minimize, Result, Share};

/// Choose the tests for a time budget, or for a share of the lines
#[derive(Args)]
#[command(after_help = "Examples:
  ctsel select --budget 1h cov/ --results times.csv
  ctsel select --cover 95% --minimize tests
  ctsel select --budget 1h --shards 16 --format json -o plan.json")]
pub(super) struct Select {
    /// The most lines within this time on each machine: 90s, 1h30m, or 10% of the suite
    #[arg(long, value_name = "TIME", conflicts_with_all = ["cover", "minimize"], allow_hyphen_values = true)]
    budget: Option<Budget>,
    /// The cheapest tests for this share of the lines [default: 100%]
    #[arg(long, value_name = "SHARE")]
    cover: Option<Share>,
    /// What a cover should spend least of [default: time]
    #[arg(long)]
    minimize: Option<Minimize>,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    solve: SolveArgs,
    #[command(flatten)]
    output: OutputArgs,
}

impl Select {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let index = self.input.read(context)?;
        let plan = crate::select(index, self.goal(&context.config), &self.solve.options(&self.input, index, context)?)?;
        self.output.write_plan(context, &plan)?;
        Ok(Verdict::Yes)
    }

    fn goal(&self, config: &Config) -> Goal {
        let lasting_budget = config.budget.filter(|_| self.cover.is_none() && self.minimize.is_none());
        match self.budget.or(lasting_budget) {
            Some(budget) => Goal::Budget(budget),
            None => Goal::Cover(
                self.cover.or(config.cover).unwrap_or(Share::ALL),
                self.minimize.or(config.minimize).unwrap_or_default(),
            ),
        }
    }
}
