//! The flags that name a change of code.

use std::path::{Path, PathBuf};

use clap::Args;
use ctsel::{Change, Index, Plan};
use ctsel_base::error::Result;

use super::Context;
use super::args::{InputArgs, OutputArgs};
use super::overwrite::is_same_file;

#[derive(Args)]
pub(super) struct ChangeArgs {
    /// The tests that the changes since this revision can affect, uncommitted ones included
    #[arg(long, value_name = "REV", group = "change")]
    since: Option<String>,
    /// The tests that this unified diff can affect; - reads stdin
    #[arg(long, value_name = "FILE", group = "change")]
    diff: Option<PathBuf>,
    /// Exit with status 1 if the change has code that no test reaches
    #[arg(long, requires = "change")]
    fail_on_gaps: bool,
}

impl ChangeArgs {
    pub fn is_given(&self) -> bool {
        self.since.is_some() || self.diff.is_some()
    }

    pub fn accepts(&self, plan: &Plan) -> bool {
        !self.fail_on_gaps
            || plan
                .change
                .as_ref()
                .is_none_or(|change| change.gaps.is_empty())
    }

    pub fn change(
        &self,
        index: &Index,
        input: &InputArgs,
        output: &OutputArgs,
        context: &Context,
    ) -> Result<Option<Change>> {
        if let Some(diff) = &self.diff {
            return Change::from_diff(diff, index, context.config.root.as_deref()).map(Some);
        }
        let Some(revision) = &self.since else {
            return Ok(None);
        };
        let root = context.config.project_root();
        let mut change = Change::since(revision, index, &root)?;
        let inputs = input.inputs(context)?;
        // The shell makes the file behind `>` before ctsel starts.
        let own = inputs
            .coverage
            .iter()
            .chain(&inputs.results)
            .map(PathBuf::as_path)
            .chain(output.file())
            .chain([Path::new("/dev/stdout"), Path::new("/dev/stderr")]);
        let own: Vec<PathBuf> = own.filter_map(|path| path.canonicalize().ok()).collect();
        change.pass_over(|file, is_new| {
            if !is_new {
                return false;
            }
            let file = root.join(file).canonicalize().unwrap_or_default();
            let is_plan = || {
                file.extension()
                    .is_some_and(|extension| extension == "json")
                    && Plan::open(&file).is_ok()
            };
            // Deeper down, such a file may be data that tests read.
            let is_report = || {
                file.parent().is_some_and(|folder| {
                    is_same_file(folder, &root) || is_same_file(folder, Path::new("."))
                }) && ctsel_core::read::results::is_report(&file)
            };
            own.iter()
                .any(|own| file.starts_with(own) && !root.starts_with(own))
                || Index::is_at(&file)
                || is_plan()
                || is_report()
        });
        Ok(Some(change))
    }
}
