//! `ctsel data`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand, value_parser};
use ctsel_data::{Options, Pipeline, Report, TestData};
use ctsel_sql::Dialect;

use super::app::App;
use super::choices::one_of;
use super::flags::{OutputFlags, number_within};
use super::output::write_answer;
use super::status::Status;
use super::verbose::timed;

/// Make a few rows that take every path of a SQL pipeline
#[derive(Args)]
#[command(
    after_help = "These commands need `duckdb` and `z3`: pip install duckdb-cli z3-solver\n\nExample:\n  ctsel data generate pipeline.sql -o test-data"
)]
pub(super) struct Commands {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// List the paths of each view in words, and confirm each in DuckDB
    #[command(after_help = "Example:\n  ctsel data paths pipeline.sql --view revenue")]
    Paths {
        #[command(flatten)]
        sql: SqlFlags,
        #[command(flatten)]
        output: OutputFlags,
    },
    /// Write rows for every path and boundary, with the expected results
    #[command(after_help = "Example:\n  ctsel data generate pipeline.sql -o test-data")]
    Generate {
        #[command(flatten)]
        folder: FolderFlags,
        #[command(flatten)]
        sql: SqlFlags,
    },
    /// Tell which paths your data takes
    #[command(after_help = "Example:\n  ctsel data coverage pipeline.sql --data sample")]
    Coverage {
        #[command(flatten)]
        data: DataFlags,
        #[command(flatten)]
        sql: SqlFlags,
        #[command(flatten)]
        output: OutputFlags,
    },
    /// Keep the fewest rows of your data that take its paths, and generate the rest
    #[command(after_help = "Example:\n  ctsel data reduce pipeline.sql --data sample -o test-data")]
    Reduce {
        #[command(flatten)]
        data: DataFlags,
        #[command(flatten)]
        folder: FolderFlags,
        #[command(flatten)]
        sql: SqlFlags,
    },
    /// Seed faults into the views, and tell which of them your data catches
    #[command(after_help = "Example:\n  ctsel data mutate pipeline.sql --data test-data")]
    Mutate {
        #[command(flatten)]
        data: DataFlags,
        #[command(flatten)]
        sql: SqlFlags,
        #[command(flatten)]
        output: OutputFlags,
    },
}

#[derive(Args)]
struct DataFlags {
    /// A folder with TABLE.csv, TABLE.parquet or a folder TABLE for each table
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
}

#[derive(Args)]
struct FolderFlags {
    /// The folder to write
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

#[derive(Args)]
struct SqlFlags {
    /// Files or folders with the tables, views and functions. A bare SELECT is a view with its file's name
    #[arg(required = true, value_name = "SQL")]
    files: Vec<PathBuf>,
    /// Take only this view; repeatable
    #[arg(long, value_name = "NAME", help_heading = "Pipeline")]
    view: Vec<String>,
    /// The flavour of SQL [default: the first that parses]
    #[arg(long, ignore_case = true, help_heading = "Pipeline", value_parser = one_of::<Dialect>())]
    dialect: Option<Dialect>,
    /// The most elements of a list, and the size up to which groups are tried
    #[arg(long, value_name = "N", default_value = "2", value_parser = value_parser!(u8).range(2..=8), help_heading = "Pipeline")]
    elements: u8,
    /// Past this many paths to one point, cover further choices one by one
    #[arg(long, value_name = "N", default_value = "32", value_parser = value_parser!(u16).range(1..), help_heading = "Pipeline")]
    max_paths: u16,
    /// Multiplies the work that Z3 may spend on one question
    #[arg(long, value_name = "N", default_value = "1", value_parser = effort, help_heading = "Pipeline")]
    effort: f64,
    /// Exit 1 if a path is neither covered nor impossible
    #[arg(long, help_heading = "Pipeline")]
    strict: bool,
}

fn effort(text: &str) -> Result<f64, String> {
    number_within(text, 1e-5..=1e3)
}

impl SqlFlags {
    /// Reads the pipeline, and does a stage of work on it.
    fn with_pipeline<T>(
        &self,
        stage: &'static str,
        work: impl FnOnce(&Pipeline) -> ctsel::Result<T>,
    ) -> Result<T> {
        let mut options = Options::default();
        options.views = self.view.clone();
        options.dialect = self.dialect;
        options.limits.elements = self.elements.into();
        options.limits.paths = self.max_paths.into();
        options.limits.effort = self.effort;

        let pipeline = timed("reading the pipeline", || {
            Pipeline::open(&self.files, &options)
        })?;
        Ok(timed(stage, || work(&pipeline))?)
    }

    fn conclude(&self, app: &App, report: &Report) -> Status {
        app.console.warn(&report.warnings());
        app.console.summarise(&report.summary());
        Status::of_check(!self.strict || report.is_complete())
    }

    fn print(&self, app: &App, output: &OutputFlags, report: &Report) -> Result<Status> {
        write_answer(app, output, |format, out| report.write(format, out))?;
        Ok(self.conclude(app, report))
    }

    fn save(&self, app: &App, folder: &FolderFlags, data: &TestData) -> Result<Status> {
        timed("writing", || data.save(&folder.output))?;
        let verdict = self.conclude(app, &data.report);
        app.console.summarise(&data.summary);
        Ok(verdict)
    }
}

impl Commands {
    pub fn run(self, app: &App) -> Result<Status> {
        match self.command {
            Command::Paths { sql, output } => {
                let report = sql.with_pipeline("finding the paths", Pipeline::paths)?;
                sql.print(app, &output, &report)
            }
            Command::Generate { folder, sql } => {
                let rows = sql.with_pipeline("generating", Pipeline::generate)?;
                sql.save(app, &folder, &rows)
            }
            Command::Coverage { data, sql, output } => {
                let report = sql.with_pipeline("measuring", |it| it.coverage(&data.data))?;
                sql.print(app, &output, &report)
            }
            Command::Reduce { data, folder, sql } => {
                let rows = sql.with_pipeline("reducing", |it| it.reduce(&data.data))?;
                sql.save(app, &folder, &rows)
            }
            Command::Mutate { data, sql, output } => {
                let report = sql.with_pipeline("seeding faults", |it| it.mutate(&data.data))?;
                sql.print(app, &output, &report)
            }
        }
    }
}
