//! The answer: which tests to run, in what order, and where.

mod cluster;
mod compare;
mod format;

use std::fmt;
use std::path::Path;

pub use compare::{Comparison, Move};
use ctsel_base::amount::{Micros, as_seconds};
use ctsel_base::error::{Error, Result};
use ctsel_base::json;
use ctsel_base::open::read_text;
use ctsel_base::text::printable;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// The most shards that a plan may have.
pub const MOST_SHARDS: usize = 100_000;

/// Why a test is in a plan.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// `--always` names it.
    Always,
    /// For the lines that it covers.
    Coverage,
    /// The budget had time left.
    SpareTime,
    /// It is its turn under `--rotate`.
    Rotation,
    /// Its own file changed.
    ChangedTest,
    /// It failed in its last run.
    FailedLast,
    /// It hits a changed line, or the code around one.
    ChangedLine,
    /// It reads a changed parameter, or one that depends on it.
    Parameter,
    /// A rule ties it to a changed file.
    Rule,
    /// It reaches a changed file: every test is affected, or no other test would load that file.
    ChangedFile,
    /// Its coverage is of code that has changed since.
    Stale,
    /// It is new, or hits no known line.
    NoCoverage,
    /// Every test is affected.
    Everything,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// How a change was accounted for.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ChangeReport {
    /// Why every test is affected, if it is: each line or file that made it so.
    pub everything: Vec<String>,
    /// The changed code that no test reaches, by its new place.
    pub gaps: Vec<String>,
    /// New files of tests. Their tests are in no plan, and `ctsel run` adds them.
    pub new_test_files: Vec<String>,
    /// The changed files that were taken to affect no test.
    pub ignored: Vec<String>,
    /// The affected tests that did not fit the budget.
    pub cut: Vec<String>,
    /// The affected tests that `--never` keeps out.
    pub kept_out: Vec<String>,
}

/// The parameters of a change of configuration. It holds no value.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ConfigReport {
    /// Each changed parameter: `added`, `changed`, `removed`, or which changed one it refers to.
    pub changed: std::collections::BTreeMap<String, String>,
    /// Those that no test reads.
    pub untested: Vec<String>,
}

/// What a plan's bound is on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Objective {
    /// The most lines.
    Lines,
    /// The least time.
    Seconds,
    /// The fewest tests.
    Tests,
}

/// One test of a plan.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PlannedTest {
    /// Its name.
    pub name: String,
    /// Its time; 0 if no test has one.
    #[serde(rename = "seconds", with = "as_seconds")]
    pub time: Micros,
    /// The lines that count, that it hits, and that no earlier test of the plan hits.
    pub new_lines: u64,
    /// Its machine, counted from 0.
    pub shard: usize,
    /// Why it is in the plan.
    pub reason: Reason,
    /// The changed line or file behind that reason.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The changed parameters whose new values it may be given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parameters: Vec<String>,
}

/// The tests to run. Its JSON form is what `--format json` writes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Plan {
    pub(crate) schema: Schema,
    /// The tests, in the order to run.
    pub tests: Vec<PlannedTest>,
    /// Every other known test.
    pub left_out: Vec<String>,
    /// The number of machines.
    pub shards: usize,
    /// The sum of the tests' times.
    #[serde(rename = "seconds", with = "as_seconds")]
    pub time: Micros,
    /// How long each machine takes.
    #[serde(rename = "shard_seconds", with = "as_seconds::each", default)]
    pub shard_times: Vec<Micros>,
    /// The lines that count and that the plan hits.
    pub lines_covered: u64,
    /// The lines that count.
    pub lines_total: u64,
    /// What `bound` is on.
    pub objective: Option<Objective>,
    /// No selection can do better than this.
    pub bound: Option<serde_json::Number>,
    /// Whether this selection is proved to be the best.
    pub optimal: Option<bool>,
    /// The tests that hit no line that counts, in or out of the plan. Coverage cannot speak for them.
    #[serde(default)]
    pub tests_without_lines: Vec<String>,
    /// The tests that are known to fail flakily, in or out of the plan.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flaky_tests: Vec<String>,
    /// For a selection by change, how that was accounted for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<ChangeReport>,
    /// For a change of configuration, its parameters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config: Option<ConfigReport>,
    /// The plan in a few lines, with what was assumed.
    #[serde(skip)]
    pub summary: Vec<String>,
    /// What may not be as the user meant.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

impl Plan {
    /// Reads a plan that was written as JSON.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let (text, hint) = (
            read_text(path)?,
            "write the plan with `ctsel select --format json -o plan.json`",
        );
        if !text.trim_start().starts_with('{') {
            return Err(Error::input(path, "this is not a plan in JSON", hint));
        }
        let plan: Self = json::parse(path, "plan JSON", text.as_bytes())?;
        let mut names = plan.tests.iter().map(|test| &test.name);
        let cause = if plan.schema != Schema::default() {
            format!(
                "the plan has schema {}, and this ctsel reads schema 1",
                plan.schema.0
            )
        } else if !(1..=MOST_SHARDS).contains(&plan.shards)
            || plan.tests.iter().any(|test| test.shard >= plan.shards)
        {
            format!(
                "its tests' shards do not fit `shards`, which is {}",
                plan.shards
            )
        } else if let Some(name) = names.by_ref().duplicates().next() {
            format!("it names the test `{}` twice", printable(name))
        } else {
            return Ok(plan);
        };
        Err(Error::input(path, cause, hint))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Schema(u32);

impl Default for Schema {
    fn default() -> Self {
        Self(1)
    }
}
