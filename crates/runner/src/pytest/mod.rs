//! pytest, through a plugin that ctsel brings along. One run records every test.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use ctsel_base::error::{Error, Result};
use ctsel_base::process;
use ctsel_base::process::Call;
use ctsel_base::text::{counted, some_of};
use ctsel_core::index::Outcome;
use itertools::Itertools;
use rayon::prelude::*;

use super::event::State;
use super::{Collection, Event, Project, Ran, Runner, Test, entry, files_in};

const INSTALL: &str = "install Python 3, and then run `python3 -m pip install pytest coverage`";
const NO_TESTS: i32 = 5;

pub(super) struct Pytest;

/// The active environment's Python, or that of an environment in the project.
fn python(project: &Project) -> PathBuf {
    let programs = [
        ".venv/bin/python",
        "venv/bin/python",
        ".venv/Scripts/python.exe",
    ];
    let own = programs
        .iter()
        .map(|program| project.folder.join(program))
        .find(|program| program.is_file());
    let own = own.filter(|_| std::env::var_os("VIRTUAL_ENV").is_none());
    own.or_else(|| process::find(["python3", "python"]))
        .unwrap_or_else(|| "python3".into())
}

/// pytest with the plugin, and the folder of its log.
fn pytest(project: &Project, modules: &[&str]) -> Result<(Command, PathBuf)> {
    let python = python(project);
    if project.settings.tool.is_empty() {
        let absent = "import importlib.util, sys; print(*(m for m in sys.argv[1:] if not importlib.util.find_spec(m)), end='')";
        let absent = Call(
            Command::new(&python).args(["-c", absent]).args(modules),
            INSTALL,
        )
        .output("starting Python")?;
        if !absent.is_empty() {
            let absent = String::from_utf8_lossy(&absent);
            return Err(process::missing(
                &absent.replace(' ', " and "),
                &format!("run `{} -m pip install {absent}`", python.display()),
            ));
        }
    }
    project.write("python/ctsel_plugin.py", include_str!("ctsel_plugin.py"))?;
    project.write(
        "python/ctsel_children.py",
        include_str!("ctsel_children.py"),
    )?;
    project.write("python/ctsel_trace.py", include_str!("ctsel_trace.py"))?;
    let inherited = std::env::var_os("PYTHONPATH").filter(|path| !path.is_empty());
    let path = [project.scratch("python")]
        .into_iter()
        .chain(inherited.iter().flat_map(std::env::split_paths));
    let path =
        std::env::join_paths(path).map_err(|cause| Error::usage(format!("PYTHONPATH: {cause}")))?;
    let events = project.fresh_folder("events")?;
    let mut command = project.tool(&[python.into_os_string(), "-m".into(), "pytest".into()]);
    command
        .args(["-p", "ctsel_plugin"])
        .env("PYTHONPATH", path)
        .env("CTSEL_EVENTS", &events);
    command
        .env_remove("CTSEL_CHOICE")
        .env_remove("CTSEL_COVERAGE")
        .env_remove("CTSEL_TEST");
    if let Some(hooks) = &project.hooks {
        project.write("python/ctsel_config.py", include_str!("ctsel_config.py"))?;
        command
            .args(["-p", "ctsel_config", "-o"])
            .arg(cache_option(project))
            .env("CTSEL_ROOT", &project.root)
            .env("PYTHONDONTWRITEBYTECODE", "1");
        command.envs(
            hooks
                .settings
                .iter()
                .map(|settings| ("CTSEL_CONFIG_SETTINGS", settings)),
        );
    }
    Ok((command, events))
}

/// Keeps pytest's cache out of the project.
fn cache_option(project: &Project) -> OsString {
    OsString::from_iter(["cache_dir=".as_ref(), project.scratch("cache").as_os_str()])
}

impl Runner for Pytest {
    fn list(&self, project: &Project) -> Result<Vec<Test>> {
        let (mut command, events) = pytest(project, &["pytest"])?;
        let ended = Call(
            command
                .args(&project.settings.args)
                .args(["--collect-only", "-qq"]),
            INSTALL,
        )
        .capture()?;
        let events = Event::read_all(&events)?;
        let is_whole = matches!(ended.status.code(), Some(0 | 1 | NO_TESTS))
            && Event::names(&events, State::Broken).is_empty();
        let tests = Event::tests(&events, project);
        // Status 1 alone is a coverage threshold that no listing can meet.
        if is_whole && (ended.status.code() != Some(1) || !tests.is_empty()) {
            Ok(tests)
        } else {
            Err(ended.failure("listing the tests"))
        }
    }

    fn run(&self, project: &Project, chosen: &[&Test], listed: &[Test]) -> Result<Ran> {
        let chosen: indexmap::IndexSet<&String> = chosen.iter().map(|test| &test.name).collect();
        let others = listed
            .iter()
            .map(|test| &test.name)
            .filter(|name| !chosen.contains(name))
            .collect_vec();
        let choice = serde_json::json!({ "chosen": Vec::from_iter(chosen), "others": others });
        let (mut command, events) = pytest(project, &[])?;
        command
            .env(
                "CTSEL_CHOICE",
                project.write("choice.json", choice.to_string())?,
            )
            .args(&project.settings.args);
        let failed = !Call(&mut command, INSTALL).show()?.success();
        Ok(Ran {
            failed,
            entries: Event::read_all(&events)?
                .iter()
                .filter_map(Event::entry)
                .collect(),
        })
    }

    fn collect(&self, project: &Project, collection: &Collection) -> Result<()> {
        let (coverage, mut ended) = (project.fresh_folder("coverage")?, BTreeSet::new());
        let children = project.fresh_folder("children")?;
        // A test that takes the interpreter down has failed, and the rest go on in a new one.
        loop {
            let (status, events) = trace(project, &coverage, &children, &ended)?;
            let broken = Event::names(&events, State::Broken);
            if ended.is_empty() && !broken.is_empty() {
                collection.missed_some(format!(
                    "pytest could not load {}: {}",
                    counted(broken.len(), "module"),
                    some_of(broken)
                ));
            }
            let (listed, entries) = (
                Event::tests(&events, project),
                events.iter().filter_map(Event::entry).collect_vec(),
            );
            collection.list(&listed);
            collection.passed_over(Event::names(&events, State::Deselected));
            ended.extend(entries.iter().map(|entry| entry.name.clone()));
            collection.record(entries);
            let crashed = Event::names(&events, State::Started)
                .into_iter()
                .filter(|test| !process::is_interrupted() && ended.insert((*test).clone()))
                .collect_vec();
            collection.record(
                crashed
                    .iter()
                    .map(|test| entry(test, None, Outcome::Failed)),
            );
            if listed.iter().all(|test| ended.contains(&test.name)) {
                break;
            }
            if crashed.is_empty() {
                collection.missed_some(format!("pytest stopped early ({status})"));
                break;
            }
        }
        // What is left of the notes of ctsel_children.py.
        for note in files_in(&children)?.iter().flat_map(std::fs::read) {
            collection.lost_lines(
                serde_json::Deserializer::from_slice(&note)
                    .into_iter()
                    .map_while(Result::ok),
            );
        }
        // A process that a test killed may have left half a file.
        let unread = files_in(&coverage)?
            .par_iter()
            .filter_map(|file| collection.read(file, None).err())
            .collect::<Vec<_>>();
        unread
            .into_iter()
            .for_each(|error| collection.missed_some(format!("some coverage is lost: {error}")));
        Ok(())
    }
}

/// Runs all tests but those that have `ended`, with coverage.
fn trace(
    project: &Project,
    coverage: &Path,
    children: &Path,
    ended: &BTreeSet<String>,
) -> Result<(ExitStatus, Vec<Event>)> {
    let (mut command, events) = pytest(project, &["pytest", "coverage"])?;
    project.write("python/sitecustomize.py", include_str!("sitecustomize.py"))?;
    command
        .args(&project.settings.args)
        .args(["--continue-on-collection-errors", "--maxfail=0", "-o"])
        .arg(cache_option(project));
    // Only this core of coverage.py can switch contexts.
    command
        .env("CTSEL_COVERAGE", coverage)
        .env("CTSEL_CHILDREN", children)
        .env("CTSEL_ROOT", &project.root)
        .env("COVERAGE_CORE", "ctrace");
    command
        .env("PYTHONDONTWRITEBYTECODE", "1")
        .envs(project.settings.reversed.then_some(("CTSEL_REVERSED", "1")));
    if !ended.is_empty() {
        command.env(
            "CTSEL_CHOICE",
            project.write(
                "choice.json",
                serde_json::json!({ "chosen": [], "others": ended }).to_string(),
            )?,
        );
    }
    Ok((
        Call(&mut command, INSTALL).show_progress()?,
        Event::read_all(&events)?,
    ))
}
