//! A plan and its parts. Their fields are those of its JSON.

use std::collections::BTreeMap;
use std::fmt;

use ctsel_base::amount::{Micros, as_seconds};
use serde::{Deserialize, Serialize};

use super::environment::Environment;
use super::note::Note;
use super::reason::{Reason, Rung};
use super::warning::Warning;

/// The most shards that a plan may have.
pub const MOST_SHARDS: usize = 100_000;

/// How a change was accounted for.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ChangeReport {
    /// Why every test is affected, if it is: each line or file that made it so.
    pub everything: Vec<String>,
    /// The changed code that no test reaches, by its new place.
    pub gaps: Vec<String>,
    /// New files of tests. Their tests are in no plan, and a run of the plan adds them.
    pub new_test_files: Vec<String>,
    /// The changed files that were taken to affect no test.
    pub ignored: Vec<String>,
    /// The affected tests that did not fit the budget.
    pub cut: Vec<String>,
    /// The edits whose tests are all among those.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cut_edits: Vec<String>,
    /// The affected tests that are in quarantine.
    pub kept_out: Vec<String>,
}

/// The parameters of a change of configuration. It holds no value.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ConfigReport {
    /// Each changed parameter: `added`, `changed`, `removed`, or which changed one it refers to.
    pub changed: BTreeMap<String, String>,
    /// Those that no test reads.
    pub untested: Vec<String>,
}

/// What a plan's bound is on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Objective {
    /// The most lines.
    Lines,
    /// The least time, with each set-up counted once.
    Seconds,
    /// The fewest tests.
    Tests,
}

/// A bound, in the unit of its [`Objective`].
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Bound {
    /// Lines or tests.
    Count(u64),
    /// Seconds.
    Seconds(f64),
}

impl fmt::Display for Bound {
    /// The number as the plan's JSON has it.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        serde_json::json!(self).fmt(f)
    }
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
    /// The steps from that change to the test, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chain: Option<String>,
    /// How widely that change selects.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rung: Option<Rung>,
    /// The changed parameters whose new values it may be given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parameters: Vec<String>,
    /// The tests that must run with it on its machine. All are in the plan. Only a fixture, which
    /// runs on every machine that needs it, may be listed under another shard.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<String>,
    /// Whether it was skipped the last time that a run saw it. If so, a skip is no surprise.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub skipped_last: bool,
}

/// The tests to run. Its JSON form is the file that [`Plan::open`] reads.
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
    /// The time of the shared set-ups, on all machines together.
    #[serde(
        rename = "setup_seconds",
        with = "as_seconds",
        default,
        skip_serializing_if = "is_zero"
    )]
    pub setup_time: Micros,
    /// How long each machine takes, with its set-ups.
    #[serde(rename = "shard_seconds", with = "as_seconds::each", default)]
    pub shard_times: Vec<Micros>,
    /// The lines that count and that the plan hits.
    pub lines_covered: u64,
    /// The lines that count.
    pub lines_total: u64,
    /// What `bound` is on.
    pub objective: Option<Objective>,
    /// No selection can do better than this.
    pub bound: Option<Bound>,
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
    /// The packages that the left-out tests were recorded with.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub environment: Option<Environment>,
    /// How runners came to list their tests. Each reads only its own, when it runs the plan.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub listings: BTreeMap<String, String>,
    /// The plan in a few lines, with what was assumed.
    #[serde(skip)]
    pub summary: Vec<Note>,
    /// What may not be as the user meant.
    #[serde(skip)]
    pub warnings: Vec<Warning>,
}

fn is_zero(time: &Micros) -> bool {
    time.0 == 0
}

impl Plan {
    /// The plan is meant to hold every affected test, so a run adds those of a package that differs.
    pub(crate) fn let_run_add_tests(&mut self) {
        if let Some(environment) = &mut self.environment {
            environment.adds_tests = true;
        }
    }

    /// How many tests each reason has, in the order of [`Reason`].
    pub(crate) fn reasons(&self) -> BTreeMap<Reason, usize> {
        let mut counts = BTreeMap::new();
        for test in &self.tests {
            *counts.entry(test.reason).or_default() += 1;
        }
        counts
    }
}

/// The version of a plan's JSON.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Schema(pub u32);

impl Default for Schema {
    fn default() -> Self {
        Self(1)
    }
}
