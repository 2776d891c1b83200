//! The command line: one file a command. Nothing else in the crate prints.

mod args;
mod audit;
mod change_args;
mod choices;
mod collect;
mod config;
mod console;
mod data;
mod explain;
mod export;
mod index;
mod jobs;
mod lasting;
mod manual;
mod matrix;
mod overwrite;
mod rank;
mod report;
mod run;
mod runner_args;
mod select;
mod shard;
mod show;
mod solve_args;
mod stats;
mod terms;

use std::io::ErrorKind;
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use ctsel_base::error::{Error, IoContext, Result};
use ctsel_base::process::is_interrupted;
use ctsel_runner::nextest::wrapper;
use lasting::Config;

/// Decides which tests to run, from per-test coverage and run times.
#[derive(Parser)]
#[command(name = "ctsel", version, max_term_width = 110)]
#[command(
    after_help = "Examples:\n  ctsel collect pytest\n  ctsel select --budget 10% --format json -o plan.json\n  ctsel run pytest plan.json"
)]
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
    Collect(collect::Collect),
    Index(index::Build),
    Select(select::Select),
    Rank(rank::Rank),
    Run(run::Run),
    Shard(shard::Shard),
    Jobs(jobs::Jobs),
    Audit(audit::Check),
    Config(config::Commands),
    Matrix(matrix::Commands),
    Data(data::Commands),
    Stats(stats::Show),
    Explain(explain::Explain),
    Report(report::Report),
    Show(show::Show),
    Export(export::Write),
    Completions(manual::Completions),
    Manual(manual::Manual),
}

/// What every command is given.
struct Context {
    config: Config,
    console: console::Console,
}

/// How a command that could do its work ended.
enum Verdict {
    Yes,
    /// A check said no.
    No,
    Interrupted,
}

/// The status that shells give a program that Ctrl-C ended.
const INTERRUPTED: u8 = 130;

impl Verdict {
    fn of(is_yes: bool) -> Self {
        if is_yes { Self::Yes } else { Self::No }
    }
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    ctsel_base::term::use_names(terms::name_of);
    if let Some(mut command) = wrapper::wrapped(&std::env::args_os().skip(1).collect::<Vec<_>>()) {
        return hand_over(&mut command);
    }
    match run(Cli::command().get_matches()) {
        Ok(Verdict::No) => ExitCode::FAILURE,
        Ok(Verdict::Interrupted) => ExitCode::from(INTERRUPTED),
        Ok(Verdict::Yes) => ExitCode::SUCCESS,
        Err(Error::Io { cause, .. }) if cause.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            console::tell(format_args!("error: {error}"));
            ExitCode::from(if is_interrupted() { INTERRUPTED } else { 2 })
        }
    }
}

/// Becomes another program, or where the system cannot do that, runs it.
fn hand_over(command: &mut std::process::Command) -> ExitCode {
    #[cfg(unix)]
    let status: std::io::Result<std::process::ExitStatus> =
        Err(std::os::unix::process::CommandExt::exec(command));
    #[cfg(not(unix))]
    let status = command.status();
    let status = status.inspect_err(|cause| {
        console::tell(format_args!(
            "error: {}: {cause}",
            command.get_program().display()
        ))
    });
    if status.is_ok_and(|status| status.success()) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

fn run(matches: ArgMatches) -> Result<Verdict> {
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    overwrite::expect_inputs_kept(&matches)?;
    let mut config = Config::find(cli.config.as_deref())?;
    if let Some(root) = cli.root {
        config.root = Some(root.canonicalize().in_file(&root)?);
    }
    let threads = cli
        .threads
        .or(config.threads)
        .map_or(0, |threads| threads.get().into());
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .use_current_thread()
        .build_global();
    pool.map_err(|cause| {
        Error::usage(format!(
            "the threads could not be started: {cause}; lower --threads"
        ))
    })?;
    let context = Context {
        config,
        console: console::Console::new(cli.quiet),
    };
    match cli.command {
        Command::Select(command) => command.run(&context),
        Command::Rank(command) => command.run(&context),
        Command::Index(command) => command.run(&context),
        Command::Collect(command) => command.run(&context),
        Command::Run(command) => command.run(&context),
        Command::Shard(command) => command.run(&context),
        Command::Jobs(command) => command.run(&context),
        Command::Audit(command) => command.run(&context),
        Command::Explain(command) => command.run(&context),
        Command::Report(command) => command.run(&context),
        Command::Show(command) => command.run(&context),
        Command::Completions(command) => command.run(&context),
        Command::Manual(command) => command.run(&context),
        Command::Config(command) => command.run(&context),
        Command::Matrix(command) => command.run(&context),
        Command::Data(command) => command.run(&context),
        Command::Stats(command) => command.run(&context),
        Command::Export(command) => command.run(&context),
    }
}
