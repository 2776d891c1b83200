//! The project whose tests run: its folders, its runner's settings, and its tests' environment.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ctsel_base::error::{IoContext, Result};
use ctsel_base::{process, text};
use ctsel_core::index::relocate::Relocation;
use tempfile::TempDir;

use crate::settings::{Hooks, Settings};

/// The project in the working folder, and a scratch folder that goes with this value.
pub struct Project {
    /// How to start its runner.
    pub settings: Settings,
    /// With these, the hooks for configuration go along with the tests.
    pub hooks: Option<Hooks>,
    /// What to set, or with `None` unset, in the tests' environment.
    pub(crate) variables: Vec<(String, Option<String>)>,
    /// Whether what the tests print is dropped.
    pub(crate) is_silent: bool,
    /// The working folder, in which the runner starts.
    pub(crate) folder: PathBuf,
    /// The folder from which the index names files.
    pub(crate) root: PathBuf,
    /// The root as the system names it, through no link.
    pub(crate) real_root: PathBuf,
    pub(crate) relocation: Relocation,
    scratch: TempDir,
}

impl Project {
    /// The project in the working folder. Its files are named from `root`, or else from the working
    /// folder, and without the prefixes in `stripped`.
    pub fn new(settings: Settings, root: Option<&Path>, stripped: &[String]) -> Result<Self> {
        let folder = std::env::current_dir().in_file(Path::new("."))?;
        let root = root.unwrap_or(&folder).to_owned();
        Ok(Self {
            settings,
            hooks: None,
            variables: Vec::new(),
            is_silent: false,
            relocation: Relocation::new(Some(&root), stripped),
            real_root: root.canonicalize().unwrap_or_else(|_| root.clone()),
            folder,
            root,
            scratch: private_folder()?,
        })
    }

    /// A path in the scratch folder.
    pub(crate) fn scratch(&self, name: impl AsRef<Path>) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// Where a runner is told to write its JUnit report.
    pub(crate) fn junit_report(&self) -> PathBuf {
        self.scratch("junit.xml")
    }

    /// Copies that report, if there is one, to where the user asked the runner to write it.
    pub(crate) fn copy_junit_report(&self, file: &Path) -> Result<()> {
        let report = self.junit_report();
        if report.exists() {
            if let Some(folder) = file.parent() {
                std::fs::create_dir_all(folder).in_file(file)?;
            }
            std::fs::copy(report, file).in_file(file)?;
        }
        Ok(())
    }

    /// Writes a file in the scratch folder, and returns its path.
    pub(crate) fn write(
        &self,
        name: impl AsRef<Path>,
        content: impl AsRef<[u8]>,
    ) -> Result<PathBuf> {
        let path = self.scratch(name);
        if let Some(folder) = path.parent() {
            std::fs::create_dir_all(folder).in_file(&path)?;
        }
        std::fs::write(&path, content).in_file(&path)?;
        Ok(path)
    }

    /// An empty folder in the scratch folder, whose name starts with `prefix`.
    pub(crate) fn fresh_folder(&self, prefix: &str) -> Result<PathBuf> {
        let scratch = self.scratch.path();
        let folder = tempfile::Builder::new().prefix(prefix).tempdir_in(scratch);
        Ok(folder.in_file(scratch)?.keep())
    }

    /// The command that starts the runner: the user's own, or else `usual`.
    pub(crate) fn tool(&self, usual: &[impl AsRef<OsStr>]) -> Command {
        if self.settings.tool.is_empty() {
            self.test_command(usual)
        } else {
            self.test_command(&self.settings.tool)
        }
    }

    /// A command that runs tests, with their environment.
    pub(crate) fn test_command(&self, words: &[impl AsRef<OsStr>]) -> Command {
        let mut command = process::command(words);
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

    /// Whether this variable is among those that are set or unset for the tests.
    pub(crate) fn has_variable(&self, wanted: &str) -> bool {
        self.variables.iter().any(|(name, _)| name == wanted)
    }

    /// A file as the index names it.
    pub(crate) fn relative(&self, file: impl AsRef<Path>) -> String {
        let absolute = self.folder.join(file);
        let bytes = absolute.as_os_str().as_encoded_bytes();
        text::from_bytes(&self.relocation.apply(bytes))
    }

    /// A folder as the index names it, with a closing slash unless it is the root.
    pub(crate) fn relative_folder(&self, folder: impl AsRef<Path>) -> String {
        // Only files are relocated, so this names one in the folder, and takes its name off again.
        let file = self.relative(folder.as_ref().join("x"));
        file.strip_suffix('x').unwrap_or_default().to_owned()
    }
}

/// A temporary folder that only this user can read, since injected values may be secrets.
fn private_folder() -> Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    builder.prefix("ctsel-");
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.tempdir().in_file(&std::env::temp_dir())
}
