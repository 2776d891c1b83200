//! `ctsel rank`.

use std::path::PathBuf;

use clap::Args;
use ctsel::{Comparison, Plan};
use ctsel_base::error::Result;

use super::args::{InputArgs, OutputArgs};
use super::solve_args::SolveArgs;
use super::{Context, Verdict};

/// Order every test, the most useful first
#[derive(Args)]
#[command(after_help = "Example:\n  ctsel rank cov/ --results times.csv --shards 8 --format table")]
pub(super) struct Rank {
    /// Print what moved, appeared and went since this ranking, instead of the new ranking
    #[arg(long, value_name = "OLD_PLAN")]
    compare: Option<PathBuf>,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    solve: SolveArgs,
    #[command(flatten)]
    output: OutputArgs,
}

impl Rank {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let old = self.compare.as_ref().map(Plan::open).transpose()?;
        let index = self.input.read(context)?;
        let plan = ctsel::rank(index, &self.solve.options(&self.input, index, context)?)?;
        let Some(old) = old else {
            return self
                .output
                .write_plan(context, index, &plan)
                .map(|()| Verdict::Yes);
        };
        let changes = Comparison::new(&old, &plan);
        context.console.warn(&plan.warnings);
        self.output
            .write(context, |format, out| changes.write(format, out))?;
        context.console.summarise(&[format!(
            "{} moved, {} appeared, {} went",
            changes.moved.len(),
            changes.appeared.len(),
            changes.went.len()
        )]);
        Ok(Verdict::Yes)
    }
}
