//! `ctsel run`.

use std::path::PathBuf;

use clap::Args;
use ctsel::{Outcome, Plan};
use ctsel_base::error::{Error, Result};
use ctsel_base::process::is_interrupted;
use ctsel_runner::{Kind, Ran, run};

use super::args::write_to;
use super::choices::one_of;
use super::runner_args::{RunnerArgs, catch_interruptions};
use super::shard::ShardChoice;
use super::{Context, Verdict, console};

/// Run a plan's tests, and any that are new
#[derive(Args)]
#[command(
    after_help = "Examples:\n  ctsel run pytest plan.json -- -x\n  ctsel run go plan.json --shard slurm"
)]
pub(super) struct Run {
    #[arg(value_parser = one_of::<Kind>())]
    runner: Kind,
    /// A plan that was written with --format json
    plan: PathBuf,
    /// Run only this shard: a number from 0, or a scheduler whose variable holds it
    #[arg(long, value_name = "K", allow_hyphen_values = true)]
    shard: Option<ShardChoice>,
    /// Write each test's time and outcome to this CSV file, which --results reads
    #[arg(long, value_name = "FILE")]
    save_results: Option<PathBuf>,
    #[command(flatten)]
    runner_args: RunnerArgs,
}

impl Run {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let plan = Plan::open(&self.plan)?;
        let shard = self
            .shard
            .map(|shard| shard.announce(&plan).map(|(shard, _)| shard))
            .transpose()?;
        catch_interruptions()?;
        let ran = match run(
            self.runner,
            &self.runner_args.project(context, false)?,
            &plan,
            shard,
            console::tell,
        ) {
            // Tests that do not build have failed.
            Err(Error::Runner(failure)) => {
                console::tell(format_args!("error: {failure}"));
                Ran {
                    failed: true,
                    ..Ran::default()
                }
            }
            other => other?,
        };
        if let Some(file) = &self.save_results {
            write_to(Some(file), |out| {
                let mut table = csv::WriterBuilder::new()
                    .has_headers(false)
                    .from_writer(out);
                table.write_record(["test", "seconds", "status"])?;
                let row = |entry: &ctsel_core::read::results::Entry| -> (String, _, Outcome) {
                    (
                        ctsel_base::text::as_cell(&entry.name),
                        entry.time.map(|time| time.seconds()),
                        entry.outcome,
                    )
                };
                ran.entries
                    .iter()
                    .try_for_each(|entry| table.serialize(row(entry)))?;
                table.flush()
            })?;
        }
        Ok(if is_interrupted() {
            Verdict::Interrupted
        } else {
            Verdict::of(!ran.failed)
        })
    }
}
