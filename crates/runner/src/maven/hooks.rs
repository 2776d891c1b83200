//! Compiles ctsel's own Java code: the hook inside JUnit, and the agents inside the JVM.

use std::path::{Path, PathBuf};
use std::process::Command;

use ctsel_base::error::{IoContext, Result};
use ctsel_base::process::Call;
use ctsel_base::trace::Stage;

use super::jars;
use crate::project::Project;

pub(super) const INSTALL: &str =
    "install Maven and a JDK of version 11 or later, as with `apt install maven default-jdk`";

/// One of JUnit's types, with just enough members to compile the hook.
struct StandIn {
    /// Its package in `org.junit.platform`.
    package: &'static str,
    name: &'static str,
    declaration: &'static str,
}

/// With these, ctsel need not find the project's own JUnit.
const STAND_INS: &[StandIn] = &[
    StandIn {
        package: "engine",
        name: "FilterResult",
        declaration: "class FilterResult {
            public static native FilterResult includedIf(boolean isIncluded);
        }",
    },
    StandIn {
        package: "engine",
        name: "TestExecutionResult",
        declaration: "class TestExecutionResult {}",
    },
    StandIn {
        package: "launcher",
        name: "TestIdentifier",
        declaration: "class TestIdentifier {}",
    },
    StandIn {
        package: "launcher",
        name: "PostDiscoveryFilter",
        declaration: "interface PostDiscoveryFilter {
            org.junit.platform.engine.FilterResult apply(Object descriptor);
        }",
    },
    StandIn {
        package: "launcher",
        name: "TestExecutionListener",
        declaration: "interface TestExecutionListener {
            void executionStarted(TestIdentifier node);
            void executionSkipped(TestIdentifier node, String reason);
            void executionFinished(
                TestIdentifier node, org.junit.platform.engine.TestExecutionResult result);
        }",
    },
];

/// The source of a Java agent, whose class is `ctsel.NAME`.
pub(super) struct Agent {
    name: &'static str,
    source: &'static str,
}

/// Notes which methods are entered, for coverage.
pub(super) const ENTRIES_AGENT: Agent = Agent {
    name: "Entries",
    source: include_str!("Entries.java"),
};

/// Logs which test uses which parameter.
pub(super) const WATCH_AGENT: Agent = Agent {
    name: "Watch",
    source: include_str!("Watch.java"),
};

/// One of the JDK's programs, from the JDK that Maven uses.
pub(super) fn jdk(program: &str) -> Command {
    match std::env::var_os("JAVA_HOME") {
        Some(home) => Command::new(Path::new(&home).join("bin").join(program)),
        None => Command::new(program),
    }
}

/// Compiles the hook, once for a project, and returns the folder to put on the tests' class path.
pub(super) fn junit_hook(project: &Project) -> Result<PathBuf> {
    let classes = project.scratch("hook");
    if classes.exists() {
        return Ok(classes);
    }
    let _stage = Stage::start("building the JUnit hook");

    for stand_in in STAND_INS {
        let package = stand_in.package;
        let file = format!(
            "stand-ins/org/junit/platform/{package}/{}.java",
            stand_in.name
        );
        let declaration = stand_in.declaration;
        let source = format!("package org.junit.platform.{package}; public {declaration}");
        project.write(file, source)?;
    }
    // JUnit loads the classes that these files name.
    for service in ["PostDiscoveryFilter", "TestExecutionListener"] {
        let file = format!("hook/META-INF/services/org.junit.platform.launcher.{service}");
        project.write(file, "ctsel.Hook\n")?;
    }

    // With `-implicit:none` the stand-ins get no classes, which would hide JUnit's own.
    let mut javac = jdk("javac");
    javac.args(["--release", "8", "-implicit:none"]);
    javac.arg("-d").arg(&classes);
    javac.arg("-sourcepath").arg(project.scratch("stand-ins"));
    javac.arg(project.write("Hook.java", include_str!("Hook.java"))?);
    Call::new(&mut javac, INSTALL).output("compiling ctsel's JUnit hook")?;
    Ok(classes)
}

impl Agent {
    /// Compiles and packs the agent, and returns the path of its jar.
    pub fn build(&self, project: &Project) -> Result<String> {
        let _stage = Stage::start("building a Java agent");
        let name = self.name;
        let asm = jars::asm(project)?;
        let classes = project.fresh_folder(name)?;
        // The manifest names its libraries from the jar's own folder.
        std::fs::copy(&asm, project.scratch("asm.jar")).in_file(&asm)?;

        let mut javac = jdk("javac");
        javac.args(["--release", "8", "-cp"]).arg(&asm);
        javac.arg("-d").arg(&classes);
        javac.arg(project.write(format!("{name}.java"), self.source)?);
        Call::new(&mut javac, INSTALL).output("compiling ctsel's agent")?;

        let jar = project.scratch(format!("{name}.jar"));
        let manifest = format!("Premain-Class: ctsel.{name}\nClass-Path: asm.jar\n");
        let mut pack = jdk("jar");
        pack.arg("cfm").arg(&jar);
        pack.arg(project.write("manifest", manifest)?);
        pack.arg("-C").arg(&classes).arg(".");
        Call::new(&mut pack, INSTALL).output("packing ctsel's agent")?;
        Ok(jar.display().to_string())
    }
}
