//! `ctsel explain`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use ctsel::{LineExplanation, Plan, TestExplanation};
use ctsel_base::error::Result;
use ctsel_base::text::counted;

use super::args::{InputArgs, OutputArgs};
use super::solve_args::FilterArgs;
use super::{Context, Verdict};

/// Show what a test is about, or which tests reach some lines
#[derive(Args)]
#[command(group = ArgGroup::new("subject").required(true))]
#[command(
    after_help = "Examples:\n  ctsel explain --test tests/test_cart.py::test_tax --plan plan.json\n  ctsel explain --line src/cart.py:12-20 --format table"
)]
pub(super) struct Explain {
    /// The test to explain
    #[arg(long, value_name = "NAME", group = "subject")]
    test: Option<String>,
    /// FILE:N, FILE:N-M, a file or a folder
    #[arg(long, value_name = "PLACE", group = "subject")]
    line: Option<String>,
    /// Also say why the test is in this plan, or which tests stand in for it
    #[arg(long, value_name = "PLAN", conflicts_with = "line")]
    plan: Option<PathBuf>,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    filters: FilterArgs,
    #[command(flatten)]
    output: OutputArgs,
}

impl Explain {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let (plan, index) = (
            self.plan.as_ref().map(Plan::open).transpose()?,
            self.input.read(context)?,
        );
        if let Some(test) = &self.test {
            let explanation = TestExplanation::new(
                index,
                test,
                &self.filters.filters(&self.input, index, context)?,
                plan.as_ref(),
            )?;
            self.output
                .write(context, |format, out| explanation.write(format, out))?;
        } else if let Some(place) = &self.line {
            let explanation = LineExplanation::new(index, place)?;
            self.output
                .write(context, |format, out| explanation.write(format, out))?;
            let mut summary = vec![format!(
                "{} hit by {}",
                counted(explanation.lines_hit, "line"),
                counted(explanation.tests.len(), "test")
            )];
            let shared = explanation.lines_shared_by_all;
            summary.extend((shared > 0).then(|| {
                format!(
                    "{} run at import or once for many tests, so any test may depend on them",
                    counted(shared, "line")
                )
            }));
            context.console.summarise(&summary);
        }
        Ok(Verdict::Yes)
    }
}
