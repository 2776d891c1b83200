//! The flags that name a change of code, and the reading of that change.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use ctsel::{Change, Index, Inputs, Plan};
use ctsel_core::read::results::is_report;

use super::app::App;
use super::console;
use super::flags::{InputFlags, OutputFlags};
use super::overwrite::is_same_file;
use super::verbose::timed;

const STAGE: &str = "reading the change";

#[derive(Args)]
pub(super) struct ChangeFlags {
    /// The tests that the changes since this revision can affect, uncommitted ones included
    #[arg(long, value_name = "REV", group = "change")]
    since: Option<String>,
    /// The tests that this unified diff can affect; - reads stdin
    #[arg(long, value_name = "FILE", group = "change")]
    diff: Option<PathBuf>,
    /// Exit with status 1 if the change has code that no test reaches
    #[arg(long, requires = "change")]
    fail_on_gaps: bool,
    /// Exit with status 0 even if the budget leaves an edit with none of its tests
    #[arg(long, requires = "change")]
    allow_cut: bool,
}

impl ChangeFlags {
    pub fn is_given(&self) -> bool {
        self.since.is_some() || self.diff.is_some()
    }

    /// Whether the plan tests enough of the change for a status of 0.
    pub fn accepts(&self, plan: &Plan) -> bool {
        let Some(change) = &plan.change else {
            return true;
        };
        if !self.allow_cut && !change.cut_edits.is_empty() {
            console::error(
                "the budget leaves an edit untested; raise --budget, or give --allow-cut",
            );
            return false;
        }
        !self.fail_on_gaps || change.gaps.is_empty()
    }

    /// The change, if the flags name one.
    pub fn read(
        &self,
        app: &App,
        index: &Index,
        input: &InputFlags,
        output: &OutputFlags,
    ) -> Result<Option<Change>> {
        if let Some(diff) = &self.diff {
            let root = app.settings.root();
            let change = timed(STAGE, || Change::from_diff(diff, index, root))?;
            return Ok(Some(change));
        }
        let Some(revision) = &self.since else {
            return Ok(None);
        };

        let root = app.settings.root_or_working_folder();
        let mut change = timed(STAGE, || Change::since(revision, index, &root))?;

        let own_files = OwnFiles::new(root, &app.settings.inputs(input)?, output);
        change.pass_over(|file, is_new| is_new && own_files.contains(file));
        Ok(Some(change))
    }
}

/// The files that ctsel or a test run leaves in a checkout. As new files of an unknown kind, they
/// would select every test.
struct OwnFiles {
    root: PathBuf,
    /// The real paths of the files and folders that this command reads and writes.
    paths: Vec<PathBuf>,
}

impl OwnFiles {
    fn new(root: PathBuf, inputs: &Inputs, output: &OutputFlags) -> Self {
        let mut named = inputs.coverage.clone();
        named.extend_from_slice(&inputs.results);
        named.extend(output.output.clone());
        // The shell makes the file behind `>` before ctsel starts.
        named.push("/dev/stdout".into());
        named.push("/dev/stderr".into());

        let paths = named
            .iter()
            .filter_map(|path| path.canonicalize().ok())
            // A folder that holds the whole project holds its source too.
            .filter(|path| !root.starts_with(path))
            .collect();
        Self { root, paths }
    }

    /// `file` is relative to the root.
    fn contains(&self, file: &Path) -> bool {
        let file = self.root.join(file).canonicalize().unwrap_or_default();
        self.paths.iter().any(|own| file.starts_with(own))
            || Index::is_at(&file)
            || is_plan(&file)
            || self.is_test_report(&file)
    }

    /// Only one at the root or in the working folder counts. Deeper down, it may be data that tests read.
    fn is_test_report(&self, file: &Path) -> bool {
        let Some(folder) = file.parent() else {
            return false;
        };
        let is_at_top = is_same_file(folder, &self.root) || is_same_file(folder, Path::new("."));
        is_at_top && is_report(file)
    }
}

fn is_plan(file: &Path) -> bool {
    file.extension() == Some("json".as_ref()) && Plan::open(file).is_ok()
}
