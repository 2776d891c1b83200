//! Starts pytest with ctsel's plugins.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use bstr::ByteSlice;
use ctsel_base::error::{Error, Result};
use ctsel_base::process::{self, Call};

use crate::event::HookedCommand;
use crate::project::Project;
use crate::settings::Hooks;

pub(super) const INSTALL: &str = "install Python 3, and then run `python3 -m pip install pytest`";
/// The folder in the scratch folder from which Python loads ctsel's modules.
pub(super) const MODULE_FOLDER: &str = "python";
/// Where the Python of an environment in the project may be.
const PROJECT_PYTHONS: &[&str] = &[
    ".venv/bin/python",
    "venv/bin/python",
    ".venv/Scripts/python.exe",
];
/// A script that prints those of its arguments that are no installed module.
const PRINT_ABSENT: &str = "import importlib.util, sys; \
    print(*(m for m in sys.argv[1:] if not importlib.util.find_spec(m)), end='')";

// pytest's exit statuses.
pub(super) const SUCCESS: i32 = 0;
pub(super) const FAILURE: i32 = 1;
pub(super) const NO_TESTS: i32 = 5;

const HASH_SEED: &str = "PYTHONHASHSEED";

/// The names and sources of these modules in `plugin/`.
macro_rules! modules {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("plugin/", $name, ".py")))),*]
    };
}

type Modules = &'static [(&'static str, &'static str)];

const BASE_MODULES: Modules = modules![
    "ctsel_plugin",
    "ctsel_clock",
    "ctsel_digest",
    "ctsel_installed",
    "ctsel_listing",
    "ctsel_log",
    "ctsel_marks",
    "ctsel_needs",
    "ctsel_outcomes",
    "ctsel_setups"
];

/// An addition to the plugin that logs tests and outcomes.
#[derive(Clone, Copy)]
pub(super) enum Plugin {
    /// Runs only some tests.
    Choice,
    /// Records coverage and ties.
    Record,
    /// Tells [`Self::Choice`] which tests belong on one shard.
    Sharing,
}

impl Plugin {
    /// The first is the plugin itself.
    fn modules(self) -> Modules {
        match self {
            Self::Choice => modules!["ctsel_choice"],
            Self::Sharing => modules!["ctsel_sharing", "ctsel_unsteady"],
            Self::Record => modules![
                "ctsel_record",
                "ctsel_access",
                "ctsel_caches",
                "ctsel_children",
                "ctsel_compiled",
                "ctsel_effects",
                "ctsel_evidence",
                "ctsel_executed",
                "ctsel_first_use",
                "ctsel_functools",
                "ctsel_getters",
                "ctsel_heap",
                "ctsel_imports",
                "ctsel_inputs",
                "ctsel_libraries",
                "ctsel_literal",
                "ctsel_loading",
                "ctsel_misses",
                "ctsel_process",
                "ctsel_project",
                "ctsel_reads",
                "ctsel_state",
                "ctsel_stocks",
                "ctsel_trace",
                "ctsel_unsteady",
                "ctsel_work",
                "sitecustomize"
            ],
        }
    }
}

/// pytest with ctsel's plugin, these additions to it, and the user's arguments.
pub(super) fn pytest(project: &Project, plugins: &[Plugin]) -> Result<HookedCommand> {
    add_modules(project, BASE_MODULES)?;
    let mut names = Vec::new();
    for plugin in plugins {
        add_modules(project, plugin.modules())?;
        names.push(plugin.modules()[0].0);
    }

    let mut command = project.tool(&[
        python(project).into_os_string(),
        "-m".into(),
        "pytest".into(),
    ]);
    command.args(["-p", "ctsel_plugin"]);
    command.env("CTSEL_PLUGINS", names.join(" "));
    command.env("PYTHONPATH", python_path(project)?);
    if !project.has_variable(HASH_SEED) {
        set_hash_seed(&mut command, own_hash_seed());
    }
    // These are set if ctsel itself was started by a test under ctsel.
    for inherited in ["CTSEL_RECORDS", "CTSEL_INPUTS", "CTSEL_WORK"] {
        command.env_remove(inherited);
    }
    if let Some(hooks) = &project.hooks {
        add_config_plugin(project, hooks, &mut command)?;
    }

    let arguments = &project.settings.args;
    command.args(arguments);
    project.write(
        format!("{MODULE_FOLDER}/arguments.json"),
        serde_json::json!(arguments).to_string(),
    )?;
    HookedCommand::new(project, command)
}

/// Makes some of ctsel's own Python modules importable.
fn add_modules(project: &Project, modules: Modules) -> Result<()> {
    for (name, source) in modules {
        project.write(format!("{MODULE_FOLDER}/{name}.py"), source)?;
    }
    Ok(())
}

/// The seed that the user has chosen for Python's hashes.
pub(super) fn own_hash_seed() -> Option<u32> {
    std::env::var(HASH_SEED).ok()?.parse().ok()
}

/// With a fixed seed, cases that come from a set of strings have the same ids in every process.
pub(super) fn set_hash_seed(command: &mut Command, seed: Option<u32>) {
    command.env(HASH_SEED, seed.unwrap_or(0).to_string());
}

/// Keeps pytest's cache and Python's bytecode out of the project.
pub(super) fn leave_no_caches(project: &Project, command: &mut Command) {
    let mut option = OsString::from("cache_dir=");
    option.push(project.scratch("cache"));
    command.arg("-o").arg(option);
    command.env("PYTHONDONTWRITEBYTECODE", "1");
}

/// The active environment's Python, or that of an environment in the project.
fn python(project: &Project) -> PathBuf {
    if std::env::var_os("VIRTUAL_ENV").is_none() {
        for program in PROJECT_PYTHONS {
            let program = project.folder.join(program);
            if program.is_file() {
                return program;
            }
        }
    }
    process::find(["python3", "python"]).unwrap_or_else(|| "python3".into())
}

/// Fails, with the way to install them, unless Python has these modules.
pub(super) fn expect_modules(project: &Project, modules: &[&str]) -> Result<()> {
    // Which Python the user's own command starts is not known.
    if !project.settings.tool.is_empty() {
        return Ok(());
    }
    let python = python(project);
    let mut command = Command::new(&python);
    command.args(["-c", PRINT_ABSENT]).args(modules);
    let output = Call::new(&mut command, INSTALL).output("starting Python")?;
    if output.is_empty() {
        return Ok(());
    }

    let absent = output.to_str_lossy();
    let hint = format!("run `{} -m pip install {absent}`", python.display());
    Err(process::missing(
        &str::replace(&absent, ' ', " and "),
        &hint,
    ))
}

/// ctsel's modules, and then the user's own path.
fn python_path(project: &Project) -> Result<OsString> {
    let mut folders = vec![project.scratch(MODULE_FOLDER)];
    if let Some(inherited) = std::env::var_os("PYTHONPATH")
        && !inherited.is_empty()
    {
        folders.extend(std::env::split_paths(&inherited));
    }
    std::env::join_paths(folders).map_err(|cause| Error::usage(format!("PYTHONPATH: {cause}")))
}

fn add_config_plugin(project: &Project, hooks: &Hooks, command: &mut Command) -> Result<()> {
    add_modules(project, modules!["ctsel_config"])?;
    command.args(["-p", "ctsel_config"]);
    leave_no_caches(project, command);
    command.env("CTSEL_ROOT", &project.root);
    if let Some(settings) = &hooks.settings {
        command.env("CTSEL_CONFIG_SETTINGS", settings);
    }
    Ok(())
}
