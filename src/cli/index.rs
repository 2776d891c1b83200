//! `ctsel index`.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use clap::Args;
use ctsel::{Index, Loaded, Update};
use ctsel_base::error::{Error, IoContext, Result};
use ctsel_base::open::read_text;
use ctsel_base::output::UNFINISHED_PREFIX;
use ctsel_base::text::{counted, grouped, some_of};
use ctsel_core::vcs::git::Git;

use super::args::{DEFAULT_INDEX, InputArgs, read};
use super::overwrite::{is_same_file, would_replace_input};
use super::{Context, Verdict};

/// Store coverage and times in a small file that every command reads quickly
#[derive(Args)]
#[command(after_help = "Examples:
  ctsel index cov/ --results times.csv
  ctsel index node1.idx node2.idx -o ctsel.idx
  ctsel index --update tonight/ --results junit.xml")]
pub(super) struct Build {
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
    input: InputArgs,
}

impl Build {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let mut inputs = self.input.given(context);
        let is_output = |path: &PathBuf| is_same_file(path, &self.output);
        if inputs.coverage.iter().chain(&inputs.results).any(is_output)
            && !Index::is_at(&self.output)
        {
            return Err(would_replace_input(&self.output));
        }
        let only_retires = self.all_tests.is_some();
        if inputs.coverage.is_empty()
            && !only_retires
            && (inputs.results.is_empty() || !self.update && self.output.exists())
        {
            return Err(Error::usage(
                "name the coverage to index, or give --update with --results to add results alone",
            ));
        }
        inputs.passed_over.push(self.output.clone());
        let stored = self
            .update
            .then(|| Stored::lock(&self.output))
            .transpose()?;
        let old = stored.as_ref().and_then(|stored| stored.index.as_ref());
        inputs.known_tests = old
            .map(|old| old.coverage().tests().to_vec())
            .unwrap_or_default();
        let Loaded {
            index: mut run,
            has_raw_coverage,
            ..
        } = read(&inputs, context)?;
        self.stamp(&mut run, has_raw_coverage, context)?;
        let all_tests = match &self.all_tests {
            Some(file) => Some(listed_tests(file, &inputs.known_tests)?),
            None => self
                .prune
                .then(|| run.coverage().tests().iter().cloned().collect()),
        };
        save(&self.output, stored, run, all_tests.as_ref(), context)?;
        Ok(Verdict::Yes)
    }

    fn stamp(&self, run: &mut Index, has_raw_coverage: bool, context: &Context) -> Result<()> {
        let git = Git::open(&context.config.project_root());
        // Raw coverage beside an index is of the checked-out commit, which must then be the index's.
        let head = git
            .as_ref()
            .ok()
            .filter(|_| has_raw_coverage && run.commit().is_some())
            .and_then(|git| git.commit("HEAD").ok());
        let Some(revision) = self.commit.as_ref().or(head.as_ref()) else {
            // Indexes that are merged know their commit.
            match run.commit().map(String::from) {
                Some(commit) if run.origin.edited.is_empty() => run.set_commit(&commit),
                Some(_) => {}
                None => stamp_checkout(run, context),
            }
            return Ok(());
        };
        // A commit that git does not have here may still be known where the index is used.
        let commit = git
            .and_then(|git| git.commit(revision))
            .unwrap_or_else(|_| revision.clone());
        if let Some(own) = run.commit().filter(|own| *own != commit) {
            return Err(Error::usage(format!(
                "this run is of commit {commit}, and an index among the inputs of commit {own}; use --update to fold in a later run"
            )));
        }
        run.set_commit(&commit);
        Ok(())
    }
}

fn listed_tests(file: &Path, known: &[String]) -> Result<BTreeSet<String>> {
    let listed: BTreeSet<String> = read_text(file)?
        .lines()
        .flat_map(|name| [name, name.trim()])
        .map(String::from)
        .collect();
    if !known.is_empty() && !known.iter().any(|test| listed.contains(test)) {
        return Err(Error::input(
            file,
            "it names no test of the index, so all would be retired",
            format!("write one name a line, like `{}`", known[0]),
        ));
    }
    Ok(listed)
}

pub(super) fn stamp_checkout(run: &mut Index, context: &Context) {
    let edited = context
        .config
        .root
        .as_ref()
        .map(|root| run.set_checked_out(root))
        .unwrap_or_default();
    if !edited.is_empty() {
        let files = counted(edited.len(), "covered file");
        context.console.warn(&[format!(
            "{files} with uncommitted edits, so --since will select every test: {}",
            some_of(edited)
        )]);
    }
}

/// An index that no other update can change while this value lives.
pub(super) struct Stored {
    pub index: Option<Index>,
    _lock: File,
}

impl Stored {
    pub fn lock(path: &Path) -> Result<Self> {
        // The index itself is replaced by each update, so it cannot hold the lock.
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let lock = real.with_file_name(format!(
            "{UNFINISHED_PREFIX}{}.lock",
            real.file_name().unwrap_or_default().display()
        ));
        let file = File::options()
            .create(true)
            .append(true)
            .open(&lock)
            .and_then(|file| file.lock().map(|()| file))
            .in_file(&lock)?;
        Ok(Self {
            index: path.exists().then(|| Index::open(path)).transpose()?,
            _lock: file,
        })
    }
}

/// Writes a run, folded into the stored index if there is one.
pub(super) fn save(
    path: &Path,
    mut stored: Option<Stored>,
    mut index: Index,
    all_tests: Option<&BTreeSet<String>>,
    context: &Context,
) -> Result<()> {
    let mut changes = Vec::new();
    if let Some(mut old) = stored.as_mut().and_then(|stored| stored.index.take()) {
        let root = context.config.project_root();
        let mut update = Update::default();
        update.root = Some(&root);
        update.all_tests = all_tests;
        changes = old.update(index, update);
        index = old;
    }
    index.save(path)?;
    let coverage = index.coverage();
    let size = format!(
        "{}: {} ({} with a time), {} in {}, {}",
        path.display(),
        counted(coverage.tests().len(), "test"),
        grouped(index.times().iter().flatten().count() as u64),
        counted(coverage.group_sizes().iter().sum::<u64>(), "line"),
        counted(coverage.files().len(), "file"),
        counted(coverage.sharing().len(), "line group"),
    );
    context.console.summarise(&changes);
    context.console.summarise(&[size]);
    Ok(())
}
