//! What one test is about.

use ctsel_base::amount::Micros;
use ctsel_base::error::{Error, Result};
use ctsel_base::text::{place, printable, suggestion};
use serde::Serialize;

use super::profile::{Profile, Scopes};
use super::related::{Related, Role, neighbours, role};
use crate::index::{Coverage, Index, Outcome, TestId};
use crate::plan::Plan;
use crate::select::scope::Scope;
use crate::select::suite::Suite;
use crate::select::{Filters, Options};

/// How many directories, files and neighbours are given.
const SHOWN: usize = 5;

/// One run of a test.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct PastRun {
    /// When the run began, in seconds since 1970.
    pub timestamp: Option<u64>,
    /// Its commit.
    pub commit: Option<String>,
    /// The test's time.
    pub seconds: Option<f64>,
    /// How the test ended.
    pub outcome: Outcome,
}

/// What a test is about.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TestExplanation {
    /// Its name.
    pub name: String,
    /// Its time, if that is known.
    pub seconds: Option<f64>,
    /// Its lines, with shared coverage.
    pub before: Profile,
    /// Its lines, without.
    pub after: Profile,
    /// The threshold on sharing that `after` has, if any.
    pub max_shared: Option<u32>,
    /// The lines that only it hits, as `file:first-last`.
    pub own_lines: Vec<String>,
    /// The tests most like it, by the lines of `after`, or of `before` if that has none.
    pub neighbours: Vec<Related>,
    /// Its runs, the oldest first.
    pub history: Vec<PastRun>,
    /// Its part in the plan, if one was given.
    pub plan: Option<Role>,
}

impl TestExplanation {
    /// Explains a test. If `filters` leave shared coverage in, `after` uses the suggested threshold.
    pub fn new(index: &Index, name: &str, filters: &Filters, plan: Option<&Plan>) -> Result<Self> {
        let test = find(index.coverage(), name)?;
        let options = Options::filtered(Filters {
            never: Vec::new(),
            ..filters.clone()
        });
        let (suite, scopes) = rayon::join(
            || Suite::new(index, &options),
            || Scopes::new(index, filters),
        );
        let suite = suite?;
        let scopes = scopes?;

        let before = Profile::new(index, &scopes.before, test, SHOWN);
        let after = Profile::new(index, &scopes.after, test, SHOWN);
        let telling = if after.lines > 0 {
            &scopes.after
        } else {
            &scopes.before
        };
        Ok(Self {
            name: name.to_owned(),
            seconds: index.times()[test.index()].map(Micros::seconds),
            before,
            after,
            max_shared: scopes.after.max_shared,
            own_lines: own_lines(index.coverage(), &scopes.before, test),
            neighbours: neighbours(&suite, test, &telling.weights, SHOWN),
            history: past_runs(index, name),
            plan: plan.map(|plan| role(&suite, test, plan)),
        })
    }
}

fn find(coverage: &Coverage, name: &str) -> Result<TestId> {
    coverage.test_id(name).ok_or_else(|| {
        let hint = suggestion(name, coverage.tests().iter().map(String::as_str));
        Error::usage(format!("there is no test `{}`{hint}", printable(name)))
    })
}

fn own_lines(coverage: &Coverage, scope: &Scope, test: TestId) -> Vec<String> {
    let groups = coverage.groups_of(test);
    let mut places = Vec::new();
    for (file, counted) in coverage.files().iter().zip(&scope.counted_in_runs) {
        for (run, &lines) in file.runs().iter().zip(counted) {
            let has_one_test = coverage.sharing()[run.group.index()] == 1;
            if lines > 0 && has_one_test && groups.contains(run.group) {
                places.push(place(file.path(), run.lines()));
            }
        }
    }
    places
}

fn past_runs(index: &Index, test: &str) -> Vec<PastRun> {
    let mut runs = Vec::new();
    for seen in index.history.tests.get(test).into_iter().flatten() {
        let run = &index.history.runs[seen.run as usize];
        runs.push(PastRun {
            timestamp: run.timestamp,
            commit: run.commit.clone(),
            seconds: seen.time.map(Micros::seconds),
            outcome: seen.outcome,
        });
    }
    runs
}
