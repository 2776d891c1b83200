//! `ctsel matrix generate`, `model`, `coverage` and `reduce`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use ctsel_base::amount::Share;
use ctsel_base::text::{counted, grouped};
use ctsel_base::trace::Stage;
use ctsel_matrix::{Coverage, Layout, Model, Options, Rows, Schema, Syntax};
use ctsel_solve::Solver;
use ctsel_sql::Dialect;

use crate::cli::app::App;
use crate::cli::choices::one_of;
use crate::cli::flags::{OutputFlags, matrix_effort};
use crate::cli::output::{write_answer, write_to};
use crate::cli::status::Status;
use crate::cli::verbose::timed;

/// An array of more cells needs `--huge`.
const MOST_CELLS: u64 = 100_000_000;
const MOST_STRENGTH: usize = 6;

#[derive(Clone, Copy)]
enum Strength {
    Of(usize),
    Max,
}

fn strength(text: &str) -> Result<Strength, String> {
    match text.parse() {
        Ok(strength @ 1..=MOST_STRENGTH) => Ok(Strength::Of(strength)),
        _ if text.eq_ignore_ascii_case("max") => Ok(Strength::Max),
        _ => Err(format!(
            "write a number from 1 to {MOST_STRENGTH}, or `max` for every combination"
        )),
    }
}

fn character(text: &str) -> Result<char, String> {
    match &*text.to_lowercase() {
        "tab" => Ok('\t'),
        "space" => Ok(' '),
        _ => text
            .parse()
            .map_err(|_| "write one character, `tab` or `space`".into()),
    }
}

#[derive(Args)]
#[command(next_help_heading = "Model")]
struct ModelFlags {
    /// Cover every combination of this many parameters: 1 to 6, or `max` [default: 2]
    #[arg(long, short = 't', value_name = "T", value_parser = strength)]
    strength: Option<Strength>,
    /// Multiplies the work of the search; 0 is the least
    #[arg(long, value_name = "N", default_value = "1", value_parser = matrix_effort)]
    effort: f64,
    /// The character between values
    #[arg(long, value_name = "C", default_value = ",", value_parser = character)]
    separator: char,
    /// The character between the names of a value
    #[arg(long, value_name = "C", default_value = "|", value_parser = character)]
    alias_separator: char,
    /// The character before a negative value
    #[arg(long, value_name = "C", default_value = "~", value_parser = character)]
    negative_prefix: char,
    /// Tell names apart by their letter case
    #[arg(long)]
    case_sensitive: bool,
    /// Pass over constraints and sub-models that name no parameter, as PICT does
    #[arg(long)]
    skip_unknown: bool,
}

impl ModelFlags {
    fn open(&self, path: &Path) -> Result<Model> {
        let mut syntax = Syntax::default();
        syntax.separator = self.separator;
        syntax.alias = self.alias_separator;
        syntax.negative = self.negative_prefix;
        syntax.is_case_sensitive = self.case_sensitive;
        syntax.skips_unknown = self.skip_unknown;
        Ok(timed("reading the model", || Model::open(path, syntax))?)
    }

    fn options(&self, model: &Model) -> Options {
        let strength = self.strength.map(|strength| match strength {
            Strength::Of(strength) => strength,
            Strength::Max => model.parameters().len(),
        });
        let mut options = Options::default();
        options.strength = strength;
        options.effort = self.effort;
        options
    }
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
struct RowsOutput {
    /// How to print the rows
    #[arg(long, ignore_case = true, default_value = "text", value_parser = one_of::<Layout>())]
    format: Layout,
    /// Write to this file, atomically, instead of stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

/// Make a covering array from a model in PICT's language
#[derive(Args)]
#[command(after_help = "Example:\n  ctsel matrix generate model.pict --strength 3 -o rows.tsv")]
pub(super) struct Generate {
    /// Parameters and their values, sub-models and constraints
    model: PathBuf,
    /// Rows to start with, under a header; a cell may be empty
    #[arg(long, value_name = "FILE")]
    seeds: Option<PathBuf>,
    /// Another number gives another array
    #[arg(long, value_name = "N", default_value = "0")]
    random: u64,
    /// Write the boundary values of these tables' columns for `min` and `max`
    #[arg(long, value_name = "SQL")]
    concrete: Option<PathBuf>,
    /// Write an array of over 100 million cells
    #[arg(long)]
    huge: bool,
    #[command(flatten)]
    tables: TableFlags,
    #[command(flatten)]
    syntax: ModelFlags,
    #[command(flatten)]
    output: RowsOutput,
}

impl Generate {
    pub fn run(self, app: &App) -> Result<Status> {
        let mut model = self.syntax.open(&self.model)?;
        if let Some(seeds) = &self.seeds {
            model.seed_with(Rows::open(seeds, &model)?);
        }
        app.console.warn(&model.warnings);
        let schema = self
            .concrete
            .as_deref()
            .map(|path| self.tables.open(path))
            .transpose()?;
        let mut options = self.syntax.options(&model);
        options.seed = self.random;
        let array = timed("generating", || model.generate(&options))?;
        app.console.warn(&array.warnings);
        let cells = array
            .least_rows()
            .saturating_mul(model.parameters().len() as u64);
        if cells > MOST_CELLS {
            let size = format!(
                "the array has {}, which are {} cells",
                counted(array.least_rows(), "row"),
                grouped(cells)
            );
            if !self.huge {
                bail!("{size}\n  hint: add --huge to write it, or lower the strength");
            }
            app.console.summarise(&[size]);
        }
        let concrete = match &schema {
            Some(schema) => Some(schema.concrete(&array)?),
            None => None,
        };
        let mut rows = 0;
        write_to(self.output.output.as_deref(), |out| {
            rows = match &concrete {
                Some(write) => write(self.output.format, out)?,
                None => array.write(self.output.format, out)?,
            };
            Ok(())
        })?;
        app.console.summarise(&[array.summary(rows)]);
        Ok(Status::Success)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Tables")]
struct TableFlags {
    /// Take only this table; repeatable
    #[arg(long, value_name = "NAME")]
    table: Vec<String>,
    /// The flavour of SQL [default: the first that parses]
    #[arg(long, ignore_case = true, value_parser = one_of::<Dialect>())]
    dialect: Option<Dialect>,
}

impl TableFlags {
    fn open(&self, path: &Path) -> Result<Schema> {
        let _stage = Stage::start("reading the tables");
        Ok(Schema::open(path, &self.table, self.dialect)?)
    }
}

/// Turn SQL table definitions into a model of boundary values
#[derive(Args)]
#[command(
    after_help = "Example:\n  ctsel matrix model schema.sql -o model.pict\n  ctsel matrix generate model.pict --concrete schema.sql"
)]
pub(super) struct FromSchema {
    /// A file with CREATE TABLE statements
    schema: PathBuf,
    /// Write to this file, atomically, instead of stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    tables: TableFlags,
}

impl FromSchema {
    pub fn run(self, app: &App) -> Result<Status> {
        let schema = self.tables.open(&self.schema)?;
        app.console.warn(&schema.warnings);
        write_to(self.output.as_deref(), |out| schema.write_model(out))?;
        Ok(Status::Success)
    }
}

#[derive(Args)]
struct RunsFlags {
    /// A table with a column for each parameter, and a row for each run
    runs: PathBuf,
    /// The parameters, values and constraints [default: the values that stand in the table]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    #[command(flatten)]
    syntax: ModelFlags,
}

impl RunsFlags {
    fn measure(
        &self,
        app: &App,
        then: impl FnOnce(Coverage, Options) -> Result<Status>,
    ) -> Result<Status> {
        let (model, rows) = match &self.model {
            Some(path) => {
                let model = self.syntax.open(path)?;
                let rows = timed("reading the runs", || Rows::open(&self.runs, &model))?;
                (model, rows)
            }
            None => timed("reading the runs", || Rows::open_alone(&self.runs))?,
        };
        let options = self.syntax.options(&model);
        let coverage = timed("measuring", || {
            Coverage::of(&rows, &model, options.strength)
        })?;
        app.console.warn(&coverage.warnings);
        then(coverage, options)
    }
}

/// Measure which combinations a table of runs covers
#[derive(Args)]
#[command(
    after_help = "Example:\n  ctsel matrix coverage runs.csv --model model.pict --extend more.tsv"
)]
pub(super) struct Measure {
    /// List at most this many missing combinations
    #[arg(long, value_name = "N", default_value = "1000")]
    list: usize,
    /// Write rows that complete the table to this file; as CSV if its name ends in .csv
    #[arg(long, value_name = "FILE")]
    extend: Option<PathBuf>,
    /// Exit 1 if less is covered, as in 95%
    #[arg(long, value_name = "SHARE")]
    fail_under: Option<Share>,
    #[command(flatten)]
    runs: RunsFlags,
    #[command(flatten)]
    output: OutputFlags,
}

impl Measure {
    pub fn run(self, app: &App) -> Result<Status> {
        self.runs.measure(app, |coverage, options| {
            write_answer(app, &self.output, |format, out| {
                coverage.write(self.list, format, out)
            })?;
            let unlisted = (coverage.required - coverage.covered).saturating_sub(self.list as u64);
            if unlisted > 0 {
                let more = grouped(unlisted);
                app.console
                    .summarise(&[format!("{more} more are missing; --list shows them")]);
            }
            if let Some(file) = &self.extend {
                let array = timed("generating", || coverage.extension(&options))?;
                let layout = if file
                    .extension()
                    .is_some_and(|it| it.eq_ignore_ascii_case("csv"))
                {
                    Layout::Csv
                } else {
                    Layout::Text
                };
                write_to(Some(file), |out| array.write(layout, out).map(drop))?;
                app.console.summarise(&[format!(
                    "wrote {} to complete it",
                    counted(array.least_rows(), "row")
                )]);
            }
            Ok(Status::of_check(self.fail_under.is_none_or(|share| {
                coverage.covered >= share.ceil_of(coverage.required)
            })))
        })
    }
}

/// Keep the cheapest rows of a table that cover as much as all of them
#[derive(Args)]
#[command(
    after_help = "A column `seconds` gives each row's cost.\n\nExample:\n  ctsel matrix reduce runs.csv --format csv"
)]
pub(super) struct Reduce {
    #[command(flatten)]
    runs: RunsFlags,
    #[command(flatten)]
    output: RowsOutput,
}

impl Reduce {
    pub fn run(self, app: &App) -> Result<Status> {
        self.runs.measure(app, |coverage, Options { effort, .. }| {
            let solver = if effort > 0.0 {
                Solver::Best { effort }
            } else {
                Solver::Greedy
            };
            let reduction = timed("reducing", || coverage.reduction(solver))?;
            write_to(self.output.output.as_deref(), |out| {
                reduction.write(self.output.format, out)
            })?;
            app.console
                .summarise(&[coverage.summary(), reduction.summary]);
            Ok(Status::Success)
        })
    }
}
