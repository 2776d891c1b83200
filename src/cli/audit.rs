//! `ctsel audit`.

use std::path::PathBuf;

use clap::Args;
use ctsel::{Audit, AuditedRun, Plan};
use ctsel_base::error::{Error, Result};
use ctsel_base::text::{counted, some_of};

use super::args::OutputArgs;
use super::{Context, Verdict};

/// Show what a plan would have missed, given a full run
#[derive(Args)]
#[command(after_help = "Examples:
  ctsel audit plan.json --results junit.xml
  ctsel audit mon.json tue.json --results mon.xml --results tue.xml")]
pub(super) struct Check {
    /// Plans that were written with --format json
    #[arg(value_name = "PLAN", required = true)]
    plans: Vec<PathBuf>,
    /// The results of the full run, as a file or a folder. With several plans, one for each, in their order
    #[arg(long, value_name = "PATH", required = true)]
    results: Vec<PathBuf>,
    #[command(flatten)]
    output: OutputArgs,
}

impl Check {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        if self.plans.len() > 1 && self.plans.len() != self.results.len() {
            return Err(Error::usage(format!(
                "there are {} and {} --results; give one for each",
                counted(self.plans.len(), "plan"),
                self.results.len()
            )));
        }
        let mut runs = Vec::new();
        for (path, results) in self
            .plans
            .iter()
            .zip(self.results.chunks(self.results.len() / self.plans.len()))
        {
            let run = AuditedRun::new(&Plan::open(path)?, results)?;
            if !run.without_result.is_empty() {
                let tests = counted(run.without_result.len(), "test");
                context.console.warn(&[format!(
                    "{}: the run is not full, as it lacks {tests}: {}",
                    path.display(),
                    some_of(&run.without_result)
                )]);
            }
            runs.push(run);
        }
        let audit = Audit::new(runs);
        self.output
            .write(context, |format, out| audit.write(format, out))?;
        Ok(Verdict::of(audit.missed == 0))
    }
}
