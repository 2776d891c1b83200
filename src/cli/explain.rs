//! `ctsel explain`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgGroup, Args};
use ctsel::{Index, LineExplanation, Plan, TestExplanation};
use ctsel_base::text::counted;

use super::app::App;
use super::flags::{FilterFlags, InputFlags, OutputFlags};
use super::input::{read_filters, read_index, read_optional_plan};
use super::output::write_answer;
use super::status::Status;
use super::verbose::timed;

/// Show what a test is about, or which tests reach some lines
#[derive(Args)]
#[command(group = ArgGroup::new("subject").required(true))]
#[command(
    after_help = "Examples:\n  ctsel explain --test tests/test_cart.py::test_tax --plan plan.json\n  ctsel explain --line src/cart.py:12-20 --format table"
)]
pub(super) struct ExplainCommand {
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
    input: InputFlags,
    #[command(flatten)]
    filters: FilterFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl ExplainCommand {
    pub fn run(self, app: &App) -> Result<Status> {
        let plan = read_optional_plan(self.plan.as_deref())?;
        let index = read_index(app, &self.input)?;

        if let Some(test) = &self.test {
            self.explain_test(app, index, test, plan.as_ref())?;
        } else if let Some(place) = &self.line {
            self.explain_lines(app, index, place)?;
        }
        Ok(Status::Success)
    }

    fn explain_test(
        &self,
        app: &App,
        index: &Index,
        test: &str,
        plan: Option<&Plan>,
    ) -> Result<()> {
        let filters = read_filters(app, &self.filters, &self.input, index)?;
        let explanation = timed("explaining", || {
            TestExplanation::new(index, test, &filters, plan)
        })?;
        write_answer(app, &self.output, |format, out| {
            explanation.write(format, out)
        })
    }

    fn explain_lines(&self, app: &App, index: &Index, place: &str) -> Result<()> {
        let explanation = timed("explaining", || LineExplanation::new(index, place))?;
        write_answer(app, &self.output, |format, out| {
            explanation.write(format, out)
        })?;

        let mut summary = vec![format!(
            "{} hit by {}",
            counted(explanation.lines_hit, "line"),
            counted(explanation.tests.len(), "test")
        )];
        if explanation.lines_shared_by_all > 0 {
            summary.push(format!(
                "{} run at import or once for many tests, so any test may depend on them",
                counted(explanation.lines_shared_by_all, "line")
            ));
        }
        app.console.summarise(&summary);
        Ok(())
    }
}
