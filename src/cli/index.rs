//! `ctsel index`.

use std::path::{Path, PathBuf};

use clap::Args;

use super::args::{DEFAULT_INDEX, InputArgs, read};
use super::{Context, Verdict};
use crate::text::counted;
use crate::{Error, Index, Result};

/// Store coverage and times in a small file that every command reads quickly
#[derive(Args)]
#[command(after_help = "Example:\n  ctsel index cov/ --results times.csv")]
pub(super) struct Build {
    /// The index to write
    #[arg(short, long, value_name = "FILE", default_value = DEFAULT_INDEX)]
    output: PathBuf,
    #[command(flatten)]
    input: InputArgs,
}

impl Build {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let mut inputs = self.input.inputs(context)?;
        let is_output = |path: &PathBuf| {
            path.canonicalize().is_ok_and(|path| self.output.canonicalize().is_ok_and(|own| own == path))
        };
        if inputs.coverage.iter().chain(&inputs.results).any(is_output) && !Index::is_at(&self.output) {
            return Err(Error::input(&self.output, "-o would replace this input", "name another file"));
        }
        inputs.passed_over.push(self.output.clone());
        let index = read(&inputs, context)?;
        index.save(&self.output)?;
        context.console.summarise(&[describe(&self.output, &index)]);
        Ok(Verdict::Yes)
    }
}

pub(super) fn describe(path: &Path, index: &Index) -> String {
    let coverage = index.coverage();
    format!(
        "{}: {} ({} with a time), {} in {}, {}",
        path.display(),
        counted(coverage.tests().len(), "test"),
        crate::text::grouped(index.times().iter().flatten().count() as u64),
        counted(coverage.group_sizes().iter().sum::<u64>(), "line"),
        counted(coverage.files().len(), "file"),
        counted(coverage.sharing().len(), "line group"),
    )
}
