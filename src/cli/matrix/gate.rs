//! `ctsel matrix record`, `import` and `check`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use ctsel_base::amount::now;
use ctsel_base::process::{Call, command};
use ctsel_base::text::counted;
use ctsel_matrix::gate::{Check, Rules, Run, Store, Window, read_runs, runs_to_store};
use ctsel_matrix::{Layout, Options};
use itertools::Itertools;

use crate::cli::app::App;
use crate::cli::flags::{OutputFlags, matrix_effort};
use crate::cli::output::{means_stdout, write_answer, write_to};
use crate::cli::status::{Status, is_closed_pipe};
use crate::cli::verbose::timed;

const STORE: &str = "ctsel-runs.db";

fn setting(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("write DIMENSION=VALUE")?;
    Ok((name.trim().to_lowercase(), value.trim().into()))
}

#[derive(Args)]
#[command(next_help_heading = "Runs")]
struct StoreFlags {
    /// A value of a dimension; repeatable, also for one dimension
    #[arg(long, value_name = "DIMENSION=VALUE", value_parser = setting)]
    set: Vec<(String, String)>,
    /// The version of the product that was tested
    #[arg(long, value_name = "NAME")]
    version: Option<String>,
    /// Refuse a --set that these rules do not know
    #[arg(long, value_name = "FILE")]
    rules: Option<PathBuf>,
    /// The SQLite file that holds the runs
    #[arg(long, value_name = "FILE", default_value = STORE)]
    store: PathBuf,
}

impl StoreFlags {
    fn settings(&self) -> impl Iterator<Item = (&String, &str)> {
        self.set.iter().flat_map(|(name, values)| {
            values
                .split('|')
                .filter(|it| !it.is_empty())
                .map(move |value| (name, value))
        })
    }

    fn open(&self) -> Result<Store> {
        if let Some(rules) = self.rules.as_ref().map(Rules::open).transpose()? {
            for (name, value) in self.settings() {
                rules.expect_known(name, value)?;
            }
        }
        Ok(Store::open(&self.store)?)
    }

    fn add(&self, app: &App, store: &mut Store, mut runs: Vec<Run>) -> Result<()> {
        let settings = self
            .settings()
            .map(|(name, value)| (name.clone(), value.to_owned()))
            .into_group_map();
        for run in &mut runs {
            run.settings.extend(settings.clone());
            run.version = self.version.clone().unwrap_or_else(|| run.version.clone());
            run.time = run.time.or_else(now);
        }
        timed("writing", || store.add(&runs))?;
        app.console.summarise(&[format!(
            "noted {} in {}",
            counted(runs.len(), "run"),
            self.store.display()
        )]);
        Ok(())
    }
}

/// Run a command, and note its configuration and outcome
#[derive(Args)]
#[command(
    after_help = "Example:\n  ctsel matrix record --test checkout --set os=linux --set db=postgres -- pytest tests/checkout"
)]
pub(super) struct Record {
    /// The name that features match [default: the command]
    #[arg(long, value_name = "NAME")]
    test: Option<String>,
    #[command(flatten)]
    store: StoreFlags,
    /// The command to run
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

impl Record {
    pub fn run(self, app: &App) -> Result<Status> {
        let mut store = self.store.open()?;
        let mut program = command(&self.command);
        let call = Call(&mut program, "check its name and the PATH");
        let passed = timed("running the command", || call.show())?.success();
        let test = self
            .test
            .unwrap_or_else(|| self.command.iter().map(|word| word.display()).join(" "));
        let run = Run {
            test,
            passed,
            ..Run::default()
        };
        self.store.add(app, &mut store, vec![run])?;
        Ok(Status::of_check(passed))
    }
}

/// Add runs from files to the store
#[derive(Args)]
#[command(after_help = "Example:\n  ctsel matrix import junit.xml --set os=linux --version 2.4")]
pub(super) struct Import {
    /// CSV, JSON lines, JUnit XML or other stores, or folders of them
    #[arg(required = true)]
    runs: Vec<PathBuf>,
    #[command(flatten)]
    store: StoreFlags,
}

impl Import {
    pub fn run(self, app: &App) -> Result<Status> {
        let runs = timed("reading the runs", || runs_to_store(&self.runs))?;
        self.store
            .add(app, &mut self.store.open()?, runs)
            .map(|()| Status::Success)
    }
}

/// Tell which required configurations passed; exit 1 blocks a release
#[derive(Args)]
#[command(after_help = r#"A rules file:
  [dimensions]
  os = ["linux", "mac", "windows"]
  db = ["postgres", "sqlite"]

  [[feature]]
  name = "checkout"
  tests = "tests/checkout/*"

  [[feature.rule]]
  dimensions = ["os", "db"]
  exclude = [{ os = "mac", db = "postgres" }]

Example:
  ctsel matrix check --rules rules.toml runs.csv --html gate.html"#)]
pub(super) struct Gate {
    /// CSV, JSON lines, JUnit XML or stores, or folders of them [default: ctsel-runs.db]
    runs: Vec<PathBuf>,
    /// Features, their rules, and the dimensions, in TOML
    #[arg(long, value_name = "FILE")]
    rules: PathBuf,
    /// Count only the runs of this version of the product
    #[arg(long, value_name = "NAME")]
    version: Option<String>,
    /// Write the dashboard to this file
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write the runs that close the gaps to this file, as a matrix for GitHub Actions
    #[arg(long, value_name = "FILE")]
    github: Option<PathBuf>,
    /// Multiplies the work of the search for those runs; 0 is the least
    #[arg(long, value_name = "N", default_value = "1", value_parser = matrix_effort)]
    effort: f64,
    #[command(flatten)]
    output: OutputFlags,
}

impl Gate {
    pub fn run(mut self, app: &App) -> Result<Status> {
        let rules = Rules::open(&self.rules)?;
        if self.runs.is_empty() && Path::new(STORE).exists() {
            self.runs.push(STORE.into());
        }
        let runs = timed("reading the runs", || read_runs(&self.runs))?;
        let mut window = Window::default();
        window.version = self.version;
        window.now = now().unwrap_or(0);
        let check = timed("checking", || Check::new(&rules, &runs, &window))?;
        app.console.warn(&check.warnings);
        let mut options = Options::default();
        // A gate runs on every release, and a few runs more matter less than seconds.
        options.effort = self.effort / 5.0;
        let closing = timed("closing the gaps", || check.closing(&options))?;
        if let Some(file) = &self.html {
            write_to(Some(file), |out| {
                out.write_all(check.html(&closing).as_bytes())
            })?;
        }
        if let Some(file) = &self.github {
            write_to(Some(file), |out| closing.write(Layout::Github, out))?;
        }
        if !self.github.as_deref().is_some_and(means_stdout) {
            let written = write_answer(app, &self.output, |format, out| {
                check.write(&closing, format, out)
            });
            // A reader that has seen enough must not open the gate.
            if let Err(error) = written
                && !is_closed_pipe(&error)
            {
                return Err(error);
            }
        }
        app.console.summarise(&[check.summary()]);
        Ok(Status::of_check(check.passes()))
    }
}
