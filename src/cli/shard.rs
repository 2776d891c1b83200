//! `ctsel shard`.

use std::path::PathBuf;
use std::str::FromStr;

use clap::Args;
use ctsel::{Plan, Scheduler};
use ctsel_base::error::Result;
use ctsel_base::table::Format;
use ctsel_base::text::counted;

use super::args::write_to;
use super::choices::{named, one_of};
use super::{Context, Verdict, console};

/// Print one shard's tests
#[derive(Args)]
#[command(after_help = "Examples:\n  ctsel shard plan.json 0\n  ctsel shard plan.json slurm")]
pub(super) struct Shard {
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

#[derive(Clone, Copy)]
pub(super) enum ShardChoice {
    Number(usize),
    Of(Scheduler),
}

impl FromStr for ShardChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = text.trim().parse().map(Self::Number).ok();
        number.or_else(|| named(text).map(Self::Of)).ok_or(
            "write a number from 0, or one of slurm, kubernetes, github, gitlab, parallel, circleci and buildkite",
        )
    }
}

impl ShardChoice {
    /// The shard's number and its part of the plan. Its digest is told, so that logs show whether all nodes had one plan.
    pub fn announce(self, plan: &Plan) -> Result<(usize, Plan)> {
        let shard = match self {
            Self::Number(shard) => shard,
            Self::Of(scheduler) => scheduler.shard(plan)?,
        };
        let part = plan.shard(shard)?;
        console::tell(format_args!(
            "plan {}, shard {shard} of {}: {}, {}",
            plan.digest(),
            plan.shards,
            counted(part.tests.len(), "test"),
            part.time
        ));
        Ok((shard, part))
    }
}

impl Shard {
    pub fn run(self, _: &Context) -> Result<Verdict> {
        let (_, part) = self.shard.announce(&Plan::open(&self.plan)?)?;
        write_to(self.output.as_deref(), |out| part.write(self.format, out))?;
        Ok(Verdict::Yes)
    }
}
