//! `ctsel config collect`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use ctsel_base::table::write_json;
use ctsel_base::text::{counted, some_of};
use ctsel_base::trace::Stage;
use ctsel_config::Mapping;
use ctsel_runner::{Hooks, Kind, Session};

use crate::cli::app::App;
use crate::cli::choices::one_of;
use crate::cli::flags::RunnerFlags;
use crate::cli::interrupt::catch_interruptions;
use crate::cli::output::write_to;
use crate::cli::status::Status;

/// Find which tests read which parameters
#[derive(Args)]
#[command(
    after_help = "Examples:\n  ctsel config collect pytest --settings app.conf:settings\n  ctsel config collect maven --getter com.example.Config#get"
)]
pub(super) struct Collect {
    #[arg(required_unless_present = "log", value_parser = one_of::<Kind>())]
    runner: Option<Kind>,
    /// Run nothing, and read this log instead
    #[arg(long, value_name = "FILE", conflicts_with = "runner")]
    log: Option<PathBuf>,
    /// For pytest: a module, or MODULE:NAME, whose attributes or keys are parameters
    #[arg(long, value_name = "OBJECT")]
    settings: Option<String>,
    /// For maven: a method that reads the parameter that its first argument names. Repeatable
    #[arg(long, value_name = "CLASS#METHOD")]
    getter: Vec<String>,
    /// For maven: a method that sets one. Repeatable
    #[arg(long, value_name = "CLASS#METHOD")]
    setter: Vec<String>,
    /// The mapping to write
    #[arg(short, long, value_name = "FILE", default_value = "params.json")]
    output: PathBuf,
    #[command(flatten)]
    runner_flags: RunnerFlags,
}

impl Collect {
    pub fn run(self, app: &App) -> Result<Status> {
        let mapping = match (self.runner, &self.log) {
            (Some(runner), _) => self.watch(runner, app)?,
            (None, log) => Mapping::from_log(log.clone().unwrap_or_default(), &[])?,
        };
        if mapping.0.is_empty() {
            bail!(
                "no test read any parameter; name the project's --settings or --getter, or write to $CTSEL_CONFIG_LOG"
            );
        }
        write_to(Some(&self.output), |out| write_json(&mapping, out))?;
        let pairs: usize = mapping.0.values().map(Vec::len).sum();
        app.console.summarise(&[format!(
            "{}: {}, with {} of a parameter and a test",
            self.output.display(),
            counted(mapping.0.len(), "parameter"),
            counted(pairs, "pair")
        )]);
        Ok(Status::Success)
    }

    fn watch(&self, runner: Kind, app: &App) -> Result<Mapping> {
        let _stage = Stage::start("collecting");
        catch_interruptions()?;
        let mut project = app.settings.project(&self.runner_flags)?;
        project.hooks = Some(Hooks {
            settings: self.settings.clone(),
            getters: self.getter.clone(),
            setters: self.setter.clone(),
        });
        let mut session = Session::new(runner, project)?;
        let tests = session.tests();
        let log = session.private_file("parameters.log", "")?;
        let failed = session.failing(
            &Vec::from_iter(&tests),
            vec![(
                "CTSEL_CONFIG_LOG".into(),
                Some(log.to_string_lossy().into_owned()),
            )],
        )?;
        if !failed.is_empty() {
            app.console.warn(&[format!(
                "{} failed, and may have stopped short of some parameters: {}",
                counted(failed.len(), "test"),
                some_of(failed)
            )]);
        }
        Ok(Mapping::from_log(log, &tests)?)
    }
}
