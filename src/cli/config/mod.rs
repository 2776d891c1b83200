//! `ctsel config`.

mod collect;
mod files;
mod select;
mod trials;

use anyhow::Result;
use clap::{Args, Subcommand};

use super::app::App;
use super::status::Status;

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
    Run(trials::RunPlan),
    Inject(trials::Inject),
}

impl Commands {
    pub fn run(self, app: &App) -> Result<Status> {
        match self.command {
            Command::Collect(command) => command.run(app),
            Command::Validate(command) => command.run(app),
            Command::Select(command) => command.run(app),
            Command::Run(command) => command.run(app),
            Command::Inject(command) => command.run(app),
        }
    }
}
