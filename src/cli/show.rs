//! `ctsel show`.

use std::path::PathBuf;

use clap::Args;
use ctsel::Plan;
use ctsel_base::error::Result;

use super::args::OutputArgs;
use super::{Context, Verdict};

/// Print a stored plan in another format
#[derive(Args)]
#[command(
    after_help = "Example:\n  ctsel show plan.json --format markdown >> \"$GITHUB_STEP_SUMMARY\""
)]
pub(super) struct Show {
    /// A plan that was written with --format json
    plan: PathBuf,
    #[command(flatten)]
    output: OutputArgs,
}

impl Show {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let plan = Plan::open(&self.plan)?;
        self.output
            .write(context, |format, out| plan.write(format, out))?;
        Ok(Verdict::Yes)
    }
}
