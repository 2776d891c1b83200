//! Maven with JUnit 5 and JaCoCo. One run records every test, through a hook that ctsel compiles on the spot.

mod jars;

use std::path::{Path, PathBuf};
use std::process::Command;

use ctsel_base::error::{IoContext, Result};
use ctsel_base::process;
use ctsel_base::process::Call;
use ctsel_core::read::Inputs;
use itertools::Itertools;
use rayon::prelude::*;

use super::{Collection, Event, Project, Ran, Runner, Test, files_in};

const INSTALL: &str =
    "install Maven and a JDK of version 11 or later, as with `apt install maven default-jdk`";
/// Just enough of JUnit's types to compile the hook, as package, name and declaration.
const STAND_INS: &[(&str, &str, &str)] = &[
    (
        "engine",
        "FilterResult",
        "class FilterResult { public static native FilterResult includedIf(boolean b); }",
    ),
    (
        "engine",
        "TestExecutionResult",
        "class TestExecutionResult {}",
    ),
    ("launcher", "TestIdentifier", "class TestIdentifier {}"),
    (
        "launcher",
        "PostDiscoveryFilter",
        "interface PostDiscoveryFilter { org.junit.platform.engine.FilterResult apply(Object d); }",
    ),
    (
        "launcher",
        "TestExecutionListener",
        "interface TestExecutionListener { void executionStarted(TestIdentifier i); void executionSkipped(TestIdentifier i, \
         String r); void executionFinished(TestIdentifier i, org.junit.platform.engine.TestExecutionResult r); }",
    ),
];

pub(super) struct Maven;

/// The folder to put on the tests' class path.
fn hook(project: &Project) -> Result<PathBuf> {
    let classes = project.scratch("hook");
    if classes.exists() {
        return Ok(classes);
    }
    for (package, name, declaration) in STAND_INS {
        let file = format!("stand-ins/org/junit/platform/{package}/{name}.java");
        project.write(
            file,
            format!("package org.junit.platform.{package}; public {declaration}"),
        )?;
    }
    for service in ["PostDiscoveryFilter", "TestExecutionListener"] {
        project.write(
            format!("hook/META-INF/services/org.junit.platform.launcher.{service}"),
            "ctsel.Hook\n",
        )?;
    }
    let mut javac = Command::new(jdk("javac"));
    javac
        .args(["--release", "8", "-implicit:none", "-d"])
        .arg(&classes)
        .arg("-sourcepath")
        .arg(project.scratch("stand-ins"));
    Call(
        javac.arg(project.write("Hook.java", include_str!("Hook.java"))?),
        INSTALL,
    )
    .output("compiling ctsel's JUnit hook")?;
    Ok(classes)
}

fn jdk(program: &str) -> PathBuf {
    std::env::var_os("JAVA_HOME").map_or(program.into(), |home| {
        Path::new(&home).join("bin").join(program)
    })
}

/// `mvn test` with the hook, and the folder of its log. With `chosen`, no other test runs.
fn mvn(project: &Project, chosen: Option<&[&Test]>) -> Result<(Command, PathBuf)> {
    let (events, wrapper) = (project.fresh_folder("events")?, project.folder.join("mvnw"));
    let mut command = project.tool(&[if wrapper.is_file() && cfg!(unix) {
        wrapper
    } else {
        "mvn".into()
    }]);
    command
        .args(["--batch-mode", "test", "-DfailIfNoTests=false"])
        .env("CTSEL_EVENTS", &events)
        .env_remove("CTSEL_COVERAGE");
    command
        .arg(format!(
            "-Dmaven.test.additionalClasspath={}",
            hook(project)?.display()
        ))
        .args(&project.settings.args);
    // The hook tells tests apart by their turns.
    command.arg("-Djunit.jupiter.execution.parallel.enabled=false");
    if let Some(hooks) = &project.hooks {
        // Surefire's reports list every system property, and would keep the injected values.
        command.args(["-DdisableXmlReport=true", "-Dsurefire.useFile=false"]);
        if project
            .variables
            .iter()
            .any(|(name, _)| name == "CTSEL_CONFIG_LOG")
        {
            set_agents(
                &mut command,
                &[own_agent(project, "Watch", include_str!("Watch.java"))?],
            );
            command
                .env("CTSEL_CONFIG_GETTERS", hooks.getters.join(" "))
                .env("CTSEL_CONFIG_SETTERS", hooks.setters.join(" "));
        }
    }
    if let Some(chosen) = chosen {
        command.env(
            "CTSEL_CHOICE",
            project.write(
                "choice",
                chosen
                    .iter()
                    .map(|test| format!("{}\n", test.name))
                    .join(""),
            )?,
        );
    }
    Ok((command, events))
}

/// A project's own `argLine` would override one from the command line, but not this variable.
fn set_agents(command: &mut Command, agents: &[String]) {
    let options = agents.iter().map(|agent| format!("\"-javaagent:{agent}\""));
    command.env(
        "JAVA_TOOL_OPTIONS",
        std::env::var("JAVA_TOOL_OPTIONS")
            .into_iter()
            .chain(options)
            .join(" "),
    );
}

/// Builds one of ctsel's own agents, and returns its path.
fn own_agent(project: &Project, name: &str, source: &str) -> Result<String> {
    let asm = jars::find(project, &[jars::ASM]).ok_or_else(|| {
        process::missing(
            "ASM",
            "run `mvn dependency:get -Dartifact=org.ow2.asm:asm:9.8`",
        )
    })?;
    let (classes, jar) = (
        project.fresh_folder(name)?,
        project.scratch(format!("{name}.jar")),
    );
    std::fs::copy(&asm[0], project.scratch("asm.jar")).in_file(&asm[0])?;
    let mut javac = Command::new(jdk("javac"));
    javac
        .args(["--release", "8", "-cp"])
        .arg(&asm[0])
        .arg("-d")
        .arg(&classes)
        .arg(project.write(format!("{name}.java"), source)?);
    Call(&mut javac, INSTALL).output("compiling ctsel's agent")?;
    let manifest = project.write(
        "manifest",
        format!("Premain-Class: ctsel.{name}\nClass-Path: asm.jar\n"),
    )?;
    Call(
        Command::new(jdk("jar"))
            .arg("cfm")
            .args([&jar, &manifest])
            .arg("-C")
            .arg(&classes)
            .arg("."),
        INSTALL,
    )
    .output("packing ctsel's agent")?;
    Ok(jar.display().to_string())
}

/// The folders with a `pom.xml`.
fn modules(project: &Project) -> Vec<PathBuf> {
    let is_inside_module = |entry: &walkdir::DirEntry| {
        ["src", "target", "node_modules", ".git"]
            .iter()
            .any(|name| entry.file_name() == *name)
    };
    let entries = walkdir::WalkDir::new(&project.folder)
        .into_iter()
        .filter_entry(|entry| entry.depth() == 0 || !is_inside_module(entry));
    entries
        .flatten()
        .filter(|entry| entry.file_name() == "pom.xml")
        .filter_map(|pom| Some(pom.path().parent()?.to_owned()))
        .collect()
}

fn tests(project: &Project, events: &[Event]) -> Vec<Test> {
    let modules = modules(project);
    let with_place = |mut test: Test| {
        let class = test.name.split('#').next().unwrap_or_default();
        let source = format!(
            "src/test/java/{}.java",
            class
                .split('$')
                .next()
                .unwrap_or_default()
                .replace('.', "/")
        );
        test.place.file = modules
            .iter()
            .map(|module| module.join(&source))
            .find(|file| file.is_file())
            .map(|file| project.relative(file));
        test.place.class = Some(class.to_owned());
        test
    };
    Event::tests(events, project)
        .into_iter()
        .unique_by(|test| test.name.clone())
        .map(with_place)
        .collect()
}

/// JaCoCo's patterns for the project's own classes. Maven runs under the agent too, and should not be slowed.
fn own_classes(modules: &[PathBuf]) -> Result<String> {
    let mut patterns = Vec::new();
    for sources in modules.iter().flat_map(|module| {
        std::fs::read_dir(module.join("src/main"))
            .into_iter()
            .flatten()
            .flatten()
    }) {
        for file in files_in(&sources.path())?
            .iter()
            .filter(|_| sources.file_name() != "resources")
        {
            let class = file
                .strip_prefix(sources.path())
                .unwrap_or(file)
                .with_extension("");
            let parts = class
                .iter()
                .map(|part| part.to_string_lossy())
                .collect_vec();
            patterns.push(parts[..(parts.len() - 1).clamp(1, 3)].join(".") + "*");
        }
    }
    Ok(if patterns.is_empty() {
        "*".into()
    } else {
        patterns.iter().unique().join(":")
    })
}

impl Runner for Maven {
    fn list(&self, project: &Project) -> Result<Vec<Test>> {
        let (mut command, events) = mvn(project, Some(&[]))?;
        Call(&mut command, INSTALL).output("building and listing the tests")?;
        Ok(tests(project, &Event::read_all(&events)?))
    }

    fn run(&self, project: &Project, chosen: &[&Test], _: &[Test]) -> Result<Ran> {
        let (mut command, events) = mvn(project, Some(chosen))?;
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
        let (class_path, helper) = (
            jars::jacoco_class_path(project)?,
            project.write("Lines.java", include_str!("Lines.java"))?,
        );
        let lines = || {
            let mut java = Command::new(jdk("java"));
            java.arg("-cp").arg(&class_path).arg(&helper);
            java
        };
        let (agent, coverage, modules) = (
            project.scratch("agent.jar"),
            project.fresh_folder("coverage")?,
            modules(project),
        );
        Call(lines().arg("agent").arg(&agent), INSTALL).output("unpacking JaCoCo's agent")?;
        let (mut command, events) = mvn(project, None)?;
        // JaCoCo comes first, as it knows a class by the bytes that it is given.
        let jacoco = format!(
            "{}=output=none,includes={}",
            agent.display(),
            own_classes(&modules)?
        );
        set_agents(
            &mut command,
            &[
                jacoco,
                own_agent(project, "Entries", include_str!("Entries.java"))?,
            ],
        );
        command.env("CTSEL_COVERAGE", &coverage);
        if !Call(
            command.args(["-Dmaven.test.failure.ignore=true", "-Djacoco.skip=true"]),
            INSTALL,
        )
        .show_progress()?
        .success()
        {
            collection.missed_some("Maven stopped early".into());
        }
        let events = Event::read_all(&events)?;
        collection.list(&tests(project, &events));
        Call(lines().arg(&coverage).args(&modules), INSTALL).output("reading JaCoCo's data")?;
        events.par_iter().try_for_each(|event| {
            event
                .coverage
                .iter()
                .try_for_each(|file| collection.read(&coverage.join(file), Some(&event.test)))
        })?;
        collection.record(events.iter().filter_map(Event::entry));

        let mut shared = files_in(&coverage)?;
        shared.retain(|file| {
            file.file_name()
                .and_then(|name| name.to_str())
                .is_some_and(|name| name.starts_with("shared") && name.ends_with(".info"))
        });
        let between_tests = Inputs {
            root: Some(project.root.clone()),
            ..Inputs::new(shared)
        }
        .read(&())?
        .index
        .coverage;
        for file in between_tests.files() {
            collection.marks.lock().once.add(
                file.path(),
                file.runs().iter().flat_map(|run| run.start..run.end),
            );
        }
        Ok(())
    }
}
