//! Which tests a change affects, and for what reason.

use ctsel_solve::{RowMask, Status};
use foldhash::HashMap;
use rayon::prelude::*;
use roaring::RoaringBitmap;

use super::parameters::ParameterGroup;
use super::pick::Pick;
use super::suite::Suite;
use crate::change::{Impact, Taken};
use crate::index::{GroupId, SourceFile, TestId};
use crate::plan::{Reason, Rung};

/// A change, as rows of a suite's problem.
pub(super) struct Affected<'a> {
    suite: &'a Suite<'a>,
    /// What the change of code can affect, if there is one.
    code: Option<&'a Impact>,
    parameters: &'a [ParameterGroup<'a>],
    parameter_rows: RowMask,
    changed_lines: RowMask,
    changed_files: RowMask,
    /// For each test, the foremost of the sets that take it other than by its lines.
    taken: Vec<Option<&'a Taken>>,
}

impl<'a> Affected<'a> {
    pub fn new(
        suite: &'a Suite<'a>,
        code: Option<&'a Impact>,
        parameters: &'a [ParameterGroup<'a>],
    ) -> Self {
        let coverage = suite.index.coverage();
        let rows = suite.problem.rows.len();
        let groups = code.iter().flat_map(|impact| impact.groups.keys());
        let paths = code.iter().flat_map(|impact| impact.files.keys());
        let files = paths.filter_map(|path| coverage.file(path));
        Self {
            suite,
            code,
            parameters,
            parameter_rows: RowMask::with(rows, coverage.sharing().len()..rows),
            changed_lines: RowMask::with(rows, groups.map(|group| group.index())),
            changed_files: RowMask::with(rows, files.flat_map(rows_of_file)),
            taken: foremost_sets(suite, code),
        }
    }

    /// The affected tests, those in quarantine too.
    pub fn picks(&self) -> Vec<Pick> {
        let columns = (0..self.suite.problem.columns.len()).into_par_iter();
        let mut picks: Vec<Pick> = columns.filter_map(|column| self.pick(column)).collect();

        if let Some(impact) = self.code {
            picks.retain(|pick| !impact.gone.contains(pick.column as u32));
            self.add_loaders(impact, &mut picks);
        }
        self.add_users_of_results(&mut picks);
        picks
    }

    /// Adds the tests that use the result of a test which was itself changed. Changed lines need no
    /// such step, as the coverage of a test counts for those that use its result.
    fn add_users_of_results(&self, picks: &mut Vec<Pick>) {
        let problem = &self.suite.problem;
        let place_of: HashMap<usize, usize> =
            picks.iter().map(|pick| pick.column).zip(0..).collect();
        for (column, own) in problem.columns.iter().enumerate() {
            if own.needs.is_empty() || place_of.contains_key(&column) {
                continue;
            }
            let used = problem.with_needs(&[column]);
            let mut used = used
                .iter()
                .filter_map(|used| Some(&picks[*place_of.get(used)?]));
            let changed =
                used.find(|pick| matches!(pick.reason, Reason::ChangedTest | Reason::Rule));
            if let Some(changed) = changed {
                let user = Pick {
                    column,
                    ..changed.clone()
                };
                picks.push(user);
            }
        }
    }

    /// The test with the first of its reasons, if it has any.
    fn pick(&self, column: usize) -> Option<Pick> {
        if self.suite.problem.columns[column].status == Status::Forced {
            return Some(Pick::new(column, Reason::Always));
        }
        let Some(impact) = self.code else {
            return self.for_parameter(column);
        };

        let index = self.suite.index;
        let test = TestId::new(column);
        let taken = self.taken[column];
        let chained = |taken: &Taken| Pick::chained(column, taken.reason, impact, taken.cause);
        if let Some(taken) = taken.filter(|taken| taken.reason == Reason::ChangedTest) {
            return Some(chained(taken));
        }
        if self.suite.records[column].failed_last {
            return Some(Pick::new(column, Reason::FailedLast));
        }
        if let Some(pick) = self.for_parameter(column) {
            return Some(pick);
        }
        let rows = &self.suite.problem.columns[column].rows;
        if let Some(row) = rows.first_in(&self.changed_lines) {
            let cause = impact.groups[&GroupId::new(row)].cause;
            return Some(Pick::chained(column, Reason::ChangedLine, impact, cause));
        }
        if let Some(taken) = taken {
            return Some(chained(taken));
        }

        let wide = |reason| {
            let pick = Pick::chained(column, reason, impact, *impact.wide.first()?);
            Some(Pick {
                rung: Some(Rung::Everything),
                ..pick
            })
        };
        if !impact.wide.is_empty() && rows.meets(&self.changed_files) {
            return wide(Reason::ChangedFile);
        }
        if index.origin.stale.contains(self.suite.name(column)) {
            return Some(Pick::new(column, Reason::Stale));
        }
        if self.lacks_evidence(test) {
            return Some(Pick::new(column, Reason::NoCoverage));
        }
        wide(Reason::Everything)
    }

    /// A test with no lines may still have shown all that it depends on, unless it was skipped.
    fn lacks_evidence(&self, test: TestId) -> bool {
        let index = self.suite.index;
        let has_inputs = || index.inputs.has(index.coverage().name(test));
        index.coverage().groups_of(test).is_empty()
            && (self.suite.records[test.index()].skipped_last || !has_inputs())
    }

    fn for_parameter(&self, column: usize) -> Option<Pick> {
        if self.parameters.is_empty() {
            return None;
        }
        let rows = &self.suite.problem.columns[column].rows;
        let row = rows.first_in(&self.parameter_rows)?;
        let line_groups = self.suite.index.coverage().sharing().len();
        let parameter = self.parameters[row - line_groups].first;
        Some(Pick::caused(column, Reason::Parameter, &parameter.name))
    }

    /// Adds the cheapest test that loads each changed file, unless one of `picks` does.
    fn add_loaders(&self, impact: &Impact, picks: &mut Vec<Pick>) {
        let columns = &self.suite.problem.columns;
        let can_run = |&test: &u32| {
            let is_skipped = self.suite.records[test as usize].skipped_last;
            columns[test as usize].status != Status::Banned
                && !impact.doubtful.contains(test)
                && !is_skipped
        };
        let all: RoaringBitmap = picks.iter().map(|pick| pick.column as u32).collect();
        let mut running: RoaringBitmap = all.iter().filter(can_run).collect();

        for loaders in impact.loaders.iter().chain(&impact.last_loaders) {
            if !running.is_disjoint(&loaders.tests) {
                continue;
            }
            let candidates = loaders.tests.iter().filter(can_run);
            if let Some(test) = candidates.min_by_key(|&test| columns[test as usize].cost) {
                running.insert(test);
                picks.push(Pick::chained(
                    test as usize,
                    loaders.reason,
                    impact,
                    loaders.cause,
                ));
            }
        }
    }
}

/// Of several sets that take a test, the one whose reason is served first counts.
fn foremost_sets<'a>(suite: &Suite, code: Option<&'a Impact>) -> Vec<Option<&'a Taken>> {
    let mut sets: Vec<&Taken> = code.iter().flat_map(|impact| &impact.taken).collect();
    sets.sort_by_key(|taken| taken.reason);

    let mut foremost = vec![None; suite.problem.columns.len()];
    let mut seen = RoaringBitmap::new();
    for taken in sets {
        for test in &taken.tests - &seen {
            foremost[test as usize] = Some(taken);
        }
        seen |= &taken.tests;
    }
    foremost
}

fn rows_of_file(file: &SourceFile) -> impl Iterator<Item = usize> {
    file.runs().iter().map(|run| run.group.index())
}
