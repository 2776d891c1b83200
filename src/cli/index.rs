//! `ctsel index`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use ctsel::{Error, Index, Inputs, LockedIndex, Stamp, Update};
use ctsel_base::open::read_text;
use ctsel_base::text::{counted, grouped};

use super::app::App;
use super::flags::InputFlags;
use super::input::read_inputs;
use super::overwrite::expect_not_among;
use super::settings::DEFAULT_INDEX;
use super::status::Status;
use super::verbose::timed;

/// Store coverage and times in a small file that every command reads quickly
#[derive(Args)]
#[command(after_help = "Examples:
  ctsel index cov/ --results times.csv
  ctsel index node1.idx node2.idx -o ctsel.idx
  ctsel index --update tonight/ --results junit.xml")]
pub(super) struct IndexCommand {
    /// The index to write
    #[arg(short, long, value_name = "FILE", default_value = DEFAULT_INDEX)]
    output: PathBuf,
    /// Fold the inputs into the index as one new run, instead of replacing it
    #[arg(long)]
    update: bool,
    /// Retire the tests that this run does not have
    #[arg(long, requires = "update", conflicts_with = "all_tests")]
    prune: bool,
    /// Retire the tests that are not in this complete list, which has one name a line
    #[arg(long, value_name = "FILE", requires = "update")]
    all_tests: Option<PathBuf>,
    /// The commit that the run was on [default: the one that is checked out]
    #[arg(long, value_name = "REV")]
    commit: Option<String>,
    #[command(flatten)]
    input: InputFlags,
}

impl IndexCommand {
    pub fn run(self, app: &App) -> Result<Status> {
        let mut inputs = app.settings.named_inputs(&self.input);
        self.expect_usable(&inputs)?;
        inputs.passed_over.push(self.output.clone());

        let mut stored = None;
        if self.update {
            stored = Some(lock(&self.output)?);
        }
        if let Some(old) = stored.as_ref().and_then(LockedIndex::index) {
            inputs.known_tests = old.coverage().tests().to_vec();
        }

        let loaded = read_inputs(app, &inputs)?;
        let mut run = loaded.index;
        let mut stamp = Stamp::new(app.settings.root());
        stamp.revision = self.commit.as_deref();
        stamp.has_raw_coverage = loaded.has_raw_coverage;
        record_commit(app, &mut run, stamp)?;

        let all_tests = self.tests_to_keep(&run, &inputs.known_tests)?;
        save(app, &self.output, stored, run, all_tests.as_ref())?;
        Ok(Status::Success)
    }

    /// Fails if indexing these inputs would destroy one of them, or the coverage in the index.
    fn expect_usable(&self, inputs: &Inputs) -> Result<()> {
        // The check of the command line does not see the inputs that ctsel.toml names.
        if !Index::is_at(&self.output) {
            expect_not_among(&self.output, inputs.coverage.iter().chain(&inputs.results))?;
        }

        if !inputs.coverage.is_empty() || self.all_tests.is_some() {
            return Ok(());
        }
        let replaces_index = !self.update && self.output.exists();
        if inputs.results.is_empty() || replaces_index {
            bail!(
                "name the coverage to index, or give --update with --results to add results alone"
            );
        }
        Ok(())
    }

    /// The tests that still exist, if the flags say so. The others are retired.
    fn tests_to_keep(&self, run: &Index, known: &[String]) -> Result<Option<BTreeSet<String>>> {
        if let Some(file) = &self.all_tests {
            return Ok(Some(listed_tests(file, known)?));
        }
        if self.prune {
            return Ok(Some(run.coverage().tests().iter().cloned().collect()));
        }
        Ok(None)
    }
}

/// Reads a list of tests, which must name one of those that are known.
fn listed_tests(file: &Path, known: &[String]) -> Result<BTreeSet<String>> {
    let mut listed = BTreeSet::new();
    for line in read_text(file)?.lines() {
        // Space around a name may or may not be part of it.
        listed.insert(line.to_owned());
        listed.insert(line.trim().to_owned());
    }

    if let Some(example) = known.first()
        && !known.iter().any(|test| listed.contains(test))
    {
        bail!(Error::input(
            file,
            "it names no test of the index, so all would be retired",
            format!("write one name a line, like `{example}`"),
        ));
    }
    Ok(listed)
}

/// Records the commit that a run was on, and warns of edits that the commit lacks.
pub(super) fn record_commit(app: &App, run: &mut Index, stamp: Stamp) -> Result<()> {
    let edits = run.stamp(stamp)?;
    app.console.warn(edits.as_slice());
    Ok(())
}

/// Waits for other updates of the index to end, and reads it.
pub(super) fn lock(path: &Path) -> Result<LockedIndex> {
    Ok(timed("reading the index", || LockedIndex::open(path))?)
}

/// Writes a run, folded into the stored index if there is one.
pub(super) fn save(
    app: &App,
    path: &Path,
    stored: Option<LockedIndex>,
    run: Index,
    all_tests: Option<&BTreeSet<String>>,
) -> Result<()> {
    let index = if let Some(stored) = stored {
        let root = app.settings.root_or_working_folder();
        let mut update = Update::default();
        update.root = Some(&root);
        update.all_tests = all_tests;
        let updated = stored.update(run, update)?;
        app.console.summarise(&updated.notes);
        updated.index
    } else {
        run.save(path)?;
        run
    };
    app.console.summarise(&[describe_size(path, &index)]);
    Ok(())
}

fn describe_size(path: &Path, index: &Index) -> String {
    let coverage = index.coverage();
    let timed_tests = index.times().iter().flatten().count();
    let lines: u64 = coverage.group_sizes().iter().sum();
    format!(
        "{}: {} ({} with a time), {} in {}, {}",
        path.display(),
        counted(coverage.tests().len(), "test"),
        grouped(timed_tests as u64),
        counted(lines, "line"),
        counted(coverage.files().len(), "file"),
        counted(coverage.sharing().len(), "line group"),
    )
}
