//! `ctsel select`.

use clap::{ArgGroup, Args};
use ctsel::{Budget, Goal, Minimize, Rotation};
use ctsel_base::amount::Share;
use ctsel_base::error::Result;

use super::args::{InputArgs, OutputArgs};
use super::change_args::ChangeArgs;
use super::choices::one_of;
use super::lasting::Config;
use super::solve_args::SolveArgs;
use super::{Context, Verdict};

/// Choose the tests for a time budget, for a share of the lines, or for a change
#[derive(Args)]
#[command(group = ArgGroup::new("change").conflicts_with_all(["cover", "minimize", "rotate", "depth"]))]
#[command(after_help = "Examples:
  ctsel select --budget 1h cov/ --results times.csv
  ctsel select --cover 95% --minimize tests
  ctsel select --since origin/main --budget 10m --shards 4 --format json -o plan.json")]
pub(super) struct Select {
    /// The most lines within this time on each machine: 90s, 1h30m, or 10% of the suite
    #[arg(long, value_name = "TIME", conflicts_with_all = ["cover", "minimize"], allow_hyphen_values = true)]
    budget: Option<Budget>,
    /// The cheapest tests for this share of the lines [default: 100%]
    #[arg(long, value_name = "SHARE")]
    cover: Option<Share>,
    /// What a cover should spend least of [default: time]
    #[arg(long, ignore_case = true, value_parser = one_of::<Minimize>())]
    minimize: Option<Minimize>,
    #[command(flatten)]
    change: ChangeArgs,
    /// Under a budget, give every test a turn within this many nights
    #[arg(long, value_name = "K", requires = "night")]
    rotate: Option<u32>,
    /// This night's number, which rises by one each night
    #[arg(long, value_name = "N", requires = "rotate")]
    night: Option<u64>,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    solve: SolveArgs,
    #[command(flatten)]
    output: OutputArgs,
}

impl Select {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let (config, index) = (&context.config, self.input.read(context)?);
        let rotation = self
            .rotate
            .zip(self.night)
            .map(|(nights, night)| Rotation { nights, night });
        let mut options = self.solve.options(&self.input, index, context)?;
        options.rotation = rotation;
        let plan = match self
            .change
            .change(index, &self.input, &self.output, context)?
        {
            // A lasting budget is for the whole suite, and must not cut a change's tests unasked.
            Some(change) => {
                ctsel::select_changed(index, &change, &config.change, self.budget, &options)?
            }
            None => ctsel::select(index, self.goal(config), &options)?,
        };
        self.output.write_plan(context, index, &plan)?;
        Ok(Verdict::of(self.change.accepts(&plan)))
    }

    fn goal(&self, config: &Config) -> Goal {
        let lasting_budget = config
            .budget
            .filter(|_| self.cover.is_none() && self.minimize.is_none());
        match self.budget.or(lasting_budget) {
            Some(budget) => Goal::Budget(budget),
            None => Goal::Cover(
                self.cover.or(config.cover).unwrap_or(Share::ALL),
                self.minimize.or(config.minimize).unwrap_or_default(),
            ),
        }
    }
}
