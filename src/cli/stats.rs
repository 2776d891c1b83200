//! `ctsel stats`.

use clap::Args;
use ctsel::Stats;
use ctsel_base::error::Result;

use super::args::{InputArgs, OutputArgs};
use super::solve_args::FilterArgs;
use super::{Context, Verdict};

/// Show a suite's size and redundancy
#[derive(Args)]
#[command(after_help = "Example:\n  ctsel stats cov/ --results times.csv")]
pub(super) struct Show {
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    filters: FilterArgs,
    #[command(flatten)]
    output: OutputArgs,
}

impl Show {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let index = self.input.read(context)?;
        let stats = Stats::of(index, &self.filters.filters(&self.input, index, context)?)?;
        self.output
            .write(context, |format, out| stats.write(format, out))?;
        Ok(Verdict::Yes)
    }
}
