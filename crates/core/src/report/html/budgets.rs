//! The best selections for other budgets and numbers of shards than the plan's.

use ctsel_solve::{Bucket, Question, Solver};
use itertools::Itertools;
use rayon::prelude::*;

use crate::select::suite::Suite;

/// Above this many pairs of a test and a line group, the report does less.
const LARGE: u64 = 4_000_000;

/// How much the report works out.
pub(super) struct Detail {
    effort: f64,
    /// The budgets, in thousandths of the suite's time.
    budgets: &'static [u64],
    pub shard_counts: &'static [usize],
    pub random_orders: u64,
}

const FINE: Detail = Detail {
    effort: 0.3,
    budgets: &[
        1, 2, 3, 5, 10, 20, 30, 50, 70, 100, 150, 200, 300, 500, 700, 1000,
    ],
    shard_counts: &[1, 2, 4, 8, 16, 32],
    random_orders: 20,
};
const COARSE: Detail = Detail {
    effort: 0.01,
    budgets: &[3, 10, 30, 100, 300],
    shard_counts: &[1, 4, 16],
    random_orders: 4,
};

/// The best selection for one budget.
pub(super) struct Solved {
    pub budget: u64,
    pub shards: usize,
    pub tests: Vec<usize>,
    pub lines: u64,
    pub bound: u64,
}

impl Detail {
    pub fn of(suite: &Suite) -> Self {
        let sharing = suite.index.coverage().sharing();
        let pairs: u64 = sharing.iter().map(|&tests| u64::from(tests)).sum();
        if pairs > LARGE { COARSE } else { FINE }
    }

    /// The selections for one machine, from a small share of the suite's time to a large one.
    pub fn solve_budgets(&self, suite: &Suite) -> Vec<Solved> {
        let total = u128::from(suite.total_cost());
        let shares = self.budgets.iter();
        let budgets = shares.map(|&share| (total * u128::from(share) / 1000) as u64);
        let budgets = budgets
            .dedup()
            .collect_vec()
            .into_par_iter()
            .with_max_len(1);
        budgets
            .filter_map(|budget| self.solve(suite, budget, 1))
            .filter(|solved| solved.lines > 0)
            .collect()
    }

    /// The selections for more and more machines, each of which has `budget`.
    pub fn solve_shards(&self, suite: &Suite, budget: u64) -> Vec<Solved> {
        let counts = self.shard_counts.par_iter().with_max_len(1);
        counts
            .filter_map(|&shards| self.solve(suite, budget, shards))
            .collect()
    }

    /// There is no answer if the tests that must always run do not fit.
    fn solve(&self, suite: &Suite, budget: u64, shards: usize) -> Option<Solved> {
        let question = Question::MostValue(vec![Bucket::holding(budget); shards]);
        let solver = Solver::Best {
            effort: self.effort,
        };
        let solution = suite.problem.solve(&question, solver)?;
        let tests = solution.columns();
        Some(Solved {
            budget,
            shards,
            lines: suite.problem.value_of(&tests),
            bound: solution.bound?,
            tests,
        })
    }
}
