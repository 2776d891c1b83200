//! `ctsel report`.

use std::path::PathBuf;

use clap::Args;
use ctsel::Budget;
use ctsel_base::amount::Share;
use ctsel_base::error::Result;

use super::args::{InputArgs, write_to};
use super::solve_args::SolveArgs;
use super::{Context, Verdict};

/// Write one HTML file with the suite in pictures
#[derive(Args)]
#[command(after_help = "Example:\n  ctsel report --budget 1h --shards 8 -o report.html")]
pub(super) struct Report {
    /// The file to write; - is stdout
    #[arg(short, long, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,
    /// Each machine's budget in the plan that the report shows [default: 5%]
    #[arg(long, value_name = "TIME")]
    budget: Option<Budget>,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    solve: SolveArgs,
}

impl Report {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let usual = Budget::Share(Share::percent(5.0).expect("5% is a share"));
        let (budget, index) = (
            self.budget.or(context.config.budget).unwrap_or(usual),
            self.input.read(context)?,
        );
        let page = ctsel::html_report(
            index,
            budget,
            &self.solve.options(&self.input, index, context)?,
        )?;
        write_to(Some(&self.output), |out| out.write_all(page.as_bytes()))?;
        context
            .console
            .summarise(&[format!("wrote {}", self.output.display())]);
        Ok(Verdict::Yes)
    }
}
