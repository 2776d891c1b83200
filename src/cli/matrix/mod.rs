//! `ctsel matrix`.

mod arrays;
mod gate;

use clap::{Args, Subcommand};
use ctsel_base::error::Result;

use super::args::number_within;
use super::{Context, Verdict};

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
    pub fn run(self, context: &Context) -> Result<Verdict> {
        match self.command {
            Command::Generate(command) => command.run(context),
            Command::Model(command) => command.run(context),
            Command::Coverage(command) => command.run(context),
            Command::Reduce(command) => command.run(context),
            Command::Record(command) => command.run(context),
            Command::Import(command) => command.run(context),
            Command::Check(command) => command.run(context),
        }
    }
}

fn effort(text: &str) -> Result<f64, String> {
    number_within(text, 0.0..=1e6)
}
