//! `ctsel select`.

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};

use super::args::{InputArgs, OutputArgs};
use super::config::Config;
use super::index::is_same_file;
use super::solve_args::SolveArgs;
use super::{Context, Verdict};
use crate::{Budget, Change, Goal, Index, Minimize, Options, Plan, Result, Rotation, Share};

/// Choose the tests for a time budget, for a share of the lines, or for a change
#[derive(Args)]
#[command(group = ArgGroup::new("change").conflicts_with_all(["cover", "minimize", "rotate", "depth"]))]
#[command(after_help = "Examples:
  ctsel select --budget 1h cov/ --results times.csv
  ctsel select --cover 95% --minimize tests
  ctsel select --since origin/main --budget 10m --shards 4 --format json -o plan.json")]
pub(super) struct Select {
    /// The most lines within this time on each machine: 90s, 1h30m, or 10% of the suite
    #[arg(long, value_name = "TIME", conflicts_with_all = ["cover", "minimize"], allow_hyphen_values = true)]
    budget: Option<Budget>,
    /// The cheapest tests for this share of the lines [default: 100%]
    #[arg(long, value_name = "SHARE")]
    cover: Option<Share>,
    /// What a cover should spend least of [default: time]
    #[arg(long, ignore_case = true)]
    minimize: Option<Minimize>,
    /// The tests that the changes since this revision can affect, uncommitted ones included
    #[arg(long, value_name = "REV", group = "change")]
    since: Option<String>,
    /// The tests that this unified diff can affect; - reads stdin
    #[arg(long, value_name = "FILE", group = "change")]
    diff: Option<PathBuf>,
    /// Exit with status 1 if the change has code that no test reaches
    #[arg(long, requires = "change")]
    fail_on_gaps: bool,
    /// Under a budget, give every test a turn within this many nights
    #[arg(long, value_name = "K", requires = "night")]
    rotate: Option<u32>,
    /// This night's number, which rises by one each night
    #[arg(long, value_name = "N", requires = "rotate")]
    night: Option<u64>,
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    solve: SolveArgs,
    #[command(flatten)]
    output: OutputArgs,
}

impl Select {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let (config, index) = (&context.config, self.input.read(context)?);
        let rotation = self.rotate.zip(self.night).map(|(nights, night)| Rotation { nights, night });
        let options = Options { rotation, ..self.solve.options(&self.input, index, context)? };
        let plan = match self.change(index, context)? {
            // A lasting budget is for the whole suite, and must not cut a change's tests unasked.
            Some(change) => crate::select_changed(index, &change, &config.change, self.budget, &options)?,
            None => crate::select(index, self.goal(config), &options)?,
        };
        self.output.write_plan(context, index, &plan)?;
        Ok(Verdict::of(!self.fail_on_gaps || plan.change.is_none_or(|change| change.gaps.is_empty())))
    }

    fn goal(&self, config: &Config) -> Goal {
        let lasting_budget = config.budget.filter(|_| self.cover.is_none() && self.minimize.is_none());
        match self.budget.or(lasting_budget) {
            Some(budget) => Goal::Budget(budget),
            None => Goal::Cover(
                self.cover.or(config.cover).unwrap_or(Share::ALL),
                self.minimize.or(config.minimize).unwrap_or_default(),
            ),
        }
    }

    fn change(&self, index: &Index, context: &Context) -> Result<Option<Change>> {
        if let Some(diff) = &self.diff {
            return Change::from_diff(diff, index, context.config.root.as_deref()).map(Some);
        }
        let Some(revision) = &self.since else { return Ok(None) };
        let root = context.config.project_root();
        let mut change = Change::since(revision, index, &root)?;
        let inputs = self.input.inputs(context)?;
        // The shell makes the file behind `>` before ctsel starts.
        let own = inputs
            .coverage
            .iter()
            .chain(&inputs.results)
            .map(PathBuf::as_path)
            .chain(self.output.file())
            .chain([Path::new("/dev/stdout"), Path::new("/dev/stderr")]);
        let own: Vec<PathBuf> = own.filter_map(|path| path.canonicalize().ok()).collect();
        change.pass_over_new_files(|file| {
            let file = root.join(file).canonicalize().unwrap_or_default();
            let is_plan = || file.extension().is_some_and(|extension| extension == "json") && Plan::open(&file).is_ok();
            // Deeper down, such a file may be data that tests read.
            let is_report = || {
                file.parent().is_some_and(|folder| is_same_file(folder, &root) || is_same_file(folder, Path::new(".")))
                    && crate::read::results::is_report(&file)
            };
            own.iter().any(|own| file.starts_with(own) && !root.starts_with(own))
                || Index::is_at(&file)
                || is_plan()
                || is_report()
        });
        Ok(Some(change))
    }
}
