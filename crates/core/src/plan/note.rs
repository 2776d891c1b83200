//! The facts of a plan's summary, and their words.

use std::collections::BTreeMap;
use std::fmt;

use ctsel_base::amount::Micros;
use ctsel_base::term::Term;
use ctsel_base::text::{counted, grouped, percent, printable, some_of};
use itertools::Itertools;

use super::reason::Reason;

/// What some tests cost. Where no test has a time, they are counted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cost {
    /// This long.
    Time(Micros),
    /// This many tests.
    Tests(u64),
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Time(time) => time.fmt(f),
            Self::Tests(tests) => f.write_str(&counted(*tests, "test")),
        }
    }
}

/// What no selection can beat.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    /// None has more lines.
    Lines(u64),
    /// None has more hits, where each line should be hit several times.
    Hits(u64),
    /// None takes less time.
    Time(Micros),
    /// None has fewer tests.
    Tests(u64),
}

impl Limit {
    /// The number of lines, hits, microseconds or tests.
    pub(crate) fn amount(self) -> u64 {
        match self {
            Self::Lines(amount) | Self::Hits(amount) | Self::Tests(amount) => amount,
            Self::Time(time) => time.0,
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Lines(lines) => write!(f, "has more than {}", counted(lines, "line")),
            Self::Hits(hits) => write!(f, "has more than {}", counted(hits, "hit")),
            Self::Time(time) => write!(f, "takes less than {time}"),
            Self::Tests(tests) => write!(f, "has fewer than {}", counted(tests, "test")),
        }
    }
}

/// Why lines count for nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum SetAside {
    /// Their file is not among those to include.
    NotIncluded,
    /// Their file is excluded.
    Excluded,
    /// They are the tests' own source.
    TestCode,
    /// A baseline hits them.
    Baseline,
    /// More than this many tests hit them.
    Shared(u32),
    /// Only tests in quarantine hit them.
    Quarantined,
}

impl fmt::Display for SetAside {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::NotIncluded => write!(f, "by {}", Term::Include),
            Self::Excluded => write!(f, "by {}", Term::Exclude),
            Self::TestCode => f.write_str("as test code"),
            Self::Baseline => write!(f, "by {}", Term::Baseline),
            Self::Shared(most) => write!(
                f,
                "by {}, as more than {} hit them",
                Term::MaxShared,
                counted(most, "test")
            ),
            Self::Quarantined => write!(f, "with the {} tests that alone hit them", Term::Never),
        }
    }
}

/// One line of a plan's summary. `Display` words it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant says what its fields are")]
pub enum Note {
    /// The plan has so many of the known tests, and takes this part of the suite's time, with
    /// set-ups. Both times are 0 if no test has one.
    Size {
        planned: usize,
        known: usize,
        time: Micros,
        suite_time: Micros,
    },
    /// So much of the plan's time goes to shared set-ups.
    Setups(Micros),
    /// The number of shards, and the range of their times.
    Shards {
        count: usize,
        shortest: Micros,
        longest: Micros,
    },
    /// The plan covers so many of the lines that count.
    Lines { covered: u64, total: u64 },
    /// The plan has so many of the hits that this depth asks for.
    Hits {
        reached: u64,
        total: u64,
        depth: u32,
    },
    /// The plan is proved to be the best.
    Optimal,
    /// The plan reaches this much of what the limit is on.
    NearOptimal { reached: u64, limit: Limit },
    /// So many lines count for nothing, for this reason.
    SetAside { lines: u64, why: SetAside },
    /// These tests hit no line that counts, and so many of them are in the plan.
    WithoutLines { tests: Vec<String>, planned: usize },
    /// No test has a time.
    NoTimes,
    /// So many tests have no time, and were given the median.
    TimeAssumed { tests: usize, median: Micros },
    /// So many tests are in quarantine.
    Quarantined(usize),
    /// So many tests have coverage that cannot be trusted.
    Stale(usize),
    /// So many tests do not fit the budget even alone.
    TooLong(usize),
    /// Every test runs once in so many nights. Below the budget named, that holds only while the
    /// index stays the same.
    Rotation {
        nights: u32,
        stable_from: Option<String>,
    },
    /// Every test runs once in so many nights, as those that ran longest ago go first.
    LongestAgoFirst { nights: u32 },
    /// So many files changed, if code did, and so many tests are planned for each reason.
    Change {
        files: Option<usize>,
        reasons: BTreeMap<Reason, usize>,
    },
    /// Every test is affected, for this cause.
    EveryTestAffected(String),
    /// There are so many more such causes.
    MoreCauses(usize),
    /// These changed files were taken to affect no test.
    Ignored(Vec<String>),
    /// No test reaches this changed code.
    Gaps(Vec<String>),
    /// These parameters of the configuration changed.
    ChangedParameters(Vec<String>),
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Size {
                planned,
                known,
                time,
                suite_time,
            } => {
                let planned = grouped(*planned as u64);
                write!(f, "{planned} of {}", counted(*known, "test"))?;
                if suite_time.0 > 0 {
                    let share = percent(time.0, suite_time.0);
                    write!(f, ", {time} of {suite_time} ({share})")?;
                }
                Ok(())
            }
            Self::Setups(time) => write!(f, "{time} of that is shared set-up"),
            Self::Shards {
                count,
                shortest,
                longest,
            } => {
                let shards = counted(*count, "shard");
                write!(f, "{shards}, from {shortest} to {longest}")
            }
            Self::Lines { covered, total } => write!(
                f,
                "{} of {} covered ({})",
                grouped(*covered),
                counted(*total, "line"),
                percent(*covered, *total)
            ),
            Self::Hits {
                reached,
                total,
                depth,
            } => write!(
                f,
                "{} of the {} that {} {depth} asks for",
                grouped(*reached),
                counted(*total, "hit"),
                Term::Depth
            ),
            Self::Optimal => f.write_str("optimal"),
            Self::NearOptimal { reached, limit } => {
                let gap = gap(*reached, limit.amount());
                write!(f, "within {gap} of optimal: no such selection {limit}")
            }
            Self::SetAside { lines, why } => {
                write!(f, "{} set aside {why}", counted(*lines, "line"))
            }
            Self::WithoutLines { tests, planned } => write!(
                f,
                "{} with no line that counts, {} of them in the plan: {}",
                counted(tests.len(), "test"),
                grouped(*planned as u64),
                some_of(tests)
            ),
            Self::NoTimes => write!(
                f,
                "no times were given ({}), so every test counts as equally long",
                Term::Results
            ),
            Self::TimeAssumed { tests, median } => {
                let tests = counted(*tests, "test");
                write!(f, "{tests} with no time, taken as the median, {median}")
            }
            Self::Quarantined(tests) => {
                write!(f, "{} kept out by {}", counted(*tests, "test"), Term::Never)
            }
            Self::Stale(tests) => write!(
                f,
                "{} with coverage that is incomplete, or of code that has changed since",
                counted(*tests, "stale test")
            ),
            Self::TooLong(tests) => write!(f, "{} longer than the budget", counted(*tests, "test")),
            Self::Rotation {
                nights,
                stable_from,
            } => {
                write!(f, "every test runs once in {}", counted(*nights, "night"))?;
                if let Some(budget) = stable_from {
                    write!(
                        f,
                        ", if the index stays the same or gets each night's results; from a {} of {budget} on, it may change",
                        Term::Budget
                    )?;
                }
                Ok(())
            }
            Self::LongestAgoFirst { nights } => write!(
                f,
                "every test runs once in {}, if each night's results go into the index",
                counted(*nights, "night")
            ),
            Self::Change { files, reasons } => f.write_str(&change(*files, reasons)),
            Self::EveryTestAffected(cause) => {
                write!(f, "every test is affected: {}", printable(cause))
            }
            Self::MoreCauses(causes) => {
                write!(f, "and {} like that", counted(*causes, "more cause"))
            }
            Self::Ignored(files) => list(f, files, "file", "ignored"),
            Self::Gaps(gaps) => list(f, gaps, "test gap", "(changed code that no test reaches)"),
            Self::ChangedParameters(names) if names.is_empty() => {
                f.write_str("no parameter changed")
            }
            Self::ChangedParameters(names) => {
                let count = counted(names.len(), "changed parameter");
                write!(f, "{count}: {}", some_of(names))
            }
        }
    }
}

/// The gap as a percentage. It is rounded up, and taken of the smaller, so that it never flatters.
fn gap(reached: u64, bound: u64) -> String {
    let difference = u128::from(bound.abs_diff(reached));
    let smaller = u128::from(bound.min(reached).max(1));
    let hundredths = (difference * 10_000).div_ceil(smaller);
    format!("{}.{:02}%", hundredths / 100, hundredths % 100)
}

fn change(files: Option<usize>, reasons: &BTreeMap<Reason, usize>) -> String {
    let mut parts = Vec::new();
    if let Some(files) = files {
        parts.push(counted(files, "changed file"));
    }
    if !reasons.is_empty() {
        let mut counts = reasons
            .iter()
            .map(|(reason, count)| format!("{count} {reason}"));
        parts.push(format!("reasons: {}", counts.join(", ")));
    }
    parts.join("; ")
}

/// Such as `2 files ignored: a, b`.
pub(super) fn list(
    f: &mut fmt::Formatter<'_>,
    names: &[String],
    noun: &str,
    what: impl fmt::Display,
) -> fmt::Result {
    let count = counted(names.len(), noun);
    write!(f, "{count} {what}: {}", some_of(names))
}
