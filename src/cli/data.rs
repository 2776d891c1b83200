//! `ctsel data`.

use std::path::PathBuf;

use clap::{Args, Subcommand, value_parser};
use ctsel_base::error::Result;
use ctsel_data::{Options, Pipeline, Report, TestData};
use ctsel_sql::Dialect;

use super::args::{OutputArgs, number_within};
use super::choices::one_of;
use super::{Context, Verdict};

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
        sql: SqlArgs,
        #[command(flatten)]
        output: OutputArgs,
    },
    /// Write rows for every path and boundary, with the expected results
    #[command(after_help = "Example:\n  ctsel data generate pipeline.sql -o test-data")]
    Generate {
        #[command(flatten)]
        folder: FolderArgs,
        #[command(flatten)]
        sql: SqlArgs,
    },
    /// Tell which paths your data takes
    #[command(after_help = "Example:\n  ctsel data coverage pipeline.sql --data sample")]
    Coverage {
        #[command(flatten)]
        data: DataArgs,
        #[command(flatten)]
        sql: SqlArgs,
        #[command(flatten)]
        output: OutputArgs,
    },
    /// Keep the fewest rows of your data that take its paths, and generate the rest
    #[command(after_help = "Example:\n  ctsel data reduce pipeline.sql --data sample -o test-data")]
    Reduce {
        #[command(flatten)]
        data: DataArgs,
        #[command(flatten)]
        folder: FolderArgs,
        #[command(flatten)]
        sql: SqlArgs,
    },
    /// Seed faults into the views, and tell which of them your data catches
    #[command(after_help = "Example:\n  ctsel data mutate pipeline.sql --data test-data")]
    Mutate {
        #[command(flatten)]
        data: DataArgs,
        #[command(flatten)]
        sql: SqlArgs,
        #[command(flatten)]
        output: OutputArgs,
    },
}

#[derive(Args)]
struct DataArgs {
    /// A folder with TABLE.csv, TABLE.parquet or a folder TABLE for each table
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
}

#[derive(Args)]
struct FolderArgs {
    /// The folder to write
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

#[derive(Args)]
struct SqlArgs {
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

impl SqlArgs {
    fn open(&self) -> Result<Pipeline> {
        let mut options = Options::default();
        options.views = self.view.clone();
        options.dialect = self.dialect;
        options.limits.elements = self.elements.into();
        options.limits.paths = self.max_paths.into();
        options.limits.effort = self.effort;
        Pipeline::open(&self.files, &options)
    }

    fn conclude(&self, context: &Context, report: &Report) -> Verdict {
        context.console.warn(&report.warnings());
        context.console.summarise(&report.summary());
        Verdict::of(!self.strict || report.is_complete())
    }

    fn print(&self, context: &Context, output: &OutputArgs, report: &Report) -> Result<Verdict> {
        output
            .write(context, |format, out| report.write(format, out))
            .map(|()| self.conclude(context, report))
    }

    fn save(&self, context: &Context, folder: &FolderArgs, data: &TestData) -> Result<Verdict> {
        data.save(&folder.output)?;
        let verdict = self.conclude(context, &data.report);
        context.console.summarise(&data.summary);
        Ok(verdict)
    }
}

impl Commands {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        match self.command {
            Command::Paths { sql, output } => sql.print(context, &output, &sql.open()?.paths()?),
            Command::Generate { folder, sql } => {
                sql.save(context, &folder, &sql.open()?.generate()?)
            }
            Command::Coverage { data, sql, output } => {
                sql.print(context, &output, &sql.open()?.coverage(&data.data)?)
            }
            Command::Reduce { data, folder, sql } => {
                sql.save(context, &folder, &sql.open()?.reduce(&data.data)?)
            }
            Command::Mutate { data, sql, output } => {
                sql.print(context, &output, &sql.open()?.mutate(&data.data)?)
            }
        }
    }
}
