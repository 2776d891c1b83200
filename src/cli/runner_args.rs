//! The flags that `collect` and `run` share.

use std::num::NonZeroU16;
use std::path::PathBuf;

use clap::Args;
use ctsel_base::error::{Error, Result};
use ctsel_base::process;
use ctsel_runner::{Project, Settings};

use super::Context;
use super::args::list;

#[derive(Args)]
#[command(next_help_heading = "Runner")]
pub(super) struct RunnerArgs {
    /// The words that start the runner, such as "uv run pytest"
    #[arg(long, value_name = "WORDS")]
    tool: Option<String>,
    /// How many tests or packages may run at once
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroU16>,
    /// For ctest: your build folder [default: build]
    #[arg(long, value_name = "DIR")]
    build_dir: Option<PathBuf>,
    /// For command: prints the tests, one a line
    #[arg(long, value_name = "WORDS")]
    list_command: Option<String>,
    /// For command: runs {test}, and writes its coverage to {coverage}
    #[arg(long, value_name = "WORDS")]
    run_command: Option<String>,
    /// Take this folder off the front of source paths. Repeatable
    #[arg(long, value_name = "DIR")]
    strip_prefix: Vec<String>,
    /// Arguments for the runner
    #[arg(last = true, value_name = "ARGS")]
    args: Vec<String>,
}

impl RunnerArgs {
    pub fn project(&self, Context { config, .. }: &Context, reversed: bool) -> Result<Project> {
        let words = |name: &str, flag: &Option<String>, lasting: &Option<String>| {
            let words = shlex::split(
                flag.as_ref()
                    .or(lasting.as_ref())
                    .map_or("", String::as_str),
            );
            words.ok_or_else(|| Error::usage(format!("--{name} has a quote that is not closed")))
        };
        let settings = Settings {
            args: self.args.clone(),
            tool: words("tool", &self.tool, &config.tool)?,
            list_command: words("list-command", &self.list_command, &config.list_command)?,
            run_command: words("run-command", &self.run_command, &config.run_command)?,
            build_dir: self
                .build_dir
                .clone()
                .or_else(|| Some(config.folder.join(config.build_dir.as_ref()?))),
            jobs: self.jobs.or(config.jobs).map(|jobs| jobs.get().into()),
            reversed,
        };
        Project::new(
            settings,
            config.root.as_deref(),
            &list(&self.strip_prefix, &config.strip_prefix),
        )
    }
}

/// Lets the first Ctrl-C stop the tests in good order. The second stops ctsel at once.
pub(super) fn catch_interruptions() -> Result<()> {
    let on_signal = || {
        if process::interrupt() {
            std::process::exit(super::INTERRUPTED.into());
        }
    };
    ctrlc::set_handler(on_signal)
        .map_err(|cause| Error::usage(format!("signals cannot be caught: {cause}")))
}
