//! `ctsel collect`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use ctsel::{Index, LockedIndex, Stamp};
use ctsel_base::output::expect_writable;
use ctsel_base::process::is_interrupted;
use ctsel_runner::{Kind, collect};

use super::app::App;
use super::choices::one_of;
use super::flags::RunnerFlags;
use super::index::{lock, record_commit, save};
use super::interrupt::catch_interruptions;
use super::settings::DEFAULT_INDEX;
use super::status::Status;
use super::verbose::timed;

/// Run the suite, and record each test's coverage and time in an index
#[derive(Args)]
#[command(
    after_help = "Examples:\n  ctsel collect pytest\n  ctsel collect cargo-nextest --update -- --workspace"
)]
pub(super) struct CollectCommand {
    #[arg(value_parser = one_of::<Kind>())]
    runner: Kind,
    /// The index to write
    #[arg(short, long, value_name = "FILE", default_value = DEFAULT_INDEX)]
    output: PathBuf,
    /// Fold the run into the index, instead of replacing it
    #[arg(long)]
    update: bool,
    /// For pytest: run everything again, last to first, to find code that only its first user runs
    #[arg(long)]
    second_order: bool,
    #[command(flatten)]
    runner_flags: RunnerFlags,
}

impl CollectCommand {
    pub fn run(self, app: &App) -> Result<Status> {
        if self.second_order && self.runner != Kind::Pytest {
            bail!("--second-order is for pytest only");
        }
        // Hours of tests should not end in an index that cannot be written.
        expect_writable(&self.output)?;
        catch_interruptions()?;

        let bar = app
            .console
            .bar("collecting {wide_bar} {pos}/{len}, {eta} left");
        let project = app.settings.project(&self.runner_flags)?;
        let mut run = timed("collecting", || collect(self.runner, &project, &bar))?;
        // This frees its scratch folder, which holds the raw coverage.
        drop(project);

        let mut second_failure = None;
        if self.second_order && !is_interrupted() {
            let mut project = app.settings.project(&self.runner_flags)?;
            project.settings.reversed = true;
            match timed("collecting the second order", || {
                collect(self.runner, &project, &bar)
            }) {
                Ok(second) => run.index.compare_orders(second.index),
                Err(error) => second_failure = Some(error),
            }
        }
        drop(bar);

        app.console.warn(&run.warnings);
        if let Some(error) = second_failure {
            app.console
                .warn(&[format!("the second order is left out: {error}")]);
        }
        record_commit(app, &mut run.index, Stamp::new(app.settings.root()))?;

        // Part of a run must not replace a whole one.
        let mut stored = None;
        if self.update || (run.is_partial && Index::is_at(&self.output)) {
            stored = Some(lock(&self.output)?);
        }
        let old = stored.as_ref().and_then(LockedIndex::index);
        let all_tests = old.and_then(|old| run.surviving_tests(old));
        save(app, &self.output, stored, run.index, all_tests.as_ref())?;
        Ok(Status::Success.unless_interrupted())
    }
}
