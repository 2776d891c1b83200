//! `ctsel run`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use ctsel::Error;
use ctsel_base::text::as_cell;
use ctsel_core::read::results::Entry;
use ctsel_runner::{Kind, Ran};

use super::app::App;
use super::choices::one_of;
use super::console;
use super::flags::RunnerFlags;
use super::input::read_plan;
use super::interrupt::catch_interruptions;
use super::output::write_to;
use super::shard::ShardChoice;
use super::status::Status;
use super::verbose::timed;

/// Run a plan's tests, and any that are new
#[derive(Args)]
#[command(
    after_help = "Examples:\n  ctsel run pytest plan.json -- -x\n  ctsel run go plan.json --shard slurm"
)]
pub(super) struct RunCommand {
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
    /// Run the tests in the plan's very order, not file by file
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    exact_order: Option<bool>,
    #[command(flatten)]
    runner_flags: RunnerFlags,
}

impl RunCommand {
    pub fn run(self, app: &App) -> Result<Status> {
        let plan = read_plan(&self.plan)?;
        let shard = match self.shard {
            Some(choice) => Some(choice.take_from(&plan)?.number),
            None => None,
        };
        catch_interruptions()?;

        let mut project = app.settings.project(&self.runner_flags)?;
        project.settings.exact_order = app.settings.exact_order(self.exact_order);
        let outcome = timed("running the tests", || {
            ctsel_runner::run(self.runner, &project, &plan, shard, console::tell)
        });
        let ran = match outcome {
            Ok(ran) => ran,
            // Tests that do not build have failed.
            Err(error @ Error::Runner(_)) => {
                console::error(error);
                Ran {
                    failed: true,
                    ..Ran::default()
                }
            }
            Err(error) => return Err(error.into()),
        };

        if let Some(file) = &self.save_results {
            write_to(Some(file), |out| write_results(&ran.entries, out))?;
        }
        Ok(Status::of_check(!ran.failed).unless_interrupted())
    }
}

/// Writes each test's time and outcome as the CSV that `--results` reads.
fn write_results(entries: &[Entry], out: &mut dyn Write) -> io::Result<()> {
    let mut table = csv::WriterBuilder::new()
        .has_headers(false)
        .from_writer(out);
    table.write_record(["test", "seconds", "status"])?;
    for entry in entries {
        let seconds = entry.time.map(|time| time.seconds());
        table.serialize((as_cell(&entry.name), seconds, entry.outcome))?;
    }
    table.flush()
}
