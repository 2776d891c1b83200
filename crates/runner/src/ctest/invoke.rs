//! Starts CTest, and divides the user's arguments between it and CMake.

use std::path::Path;
use std::process::Command;

use crate::arguments::{Arguments, Flags};
use crate::project::Project;

pub(super) const INSTALL: &str =
    "install CMake 3.21 or later, as with `apt install cmake` or `pip install cmake`";
/// The script that declares a folder's tests.
pub(super) const TEST_SCRIPT: &str = "CTestTestfile.cmake";

/// What one of the user's flags is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// `-D NAME=VALUE`, for CMake.
    Definition,
    /// `-D` without a `=`, which is CTest's.
    Dashboard,
    Generator,
    Config,
    Folder,
    Preset,
    /// Chooses tests.
    Filter,
    /// Says whether it is a failure if no test is left.
    NoTests,
    Report,
    StopOnFailure,
}

const FILTER_OPTIONS: &[&str] = &[
    "-R",
    "--tests-regex",
    "-E",
    "--exclude-regex",
    "-L",
    "--label-regex",
    "-LE",
    "--label-exclude",
    "-I",
    "--tests-information",
    "-FA",
    "--fixture-exclude-any",
    "-FS",
    "--fixture-exclude-setup",
    "-FC",
    "--fixture-exclude-cleanup",
    "--tests-from-file",
    "--exclude-from-file",
];
const FILTER_SWITCHES: &[&str] = &["-U", "--union", "--rerun-failed", "--out-of-date"];

const FLAGS: &[Flags<Role>] = &[
    Flags::new(Role::Dashboard, &["-D"], &[]),
    Flags::new(Role::Generator, &["-G"], &[]),
    Flags::new(Role::Config, &["-C", "--build-config"], &[]),
    Flags::new(Role::Folder, &["--test-dir", "--build-dir"], &[]),
    Flags::new(Role::Preset, &["--preset", "--presets-file"], &[]),
    Flags::new(Role::Filter, FILTER_OPTIONS, FILTER_SWITCHES),
    Flags::new(Role::NoTests, &["--no-tests"], &[]),
    Flags::new(Role::Report, &["--output-junit"], &[]),
    Flags::new(Role::StopOnFailure, &[], &["--stop-on-failure"]),
];

pub(super) fn arguments(project: &Project) -> Arguments<Role> {
    let mut arguments = Arguments::parse(&project.settings.args, FLAGS);
    arguments.reassign(Role::Dashboard, Role::Definition, |value| {
        value.contains('=')
    });
    arguments
}

/// Whether the user expects that their filters may leave none of the planned tests.
pub(super) fn may_leave_nothing(project: &Project) -> bool {
    let arguments = arguments(project);
    let from_environment = std::env::var("CTEST_NO_TESTS_ACTION").ok();
    let action = arguments.value(Role::NoTests);
    action.or(from_environment.as_deref()) == Some("ignore")
}

/// CTest for the tests of one folder.
pub(super) struct Ctest {
    /// Takes ctsel's own flags. They go first, as the user's may end in arguments for the tests.
    pub command: Command,
    arguments: Arguments<Role>,
    left_out: Vec<Role>,
}

impl Ctest {
    pub fn new(project: &Project, folder: &Path, config: Option<&str>) -> Self {
        let mut command = project.tool(&["ctest"]);
        command.arg("--test-dir").arg(folder);
        // A preset, or a `DartConfiguration.tcl`, would otherwise lead to its own folder.
        let overwrite = format!("BuildDirectory={}", folder.display());
        command.args(["--overwrite", &overwrite]);
        if let Some(config) = config {
            command.args(["-C", config]);
        }
        if let Some(jobs) = project.settings.jobs {
            command.args(["--parallel", &jobs.to_string()]);
        }

        let left_out = vec![
            Role::Definition,
            Role::Generator,
            Role::Config,
            Role::Folder,
            Role::Report,
        ];
        Self {
            command,
            arguments: arguments(project),
            left_out,
        }
    }

    /// Keeps the user's flags with this role from CTest.
    pub fn without(mut self, role: Role) -> Self {
        self.left_out.push(role);
        self
    }

    /// Has CTest number all tests, and add none for a fixture. `numbers` is a value of `-I`.
    pub fn with_numbers(mut self, numbers: impl AsRef<std::ffi::OsStr>) -> Self {
        self.command.arg("-I").arg(numbers);
        self.command.args(["--fixture-exclude-any", ".*"]);
        if self.arguments.has(Role::Preset) {
            // These replace the preset's filters on names. Those on labels cannot be replaced.
            self.command.args(["-R", ".", "-E", "^$"]);
        }
        self.without(Role::Filter)
    }

    /// The whole command, with the user's arguments.
    pub fn finish(mut self) -> Command {
        let words = self.arguments.words_without(&self.left_out);
        self.command.args(words);
        self.command
    }
}

/// Text as one argument in CMake's language.
pub(super) fn quoted(text: &str) -> String {
    let escaped = text
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('$', "\\$");
    format!("\"{escaped}\"")
}

/// A line of a test script that sets a property of a test.
pub(super) fn set_property(test: &str, property: &str, value: &str) -> String {
    let (test, value) = (quoted(test), quoted(value));
    format!("\nset_tests_properties({test} PROPERTIES {property} {value})\n")
}
