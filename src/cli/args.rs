//! The flags that commands share, and how they combine with `ctsel.toml`.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use ctsel::{Index, Inputs, Loaded, Plan};
use ctsel_base::amount::Micros;
use ctsel_base::error::{Error, IoContext, Result};
use ctsel_base::open::SQLITE;
use ctsel_base::output::{starts_with, write_atomically};
use ctsel_base::table::Format;
use ctsel_base::text::{from_bytes, printable};
use itertools::Itertools;

use super::Context;
use super::choices::one_of;
use super::lasting::Config;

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
    /// The inputs that the flags or `ctsel.toml` name.
    pub fn given(&self, Context { config, .. }: &Context) -> Inputs {
        let mut inputs = Inputs::new(config.paths(&self.inputs, &config.inputs));
        inputs.results = config.paths(&self.results, &config.results);
        inputs.root = config.root.clone();
        inputs.strip_prefixes = list(&self.strip_prefix, &config.strip_prefix);
        inputs
    }

    /// The same, with the usual index if they name no coverage.
    pub fn inputs(&self, context: &Context) -> Result<Inputs> {
        let mut inputs = self.given(context);
        if inputs.coverage.is_empty() {
            inputs.coverage.extend(default_index(&context.config));
        }
        if inputs.coverage.is_empty() && inputs.results.is_empty() {
            return Err(Error::usage(
                "there is no ctsel.idx here; name coverage files, or record some with `ctsel collect`",
            ));
        }
        Ok(inputs)
    }

    pub fn read(&self, context: &Context) -> Result<&'static Index> {
        // Freeing a large index takes time, and the process ends with it.
        Ok(Box::leak(Box::new(
            read(&self.inputs(context)?, context)?.index,
        )))
    }
}

/// The index in the working folder, or else beside `ctsel.toml`.
fn default_index(config: &Config) -> Option<PathBuf> {
    [DEFAULT_INDEX.into(), config.folder.join(DEFAULT_INDEX)]
        .into_iter()
        .find(|path| path.exists())
}

/// A flag replaces the whole of a lasting list.
pub(super) fn list(flag: &[String], lasting: &[String]) -> Vec<String> {
    if flag.is_empty() { lasting } else { flag }.to_vec()
}

pub(super) fn read(inputs: &Inputs, context: &Context) -> Result<Loaded> {
    let loaded = inputs.read(
        &context
            .console
            .bar("reading {wide_bar} {bytes}/{total_bytes}, {eta} left"),
    )?;
    context.console.warn(&loaded.warnings);
    context.console.summarise(&loaded.notes);
    Ok(loaded)
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub(super) struct OutputArgs {
    /// How to print the answer [default: text]
    #[arg(long, ignore_case = true, value_parser = one_of::<Format>())]
    format: Option<Format>,
    /// Write to this file, atomically, instead of stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl OutputArgs {
    pub fn write(
        &self,
        context: &Context,
        write: impl FnOnce(Format, &mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let format = self.format.or(context.config.format).unwrap_or_default();
        write_to(self.output.as_deref(), |out| write(format, out))
    }

    pub fn file(&self) -> Option<&Path> {
        self.output.as_deref()
    }

    pub fn write_plan(&self, context: &Context, index: &Index, plan: &Plan) -> Result<()> {
        context.console.warn(&plan.warnings);
        self.write(context, |format, out| plan.write(format, out))?;
        context.console.summarise(&plan.summary);
        context.console.summarise(age(index).as_slice());
        Ok(())
    }
}

/// This depends on the clock, so it is never part of a plan.
fn age(index: &Index) -> Option<String> {
    let seconds = ctsel_base::amount::now()?.saturating_sub(index.latest_run()?);
    let age = if seconds < 2 * 86_400 {
        Micros(seconds * 1_000_000).to_string()
    } else {
        format!("{} days", seconds / 86_400)
    };
    Some(format!("the latest run is {age} old"))
}

/// Writes to a file, or to stdout. An index or a database is never replaced by something else.
pub(super) fn write_to(
    file: Option<&Path>,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    match file.filter(|file| *file != Path::new("-")) {
        Some(file) if Index::is_at(file) => Err(Error::input(
            file,
            "-o would replace this index",
            "name another file",
        )),
        Some(file) if starts_with(file, SQLITE) => Err(Error::input(
            file,
            "-o would replace this database",
            "name another file",
        )),
        Some(file) => write_atomically(file, write),
        None => {
            let stdout = io::stdout().lock();
            let stdout: Box<dyn Write> = if stdout.is_terminal() {
                Box::new(Terminal(stdout))
            } else {
                Box::new(stdout)
            };
            let mut out = BufWriter::with_capacity(1 << 16, stdout);
            write(&mut out)
                .and_then(|()| out.flush())
                .in_file(Path::new("stdout"))
        }
    }
}

/// CSV and JSON keep control characters for their readers, which a terminal would obey.
struct Terminal(io::StdoutLock<'static>);

impl Write for Terminal {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        write!(
            self.0,
            "{}",
            from_bytes(bytes).split('\n').map(printable).format("\n")
        )
        .map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

pub(super) fn number_within(
    text: &str,
    range: std::ops::RangeInclusive<f64>,
) -> Result<f64, String> {
    let hint = || format!("write a number from {} to {}", range.start(), range.end());
    text.parse()
        .ok()
        .filter(|number| range.contains(number))
        .ok_or_else(hint)
}
