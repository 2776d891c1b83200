//! `ctsel audit`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use ctsel::{Audit, AuditedRun};
use ctsel_base::text::{counted, some_of};

use super::app::App;
use super::flags::OutputFlags;
use super::input::read_plan;
use super::output::write_answer;
use super::status::Status;
use super::verbose::timed;

/// Show what a plan would have missed, given a full run
#[derive(Args)]
#[command(after_help = "Examples:
  ctsel audit plan.json --results junit.xml
  ctsel audit mon.json tue.json --results mon.xml --results tue.xml")]
pub(super) struct AuditCommand {
    /// Plans that were written with --format json
    #[arg(value_name = "PLAN", required = true)]
    plans: Vec<PathBuf>,
    /// The results of the full run, as a file or a folder. With several plans, one for each, in their order
    #[arg(long, value_name = "PATH", required = true)]
    results: Vec<PathBuf>,
    #[command(flatten)]
    output: OutputFlags,
}

impl AuditCommand {
    pub fn run(self, app: &App) -> Result<Status> {
        if self.plans.len() > 1 && self.plans.len() != self.results.len() {
            bail!(
                "there are {} and {} --results; give one for each",
                counted(self.plans.len(), "plan"),
                self.results.len()
            );
        }

        // A single plan takes all the results, and several plans take one each.
        let results_by_plan = self.results.chunks(self.results.len() / self.plans.len());
        let mut runs = Vec::new();
        for (plan, results) in self.plans.iter().zip(results_by_plan) {
            runs.push(audit_run(app, plan, results)?);
        }

        let audit = Audit::new(runs);
        write_answer(app, &self.output, |format, out| audit.write(format, out))?;
        Ok(Status::of_check(audit.missed == 0))
    }
}

/// Holds one plan against the results of a full run.
fn audit_run(app: &App, plan_file: &Path, results: &[PathBuf]) -> Result<AuditedRun> {
    let plan = read_plan(plan_file)?;
    let run = timed("auditing", || AuditedRun::new(&plan, results))?;

    app.console.warn(&run.warnings);
    if !run.without_result.is_empty() {
        app.console.warn(&[format!(
            "{}: the run is not full, as it lacks {}: {}",
            plan_file.display(),
            counted(run.without_result.len(), "test"),
            some_of(&run.without_result)
        )]);
    }
    Ok(run)
}
