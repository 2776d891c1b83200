//! What the user says about their runner.

use std::path::PathBuf;

/// How to start the runner.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    /// Passed on to the runner.
    pub args: Vec<String>,
    /// The words that start the runner, if not the usual ones.
    pub tool: Vec<String>,
    /// For the user's own commands: the words of the one that prints the tests, one a line.
    pub list_command: Vec<String>,
    /// For the user's own commands: the words of the one that runs `{test}`, and writes its
    /// coverage to `{coverage}`.
    pub run_command: Vec<String>,
    /// For CTest: the user's build folder.
    pub build_dir: Option<PathBuf>,
    /// How many tests may run at once, or for Go how many packages.
    pub jobs: Option<usize>,
    /// Runs the tests last to first, where they share a process.
    pub reversed: bool,
    /// Runs a plan's tests in its very order. Otherwise the plan orders files or classes, the runner
    /// keeps its own order inside them, and its plugins have the last word.
    pub exact_order: bool,
}

/// What the hooks for configuration watch, besides environment variables and system properties.
#[derive(Default)]
pub struct Hooks {
    /// For Python: the object that holds the settings, as `module` or `module:name`.
    pub settings: Option<String>,
    /// For Java: the methods that read a parameter, as `Class#method`.
    pub getters: Vec<String>,
    /// For Java: the methods that set a parameter, as `Class#method`.
    pub setters: Vec<String>,
}
