//! `ctsel export`.

use std::path::PathBuf;

use clap::Args;
use ctsel::{Export, Plan};
use ctsel_base::error::Result;

use super::args::{InputArgs, write_to};
use super::{Context, Verdict};

/// Write per-test coverage as lcov
#[derive(Args)]
#[command(after_help = "Example:\n  ctsel export --plan plan.json -o planned.info")]
pub(super) struct Write {
    /// Only the tests of this plan
    #[arg(long, value_name = "PLAN")]
    plan: Option<PathBuf>,
    /// Write to this file, atomically, instead of stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    input: InputArgs,
}

impl Write {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let plan = self.plan.as_ref().map(Plan::open).transpose()?;
        let export = Export::new(self.input.read(context)?, plan.as_ref())?;
        write_to(self.output.as_deref(), |out| export.write(out))?;
        Ok(Verdict::Yes)
    }
}
