//! The flags that commands share, and how they combine with `ctsel.toml`.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use super::Context;
use super::config::Config;
use crate::error::{Error, IoContext, Result};
use crate::output::write_atomically;
use crate::{Baseline, Filters, Format, Index, Inputs, MaxShared, Options, Plan, Solver};

pub(super) const DEFAULT_INDEX: &str = "ctsel.idx";

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub(super) struct InputArgs {
    /// Coverage files, folders or indexes; plain, .gz or .zst [default: ctsel.idx]
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Times and outcomes, as a file or a folder. Repeatable
    #[arg(long, value_name = "PATH")]
    results: Vec<PathBuf>,
    /// Take this folder off the front of source paths. Repeatable
    #[arg(long, value_name = "DIR")]
    strip_prefix: Vec<String>,
}

impl InputArgs {
    pub fn inputs(&self, Context { config, .. }: &Context) -> Result<Inputs> {
        let mut coverage = config.paths(&self.inputs, &config.inputs);
        let results = config.paths(&self.results, &config.results);
        if coverage.is_empty() {
            coverage.extend(default_index(config));
        }
        if coverage.is_empty() && results.is_empty() {
            return Err(Error::usage(
                "there is no ctsel.idx here; name coverage files, or record some with `ctsel collect`",
            ));
        }
        let strip_prefixes = list(&self.strip_prefix, &config.strip_prefix);
        Ok(Inputs { coverage, results, root: config.root.clone(), strip_prefixes, ..Inputs::default() })
    }

    pub fn read(&self, context: &Context) -> Result<&'static Index> {
        // Freeing a large index takes time, and the process ends with it.
        Ok(Box::leak(Box::new(read(&self.inputs(context)?, context)?)))
    }
}

/// The index in the working folder, or else beside `ctsel.toml`.
pub(super) fn default_index(config: &Config) -> Option<PathBuf> {
    [DEFAULT_INDEX.into(), config.folder.join(DEFAULT_INDEX)].into_iter().find(|path| path.exists())
}

/// A flag replaces the whole of a lasting list.
pub(super) fn list(flag: &[String], lasting: &[String]) -> Vec<String> {
    if flag.is_empty() { lasting } else { flag }.to_vec()
}

pub(super) fn read(inputs: &Inputs, context: &Context) -> Result<Index> {
    let loaded = inputs.read(&context.console.bar("reading {wide_bar} {bytes}/{total_bytes}, {eta} left"))?;
    context.console.warn(&loaded.warnings);
    context.console.summarise(&loaded.notes);
    Ok(loaded.index)
}

#[derive(Args)]
#[command(next_help_heading = "Filters")]
pub(super) struct FilterArgs {
    /// Lines hit by more tests than this count for nothing: 238, or 20%
    #[arg(long, value_name = "N")]
    max_shared: Option<MaxShared>,
    /// Lines that this test or coverage file hits count for nothing. Repeatable
    #[arg(long, value_name = "TEST")]
    baseline: Vec<String>,
    /// Count only these source files. Repeatable
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,
    /// Do not count these source files. Repeatable
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Count the tests' own source too
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    count_test_code: Option<bool>,
    /// Tests that must run. Repeatable
    #[arg(long, value_name = "GLOB")]
    always: Vec<String>,
    /// Tests that must not run. Repeatable
    #[arg(long, value_name = "GLOB")]
    never: Vec<String>,
}

impl FilterArgs {
    pub fn filters(&self, input: &InputArgs, index: &Index, context: &Context) -> Result<Filters> {
        let config = &context.config;
        let folder = if self.baseline.is_empty() { &config.folder } else { Path::new("") };
        let baseline = |name: String| {
            let file = folder.join(&name);
            if index.coverage().test_id(&name).is_some() || !file.exists() {
                return Ok(Baseline::Test(name));
            }
            let inputs = Inputs { coverage: vec![file], results: Vec::new(), ..input.inputs(context)? };
            Ok(Baseline::Coverage(read(&inputs, context)?.coverage))
        };
        Ok(Filters {
            max_shared: self.max_shared.or(config.max_shared),
            baselines: list(&self.baseline, &config.baseline).into_iter().map(baseline).collect::<Result<_>>()?,
            include: list(&self.include, &config.include),
            exclude: list(&self.exclude, &config.exclude),
            count_test_code: self.count_test_code.or(config.count_test_code).unwrap_or(false),
            always: list(&self.always, &config.always),
            never: list(&self.never, &config.never),
        })
    }
}

#[derive(Clone, Copy, ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum SolverName {
    /// Search for the optimum, and say how near it is
    Best,
    /// The most new lines per second first
    Greedy,
    /// The most lines per second first, ignoring overlap
    Simple,
}

#[derive(Args)]
#[command(next_help_heading = "Solver")]
pub(super) struct SolveArgs {
    /// Split the tests over this many machines
    #[arg(long, value_name = "N")]
    shards: Option<usize>,
    /// How to choose [default: best]
    #[arg(long)]
    solver: Option<SolverName>,
    /// Multiply the work that `best` may do [default: 1]
    #[arg(long, value_name = "N")]
    effort: Option<f64>,
    /// Cover each line with this many tests, where that many hit it [default: 1]
    #[arg(long, value_name = "K")]
    depth: Option<u32>,
    #[command(flatten)]
    filters: FilterArgs,
}

impl SolveArgs {
    pub fn options(&self, input: &InputArgs, index: &Index, context: &Context) -> Result<Options> {
        let config = &context.config;
        let solver = match self.solver.or(config.solver).unwrap_or(SolverName::Best) {
            SolverName::Best => Solver::Best { effort: self.effort.or(config.effort).unwrap_or(1.0) },
            SolverName::Greedy => Solver::Greedy,
            SolverName::Simple => Solver::Simple,
        };
        Ok(Options {
            filters: self.filters.filters(input, index, context)?,
            solver,
            shards: self.shards.or(config.shards).unwrap_or(1),
            depth: self.depth.or(config.depth).unwrap_or(1),
        })
    }
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub(super) struct OutputArgs {
    /// How to print the answer [default: text]
    #[arg(long, ignore_case = true)]
    format: Option<Format>,
    /// Write to this file, atomically, instead of stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl OutputArgs {
    pub fn write(&self, context: &Context, write: impl FnOnce(Format, &mut dyn Write) -> io::Result<()>) -> Result<()> {
        let format = self.format.or(context.config.format).unwrap_or_default();
        write_to(self.output.as_deref(), |out| write(format, out))
    }

    pub fn write_plan(&self, context: &Context, plan: &Plan) -> Result<()> {
        context.console.warn(&plan.warnings);
        self.write(context, |format, out| plan.write(format, out))?;
        context.console.summarise(&plan.summary);
        Ok(())
    }
}

/// Writes to a file, or to stdout. An index is never replaced by something else.
pub(super) fn write_to(file: Option<&Path>, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    match file.filter(|file| *file != Path::new("-")) {
        Some(file) if Index::is_at(file) => Err(Error::input(file, "-o would replace this index", "name another file")),
        Some(file) => write_atomically(file, write),
        None => {
            let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
            write(&mut out).and_then(|()| out.flush()).in_file(Path::new("stdout"))
        }
    }
}
