//! `ctsel config select`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use ctsel::{Budget, Change, Index, Inputs, Plan};
use ctsel_config::Mapping;

use super::files::FileFlags;
use crate::cli::app::App;
use crate::cli::change::ChangeFlags;
use crate::cli::flags::{InputFlags, OutputFlags, SolveFlags};
use crate::cli::input::{read_inputs, read_options};
use crate::cli::output::write_plan;
use crate::cli::overwrite::is_same_file;
use crate::cli::status::Status;
use crate::cli::verbose::timed;

/// Choose the tests that read the changed parameters
#[derive(Args)]
#[command(
    after_help = "Example:\n  ctsel config select --params params.json --old live.yaml --new next.yaml --budget 5m"
)]
pub(super) struct Select {
    /// JSON from each parameter to its tests, as `config collect` writes it
    #[arg(long, value_name = "MAP")]
    params: PathBuf,
    /// The time on each machine. The changed parameters are covered first
    #[arg(long, value_name = "TIME")]
    budget: Option<Budget>,
    /// Exit with status 1 if no test reads a changed parameter
    #[arg(long)]
    fail_on_untested: bool,
    #[command(flatten)]
    change: ChangeFlags,
    #[command(flatten)]
    files: FileFlags,
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    solve: SolveFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl Select {
    pub fn run(self, app: &App) -> Result<Status> {
        let mapping = Mapping::open(&self.params)?;
        let difference = self.files.difference()?;
        let index = self.read_index(app, &mapping)?;
        let change = self.read_code_change(app, &index)?;
        let options = read_options(app, &self.solve, &self.input, &index)?;

        let rules = app.settings.change_rules();
        let code = change.as_ref().map(|change| (change, rules));
        let plan = timed("selecting", || {
            ctsel_config::select(&mapping, &difference, &index, code, self.budget, &options)
        })?;

        write_plan(app, &self.output, &index, &plan)?;
        Ok(Status::of_check(
            self.accepts(&plan) && self.change.accepts(&plan),
        ))
    }

    fn read_index(&self, app: &App, mapping: &Mapping) -> Result<Index> {
        let mut inputs = match app.settings.inputs(&self.input) {
            Ok(inputs) => inputs,
            // Only a change of code needs coverage.
            Err(error) if self.change.is_given() => return Err(error),
            Err(_) => Inputs::default(),
        };
        if !inputs.results.is_empty() {
            inputs.known_tests = mapping.0.values().flatten().cloned().collect();
        }
        Ok(read_inputs(app, &inputs)?.index)
    }

    fn read_code_change(&self, app: &App, index: &Index) -> Result<Option<Change>> {
        let Some(mut change) = self.change.read(app, index, &self.input, &self.output)? else {
            return Ok(None);
        };

        // The code change has these files too, and would take them for unknown ones.
        let mut own_files = self.files.compared();
        own_files.push(&self.params);
        let root = app.settings.root_or_working_folder();
        change.pass_over(|file, _| {
            let file = root.join(file);
            own_files.iter().any(|own| is_same_file(own, &file))
        });
        Ok(Some(change))
    }

    /// Whether the plan passes `--fail-on-untested`.
    fn accepts(&self, plan: &Plan) -> bool {
        match &plan.config {
            Some(config) if self.fail_on_untested => config.untested.is_empty(),
            _ => true,
        }
    }
}
