//! `ctsel jobs`.

use std::path::PathBuf;

use clap::Args;
use ctsel::{Job, Plan, Scheduler};
use ctsel_base::error::Result;

use super::args::write_to;
use super::choices::one_of;
use super::{Context, Verdict};

/// Write the job definition that runs a command once for each shard
#[derive(Args)]
#[command(
    after_help = "Example:\n  ctsel jobs plan.json --for slurm -- ctsel run pytest plan.json --shard slurm | sbatch"
)]
pub(super) struct Jobs {
    /// A plan that was written with --format json
    plan: PathBuf,
    /// The scheduler
    #[arg(long = "for", value_name = "SCHEDULER", ignore_case = true, value_parser = one_of::<Scheduler>())]
    scheduler: Scheduler,
    /// The container image, for kubernetes and gitlab
    #[arg(long)]
    image: Option<String>,
    /// Your Slurm's MaxArraySize [default: 1001]
    #[arg(long, value_name = "N")]
    max_array_size: Option<usize>,
    /// Write to this file, atomically, instead of stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// What each job runs. $CTSEL_SHARD holds its shard
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

impl Jobs {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        if self.scheduler == Scheduler::Kubernetes && self.image.is_none() {
            context
                .console
                .warn(&["the Job names the image `tests`; give yours with --image"]);
        }
        let mut job = Job::default();
        job.command = self.command;
        job.image = self.image;
        job.max_array_size = self.max_array_size;
        let definition = self.scheduler.definition(&Plan::open(&self.plan)?, &job)?;
        write_to(self.output.as_deref(), |out| {
            out.write_all(definition.as_bytes())
        })?;
        Ok(Verdict::Yes)
    }
}
