//! `ctsel config select`.

use std::path::PathBuf;

use clap::Args;
use ctsel::Budget;
use ctsel_base::error::Result;
use ctsel_config::Mapping;

use super::FileArgs;
use crate::cli::args::{InputArgs, OutputArgs, read};
use crate::cli::change_args::ChangeArgs;
use crate::cli::overwrite::is_same_file;
use crate::cli::solve_args::SolveArgs;
use crate::cli::{Context, Verdict};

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
    change: ChangeArgs,
    #[command(flatten)]
    files: FileArgs,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    solve: SolveArgs,
    #[command(flatten)]
    output: OutputArgs,
}

impl Select {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let (mapping, difference) = (Mapping::open(&self.params)?, self.files.difference()?);
        // Only a change of code needs coverage.
        let mut inputs = self.input.inputs(context).or_else(|error| {
            if self.change.is_given() {
                Err(error)
            } else {
                Ok(Default::default())
            }
        })?;
        inputs.known_tests = mapping
            .0
            .values()
            .flatten()
            .filter(|_| !inputs.results.is_empty())
            .cloned()
            .collect();
        let index = read(&inputs, context)?.index;
        let mut change = self
            .change
            .change(&index, &self.input, &self.output, context)?;
        let FileArgs {
            new,
            old,
            aliases,
            dependencies,
            ..
        } = &self.files;
        // The code change has these files too, and would take them for unknown ones.
        let own: Vec<&PathBuf> = [new, &self.params]
            .into_iter()
            .chain([old, aliases, dependencies].into_iter().flatten())
            .collect();
        let root = context.config.project_root();
        change.iter_mut().for_each(|change| {
            change.pass_over(|file, _| own.iter().any(|own| is_same_file(own, &root.join(file))))
        });

        let (code, options) = (
            change
                .as_ref()
                .map(|change| (change, &context.config.change)),
            self.solve.options(&self.input, &index, context)?,
        );
        let plan =
            ctsel_config::select(&mapping, &difference, &index, code, self.budget, &options)?;
        self.output.write_plan(context, &index, &plan)?;
        let is_tested = !self.fail_on_untested
            || plan
                .config
                .as_ref()
                .is_none_or(|config| config.untested.is_empty());
        Ok(Verdict::of(is_tested && self.change.accepts(&plan)))
    }
}
