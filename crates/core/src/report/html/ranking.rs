//! Every test in rank order, as the page's script needs it.

use ctsel_base::error::Result;
use ctsel_base::text::{grouped, percent};
use ctsel_solve::{RowMask, Status, Worth};
use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::breakdown::{Breakdown, DirectoryLines};
use super::budgets::Solved;
use crate::plan::Plan;
use crate::report::profile::Scopes;
use crate::select::suite::Suite;

const DIRECTORIES_OF_A_TEST: usize = 3;

/// Every test in rank order, with its profile.
pub(super) struct Ranking<'a> {
    suite: &'a Suite<'a>,
    order: Vec<usize>,
    directories: Vec<String>,
    profiles: Vec<TestProfile>,
    max_shared: Option<u32>,
}

struct TestProfile {
    lines: u64,
    /// The lines that only this test hits.
    own_lines: u64,
    before_filtering: Vec<DirectoryLines>,
    after_filtering: Vec<DirectoryLines>,
}

impl<'a> Ranking<'a> {
    pub fn new(suite: &'a Suite<'a>) -> Result<Self> {
        let problem = &suite.problem;
        let scopes = Scopes::new(suite.index, &suite.options.filters)?;
        let before = Breakdown::new(suite.index, &scopes.before);
        let after = Breakdown::new(suite.index, &scopes.after);

        let sharing = suite.index.coverage().sharing();
        let unshared = RowMask::of(sharing.iter().map(|&tests| tests == 1));
        let worth = Worth::of_first_hits(problem);
        let columns = (0..problem.columns.len()).into_par_iter();
        let profiles = columns.map_init(Vec::new, |sums, column| {
            let rows = &problem.columns[column].rows;
            let mut own_lines = 0;
            rows.each_in(&unshared, |row| own_lines += problem.rows[row].weight);
            TestProfile {
                lines: worth.gain(column) as u64,
                own_lines,
                before_filtering: before.top(rows, DIRECTORIES_OF_A_TEST, sums),
                after_filtering: after.top(rows, DIRECTORIES_OF_A_TEST, sums),
            }
        });
        let profiles = profiles.collect();

        let forced = problem.with_status(Status::Forced);
        let free = problem.with_status(Status::Free);
        let banned = problem.with_status(Status::Banned);
        Ok(Self {
            suite,
            order: suite.order(&[&forced, &free, &banned]),
            directories: before.directories,
            profiles,
            max_shared: scopes.after.max_shared,
        })
    }

    /// What the page's script needs. Its slider starts at the budget nearest to `capacity`.
    pub fn data(&self, plan: &Plan, budgets: &[Solved], capacity: u64) -> Value {
        let distances = budgets
            .iter()
            .map(|solved| solved.budget.abs_diff(capacity));
        json!({
            "tests": self.tests(plan, budgets),
            "budgets": budgets.iter().map(|solved| self.budget(solved)).collect_vec(),
            "start": distances.position_min(),
            "directories": self.directories,
            "maxShared": self.max_shared,
        })
    }

    /// A test is an array, which keeps the file small; report.js names its fields.
    fn tests(&self, plan: &Plan, budgets: &[Solved]) -> Vec<Value> {
        let suite = self.suite;
        // A bit for each budget whose selection has the test.
        let mut budgets_of = vec![0u32; self.order.len()];
        for (bit, solved) in budgets.iter().enumerate() {
            for &column in &solved.tests {
                budgets_of[column] |= 1 << bit;
            }
        }
        let planned = plan.tests.iter();
        let shard_of: HashMap<&str, usize> =
            planned.map(|test| (&*test.name, test.shard)).collect();

        let mut worth = Worth::of_first_hits(&suite.problem);
        let mut tests = Vec::new();
        for &column in &self.order {
            let name = suite.name(column);
            let profile = &self.profiles[column];
            let record = suite.records[column];
            let new_lines = worth.take(column) as u64;
            tests.push(json!([
                name,
                suite.time(suite.own_cost(column)).seconds(),
                new_lines,
                profile.lines,
                profile.own_lines,
                shard_of.get(name),
                budgets_of[column],
                profile.before_filtering,
                profile.after_filtering,
                [
                    record.runs,
                    record.flaky_runs,
                    u32::from(record.failed_last)
                ],
            ]));
        }
        tests
    }

    fn budget(&self, solved: &Solved) -> Value {
        let suite = self.suite;
        let gap = match solved.bound - solved.lines {
            0 => "proved optimal".into(),
            lines => format!("at most {} more are possible", grouped(lines)),
        };
        let per_mille = (1000.0 * solved.budget as f64 / suite.total_cost() as f64).round();
        let covered = percent(solved.lines, suite.scope.lines());
        json!({
            "budget": suite.cost(solved.budget).to_string(),
            "share": format!("{}%", per_mille / 10.0),
            "tests": grouped(solved.tests.len() as u64),
            "time": suite.cost(suite.problem.cost_of(&solved.tests)).to_string(),
            "lines": format!("{} ({covered})", grouped(solved.lines)),
            "gap": gap,
        })
    }
}
