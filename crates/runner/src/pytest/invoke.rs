//! Starts pytest with ctsel's plugins.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;
use ctsel_base::error::{Error, Result};
use ctsel_base::process::{self, Call};

use crate::event::HookedCommand;
use crate::project::Project;
use crate::settings::Hooks;

pub(super) const INSTALL: &str =
    "install Python 3, and then run `python3 -m pip install pytest coverage`";
/// The folder in the scratch folder from which Python loads ctsel's modules.
const MODULE_FOLDER: &str = "python";
/// Where the Python of an environment in the project may be.
const PROJECT_PYTHONS: &[&str] = &[
    ".venv/bin/python",
    "venv/bin/python",
    ".venv/Scripts/python.exe",
];
/// A script that prints those of its arguments that are no installed module.
const PRINT_ABSENT: &str = "import importlib.util, sys; \
    print(*(m for m in sys.argv[1:] if not importlib.util.find_spec(m)), end='')";

/// pytest with the plugins and the user's arguments. `needed` are the Python modules to check for.
pub(super) fn pytest(project: &Project, needed: &[&str]) -> Result<HookedCommand> {
    let python = python(project);
    // Which Python the user's own command starts is not known.
    if project.settings.tool.is_empty() {
        expect_modules(&python, needed)?;
    }

    add_module(project, "ctsel_plugin", include_str!("ctsel_plugin.py"))?;
    add_module(project, "ctsel_children", include_str!("ctsel_children.py"))?;
    add_module(project, "ctsel_trace", include_str!("ctsel_trace.py"))?;

    let mut command = project.tool(&[python.into_os_string(), "-m".into(), "pytest".into()]);
    command.args(["-p", "ctsel_plugin"]);
    command.env("PYTHONPATH", python_path(project)?);
    // These are set if ctsel itself was started by a test under ctsel.
    for inherited in ["CTSEL_CHOICE", "CTSEL_COVERAGE", "CTSEL_TEST"] {
        command.env_remove(inherited);
    }
    if let Some(hooks) = &project.hooks {
        add_config_plugin(project, hooks, &mut command)?;
    }
    command.args(&project.settings.args);
    HookedCommand::new(project, command)
}

/// Makes one of ctsel's own Python modules importable.
pub(super) fn add_module(project: &Project, name: &str, source: &str) -> Result<()> {
    project.write(format!("{MODULE_FOLDER}/{name}.py"), source)?;
    Ok(())
}

/// Has the plugin run `chosen` in this order, and none of `others`. A test that is in neither runs
/// first.
pub(super) fn choose(
    project: &Project,
    command: &mut Command,
    chosen: &[&String],
    others: &[&String],
) -> Result<()> {
    let choice = serde_json::json!({ "chosen": chosen, "others": others });
    let file = project.write("choice.json", choice.to_string())?;
    command.env("CTSEL_CHOICE", file);
    Ok(())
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

fn expect_modules(python: &Path, modules: &[&str]) -> Result<()> {
    let mut command = Command::new(python);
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
    add_module(project, "ctsel_config", include_str!("ctsel_config.py"))?;
    command.args(["-p", "ctsel_config"]);
    leave_no_caches(project, command);
    command.env("CTSEL_ROOT", &project.root);
    if let Some(settings) = &hooks.settings {
        command.env("CTSEL_CONFIG_SETTINGS", settings);
    }
    Ok(())
}
