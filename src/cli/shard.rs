//! `ctsel shard`.

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::Result;
use clap::Args;
use ctsel::{Format, Plan, Scheduler};
use ctsel_base::text::counted;

use super::choices::{named, one_of};
use super::console;
use super::input::read_plan;
use super::output::write_to;
use super::status::Status;

/// Print one shard's tests
#[derive(Args)]
#[command(after_help = "Examples:\n  ctsel shard plan.json 0\n  ctsel shard plan.json slurm")]
pub(super) struct ShardCommand {
    /// A plan that was written with --format json
    plan: PathBuf,
    /// A number from 0, or a scheduler whose variable holds it: slurm, kubernetes, github, gitlab, parallel, circleci, buildkite
    #[arg(value_name = "K", allow_negative_numbers = true)]
    shard: ShardChoice,
    /// How to print the tests
    #[arg(long, ignore_case = true, default_value = "text", value_parser = one_of::<Format>())]
    format: Format,
    /// Write to this file, atomically, instead of stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl ShardCommand {
    pub fn run(self) -> Result<Status> {
        let plan = read_plan(&self.plan)?;
        let shard = self.shard.take_from(&plan)?;
        write_to(self.output.as_deref(), |out| {
            shard.plan.write(self.format, out)
        })?;
        Ok(Status::Success)
    }
}

/// How the user names a shard.
#[derive(Clone, Copy)]
pub(super) enum ShardChoice {
    Number(usize),
    /// The one in this scheduler's variable.
    Of(Scheduler),
}

/// One machine's part of a plan.
pub(super) struct Shard {
    pub number: usize,
    pub plan: Plan,
}

impl FromStr for ShardChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if let Ok(number) = text.trim().parse() {
            return Ok(Self::Number(number));
        }
        let hint = "write a number from 0, or one of slurm, kubernetes, github, gitlab, parallel, circleci and buildkite";
        named(text).map(Self::Of).ok_or(hint)
    }
}

impl ShardChoice {
    /// Takes the shard and tells the plan's digest, so that logs show whether all nodes had one plan.
    pub fn take_from(self, plan: &Plan) -> Result<Shard> {
        let number = match self {
            Self::Number(number) => {
                Scheduler::expect_definition_fits(plan)?;
                number
            }
            Self::Of(scheduler) => scheduler.shard(plan)?,
        };
        let part = plan.shard(number)?;

        console::tell(format_args!(
            "plan {}, shard {number} of {}: {}, {}",
            plan.digest(),
            plan.shards,
            counted(part.tests.len(), "test"),
            part.time
        ));
        Ok(Shard { number, plan: part })
    }
}
