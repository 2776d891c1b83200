//! Builds the agents that `collect` puts into each JVM, and reads what they leave.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use ctsel_base::error::{Error, IoContext, Result};
use ctsel_base::process::Call;
use ctsel_base::trace::Stage;

use super::classes::Class;
use super::hooks::{INSTALL, JSON, jdk};
use super::jars;
use crate::files::read_json;
use crate::project::Project;

/// The name and the text of each of these files beside this one.
macro_rules! sources {
    ($($file:literal),* $(,)?) => { &[$(($file, include_str!($file))),*] };
}

const SOURCES: &[(&str, &str)] = sources![
    "agent/rewrite/ClassFile.java",
    "agent/rewrite/JdkClass.java",
    "agent/rewrite/OwnClass.java",
    "agent/rewrite/Rewriter.java",
    "agent/trace/Accesses.java",
    "agent/trace/Agent.java",
    "agent/trace/Calls.java",
    "agent/trace/Fields.java",
    "agent/trace/Fingerprint.java",
    "agent/trace/Jars.java",
    "agent/trace/Lasting.java",
    "agent/trace/Node.java",
    "tools/Classes.java",
    "tools/Lines.java",
    "tools/Names.java",
    "tools/Tools.java",
];

/// The packages in `ctsel` that go on the boot class path.
const BOOT_PACKAGES: [&str; 2] = ["json", "trace"];

/// JaCoCo's agent, ctsel's own, and the tools that go with them.
pub(super) struct Agents {
    jacoco_jar: PathBuf,
    tracing_jar: PathBuf,
    /// The classes with which the tracing agent rewrites others.
    rewriter_path: OsString,
    tools_path: OsString,
}

impl Agents {
    pub fn build(project: &Project) -> Result<Self> {
        let _stage = Stage::start("building the Java agents");
        let libraries = jars::jacoco(project)?;
        let folder = project.fresh_folder("agent")?;
        let classes = folder.join("classes");
        let boot = folder.join("boot");

        compile(project, &libraries, &classes)?;
        std::fs::create_dir_all(boot.join("ctsel")).in_file(&boot)?;
        for package in BOOT_PACKAGES {
            let package = Path::new("ctsel").join(package);
            std::fs::rename(classes.join(&package), boot.join(&package)).in_file(&boot)?;
        }

        let agents = Self {
            jacoco_jar: folder.join("jacoco.jar"),
            tracing_jar: folder.join("trace.jar"),
            rewriter_path: class_path(&[classes.clone(), jars::asm(project)?])?,
            tools_path: class_path(&[vec![classes, boot], libraries].concat())?,
        };
        let mut pack = agents.tool("pack");
        pack.arg(&agents.jacoco_jar).arg(&agents.tracing_jar);
        Call::new(&mut pack, INSTALL).output("packing the Java agents")?;
        Ok(agents)
    }

    /// Each agent as `JAR=OPTIONS`. JaCoCo records the classes that match `includes`.
    pub fn options(&self, includes: &str) -> [String; 2] {
        let jacoco = self.jacoco_jar.display();
        let tracing = self.tracing_jar.display();
        // JaCoCo comes first, as it knows a class by the bytes that it is given.
        [
            format!("{jacoco}=output=none,includes={includes}"),
            format!("{tracing}={}", self.rewriter_path.display()),
        ]
    }

    /// Writes an lcov file beside each file of JaCoCo's data in `folder` that has lines, and returns
    /// the compiled classes of the modules.
    pub fn read(&self, folder: &Path, modules: &[PathBuf]) -> Result<Vec<Class>> {
        let mut java = self.tool("read");
        java.arg(folder).args(modules);
        Call::new(&mut java, INSTALL).output("reading JaCoCo's data")?;
        read_json(&folder.join("classes.json"), "list of classes")
    }

    fn tool(&self, job: &str) -> Command {
        let mut java = jdk("java");
        java.arg("-cp").arg(&self.tools_path);
        java.args(["ctsel.tools.Tools", job]);
        java
    }
}

fn compile(project: &Project, libraries: &[PathBuf], classes: &Path) -> Result<()> {
    let mut javac = jdk("javac");
    // The agent must load in Java 8, and `--release` would hide the modules that it opens in later ones.
    javac.args(["-source", "8", "-target", "8", "-proc:none"]);
    javac.arg("-J-XX:TieredStopAtLevel=1");
    javac.arg("-cp").arg(class_path(libraries)?);
    javac.arg("-d").arg(classes);
    javac.arg(project.write("agent/Json.java", JSON)?);
    for (name, source) in SOURCES {
        javac.arg(project.write(name, source)?);
    }
    Call::new(&mut javac, INSTALL).output("compiling ctsel's agent")?;
    Ok(())
}

fn class_path(entries: &[PathBuf]) -> Result<OsString> {
    std::env::join_paths(entries).map_err(|cause| Error::usage(format!("a class path: {cause}")))
}
