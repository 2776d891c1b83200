//! Times and outcomes in the one form that every format gives them.

use std::ops::Range;

use ctsel_base::amount::Micros;
use ctsel_lang::{Family, Language};

use crate::index::Outcome;

/// What a time of zero from Go stands for: half of its resolution.
pub(super) const GO_ZERO: Micros = Micros(5000);
/// The same for other runners, which report milliseconds.
const USUAL_ZERO: Micros = Micros(500);

/// What a report says about one test.
#[derive(Debug, Clone)]
pub struct Entry {
    /// The test's own name, as the report writes it.
    pub name: String,
    /// The class, module or package that holds it.
    pub class: Option<String>,
    /// The file that holds it.
    pub file: Option<String>,
    /// How long it took, if it ran and the report says.
    pub time: Option<Micros>,
    /// The time of the test's file that is in none of its tests. One entry of a file has it.
    pub file_overhead: Micros,
    /// How it ended.
    pub outcome: Outcome,
    /// It stands for a module or package that was not loaded or failed as a whole, and is no test.
    pub is_module: bool,
    /// The innermost suite that holds it, as a place in [`Report::suites`].
    pub suite: Option<usize>,
    /// The group of tests with which it must share a machine.
    pub group: Option<String>,
}

impl Entry {
    /// A test that is known by its name alone.
    pub fn named(name: String, time: Option<Micros>, outcome: Outcome) -> Self {
        Self {
            name,
            class: None,
            file: None,
            time,
            file_overhead: Micros(0),
            outcome,
            is_module: false,
            suite: None,
            group: None,
        }
    }

    /// A module, package or suite that failed outside its tests.
    pub(super) fn failed_module(name: String) -> Self {
        Self {
            is_module: true,
            ..Self::named(name, None, Outcome::Failed)
        }
    }

    /// The class, or for a nested class of Java the outermost.
    pub(super) fn outer_class(&self) -> Option<&str> {
        self.class.as_deref()?.split('$').next()
    }

    /// The name, or for a subtest of Go that of the test at the top.
    pub(super) fn top_level_name(&self) -> &str {
        self.name.split('/').next().unwrap_or_default()
    }

    /// `class::name`, or the name where there is no class.
    pub fn key(&self) -> String {
        match &self.class {
            Some(class) => format!("{class}::{}", self.name),
            None => self.name.clone(),
        }
    }

    /// The file that holds the test, if the report says. Runners of JavaScript give it as the class.
    pub(super) fn source_file(&self) -> Option<&str> {
        if let Some(file) = &self.file {
            return Some(file);
        }
        let class = self.class.as_deref()?;
        (Language::of(class.as_bytes()).family == Family::JavaScript).then_some(class)
    }
}

/// Names and values.
pub(super) type Properties = Vec<(String, String)>;

/// Tests that a report times together.
#[derive(Debug, Clone, Default)]
pub struct Suite {
    /// Its name, as the report writes it.
    pub name: String,
    /// The suite that holds it, which stands before it in [`Report::suites`].
    pub outer: Option<usize>,
    /// How long it took, with all that it holds.
    pub time: Option<Micros>,
    /// Whether the rest of its time is a set-up of its tests. That of a whole run is the runner's
    /// own start.
    pub shares_setup: bool,
}

/// What one file says about a run.
#[derive(Debug, Clone)]
pub struct Report {
    /// Each time that a test ran, in the file's order.
    pub entries: Vec<Entry>,
    /// The suites that hold them.
    pub suites: Vec<Suite>,
    /// When the run began, in seconds since 1970.
    pub timestamp: Option<u64>,
    /// What a time of zero stands for.
    pub zero: Micros,
    /// The properties of cases and suites, each after the entries that it holds, from the inside
    /// out.
    pub properties: Vec<(Range<usize>, Properties)>,
}

impl Default for Report {
    fn default() -> Self {
        Self {
            entries: Vec::new(),
            suites: Vec::new(),
            timestamp: None,
            zero: USUAL_ZERO,
            properties: Vec::new(),
        }
    }
}

/// The outcome for any of the words that runners and people use.
pub fn outcome_named(status: &[u8]) -> Option<Outcome> {
    let mut word = status.trim_ascii().to_ascii_lowercase();
    word.retain(|byte| !b" _-".contains(byte));

    let outcome = match str::from_utf8(&word).ok()? {
        "pass" | "passed" | "ok" | "success" | "successful" | "succeeded" | "xfail" | "xfailed"
        | "xpass" | "xpassed" => Outcome::Passed,
        "fail" | "failed" | "failure" | "notok" | "error" | "errored" | "broken" | "timeout"
        | "timedout" | "crash" | "crashed" | "aborted" | "interrupted" => Outcome::Failed,
        "skip" | "skipped" | "ignored" | "disabled" | "notrun" | "notexecuted" | "untested"
        | "pending" | "todo" | "inconclusive" => Outcome::Skipped,
        "flaky" => Outcome::Flaky,
        _ => return None,
    };
    Some(outcome)
}

/// The time, if it is one that a test can take. Only a true zero stays 0.
pub fn time_of(seconds: f64) -> Option<Micros> {
    if !(0.0..=Micros::LONGEST_TEST.seconds()).contains(&seconds) {
        return None;
    }
    let least = if seconds > 0.0 { Micros(1) } else { Micros(0) };
    Some(Micros::from_seconds(seconds).max(least))
}

/// The time of a test, unless it was skipped: that says nothing of how long it takes.
pub(super) fn time_if_run(time: Option<Micros>, outcome: Outcome) -> Option<Micros> {
    time.filter(|_| outcome != Outcome::Skipped)
}

/// Seconds since 1970, from ISO 8601. A time with no zone is taken as UTC, so that every machine
/// reads it alike.
pub fn timestamp_of(text: &str) -> Option<u64> {
    let timestamp = match text.parse::<jiff::Timestamp>() {
        Ok(with_zone) => with_zone,
        Err(_) => jiff::tz::Offset::UTC
            .to_timestamp(text.parse().ok()?)
            .ok()?,
    };
    timestamp.as_second().try_into().ok()
}
