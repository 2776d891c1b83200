//! `ctsel rank`.

use clap::Args;

use super::args::{InputArgs, OutputArgs, SolveArgs};
use super::{Context, Verdict};
use crate::Result;

/// Order every test, the most useful first
#[derive(Args)]
#[command(after_help = "Example:\n  ctsel rank cov/ --results times.csv --shards 8 --format table")]
pub(super) struct Rank {
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    solve: SolveArgs,
    #[command(flatten)]
    output: OutputArgs,
}

impl Rank {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let index = self.input.read(context)?;
        let plan = crate::rank(index, &self.solve.options(&self.input, index, context)?)?;
        self.output.write_plan(context, &plan)?;
        Ok(Verdict::Yes)
    }
}
