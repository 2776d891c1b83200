//! `ctsel config`.

mod collect;
mod select;
mod trials;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use ctsel_base::error::Result;
use ctsel_config::{Configuration, Difference, Relations};

use super::{Context, Verdict};

/// Test a change of configuration before it reaches production
#[derive(Args)]
#[command(
    after_help = "Example:\n  ctsel config select --params params.json --old live.yaml --new next.yaml"
)]
pub(super) struct Commands {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Collect(collect::Collect),
    Validate(trials::Validate),
    Select(Box<select::Select>),
    Run(trials::Run),
    Inject(trials::Inject),
}

impl Commands {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        match self.command {
            Command::Collect(command) => command.run(context),
            Command::Validate(command) => command.run(context),
            Command::Select(command) => command.run(context),
            Command::Run(command) => command.run(context),
            Command::Inject(command) => command.run(context),
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Configuration")]
struct FileArgs {
    /// The new configuration: Hadoop XML, properties, YAML, TOML, JSON or .env
    #[arg(long, value_name = "FILE")]
    new: PathBuf,
    /// The one that it replaces [default: the defaults]
    #[arg(long, value_name = "FILE")]
    old: Option<PathBuf>,
    /// The values of parameters that a file does not set
    #[arg(long, value_name = "FILE")]
    defaults: Option<PathBuf>,
    /// Deprecated names: old name, tab, new name
    #[arg(long, value_name = "FILE")]
    aliases: Option<PathBuf>,
    /// Parameters that bear on each other: two names a line
    #[arg(long, value_name = "FILE")]
    dependencies: Option<PathBuf>,
}

impl FileArgs {
    fn difference(&self) -> Result<Difference> {
        let open = |path: &Option<PathBuf>| path.as_ref().map(Configuration::open).transpose();
        let relations = Relations::open(self.aliases.as_deref(), self.dependencies.as_deref())?;
        Ok(Difference::new(
            open(&self.old)?.as_ref(),
            &Configuration::open(&self.new)?,
            open(&self.defaults)?.as_ref(),
            relations,
        ))
    }
}
