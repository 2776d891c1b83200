//! How the suite has fared from run to run.

use serde::Serialize;

use crate::index::Outcome;
use crate::index::history::History;
use crate::report::words;
use crate::select::suite::Suite;

/// One run.
#[derive(Default, Serialize)]
pub(super) struct Trend {
    date: String,
    commit: String,
    tests: u64,
    failed: u64,
    flaky: u64,
    #[serde(skip)]
    pub cost: u64,
    time: String,
}

/// The runs, the oldest first. A single run shows no trend.
pub(super) fn trends(suite: &Suite) -> Option<Vec<Trend>> {
    let history = &suite.index.history;
    if history.runs.len() < 2 {
        return None;
    }

    let mut trends = Vec::new();
    for run in &history.runs {
        trends.push(Trend {
            date: words::date(run.timestamp),
            commit: words::short_commit(run.commit.as_deref()),
            ..Trend::default()
        });
    }

    for observations in history.tests.values() {
        for of_one_run in observations.chunk_by(|a, b| a.run == b.run) {
            let trend = &mut trends[of_one_run[0].run as usize];
            let worst = of_one_run.iter().map(|seen| seen.outcome).max();
            trend.tests += u64::from(worst != Some(Outcome::Skipped));
            trend.failed += u64::from(worst == Some(Outcome::Failed));
            trend.flaky += u64::from(worst == Some(Outcome::Flaky));
            trend.cost += if suite.has_times() {
                History::time(of_one_run).unwrap_or_default().0
            } else {
                1
            };
        }
    }

    for trend in &mut trends {
        trend.time = suite.cost(trend.cost).to_string();
    }
    Some(trends)
}
