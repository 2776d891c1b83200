//! Drives test runners: one module an ecosystem, each of which can list, collect and run.

mod collection;
mod command;
mod ctest;
mod event;
mod go;
mod jest;
mod llvm;
mod maven;
pub mod nextest;
mod node;
mod pytest;
mod run;
mod session;
mod vitest;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use collection::Collection;
pub use collection::collect;
use ctsel_base::amount::Micros;
use ctsel_base::error::{IoContext, Result};
use ctsel_base::warnings::Warnings;
use ctsel_base::{process, text};
use ctsel_core::index::relocate::Relocation;
use ctsel_core::index::{Index, Outcome, Place};
use ctsel_core::read::results::{Entry, read_reports};
use event::Event;
pub use run::run;
pub use session::Session;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    /// Python, with coverage.py
    Pytest,
    /// Rust, with llvm-cov
    #[value(name = "cargo-nextest", alias = "nextest", alias = "cargo")]
    Nextest,
    /// Go
    Go,
    /// C and C++, built by CMake with gcc or clang
    Ctest,
    /// JavaScript and TypeScript, by test file
    Jest,
    /// JavaScript and TypeScript, by test file
    Vitest,
    /// Java, with JUnit 5 and JaCoCo
    #[value(alias = "mvn")]
    Maven,
    /// Your own commands to list tests and to run one
    Command,
}

/// What the user says about their runner.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    /// Passed on to the runner.
    pub args: Vec<String>,
    /// The words that start the runner, if not the usual ones.
    pub tool: Vec<String>,
    pub list_command: Vec<String>,
    pub run_command: Vec<String>,
    pub build_dir: Option<PathBuf>,
    /// How many tests may run at once, where ctsel starts them itself.
    pub jobs: Option<usize>,
    /// Runs the tests last to first, where they share a process.
    pub reversed: bool,
}

/// What the hooks for configuration watch, besides environment variables and system properties.
#[derive(Default)]
pub struct Hooks {
    pub settings: Option<String>,
    pub getters: Vec<String>,
    pub setters: Vec<String>,
}

/// The project in the working folder, and a scratch folder that goes with this value.
pub struct Project {
    pub settings: Settings,
    pub hooks: Option<Hooks>,
    /// What to set, or unset, in the tests' environment.
    variables: Vec<(String, Option<String>)>,
    /// Whether what the tests print is dropped.
    is_silent: bool,
    folder: PathBuf,
    root: PathBuf,
    relocation: Relocation,
    scratch: tempfile::TempDir,
}

/// A test that the runner knows now.
#[derive(Debug, Clone)]
pub(crate) struct Test {
    pub name: String,
    pub place: Place,
}

/// How some tests ended.
#[derive(Default)]
pub struct Ran {
    /// Whether the runner failed.
    pub failed: bool,
    /// One or more entries for each test that ran, under the test's name.
    pub entries: Vec<Entry>,
}

trait Runner: Sync {
    /// The tests that a plain run would run.
    fn list(&self, project: &Project) -> Result<Vec<Test>>;
    /// Runs `chosen`, which is not empty and is part of `listed`.
    fn run(&self, project: &Project, chosen: &[&Test], listed: &[Test]) -> Result<Ran>;
    /// Runs all tests, and hands their coverage and results to `collection`.
    fn collect(&self, project: &Project, collection: &Collection) -> Result<()>;
    /// Marks test code that stands inside product files.
    fn mark_test_code(&self, _: &Project, _: &mut Index) {}
}

impl Kind {
    fn runner(self) -> &'static dyn Runner {
        match self {
            Self::Pytest => &pytest::Pytest,
            Self::Nextest => &nextest::Nextest,
            Self::Go => &go::Go,
            Self::Ctest => &ctest::Ctest,
            Self::Jest => &jest::Jest,
            Self::Vitest => &vitest::Vitest,
            Self::Maven => &maven::Maven,
            Self::Command => &command::Commands,
        }
    }
}

impl Project {
    pub fn new(settings: Settings, root: Option<&Path>, stripped: &[String]) -> Result<Self> {
        let folder = std::env::current_dir().in_file(Path::new("."))?;
        let root = root.unwrap_or(&folder).to_owned();
        let mut private = tempfile::Builder::new();
        #[cfg(unix)]
        private.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let scratch = private
            .prefix("ctsel-")
            .tempdir()
            .in_file(&std::env::temp_dir())?;
        Ok(Self {
            settings,
            hooks: None,
            variables: Vec::new(),
            is_silent: false,
            relocation: Relocation::new(Some(&root), stripped),
            folder,
            root,
            scratch,
        })
    }

    fn scratch(&self, name: impl AsRef<Path>) -> PathBuf {
        self.scratch.path().join(name)
    }

    fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.scratch(name);
        path.parent()
            .map_or(Ok(()), std::fs::create_dir_all)
            .and_then(|()| std::fs::write(&path, content))
            .in_file(&path)?;
        Ok(path)
    }

    /// An empty folder in the scratch folder.
    fn fresh_folder(&self, name: &str) -> Result<PathBuf> {
        let folder = tempfile::Builder::new()
            .prefix(name)
            .tempdir_in(self.scratch.path());
        Ok(folder.in_file(self.scratch.path())?.keep())
    }

    /// The command that starts the runner: the user's own, or else `usual`.
    fn tool(&self, usual: &[impl AsRef<std::ffi::OsStr>]) -> Command {
        self.prepared(if self.settings.tool.is_empty() {
            process::command(usual)
        } else {
            process::command(&self.settings.tool)
        })
    }

    /// A command that runs tests, with their environment.
    fn prepared(&self, mut command: Command) -> Command {
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if self.is_silent {
            command.stdout(Stdio::null()).stderr(Stdio::null());
        }
        command
    }

    /// A folder as the index names it, with a closing slash unless it is the root.
    fn relative_folder(&self, folder: impl AsRef<Path>) -> String {
        self.relative(folder.as_ref().join("x"))
            .strip_suffix('x')
            .unwrap_or_default()
            .to_owned()
    }

    /// A file as the index names it.
    fn relative(&self, file: impl AsRef<Path>) -> String {
        text::from_bytes(
            &self
                .relocation
                .apply(self.folder.join(file).as_os_str().as_encoded_bytes()),
        )
    }
}

fn entry(test: &str, time: Option<Micros>, outcome: Outcome) -> Entry {
    Entry::named(
        test.to_owned(),
        time.filter(|_| outcome != Outcome::Skipped),
        outcome,
    )
}

/// The files in and below a folder, sorted. A folder that nothing wrote to may be absent.
fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .filter(|_| folder.exists());
    let entries = entries
        .collect::<Result<Vec<_>, _>>()
        .map_err(std::io::Error::from)
        .in_file(folder)?;
    Ok(entries
        .into_iter()
        .filter(|entry| entry.file_type().is_file())
        .map(walkdir::DirEntry::into_path)
        .collect())
}

/// The entries of a runner's report, each under the name that `name` gives it. A runner that stopped early writes none.
fn reported(report: &Path, name: impl Fn(&Entry) -> String) -> Result<Vec<Entry>> {
    let reports = if report.exists() {
        read_reports(report, &Warnings::default())?
    } else {
        Vec::new()
    };
    let entries = reports
        .into_iter()
        .flat_map(|report| report.entries)
        .filter(|found| !found.is_module);
    Ok(entries
        .map(|found| entry(&name(&found), found.time, found.outcome))
        .collect())
}

/// Splits a list so that no part's words pass what every system allows in one command line.
fn batches<T>(items: &[T], length: impl Fn(&T) -> usize) -> Vec<&[T]> {
    const LONGEST: usize = 24_000;
    let (mut batches, mut rest) = (Vec::new(), items);
    while !rest.is_empty() {
        let mut used = 0;
        let fitting = rest.iter().take_while(|item| {
            used += length(item) + 4;
            used <= LONGEST
        });
        let count = fitting.count().max(1);
        batches.extend(rest.split_off(..count));
    }
    batches
}
