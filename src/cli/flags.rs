//! The flags that commands share or that `ctsel.toml` can stand in for, as they were typed.
//!
//! `Settings` turns them into ready values. The doc comment of a field is its `--help`.

use std::num::NonZeroU16;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;

use clap::{Args, ValueEnum};
use ctsel::{Budget, Format, MaxShared, Micros, Minimize, Share, Together};

use super::choices::one_of;

/// The flags of every command.
#[derive(Args)]
pub(super) struct GeneralFlags {
    /// How many threads to use [default: all cores]
    #[arg(long, global = true, value_name = "N", help_heading = "General")]
    pub threads: Option<NonZeroU16>,
    /// The file of project options [default: the nearest ctsel.toml]
    #[arg(long, global = true, value_name = "FILE", help_heading = "General")]
    pub config: Option<PathBuf>,
    /// The project's root [default: the folder of ctsel.toml, or the top of the git checkout]
    #[arg(long, global = true, value_name = "DIR", help_heading = "General")]
    pub root: Option<PathBuf>,
    /// Leave out the summary and the progress bar
    #[arg(long, short, global = true, help_heading = "General")]
    pub quiet: bool,
    /// Show each command that ctsel starts, and the time of each stage
    #[arg(long, short, global = true, help_heading = "General")]
    pub verbose: bool,
}

/// Where coverage and results come from.
#[derive(Args)]
#[command(next_help_heading = "Input")]
pub(super) struct InputFlags {
    /// Coverage files, folders or indexes; plain, .gz or .zst [default: ctsel.idx]
    #[arg(value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// Times and outcomes, as a file or a folder. Repeatable
    #[arg(long, value_name = "PATH")]
    pub results: Vec<PathBuf>,
    /// Take this folder off the front of source paths. Repeatable
    #[arg(long, value_name = "DIR")]
    pub strip_prefix: Vec<String>,
}

/// Where the answer goes, and in what form.
#[derive(Args)]
#[command(next_help_heading = "Output")]
pub(super) struct OutputFlags {
    /// How to print the answer [default: text]
    #[arg(long, ignore_case = true, value_parser = one_of::<Format>())]
    pub format: Option<Format>,
    /// Write to this file, atomically, instead of stdout
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

/// What to select for.
#[derive(Args)]
pub(super) struct GoalFlags {
    /// The most lines within this time on each machine: 90s, 1h30m, or 10% of the suite
    #[arg(long, value_name = "TIME", conflicts_with_all = ["cover", "minimize"], allow_hyphen_values = true)]
    pub budget: Option<Budget>,
    /// The cheapest tests for this share of the lines [default: 100%]
    #[arg(long, value_name = "SHARE")]
    pub cover: Option<Share>,
    /// What a cover should spend least of [default: time]
    #[arg(long, ignore_case = true, value_parser = one_of::<Minimize>())]
    pub minimize: Option<Minimize>,
}

/// Which lines count, and which tests must or must not run.
#[derive(Args)]
#[command(next_help_heading = "Filters")]
pub(super) struct FilterFlags {
    /// Lines hit by more tests than this count for nothing: 238, 20%, or auto
    #[arg(long, value_name = "N")]
    pub max_shared: Option<MaxShared>,
    /// Lines that this test or coverage file hits count for nothing. Repeatable
    #[arg(long, value_name = "TEST")]
    pub baseline: Vec<String>,
    /// Count only these source files. Repeatable
    #[arg(long, value_name = "GLOB")]
    pub include: Vec<String>,
    /// Do not count these source files. Repeatable
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<String>,
    /// Count the tests' own source too
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub count_test_code: Option<bool>,
    /// Tests that must run. Repeatable
    #[arg(long, value_name = "GLOB")]
    pub always: Vec<String>,
    /// Tests that must not run. Repeatable
    #[arg(long, value_name = "GLOB")]
    pub never: Vec<String>,
}

/// How tests are chosen, and for which machines.
#[derive(Args)]
#[command(next_help_heading = "Solver")]
pub(super) struct SolveFlags {
    /// Split the tests over this many machines; `auto` takes the fewest that finish within --wall
    #[arg(long, value_name = "N")]
    pub shards: Option<ShardCount>,
    /// The time in which `--shards auto` must finish
    #[arg(long, value_name = "TIME")]
    pub wall: Option<Micros>,
    /// Each machine's speed, where 1 is that of the recorded times: 1,1,2.5
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub speeds: Vec<f64>,
    /// Keep the tests of each file or class on one machine, one after the other
    #[arg(long, value_name = "GROUP", ignore_case = true, value_parser = one_of::<Together>())]
    pub keep_together: Option<Together>,
    /// The set-up that each such group needs once, beside any that was measured
    #[arg(long, value_name = "TIME")]
    pub setup_time: Option<Micros>,
    /// Order each test by its own worth, even where that repeats the set-up of its file
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub exact_order: Option<bool>,
    /// How to choose [default: best]
    #[arg(long, ignore_case = true)]
    pub solver: Option<SolverName>,
    /// Multiply the work that `best` may do [default: 1]
    #[arg(long, value_name = "N")]
    pub effort: Option<f64>,
    /// Cover each line with this many tests, where that many hit it [default: 1]
    #[arg(long, value_name = "K")]
    pub depth: Option<u32>,
    #[command(flatten)]
    pub filters: FilterFlags,
}

/// How the test runner is started.
#[derive(Args)]
#[command(next_help_heading = "Runner")]
pub(super) struct RunnerFlags {
    /// The words that start the runner, such as "uv run pytest"
    #[arg(long, value_name = "WORDS")]
    pub tool: Option<String>,
    /// How many tests or packages may run at once
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroU16>,
    /// For ctest: your build folder [default: build]
    #[arg(long, value_name = "DIR")]
    pub build_dir: Option<PathBuf>,
    /// For command: prints the tests, one a line
    #[arg(long, value_name = "WORDS")]
    pub list_command: Option<String>,
    /// For command: runs {test}, and writes its coverage to {coverage}
    #[arg(long, value_name = "WORDS")]
    pub run_command: Option<String>,
    /// Take this folder off the front of source paths. Repeatable
    #[arg(long, value_name = "DIR")]
    pub strip_prefix: Vec<String>,
    /// Arguments for the runner
    #[arg(last = true, value_name = "ARGS")]
    pub args: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum SolverName {
    /// Search for the optimum, and say how near it is
    Best,
    /// The most new lines per second first
    Greedy,
    /// The most lines per second first, ignoring overlap
    Simple,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ShardCount {
    Auto,
    Fixed(usize),
}

impl FromStr for ShardCount {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.eq_ignore_ascii_case("auto") {
            return Ok(Self::Auto);
        }
        let count = text.parse().map_err(|_| "write a number, or `auto`")?;
        Ok(Self::Fixed(count))
    }
}

/// Parses the value of a flag that takes a number in this range.
pub(super) fn number_within(text: &str, range: RangeInclusive<f64>) -> Result<f64, String> {
    match text.parse() {
        Ok(number) if range.contains(&number) => Ok(number),
        _ => Err(format!(
            "write a number from {} to {}",
            range.start(),
            range.end()
        )),
    }
}

/// Parses the `--effort` of the `matrix` commands.
pub(super) fn matrix_effort(text: &str) -> Result<f64, String> {
    number_within(text, 0.0..=1e6)
}
