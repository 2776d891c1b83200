//! Compiles ctsel's own Java code: the hook inside JUnit, and the agent that watches parameters.

use std::path::{Path, PathBuf};
use std::process::Command;

use ctsel_base::error::{IoContext, Result};
use ctsel_base::process::Call;
use ctsel_base::trace::Stage;

use super::{jars, stand_ins};
use crate::project::Project;

pub(super) const INSTALL: &str =
    "install Maven and a JDK of version 11 or later, as with `apt install maven default-jdk`";

/// One class of the hook.
struct HookClass {
    name: &'static str,
    source: &'static str,
    /// The type in `org.junit.platform.launcher` as which JUnit loads it.
    service: Option<&'static str>,
}

/// The source of a class that the hook and the agent both have.
pub(super) const JSON: &str = include_str!("Json.java");

const HOOK: &[HookClass] = &[
    HookClass {
        name: "Json",
        source: JSON,
        service: None,
    },
    HookClass {
        name: "Requests",
        source: include_str!("hook/Requests.java"),
        service: Some("LauncherDiscoveryListener"),
    },
    HookClass {
        name: "Chooser",
        source: include_str!("hook/Chooser.java"),
        service: Some("PostDiscoveryFilter"),
    },
    HookClass {
        name: "Recorder",
        source: include_str!("hook/Recorder.java"),
        service: Some("TestExecutionListener"),
    },
    HookClass {
        name: "Coverage",
        source: include_str!("hook/Coverage.java"),
        service: None,
    },
    HookClass {
        name: "Log",
        source: include_str!("hook/Log.java"),
        service: None,
    },
    HookClass {
        name: "Question",
        source: include_str!("hook/Question.java"),
        service: None,
    },
    HookClass {
        name: "Shared",
        source: include_str!("hook/Shared.java"),
        service: None,
    },
    HookClass {
        name: "Surefire",
        source: include_str!("hook/Surefire.java"),
        service: None,
    },
];

/// The source of a Java agent, whose class is `ctsel.NAME`.
pub(super) struct Agent {
    name: &'static str,
    source: &'static str,
}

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

    // With `-implicit:none` the stand-ins get no classes, which would hide JUnit's own.
    let mut javac = jdk("javac");
    javac.args(["--release", "8", "-implicit:none"]);
    // So short a run gains nothing from the JVM's second compiler.
    javac.arg("-J-XX:TieredStopAtLevel=1");
    javac.arg("-d").arg(&classes);
    javac.arg("-sourcepath").arg(stand_ins::write(project)?);
    for class in HOOK {
        let name = class.name;
        javac.arg(project.write(format!("{name}.java"), class.source)?);
        if let Some(service) = class.service {
            let file = format!("hook/META-INF/services/org.junit.platform.launcher.{service}");
            project.write(file, format!("ctsel.{name}\n"))?;
        }
    }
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
