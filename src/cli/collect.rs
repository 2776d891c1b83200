//! `ctsel collect`.

use std::path::PathBuf;

use clap::Args;
use ctsel_base::error::{Error, Result};
use ctsel_base::process::is_interrupted;
use ctsel_core::index::Index;
use ctsel_runner::{Kind, collect};

use super::args::DEFAULT_INDEX;
use super::choices::one_of;
use super::index::{Stored, save, stamp_checkout};
use super::runner_args::{RunnerArgs, catch_interruptions};
use super::{Context, Verdict};

/// Run the suite, and record each test's coverage and time in an index
#[derive(Args)]
#[command(
    after_help = "Examples:\n  ctsel collect pytest\n  ctsel collect cargo-nextest --update -- --workspace"
)]
pub(super) struct Collect {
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
    runner_args: RunnerArgs,
}

impl Collect {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        if self.second_order && self.runner != Kind::Pytest {
            return Err(Error::usage("--second-order is for pytest only"));
        }
        // Hours of tests should not end in an index that cannot be written.
        ctsel_base::output::expect_writable(&self.output)?;
        catch_interruptions()?;
        let bar = context
            .console
            .bar("collecting {wide_bar} {pos}/{len}, {eta} left");
        let mut run = collect(
            self.runner,
            &self.runner_args.project(context, false)?,
            &bar,
        )?;
        if self.second_order && !is_interrupted() {
            match collect(self.runner, &self.runner_args.project(context, true)?, &bar) {
                Ok(second) => run.index.compare_orders(second.index),
                Err(error) => run
                    .warnings
                    .push(format!("the second order is left out: {error}")),
            }
        }
        drop(bar);
        context.console.warn(&run.warnings);
        stamp_checkout(&mut run.index, context);
        // Part of a run must not replace a whole one.
        let stored = (self.update || run.is_partial && Index::is_at(&self.output))
            .then(|| Stored::lock(&self.output))
            .transpose()?;
        let all_tests = stored
            .as_ref()
            .and_then(|stored| run.surviving_tests(stored.index.as_ref()?));
        save(&self.output, stored, run.index, all_tests.as_ref(), context)?;
        Ok(if is_interrupted() {
            Verdict::Interrupted
        } else {
            Verdict::Yes
        })
    }
}
