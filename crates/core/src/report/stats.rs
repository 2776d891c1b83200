//! A suite's size and redundancy, how widely its lines are shared, and its redundant and flaky tests.

use ctsel_base::amount::{Micros, as_seconds};
use ctsel_base::error::Result;
use ctsel_base::text::{counted, percent};
use serde::Serialize;

use super::duplicates::Duplicates;
use crate::index::Index;
use crate::select::sharing::Sharing;
use crate::select::suite::Suite;
use crate::select::{Filters, Options};

/// The percentages of the lines at which their sharing is given.
const SHARING_STEPS: [u64; 7] = [25, 50, 80, 90, 95, 99, 100];

/// A suite's figures. Those up to `hits` do not depend on the filters.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// All tests that coverage or results name.
    pub tests: u64,
    /// Those with a known time.
    pub tests_with_time: u64,
    /// The sum of the known times.
    #[serde(rename = "seconds", with = "as_seconds")]
    pub time: Micros,
    /// The source files with a hit.
    pub files: u64,
    /// The lines that some test hits.
    pub lines_hit: u64,
    /// The sets of lines that exactly the same tests hit.
    pub line_groups: u64,
    /// The share of the lines that grouping saves, from 0 to 1.
    pub redundancy: f64,
    /// The pairs of a test and a line that it hits.
    pub hits: u64,
    /// The lines that the filters leave counting.
    pub lines_counting: u64,
    /// The runs in the history.
    pub runs: u64,
    /// The lines that some test hit in some runs of one commit and not in others.
    pub unstable_lines: u64,
    /// The tests that have such lines.
    pub unstable_tests: u64,
    /// The distribution of the lines that count, before any threshold, by the number of tests that hit them.
    pub sharing: Vec<SharedLines>,
    /// What [`MaxShared::Auto`](crate::select::MaxShared::Auto) stands for.
    pub suggested_max_shared: u32,
    /// Why.
    pub suggestion_reason: String,
    /// The redundant tests.
    pub duplicates: Duplicates,
    /// The tests whose coverage is of code that has changed since.
    pub stale_tests: Vec<String>,
    /// The flaky tests, the highest rate first.
    pub flaky_tests: Vec<FlakyTest>,
}

/// The lines that at most some number of tests hit.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SharedLines {
    /// The number of tests.
    pub at_most_tests: u32,
    /// The number of lines.
    pub lines: u64,
}

/// A test that failed and passed on one commit, or passed on a retry.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FlakyTest {
    /// Its name.
    pub name: String,
    /// The runs in which it failed flakily.
    pub flaky_runs: u32,
    /// The runs in which it ran.
    pub runs: u32,
    /// The one as a share of the other, from 0 to 1.
    pub rate: f64,
}

impl Stats {
    /// Measures an index.
    pub fn of(index: &Index, filters: &Filters) -> Result<Self> {
        let options = Options::filtered(filters.clone());
        let suite = Suite::new(index, &options)?;
        let coverage = index.coverage();
        let times = index.times();

        let sizes = coverage.group_sizes();
        let lines_hit: u64 = sizes.iter().sum();
        let line_groups = sizes.len() as u64;
        let groups = sizes.iter().zip(coverage.sharing());
        let hits = groups.map(|(size, &tests)| size * u64::from(tests)).sum();

        let unstable = &index.unstable;
        let unstable_tests = unstable.test_ids();
        let unstable_tests = unstable_tests.filter(|&test| !unstable.groups_of(test).is_empty());
        let sharing = &suite.scope.sharing;

        Ok(Self {
            tests: times.len() as u64,
            tests_with_time: times.iter().flatten().count() as u64,
            time: times.into_iter().flatten().sum(),
            files: coverage.files().len() as u64,
            lines_hit,
            line_groups,
            redundancy: (lines_hit - line_groups) as f64 / lines_hit.max(1) as f64,
            hits,
            lines_counting: suite.scope.lines(),
            runs: index.history.runs.len() as u64,
            unstable_lines: unstable.group_sizes().iter().sum(),
            unstable_tests: unstable_tests.count() as u64,
            sharing: distribution(sharing),
            suggested_max_shared: sharing.suggested_threshold(),
            suggestion_reason: effect_of(sharing, sharing.suggested_threshold()),
            duplicates: Duplicates::of(&suite),
            stale_tests: index.origin.stale.iter().cloned().collect(),
            flaky_tests: flaky_tests(&suite),
        })
    }
}

fn distribution(sharing: &Sharing) -> Vec<SharedLines> {
    let mut steps = vec![1];
    steps.extend(SHARING_STEPS.map(|percent| sharing.quantile(percent)));
    steps.dedup();
    let lines = steps.into_iter().map(|tests| SharedLines {
        at_most_tests: tests,
        lines: sharing.lines_up_to(tests),
    });
    lines.collect()
}

/// The flaky tests, the highest rate first.
pub(super) fn flaky_tests(suite: &Suite) -> Vec<FlakyTest> {
    let mut flaky = Vec::new();
    for (column, record) in suite.records.iter().enumerate() {
        if record.flaky_runs > 0 {
            flaky.push(FlakyTest {
                name: suite.name(column).to_owned(),
                flaky_runs: record.flaky_runs,
                runs: record.runs,
                rate: f64::from(record.flaky_runs) / f64::from(record.runs),
            });
        }
    }
    flaky.sort_by(|a, b| b.rate.total_cmp(&a.rate));
    flaky
}

/// What a threshold does, in words.
pub(super) fn effect_of(sharing: &Sharing, threshold: u32) -> String {
    let share = percent(
        sharing.lines_up_to(threshold),
        sharing.lines_up_to(u32::MAX),
    );
    let tests = counted(threshold, "test");
    let kept = format!("{share} of lines are hit by at most {tests}");

    let all_hits = sharing.hits_up_to(u32::MAX);
    let shared_hits = all_hits - sharing.hits_up_to(threshold);
    if shared_hits == 0 {
        return format!("{kept}, so nothing would be set aside");
    }
    format!(
        "{kept}; the rest make up {} of all hits, and say least about any one test",
        percent(shared_hits, all_hits)
    )
}
