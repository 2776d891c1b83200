//! The tests that are like one test, and those that stand in for it in a plan.

use ctsel_solve::{Preferences, Problem, Solver, Worth, order};
use itertools::Itertools;
use serde::Serialize;

use crate::index::TestId;
use crate::plan::{Plan, PlannedTest};
use crate::select::suite::Suite;

/// Another test, beside the one that is explained.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Related {
    /// Its name.
    pub name: String,
    /// For a neighbour, the lines that both hit. For a stand-in, those that no earlier stand-in hits.
    pub lines: u64,
    /// For a neighbour, that as a share of the lines that either hits. For a stand-in, as a share of the test's.
    pub share: f64,
}

/// A test's part in a plan.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// It is in the plan, at this place counted from 1.
    Planned {
        /// Its place.
        place: usize,
        /// Its entry.
        #[serde(flatten)]
        test: PlannedTest,
    },
    /// It is left out.
    LeftOut {
        /// The planned tests that hit its lines, the most first.
        stand_ins: Vec<Related>,
        /// Its lines that no planned test hits.
        uncovered_lines: u64,
    },
}

/// For each test, the weight of its rows.
pub(super) fn lines_of_each_test(problem: &Problem) -> Vec<f64> {
    let all = (0..problem.columns.len()).collect_vec();
    Worth::of_first_hits(problem).gains(&all)
}

/// The problem in which only one test's groups count, with these weights.
fn problem_of(suite: &Suite, test: TestId, weights: &[u64]) -> Problem {
    let groups = suite.index.coverage().groups_of(test).iter();
    suite.weighing(groups.map(|group| (group.index(), weights[group.index()])))
}

/// At `most` so many tests that are most like this one. The likeness of two tests is the share of
/// the lines of either that both hit.
pub(super) fn neighbours(
    suite: &Suite,
    test: TestId,
    weights: &[u64],
    most: usize,
) -> Vec<Related> {
    let sizes = lines_of_each_test(&suite.weighing(weights.iter().copied().enumerate()));
    let shared = lines_of_each_test(&problem_of(suite, test, weights));
    let own_size = sizes[test.index()];
    let likeness = |other: usize| shared[other] / (own_size + sizes[other] - shared[other]);

    let others = (0..shared.len()).filter(|&other| other != test.index() && shared[other] > 0.0);
    let nearest = others.k_smallest_by(most, |&a, &b| {
        likeness(b).total_cmp(&likeness(a)).then(a.cmp(&b))
    });
    let related = nearest.map(|other| Related {
        name: suite.name(other).to_owned(),
        lines: shared[other] as u64,
        share: likeness(other),
    });
    related.collect()
}

pub(super) fn role(suite: &Suite, test: TestId, plan: &Plan) -> Role {
    let name = suite.name(test.index());
    if let Some(at) = plan.tests.iter().position(|planned| planned.name == name) {
        return Role::Planned {
            place: at + 1,
            test: plan.tests[at].clone(),
        };
    }

    // The fewest tests explain it best, whatever they cost.
    let problem = problem_of(suite, test, &suite.scope.weights).with_unit_costs();
    let planned = suite.columns_of(plan);
    let preferences = Preferences::default();
    let best_first = order(&problem, &[], &[&planned], &preferences, Solver::Greedy);

    let all_lines = problem.total_value();
    let mut uncovered_lines = all_lines;
    let mut worth = Worth::of_first_hits(&problem);
    let mut stand_ins = Vec::new();
    for other in best_first {
        let lines = worth.take(other) as u64;
        if lines == 0 {
            break;
        }
        uncovered_lines -= lines;
        stand_ins.push(Related {
            name: suite.name(other).to_owned(),
            lines,
            share: lines as f64 / all_lines as f64,
        });
    }
    Role::LeftOut {
        stand_ins,
        uncovered_lines,
    }
}
