//! The command line. Nothing else in the workspace knows clap, names flags, prints or exits.
//!
//! Each command has a file of its own, and [`commands`] lists them. A command parses raw
//! [`flags`], asks [`settings`] to merge them with `ctsel.toml`, reads through [`input`], calls the
//! library, writes through [`output`], and returns a [`Status`].

// The commands.
mod audit;
mod collect;
mod commands;
mod config;
mod data;
mod explain;
mod export;
mod index;
mod jobs;
mod manual;
mod matrix;
mod rank;
mod report;
mod run;
mod select;
mod shard;
mod show;
mod stats;

// What they share.
mod app;
mod change;
mod choices;
mod console;
mod flags;
mod input;
mod interrupt;
mod output;
mod overwrite;
mod settings;
mod status;
mod terms;
mod verbose;

use std::ffi::OsString;
use std::io;
use std::num::NonZeroU16;
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Result, anyhow};
use app::App;
use clap::{CommandFactory, FromArgMatches};
use commands::Cli;
use console::Console;
use ctsel_base::trace::Stage;
use ctsel_runner::nextest::wrapper::Wrapped;
use ctsel_runner::{nextest, watch};
use settings::Settings;
use status::Status;

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    ctsel_base::term::use_names(terms::name_of);

    // While coverage is collected, tests are started through ctsel, and traced by it.
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    if let Some(result) = watch::wrapper::serve(&arguments) {
        return Status::of_check(result.is_ok()).into();
    }
    let watched = watch::wrapper::wrapped(&arguments).map(Wrapped::HandOver);
    match watched.or_else(|| nextest::wrapper::wrapped(&arguments)) {
        Some(Wrapped::HandOver(mut command)) => return hand_over(&mut command).into(),
        Some(Wrapped::Ended(Ok(status))) => return Status::of_check(status.success()).into(),
        Some(Wrapped::Ended(Err(cause))) => return Status::report(&cause.into()).into(),
        None => {}
    }

    let status = run().unwrap_or_else(|error| Status::report(&error));
    status.into()
}

fn run() -> Result<Status> {
    let matches = Cli::command().get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    if cli.general.verbose {
        verbose::enable();
    }
    let _stage = Stage::start("the whole command");

    overwrite::expect_inputs_kept(&matches)?;
    let settings = Settings::load(&cli.general)?;
    start_threads(settings.threads())?;

    let app = App {
        settings,
        console: Console::new(&cli.general),
    };
    cli.command.run(&app)
}

/// Sets up rayon's pool, with a thread for each core unless a count is given.
fn start_threads(count: Option<NonZeroU16>) -> Result<()> {
    let mut pool = rayon::ThreadPoolBuilder::new().use_current_thread();
    if let Some(count) = count {
        pool = pool.num_threads(count.get().into());
    }
    pool.build_global()
        .map_err(|cause| anyhow!("the threads could not be started: {cause}; lower --threads"))
}

/// Lets another program take ctsel's place. One that cannot be started has failed.
fn hand_over(command: &mut Command) -> Status {
    match exec(command) {
        Ok(status) => Status::of_check(status.success()),
        Err(cause) => {
            let program = command.get_program().display();
            console::error(format_args!("{program}: {cause}"));
            Status::CheckFailed
        }
    }
}

/// Becomes the program, and so returns only an error.
#[cfg(unix)]
fn exec(command: &mut Command) -> io::Result<ExitStatus> {
    Err(std::os::unix::process::CommandExt::exec(command))
}

/// Runs the program, since a process here cannot become another.
#[cfg(not(unix))]
fn exec(command: &mut Command) -> io::Result<ExitStatus> {
    command.status()
}

#[cfg(test)]
mod tests {
    use std::any::TypeId;
    use std::path::PathBuf;

    use super::*;

    /// Whether a command at or below `command` has a path argument with this id.
    fn has_path(command: &clap::Command, name: Option<&str>, id: &str) -> bool {
        let is_named = name.is_none_or(|name| name == command.get_name());
        let has_argument = command.get_arguments().any(|argument| {
            argument.get_id() == id
                && argument.get_value_parser().type_id() == TypeId::of::<PathBuf>()
        });
        let mut inner = command.get_subcommands();
        (is_named && has_argument) || inner.any(|inner| has_path(inner, name, id))
    }

    #[test]
    fn the_overwrite_check_names_only_path_arguments_that_exist() {
        let ctsel = Cli::command();
        for id in overwrite::OUTPUTS {
            assert!(has_path(&ctsel, None, id), "{id}");
        }
        for input in overwrite::RENEWABLE {
            assert!(has_path(&ctsel, Some(input.command), input.id), "{input:?}");
        }
        assert!(!has_path(&ctsel, Some("select"), "compare"));
    }

    #[test]
    fn the_flags_of_every_command_are_consistent() {
        Cli::command().debug_assert();
    }
}
