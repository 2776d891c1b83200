//! Starts Maven with ctsel's hook.

use std::path::PathBuf;
use std::process::Command;

use ctsel_base::error::Result;

use super::hooks::{WATCH_AGENT, junit_hook};
use crate::event::HookedCommand;
use crate::project::Project;
use crate::settings::Hooks;

/// Which tests the hook lets run, of those that Surefire would.
#[derive(Clone, Copy)]
pub(super) enum Choice {
    All,
    Nothing,
    /// The hook asks, by way of [`crate::questions`].
    Ask,
}

/// `mvn test` with the hook and the user's arguments.
pub(super) fn mvn(project: &Project, choice: Choice) -> Result<HookedCommand> {
    let hook = junit_hook(project)?;
    let mut command = project.tool(&[program(project)]);
    command.args(["--batch-mode", "test", "-DfailIfNoTests=false"]);
    command.env_remove("CTSEL_COVERAGE");
    let choice = match choice {
        Choice::All => "all",
        Choice::Nothing => "nothing",
        Choice::Ask => "ask",
    };
    command.env("CTSEL_CHOICE", choice);
    command.env(
        "CTSEL_EXACT_ORDER",
        project.settings.exact_order.to_string(),
    );
    command.arg(format!(
        "-Dmaven.test.additionalClasspath={}",
        hook.display()
    ));
    command.args(&project.settings.args);

    if let Some(hooks) = &project.hooks {
        add_config_hooks(project, hooks, &mut command)?;
    }
    HookedCommand::new(project, command)
}

/// The hook tells by their turns which test ran a line or read a parameter.
pub(super) fn run_one_at_a_time(command: &mut Command) {
    command.arg("-Djunit.jupiter.execution.parallel.enabled=false");
}

/// Gives every JVM these agents, each as `JAR` or `JAR=OPTIONS`.
///
/// A project's own `argLine` would override one from the command line, but not this variable.
pub(super) fn set_agents(command: &mut Command, agents: &[String]) {
    let mut options = Vec::new();
    if let Ok(inherited) = std::env::var("JAVA_TOOL_OPTIONS") {
        options.push(inherited);
    }
    for agent in agents {
        options.push(format!("\"-javaagent:{agent}\""));
    }
    command.env("JAVA_TOOL_OPTIONS", options.join(" "));
}

/// The project's wrapper, or else the Maven on the `PATH`.
fn program(project: &Project) -> PathBuf {
    let wrapper = project.folder.join("mvnw");
    if cfg!(unix) && wrapper.is_file() {
        wrapper
    } else {
        "mvn".into()
    }
}

fn add_config_hooks(project: &Project, hooks: &Hooks, command: &mut Command) -> Result<()> {
    run_one_at_a_time(command);
    // Surefire's reports list every system property, and would keep the injected values.
    command.args(["-DdisableXmlReport=true", "-Dsurefire.useFile=false"]);

    if project.has_variable("CTSEL_CONFIG_LOG") {
        set_agents(command, &[WATCH_AGENT.build(project)?]);
        command.env("CTSEL_CONFIG_GETTERS", hooks.getters.join(" "));
        command.env("CTSEL_CONFIG_SETTERS", hooks.setters.join(" "));
    }
    Ok(())
}
