//! The list of commands.

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use super::app::App;
use super::flags::GeneralFlags;
use super::status::Status;
use super::{
    audit, collect, config, data, explain, export, index, jobs, manual, matrix, rank, report, run,
    select, shard, show, stats,
};

/// Decides which tests to run, from per-test coverage and run times.
#[derive(Parser)]
#[command(name = "ctsel", version, max_term_width = 110)]
#[command(after_help = "Examples:
  ctsel collect pytest
  ctsel select --budget 10% --format json -o plan.json
  ctsel run pytest plan.json")]
pub(super) struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub general: GeneralFlags,
}

#[derive(Subcommand)]
pub(super) enum Command {
    Collect(collect::CollectCommand),
    Index(index::IndexCommand),
    Select(select::SelectCommand),
    Rank(rank::RankCommand),
    Run(run::RunCommand),
    Shard(shard::ShardCommand),
    Jobs(jobs::JobsCommand),
    Audit(audit::AuditCommand),
    Config(config::Commands),
    Matrix(matrix::Commands),
    Data(data::Commands),
    Stats(stats::StatsCommand),
    Explain(explain::ExplainCommand),
    Report(report::ReportCommand),
    Show(show::ShowCommand),
    Export(export::ExportCommand),
    Completions(manual::CompletionsCommand),
    Manual(manual::ManualCommand),
}

impl Command {
    pub fn run(self, app: &App) -> Result<Status> {
        match self {
            Self::Collect(command) => command.run(app),
            Self::Index(command) => command.run(app),
            Self::Select(command) => command.run(app),
            Self::Rank(command) => command.run(app),
            Self::Run(command) => command.run(app),
            Self::Shard(command) => command.run(),
            Self::Jobs(command) => command.run(app),
            Self::Audit(command) => command.run(app),
            Self::Config(command) => command.run(app),
            Self::Matrix(command) => command.run(app),
            Self::Data(command) => command.run(app),
            Self::Stats(command) => command.run(app),
            Self::Explain(command) => command.run(app),
            Self::Report(command) => command.run(app),
            Self::Show(command) => command.run(app),
            Self::Export(command) => command.run(app),
            Self::Completions(command) => command.run(Cli::command()),
            Self::Manual(command) => command.run(Cli::command()),
        }
    }
}
