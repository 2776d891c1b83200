//! `ctsel config collect`.

use std::path::PathBuf;

use clap::Args;
use ctsel_base::error::{Error, Result};
use ctsel_base::table::write_json;
use ctsel_base::text::{counted, some_of};
use ctsel_config::Mapping;
use ctsel_runner::{Hooks, Kind, Session};

use crate::cli::args::write_to;
use crate::cli::choices::one_of;
use crate::cli::runner_args::{RunnerArgs, catch_interruptions};
use crate::cli::{Context, Verdict};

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
    runner_args: RunnerArgs,
}

impl Collect {
    pub fn run(self, context: &Context) -> Result<Verdict> {
        let mapping = match (self.runner, &self.log) {
            (Some(runner), _) => self.watch(runner, context)?,
            (None, log) => Mapping::from_log(log.clone().unwrap_or_default(), &[])?,
        };
        if mapping.0.is_empty() {
            return Err(Error::usage(
                "no test read any parameter; name the project's --settings or --getter, or write to $CTSEL_CONFIG_LOG",
            ));
        }
        write_to(Some(&self.output), |out| write_json(&mapping, out))?;
        let pairs: usize = mapping.0.values().map(Vec::len).sum();
        context.console.summarise(&[format!(
            "{}: {}, with {} of a parameter and a test",
            self.output.display(),
            counted(mapping.0.len(), "parameter"),
            counted(pairs, "pair")
        )]);
        Ok(Verdict::Yes)
    }

    fn watch(&self, runner: Kind, context: &Context) -> Result<Mapping> {
        catch_interruptions()?;
        let mut project = self.runner_args.project(context, false)?;
        project.hooks = Some(Hooks {
            settings: self.settings.clone(),
            getters: self.getter.clone(),
            setters: self.setter.clone(),
        });
        let mut session = Session::new(runner, project)?;
        let (tests, log) = (session.tests(), session.private_file("parameters.log", "")?);
        let failed = session.failing(
            &Vec::from_iter(&tests),
            vec![(
                "CTSEL_CONFIG_LOG".into(),
                Some(log.to_string_lossy().into_owned()),
            )],
        )?;
        if !failed.is_empty() {
            context.console.warn(&[format!(
                "{} failed, and may have stopped short of some parameters: {}",
                counted(failed.len(), "test"),
                some_of(failed)
            )]);
        }
        Mapping::from_log(log, &tests)
    }
}
