//! Records every test in one run of Maven. The hook saves JaCoCo's data before and after each test,
//! and `Lines.java` turns that into lcov.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use ctsel_base::error::Result;
use ctsel_base::process::Call;
use ctsel_base::trace::Stage;
use ctsel_core::read::Inputs;
use rayon::prelude::*;

use super::hooks::{ENTRIES_AGENT, INSTALL, jdk};
use super::invoke::{Choice, mvn, run_one_at_a_time, set_agents};
use super::jars::jacoco_class_path;
use super::list::tests_in;
use super::log::Log;
use super::modules::{modules, own_class_patterns};
use crate::collection::Collection;
use crate::event::HookedCommand;
use crate::files::files_with_extension;
use crate::project::Project;
use crate::stage;

pub(super) fn collect(project: &Project, collection: &Collection) -> Result<()> {
    let jacoco = Jacoco::find(project)?;
    let coverage = project.fresh_folder("coverage")?;
    let modules = modules(project);
    let mut hooked = mvn_with_coverage(project, &jacoco, &modules, &coverage)?;

    let running = Stage::start(stage::RUNNING);
    let status = Call::new(&mut hooked.command, INSTALL).show_progress()?;
    if !status.success() {
        collection.missed_some("Maven stopped early".into());
    }
    let log = Log::read(&hooked)?;
    collection.list(&tests_in(project, &log));
    collection.deselected(log.deselected().collect());
    collection.tie(log.ties());
    drop(running);

    let _stage = Stage::start(stage::READING_COVERAGE);
    jacoco.convert_to_lcov(&coverage, &modules)?;
    let files = log.coverage_files().par_bridge();
    files.try_for_each(|(test, file)| read_lines(collection, test, &coverage.join(file)))?;
    collection.record(log.entries());
    mark_lines_between_tests(project, collection, &coverage)
}

/// A test that ran no line of the product has no file.
fn read_lines(collection: &Collection, test: &str, file: &Path) -> Result<()> {
    if file.exists() {
        return collection.read_for(test, file);
    }
    let mut writer = collection.writer();
    let no_hits = writer.take();
    writer.submit(test, no_hits);
    Ok(())
}

/// Maven with the agents, which goes on after a test that fails.
fn mvn_with_coverage(
    project: &Project,
    jacoco: &Jacoco,
    modules: &[PathBuf],
    coverage: &Path,
) -> Result<HookedCommand> {
    let jacoco_jar = jacoco.unpack_agent(project)?;
    let mut hooked = mvn(project, Choice::All)?;
    let command = &mut hooked.command;
    run_one_at_a_time(command);

    let includes = own_class_patterns(modules)?;
    let jacoco_agent = format!("{}=output=none,includes={includes}", jacoco_jar.display());
    // JaCoCo comes first, as it knows a class by the bytes that it is given.
    set_agents(command, &[jacoco_agent, ENTRIES_AGENT.build(project)?]);

    command.env("CTSEL_COVERAGE", coverage);
    command.args(["-Dmaven.test.failure.ignore=true", "-Djacoco.skip=true"]);
    Ok(hooked)
}

/// What runs between tests, such as the set-up of a class, serves many of them.
fn mark_lines_between_tests(
    project: &Project,
    collection: &Collection,
    coverage: &Path,
) -> Result<()> {
    let mut files = files_with_extension(coverage, "info")?;
    files.retain(|file| is_from_between_tests(file));
    let mut inputs = Inputs::new(files);
    inputs.root = Some(project.root.clone());

    let between_tests = inputs.read(&())?.index.coverage;
    for file in between_tests.files() {
        let lines = file.runs().iter().flat_map(|run| run.start..run.end);
        collection.mark_shared(file.path(), lines);
    }
    Ok(())
}

/// The hook starts the name of each file with `test` or `shared`.
fn is_from_between_tests(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default();
    name.to_string_lossy().starts_with("shared")
}

/// JaCoCo's libraries, and the program that calls them.
struct Jacoco {
    class_path: OsString,
    program: PathBuf,
}

impl Jacoco {
    fn find(project: &Project) -> Result<Self> {
        Ok(Self {
            class_path: jacoco_class_path(project)?,
            program: project.write("Lines.java", include_str!("Lines.java"))?,
        })
    }

    /// Writes out JaCoCo's agent, and returns its path.
    fn unpack_agent(&self, project: &Project) -> Result<PathBuf> {
        let _stage = Stage::start("unpacking JaCoCo's agent");
        let agent = project.scratch("agent.jar");
        let mut java = self.command();
        java.arg("agent").arg(&agent);
        Call::new(&mut java, INSTALL).output("unpacking JaCoCo's agent")?;
        Ok(agent)
    }

    /// Writes an lcov file beside each file of JaCoCo's data in `folder` that has lines.
    fn convert_to_lcov(&self, folder: &Path, modules: &[PathBuf]) -> Result<()> {
        let mut java = self.command();
        java.arg(folder).args(modules);
        Call::new(&mut java, INSTALL).output("reading JaCoCo's data")?;
        Ok(())
    }

    fn command(&self) -> Command {
        let mut java = jdk("java");
        java.arg("-cp").arg(&self.class_path).arg(&self.program);
        java
    }
}
