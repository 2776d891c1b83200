//! Starts Maven with ctsel's hook.

use std::path::PathBuf;
use std::process::Command;

use ctsel_base::error::Result;
use itertools::Itertools;

use super::hooks::{WATCH_AGENT, junit_hook};
use crate::event::HookedCommand;
use crate::project::Project;
use crate::settings::Hooks;
use crate::test::Test;

/// `mvn test` with the hook and the user's arguments.
pub(super) fn mvn(project: &Project) -> Result<HookedCommand> {
    let hook = junit_hook(project)?;
    let mut command = project.tool(&[program(project)]);
    command.args(["--batch-mode", "test", "-DfailIfNoTests=false"]);
    command.env_remove("CTSEL_COVERAGE");
    command.arg(format!(
        "-Dmaven.test.additionalClasspath={}",
        hook.display()
    ));
    command.args(&project.settings.args);

    // The hook tells tests apart by their turns.
    command.arg("-Djunit.jupiter.execution.parallel.enabled=false");
    if let Some(hooks) = &project.hooks {
        add_config_hooks(project, hooks, &mut command)?;
    }
    HookedCommand::new(project, command)
}

/// As [`mvn`], but the hook lets no other test run than `chosen`. It still lists them all.
pub(super) fn mvn_for(project: &Project, chosen: &[&Test]) -> Result<HookedCommand> {
    let mut hooked = mvn(project)?;
    let names = chosen
        .iter()
        .map(|test| format!("{}\n", test.name))
        .join("");
    let file = project.write("choice", names)?;
    hooked.command.env("CTSEL_CHOICE", file);
    Ok(hooked)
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
    // Surefire's reports list every system property, and would keep the injected values.
    command.args(["-DdisableXmlReport=true", "-Dsurefire.useFile=false"]);

    if project.has_variable("CTSEL_CONFIG_LOG") {
        set_agents(command, &[WATCH_AGENT.build(project)?]);
        command.env("CTSEL_CONFIG_GETTERS", hooks.getters.join(" "));
        command.env("CTSEL_CONFIG_SETTERS", hooks.setters.join(" "));
    }
    Ok(())
}
