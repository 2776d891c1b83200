//! The command line: one file a command. Nothing else in the crate prints.

mod args;
mod config;
mod console;
mod export;
mod index;
mod rank;
mod select;
mod stats;

use std::io::ErrorKind;
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::error::{Error, IoContext, Result};
use config::Config;

/// Decides which tests to run, from per-test coverage and run times.
#[derive(Parser)]
#[command(name = "ctsel", version, max_term_width = 110)]
#[command(after_help = "Example:\n  ctsel select --budget 1h cov/ --results times.csv")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// How many threads to use [default: all cores]
    #[arg(long, global = true, value_name = "N", help_heading = "General")]
    threads: Option<NonZeroU16>,
    /// The file of lasting options [default: the nearest ctsel.toml]
    #[arg(long, global = true, value_name = "FILE", help_heading = "General")]
    config: Option<PathBuf>,
    /// The project's root [default: the folder of ctsel.toml, or the top of the git checkout]
    #[arg(long, global = true, value_name = "DIR", help_heading = "General")]
    root: Option<PathBuf>,
    /// Leave out the summary and the progress bar
    #[arg(long, short, global = true, help_heading = "General")]
    quiet: bool,
}

#[derive(Subcommand)]
enum Command {
    Select(select::Select),
    Rank(rank::Rank),
    Index(index::Build),
    Stats(stats::Show),
    Export(export::Write),
}

/// What every command is given.
struct Context {
    config: Config,
    console: console::Console,
}

/// How a command that could do its work ended.
enum Verdict {
    Yes,
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(Verdict::Yes) => ExitCode::SUCCESS,
        Err(Error::Io { cause, .. }) if cause.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            console::tell(format_args!("error: {error}"));
            ExitCode::from(2)
        }
    }
}

fn run(cli: Cli) -> Result<Verdict> {
    let mut config = Config::find(cli.config.as_deref())?;
    if let Some(root) = cli.root {
        config.root = Some(root.canonicalize().in_file(&root)?);
    }
    let threads = cli.threads.or(config.threads).map_or(0, |threads| threads.get().into());
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build_global();
    pool.map_err(|cause| Error::usage(format!("the threads could not be started: {cause}; lower --threads")))?;
    let context = Context { config, console: console::Console::new(cli.quiet) };
    match cli.command {
        Command::Select(command) => command.run(&context),
        Command::Rank(command) => command.run(&context),
        Command::Index(command) => command.run(&context),
        Command::Stats(command) => command.run(&context),
        Command::Export(command) => command.run(&context),
    }
}
