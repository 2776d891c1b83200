//! Maven with JUnit 5 and JaCoCo. One run records every test, through a hook that ctsel compiles on the spot.

use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::Itertools;
use rayon::prelude::*;

use super::process::{self, Call};
use super::{Collection, Event, Project, Ran, Runner, Test, files_in};
use crate::error::{Error, Result};
use crate::read::Inputs;

const INSTALL: &str = "install Maven and a JDK of version 11 or later, as with `apt install maven default-jdk`";
const INSTALL_JACOCO: &str = "run `mvn dependency:get -Dartifact=org.jacoco:org.jacoco.agent:0.8.13`, and the same for \
                              org.jacoco:org.jacoco.core:0.8.13";
/// Just enough of JUnit's types to compile the hook, as package, name and declaration.
const STAND_INS: &[(&str, &str, &str)] = &[
    ("engine", "FilterResult", "class FilterResult { public static native FilterResult includedIf(boolean b); }"),
    ("engine", "TestExecutionResult", "class TestExecutionResult {}"),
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
        project.write(file, format!("package org.junit.platform.{package}; public {declaration}"))?;
    }
    for service in ["PostDiscoveryFilter", "TestExecutionListener"] {
        project.write(format!("hook/META-INF/services/org.junit.platform.launcher.{service}"), "ctsel.Hook\n")?;
    }
    let mut javac = Command::new(jdk("javac"));
    javac
        .args(["--release", "8", "-implicit:none", "-d"])
        .arg(&classes)
        .arg("-sourcepath")
        .arg(project.scratch("stand-ins"));
    Call(javac.arg(project.write("Hook.java", include_str!("Hook.java"))?), INSTALL)
        .output("compiling ctsel's JUnit hook")?;
    Ok(classes)
}

fn jdk(program: &str) -> PathBuf {
    std::env::var_os("JAVA_HOME").map_or(program.into(), |home| Path::new(&home).join("bin").join(program))
}

/// `mvn test` with the hook, and the folder of its log. With `chosen`, no other test runs.
fn mvn(project: &Project, chosen: Option<&[&Test]>) -> Result<(Command, PathBuf)> {
    let (events, wrapper) = (project.fresh_folder("events")?, project.folder.join("mvnw"));
    let mut command = project.tool(&[if wrapper.is_file() && cfg!(unix) { wrapper } else { "mvn".into() }]);
    command
        .args(["--batch-mode", "test", "-DfailIfNoTests=false"])
        .env("CTSEL_EVENTS", &events)
        .env_remove("CTSEL_COVERAGE");
    command.arg(format!("-Dmaven.test.additionalClasspath={}", hook(project)?.display())).args(&project.settings.args);
    // The hook tells tests apart by their turns.
    command.arg("-Djunit.jupiter.execution.parallel.enabled=false");
    if let Some(chosen) = chosen {
        command.env(
            "CTSEL_CHOICE",
            project.write("choice", chosen.iter().map(|test| format!("{}\n", test.name)).join(""))?,
        );
    }
    Ok((command, events))
}

/// The folders with a `pom.xml`.
fn modules(project: &Project) -> Vec<PathBuf> {
    let is_inside_module = |entry: &walkdir::DirEntry| {
        ["src", "target", "node_modules", ".git"].iter().any(|name| entry.file_name() == *name)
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
        let source = format!("src/test/java/{}.java", class.split('$').next().unwrap_or_default().replace('.', "/"));
        test.place.file = modules
            .iter()
            .map(|module| module.join(&source))
            .find(|file| file.is_file())
            .map(|file| project.relative(file));
        test.place.class = Some(class.to_owned());
        test
    };
    Event::tests(events, project).into_iter().unique_by(|test| test.name.clone()).map(with_place).collect()
}

/// The newest JaCoCo in the user's Maven repository or the system's, with the libraries that it needs.
fn jacoco_class_path(project: &Project) -> Result<std::ffi::OsString> {
    let given =
        project.settings.args.iter().filter_map(|arg| arg.strip_prefix("-Dmaven.repo.local=")).map(PathBuf::from);
    let repositories = given
        .chain(std::env::home_dir().map(|home| home.join(".m2/repository")))
        .chain(["/usr/share/maven-repo".into()]);
    let newest = |repository: &Path, group: &str, artifact: &str| {
        let versions =
            std::fs::read_dir(repository.join(group).join(artifact)).ok()?.flatten().map(|entry| entry.path());
        let jars = versions.filter_map(|folder| {
            let version = folder.file_name()?.to_str()?;
            let numbers: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
            Some((numbers, folder.join(format!("{artifact}-{version}.jar")))).filter(|(_, jar)| jar.is_file())
        });
        jars.max().map(|(_, jar)| jar)
    };
    let jars = repositories.into_iter().find_map(|repository| {
        let jacoco =
            ["org.jacoco.agent", "org.jacoco.core"].map(|artifact| newest(&repository, "org/jacoco", artifact));
        let asm = ["asm", "asm-commons", "asm-tree"].map(|artifact| newest(&repository, "org/ow2/asm", artifact));
        let found: Vec<PathBuf> = jacoco.into_iter().chain(asm).collect::<Option<_>>()?;
        Some(found.into_iter().chain(newest(&repository, "org/ow2/asm", "asm-analysis")))
    });
    let jars = jars.ok_or_else(|| process::missing("JaCoCo", INSTALL_JACOCO))?;
    std::env::join_paths(jars).map_err(|cause| Error::usage(format!("the path of JaCoCo: {cause}")))
}

/// JaCoCo's patterns for the project's own classes. Maven runs under the agent too, and should not be slowed.
fn own_classes(modules: &[PathBuf]) -> Result<String> {
    let mut patterns = Vec::new();
    for sources in
        modules.iter().flat_map(|module| std::fs::read_dir(module.join("src/main")).into_iter().flatten().flatten())
    {
        for file in files_in(&sources.path())?.iter().filter(|_| sources.file_name() != "resources") {
            let class = file.strip_prefix(sources.path()).unwrap_or(file).with_extension("");
            let parts = class.iter().map(|part| part.to_string_lossy()).collect_vec();
            patterns.push(parts[..(parts.len() - 1).clamp(1, 3)].join(".") + "*");
        }
    }
    Ok(if patterns.is_empty() { "*".into() } else { patterns.iter().unique().join(":") })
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
        Ok(Ran { failed, entries: Event::read_all(&events)?.iter().filter_map(Event::entry).collect() })
    }

    fn collect(&self, project: &Project, collection: &Collection) -> Result<()> {
        let (class_path, helper) =
            (jacoco_class_path(project)?, project.write("Lines.java", include_str!("Lines.java"))?);
        let lines = || {
            let mut java = Command::new(jdk("java"));
            java.arg("-cp").arg(&class_path).arg(&helper);
            java
        };
        let (agent, coverage, modules) =
            (project.scratch("agent.jar"), project.fresh_folder("coverage")?, modules(project));
        Call(lines().arg("agent").arg(&agent), INSTALL).output("unpacking JaCoCo's agent")?;
        let (mut command, events) = mvn(project, None)?;
        // A project's own argLine would override one from the command line, but not this variable.
        let inherited = std::env::var("JAVA_TOOL_OPTIONS").unwrap_or_default();
        let options =
            format!("{inherited} \"-javaagent:{}=output=none,includes={}\"", agent.display(), own_classes(&modules)?);
        command.env("JAVA_TOOL_OPTIONS", options).env("CTSEL_COVERAGE", &coverage);
        if !Call(command.args(["-Dmaven.test.failure.ignore=true", "-Djacoco.skip=true"]), INSTALL)
            .show_progress()?
            .success()
        {
            collection.missed_some("Maven stopped early".into());
        }
        let events = Event::read_all(&events)?;
        collection.list(&tests(project, &events));
        Call(lines().arg(&coverage).args(&modules), INSTALL).output("reading JaCoCo's data")?;
        events.par_iter().try_for_each(|event| {
            event.coverage.iter().try_for_each(|file| collection.read(&coverage.join(file), Some(&event.test)))
        })?;
        collection.record(events.iter().filter_map(Event::entry));

        let mut shared = files_in(&coverage)?;
        shared.retain(|file| {
            file.file_name()
                .and_then(|name| name.to_str())
                .is_some_and(|name| name.starts_with("shared") && name.ends_with(".info"))
        });
        let between_tests =
            Inputs { root: Some(project.root.clone()), ..Inputs::new(shared) }.read(&())?.index.coverage;
        for file in between_tests.files() {
            collection.marks.lock().once.add(file.path(), file.runs().iter().flat_map(|run| run.start..run.end));
        }
        Ok(())
    }
}
