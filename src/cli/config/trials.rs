//! `ctsel config run`, `validate` and `inject`: the commands that inject values.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use ctsel::{Error, Plan, Reason};
use ctsel_base::open::read_bytes;
use ctsel_base::table::{Format, Table, write_json};
use ctsel_base::text::{counted, some_of};
use ctsel_config::trial::{Cause, Failure, Injection, Trials, likely_valid};
use ctsel_config::{Difference, Mapping};
use ctsel_runner::{Hooks, Kind, Session};
use itertools::Itertools;

use super::files::{FileFlags, open_optional};
use crate::cli::app::App;
use crate::cli::choices::one_of;
use crate::cli::flags::RunnerFlags;
use crate::cli::input::read_plan;
use crate::cli::interrupt::catch_interruptions;
use crate::cli::output::write_to;
use crate::cli::shard::ShardChoice;
use crate::cli::status::Status;
use crate::cli::verbose::timed;

#[derive(Args)]
#[command(next_help_heading = "Injection")]
struct TrialFlags {
    /// How values reach the tests [default: property for maven, and otherwise env]
    #[arg(long, value_name = "HOW", value_parser = one_of::<Injection>())]
    inject: Option<Injection>,
    /// With `--inject file`, the variable that holds the file's path
    #[arg(long, value_name = "NAME", default_value = "CTSEL_CONFIG_FILE")]
    file_variable: String,
    /// For pytest: a module, or MODULE:NAME, whose attributes or keys get the values too
    #[arg(long, value_name = "OBJECT")]
    settings: Option<String>,
    #[command(flatten)]
    runner_flags: RunnerFlags,
}

impl TrialFlags {
    /// `tests` are those that will be asked for; the runner must know some.
    fn trials<'a>(
        &self,
        runner: Kind,
        tests: impl Iterator<Item = &'a String>,
        like: &Difference,
        app: &App,
    ) -> Result<Trials> {
        let injection = self.inject.unwrap_or(if runner == Kind::Maven {
            Injection::Property
        } else {
            Injection::Env
        });
        if injection == Injection::Property && runner != Kind::Maven {
            bail!("--inject property needs the maven runner");
        }
        catch_interruptions()?;
        let mut project = app.settings.project(&self.runner_flags)?;
        project.hooks = Some(Hooks {
            settings: self.settings.clone(),
            ..Hooks::default()
        });
        let session = timed("listing the tests", || Session::new(runner, project))?;
        let (known, gone): (Vec<_>, Vec<_>) = tests.unique().partition(|test| session.has(test));
        let unknown = format!(
            "the runner does not list {}: {}",
            counted(gone.len(), "test"),
            some_of(&gone)
        );
        match (known.is_empty(), gone.is_empty()) {
            (true, false) => bail!(unknown),
            (_, false) => app.console.warn(&[unknown]),
            _ => {}
        }
        Ok(Trials {
            session,
            injection,
            syntax: like.syntax,
            file_variable: self.file_variable.clone(),
        })
    }
}

/// The values of one file, as all new.
fn values_of(file: Option<&Path>) -> Result<Difference> {
    let values = open_optional(file)?.unwrap_or_default();
    Ok(Difference::new(None, &values, None, Default::default()))
}

fn print(
    format: Format,
    json: &impl serde::Serialize,
    header: Vec<&'static str>,
    rows: Vec<Vec<String>>,
) -> Result<()> {
    let table = Table {
        text_columns: (0..header.len()).collect(),
        header,
        rows,
    };
    write_to(None, |out| match format {
        Format::Json => write_json(json, out),
        Format::Text if table.rows.is_empty() => Ok(()),
        _ => table.write(format, out),
    })
}

/// Run a plan's tests with the new values, and name the parameter behind each failure
#[derive(Args)]
#[command(
    after_help = "Example:\n  ctsel config run pytest plan.json --old live.env --new next.env"
)]
pub(super) struct RunPlan {
    #[arg(value_parser = one_of::<Kind>())]
    runner: Kind,
    /// A plan that `config select` wrote with --format json
    plan: PathBuf,
    /// Run only this shard: a number from 0, or a scheduler whose variable holds it
    #[arg(long, value_name = "K")]
    shard: Option<ShardChoice>,
    /// How to print the failures
    #[arg(long, ignore_case = true, default_value = "text", value_parser = one_of::<Format>())]
    format: Format,
    #[command(flatten)]
    files: FileFlags,
    #[command(flatten)]
    trial: TrialFlags,
}

impl RunPlan {
    pub fn run(self, app: &App) -> Result<Status> {
        let mut plan = read_plan(&self.plan)?;
        let difference = self.files.difference()?;
        if !plan
            .config
            .as_ref()
            .is_some_and(|config| config.changed.keys().eq(difference.changed()))
        {
            bail!(Error::input(
                &self.plan,
                "the plan was not made for this change of configuration",
                "give the files that `ctsel config select` was given",
            ));
        }
        if let Some(choice) = self.shard {
            plan = choice.take_from(&plan)?.plan;
        }
        let mut trials = self.trial.trials(
            self.runner,
            plan.tests.iter().map(|test| &test.name),
            &difference,
            app,
        )?;
        let (ran, failures) = timed("running the tests", || trials.check(&plan, &difference))?;
        let rows = failures.iter().map(|failure| {
            vec![
                failure.test.clone(),
                failure.cause.to_string(),
                failure.parameters.join(", "),
            ]
        });
        print(
            self.format,
            &serde_json::json!({ "tests": ran, "failures": failures }),
            vec!["test", "cause", "parameters"],
            rows.collect(),
        )?;
        let blamed = failures
            .iter()
            .filter(|failure| is_due_to_change(failure, &plan))
            .count();
        app.console.summarise(&[format!(
            "{} ran: {blamed} failed because of the change, and {} without it too",
            counted(ran, "test"),
            failures.len() - blamed
        )]);
        Ok(Status::of_check(blamed == 0))
    }
}

fn is_due_to_change(failure: &Failure, plan: &Plan) -> bool {
    if failure.cause != Cause::FailsOnOldToo {
        return true;
    }
    // With a change of code in the plan, a failure on the old values may well be that change's.
    plan.tests
        .iter()
        .any(|test| test.name == failure.test && test.reason != Reason::Parameter)
}

/// Drop the tests that assume one value of a parameter
#[derive(Args)]
#[command(group = clap::ArgGroup::new("valid").required(true).multiple(true))]
#[command(
    after_help = "Example:\n  ctsel config validate pytest --params params.json --values valid.json -o params.json"
)]
pub(super) struct Validate {
    #[arg(value_parser = one_of::<Kind>())]
    runner: Kind,
    /// JSON from each parameter to its tests
    #[arg(long, value_name = "MAP")]
    params: PathBuf,
    /// JSON from each parameter to a list of its valid values
    #[arg(long, value_name = "FILE", group = "valid")]
    values: Option<PathBuf>,
    /// For the other parameters: the opposite of a truth value, and half and twice a number, count as valid
    #[arg(long, value_name = "FILE", group = "valid")]
    defaults: Option<PathBuf>,
    /// Write the mapping that is left to this file, instead of stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    trial: TrialFlags,
}

impl Validate {
    pub fn run(self, app: &App) -> Result<Status> {
        let mut mapping = Mapping::open(&self.params)?;
        let defaults = values_of(self.defaults.as_deref())?;
        let likely = |name: &String| Some((name.clone(), likely_valid(&defaults.new_value(name)?)));
        let mut valid: BTreeMap<String, Vec<String>> =
            mapping.0.keys().filter_map(likely).collect();
        if let Some(file) = &self.values {
            // A fault of type would quote the value, so any JSON is taken, and a single value is a list of one.
            let given: BTreeMap<String, serde_json::Value> =
                ctsel_base::json::parse(file, "JSON", &read_bytes(file)?)?;
            let text = |value: &serde_json::Value| {
                value
                    .as_str()
                    .map_or_else(|| value.to_string(), String::from)
            };
            valid.extend(given.into_iter().map(|(name, values)| {
                (
                    name,
                    values.as_array().map_or_else(
                        || vec![text(&values)],
                        |list| list.iter().map(text).collect(),
                    ),
                )
            }));
        }
        let untried = mapping
            .0
            .keys()
            .filter(|name| valid.get(*name).is_none_or(Vec::is_empty))
            .cloned()
            .collect_vec();
        let tests = mapping.0.values().flatten();
        let mut trials = self.trial.trials(self.runner, tests, &defaults, app)?;
        let dropped = timed("running the tests", || {
            trials.validate(&mut mapping, &valid)
        })?;
        write_to(self.output.as_deref(), |out| write_json(&mapping, out))?;
        let mut summary = dropped
            .iter()
            .map(|(parameter, test)| {
                format!("dropped: {test} fails on a valid value of {parameter}")
            })
            .collect_vec();
        summary.push(format!("{} dropped", counted(dropped.len(), "pair")));
        summary.extend((!untried.is_empty()).then(|| {
            format!(
                "{} with no valid values to try: {}",
                counted(untried.len(), "parameter"),
                some_of(&untried)
            )
        }));
        app.console.summarise(&summary);
        Ok(Status::Success)
    }
}

/// Try bad values, and show which parameters the tests fail to guard
#[derive(Args)]
#[command(
    after_help = "Example:\n  ctsel config inject pytest --params params.json --defaults live.env"
)]
pub(super) struct Inject {
    #[arg(value_parser = one_of::<Kind>())]
    runner: Kind,
    /// JSON from each parameter to its tests
    #[arg(long, value_name = "MAP")]
    params: PathBuf,
    /// A good configuration, whose values show each parameter's type
    #[arg(long, value_name = "FILE")]
    defaults: PathBuf,
    /// Exit with status 1 if a bad value goes unnoticed
    #[arg(long)]
    fail_on_unguarded: bool,
    /// How to print the findings
    #[arg(long, ignore_case = true, default_value = "text", value_parser = one_of::<Format>())]
    format: Format,
    #[command(flatten)]
    trial: TrialFlags,
}

impl Inject {
    pub fn run(self, app: &App) -> Result<Status> {
        let mapping = Mapping::open(&self.params)?;
        let defaults = values_of(Some(&self.defaults))?;
        let tests = mapping.0.values().flatten();
        let mut trials = self.trial.trials(self.runner, tests, &defaults, app)?;
        let probes = timed("running the tests", || trials.probe(&mapping, &defaults))?;
        let unguarded = probes
            .iter()
            .filter(|probe| probe.caught_by.is_empty())
            .map(|probe| &probe.parameter)
            .dedup()
            .collect_vec();
        let caught = |tests: &[String]| {
            if tests.is_empty() {
                "NO TEST".into()
            } else {
                some_of(tests)
            }
        };
        let rows = probes.iter().map(|probe| {
            vec![
                probe.parameter.clone(),
                probe.bad_value.into(),
                caught(&probe.caught_by),
            ]
        });
        print(
            self.format,
            &serde_json::json!({ "unguarded": unguarded, "probes": probes }),
            vec!["parameter", "bad value", "caught by"],
            rows.collect(),
        )?;
        let untyped = mapping
            .0
            .keys()
            .filter(|name| defaults.new_value(name).is_none())
            .collect_vec();
        let mut summary = vec![format!(
            "{} let a bad value pass",
            counted(unguarded.len(), "parameter")
        )];
        summary.extend((!untyped.is_empty()).then(|| {
            format!(
                "{} not tried, as --defaults lacks them: {}",
                counted(untyped.len(), "parameter"),
                some_of(&untyped)
            )
        }));
        app.console.summarise(&summary);
        Ok(Status::of_check(
            !self.fail_on_unguarded || unguarded.is_empty(),
        ))
    }
}
