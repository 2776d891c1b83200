//! `ctsel matrix`.

mod arrays;
mod gate;

use anyhow::Result;
use clap::{Args, Subcommand};

use super::app::App;
use super::status::Status;

/// Make covering arrays of configurations, and gate a release on them
#[derive(Args)]
#[command(
    after_help = "Examples:\n  ctsel matrix generate model.pict --strength 3\n  ctsel matrix check --rules rules.toml runs.csv"
)]
pub(super) struct Commands {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Generate(arrays::Generate),
    Model(arrays::FromSchema),
    Coverage(arrays::Measure),
    Reduce(arrays::Reduce),
    Record(gate::Record),
    Import(gate::Import),
    Check(gate::Gate),
}

impl Commands {
    pub fn run(self, app: &App) -> Result<Status> {
        match self.command {
            Command::Generate(command) => command.run(app),
            Command::Model(command) => command.run(app),
            Command::Coverage(command) => command.run(app),
            Command::Reduce(command) => command.run(app),
            Command::Record(command) => command.run(app),
            Command::Import(command) => command.run(app),
            Command::Check(command) => command.run(app),
        }
    }
}
