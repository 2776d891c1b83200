//! Which tests a change affects, and for what reason.

use ctsel_solve::{RowMask, Status};
use foldhash::HashMap;
use rayon::prelude::*;

use super::parameters::ParameterGroup;
use super::pick::Pick;
use super::suite::Suite;
use crate::change::{CauseId, Impact};
use crate::index::{GroupId, SourceFile, TestId};
use crate::plan::Reason;

/// A change, as rows of a suite's problem.
pub(super) struct Affected<'a> {
    suite: &'a Suite<'a>,
    /// What the change of code can affect, if there is one.
    code: Option<&'a Impact>,
    parameters: &'a [ParameterGroup<'a>],
    parameter_rows: RowMask,
    changed_lines: RowMask,
    changed_files: RowMask,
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
        }
    }

    /// The affected tests, those in quarantine too.
    pub fn picks(&self) -> Vec<Pick> {
        let columns = (0..self.suite.problem.columns.len()).into_par_iter();
        let mut picks: Vec<Pick> = columns.filter_map(|column| self.pick(column)).collect();

        for path in self.code.iter().flat_map(|impact| &impact.files_with_gaps) {
            if let Some(file) = self.suite.index.coverage().file(path) {
                let loader = self.test_to_load(file, &picks);
                picks.extend(loader);
            }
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
                    reason: changed.reason,
                    cause: changed.cause.clone(),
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
        if let Some(&file) = impact.changed_tests.get(&test) {
            return Some(Pick::caused(
                column,
                Reason::ChangedTest,
                impact.cause(file),
            ));
        }
        if self.suite.records[column].failed_last {
            return Some(Pick::new(column, Reason::FailedLast));
        }
        if let Some(pick) = self.for_parameter(column) {
            return Some(pick);
        }
        if let Some(line) = self.changed_line_of(column, impact) {
            return Some(Pick::caused(
                column,
                Reason::ChangedLine,
                impact.cause(line),
            ));
        }
        if let Some(&file) = impact.ruled_tests.get(&test) {
            return Some(Pick::caused(column, Reason::Rule, impact.cause(file)));
        }

        let wide_cause = impact.wide.first();
        let rows = &self.suite.problem.columns[column].rows;
        if let Some(cause) = wide_cause
            && rows.meets(&self.changed_files)
        {
            return Some(Pick::caused(column, Reason::ChangedFile, cause));
        }
        if index.origin.stale.contains(self.suite.name(column)) {
            return Some(Pick::new(column, Reason::Stale));
        }
        if index.coverage().groups_of(test).is_empty() {
            return Some(Pick::new(column, Reason::NoCoverage));
        }
        Some(Pick::caused(column, Reason::Everything, wide_cause?))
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

    /// A changed line that the test hits, in every run or in some.
    fn changed_line_of(&self, column: usize, impact: &Impact) -> Option<CauseId> {
        let rows = &self.suite.problem.columns[column].rows;
        if let Some(row) = rows.first_in(&self.changed_lines) {
            return Some(impact.groups[&GroupId::new(row)].cause);
        }

        let unstable = &self.suite.index.unstable;
        let groups = unstable.groups_of(unstable.test_id(self.suite.name(column))?);
        let mut changed = impact.unstable_groups.iter();
        let (_, hit) = changed.find(|(group, _)| groups.contains(**group))?;
        Some(hit.cause)
    }

    /// The cheapest test that loads a file, unless one of `picks` does.
    fn test_to_load(&self, file: &SourceFile, picks: &[Pick]) -> Option<Pick> {
        let problem = &self.suite.problem;
        let in_file = RowMask::with(problem.rows.len(), rows_of_file(file));
        let loads_it = |column: usize| {
            let column = &problem.columns[column];
            column.status != Status::Banned && column.rows.meets(&in_file)
        };
        if picks.iter().any(|pick| loads_it(pick.column)) {
            return None;
        }

        let cheapest = (0..problem.columns.len())
            .filter(|&column| loads_it(column))
            .min_by_key(|&column| problem.columns[column].cost)?;
        Some(Pick::caused(cheapest, Reason::ChangedFile, file.path()))
    }
}

fn rows_of_file(file: &SourceFile) -> impl Iterator<Item = usize> {
    file.runs().iter().map(|run| run.group.index())
}
