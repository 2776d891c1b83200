//! `ctsel jobs`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use ctsel::{Job, Scheduler};

use super::app::App;
use super::choices::one_of;
use super::input::read_plan;
use super::output::write_to;
use super::status::Status;

/// Write the job definition that runs a command once for each shard
#[derive(Args)]
#[command(
    after_help = "Example:\n  ctsel jobs plan.json --for slurm -- ctsel run pytest plan.json --shard slurm | sbatch"
)]
pub(super) struct JobsCommand {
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

impl JobsCommand {
    pub fn run(self, app: &App) -> Result<Status> {
        if self.scheduler == Scheduler::Kubernetes && self.image.is_none() {
            app.console
                .warn(&["the Job names the image `tests`; give yours with --image"]);
        }

        let mut job = Job::default();
        job.command = self.command;
        job.image = self.image;
        job.max_array_size = self.max_array_size;
        job.plan_file = Some(self.plan.clone());

        let plan = read_plan(&self.plan)?;
        let definition = self.scheduler.definition(&plan, &job)?;
        write_to(self.output.as_deref(), |out| {
            out.write_all(definition.as_bytes())
        })?;
        Ok(Status::Success)
    }
}
