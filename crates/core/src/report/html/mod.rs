//! The report: one HTML file that needs nothing else.

mod chart;
mod figures;

use ctsel_base::error::{Error, Result};
use ctsel_base::page::render;
use ctsel_base::text::{grouped, percent};
use ctsel_solve::{RowMask, Status, Worth};
use figures::{Figures, Solved};
use itertools::Itertools;
use rayon::prelude::*;
use roaring::MultiOps;
use serde_json::{Value, json};

use super::profile::{Breakdown, Top, before_and_after};
use super::stats::{effect_of, flaky_tests};
use crate::index::Index;
use crate::plan::Plan;
use crate::select::suite::Suite;
use crate::select::{Budget, Options};

const DIRECTORIES_OF_A_TEST: usize = 3;
const ROWS_OF_A_TABLE: usize = 15;

/// The report for the plan that `budget` and `options` give, as HTML.
pub fn html_report(index: &Index, budget: Budget, options: &Options) -> Result<String> {
    if options.depth != 1 {
        return Err(Error::usage(
            "the report counts each line once, so it takes no --depth",
        ));
    }
    let mut suite = Suite::new(index, options)?;
    suite.scope.expect_lines()?;
    let plan = crate::select::budget::select(&mut suite, budget)?;
    let (suite, capacity) = (&suite, suite.capacity(budget)?);
    let figures = Figures::new(suite);
    let ((solved, shards), ranking) = rayon::join(
        || {
            rayon::join(
                || figures.budgets(),
                || figures.coverage_over_shards(capacity),
            )
        },
        || Ranking::new(suite),
    );
    let ranking = ranking?;
    let threshold = suite
        .scope
        .max_shared
        .unwrap_or(suite.scope.sharing.suggested_threshold());
    let (trend_chart, trends) = figures.trends().unzip();
    let flaky = flaky_tests(suite);
    let context = json!({
        "summary": plan.summary,
        "warnings": plan.warnings,
        "budget": suite.spell(capacity),
        "tests": grouped(index.coverage().tests().len() as u64),
        "time": suite.spell(suite.total_cost()),
        "lines": grouped(plan.lines_total),
        "commit": index.commit(),
        "coverage_chart": figures.coverage_over_time(&solved),
        "sharing_chart": figures.sharing(&suite.scope.sharing, threshold),
        "threshold": { "tests": threshold, "is_applied": suite.scope.max_shared.is_some(), "effect": effect_of(&suite.scope.sharing, threshold) },
        "shards_chart": shards,
        "load_chart": figures.load(&plan),
        "shards": plan.shards,
        "directories": poorly_covered(suite, &plan),
        "flaky": flaky.iter().take(ROWS_OF_A_TABLE).collect_vec(),
        "flaky_count": flaky.len(),
        "trend_chart": trend_chart,
        "trends": trends.as_ref().map(|trends| trends.iter().rev().take(ROWS_OF_A_TABLE).collect_vec()),
        // No `<` is left to end the script element or open a comment.
        "data": ranking.data(suite, &plan, &solved, capacity).to_string().replace('<', "\\u003c"),
        "script": include_str!("report.js"),
    });
    Ok(render(include_str!("report.html"), context))
}

fn poorly_covered(suite: &Suite, plan: &Plan) -> Vec<Value> {
    let (coverage, breakdown) = (
        suite.index.coverage(),
        Breakdown::new(suite.index, &suite.scope),
    );
    let covered = plan
        .tests
        .iter()
        .filter_map(|test| Some(coverage.groups_of(coverage.test_id(&test.name)?).bitmap()))
        .union();
    let (all, covered) = (
        breakdown.totals(0..coverage.sharing().len()),
        breakdown.totals(covered.iter().map(|group| group as usize)),
    );
    let poor = (0..all.len())
        .filter(|&at| covered[at] < all[at])
        .k_smallest_by_key(ROWS_OF_A_TABLE, |&at| {
            (std::cmp::Reverse(all[at] - covered[at]), at)
        });
    let row = |at: usize| json!({ "path": breakdown.paths[at], "missed": grouped(all[at] - covered[at]), "lines": all[at], "covered": covered[at], "share": percent(covered[at], all[at]) });
    poor.map(row).collect()
}

/// Every test in rank order, with its profile.
struct Ranking {
    order: Vec<usize>,
    directories: Vec<String>,
    /// For each test: its lines, those that only it hits, and its top directories before and after filtering.
    profiles: Vec<(u64, u64, [Top; 2])>,
    max_shared: Option<u32>,
}

impl Ranking {
    fn new(suite: &Suite) -> Result<Self> {
        let (problem, scopes) = (
            &suite.problem,
            before_and_after(suite.index, &suite.options.filters)?,
        );
        let tiers = [Status::Forced, Status::Free, Status::Banned]
            .map(|status| problem.with_status(status));
        let [before, after] = scopes
            .each_ref()
            .map(|scope| Breakdown::new(suite.index, scope));
        let (alone, worth) = (
            RowMask::of(
                suite
                    .index
                    .coverage()
                    .sharing()
                    .iter()
                    .map(|&tests| tests == 1),
            ),
            Worth::of_first_hits(problem),
        );
        let profiles =
            problem
                .columns
                .par_iter()
                .enumerate()
                .map_init(Vec::new, |sums, (test, column)| {
                    let mut own = 0;
                    column
                        .rows
                        .each_in(&alone, |group| own += problem.rows[group].weight);
                    (
                        worth.gain(test) as u64,
                        own,
                        [&before, &after]
                            .map(|side| side.top(&column.rows, DIRECTORIES_OF_A_TEST, sums)),
                    )
                });
        let profiles = profiles.collect();
        Ok(Self {
            order: suite.order(&[], &[&tiers[0], &tiers[1], &tiers[2]]),
            directories: before.paths,
            profiles,
            max_shared: scopes[1].max_shared,
        })
    }

    /// What the page's script needs. A test is an array, which keeps the file small; report.js names its fields.
    fn data(&self, suite: &Suite, plan: &Plan, solved: &[Solved], capacity: u64) -> Value {
        let mut budgets_of = vec![0u32; self.order.len()];
        for (bit, solved) in solved.iter().enumerate() {
            solved
                .tests
                .iter()
                .for_each(|&test| budgets_of[test] |= 1 << bit);
        }
        let shard_of: foldhash::HashMap<&str, usize> = plan
            .tests
            .iter()
            .map(|test| (&*test.name, test.shard))
            .collect();
        let mut worth = Worth::of_first_hits(&suite.problem);
        let tests = self.order.iter().map(|&test| {
            let ((lines, own, [before, after]), record) =
                (&self.profiles[test], suite.records[test]);
            let time = suite.time(suite.problem.columns[test].cost).seconds();
            let history = (record.runs, record.flaky_runs, u8::from(record.failed_last));
            json!([
                suite.name(test),
                time,
                worth.take(test) as u64,
                lines,
                own,
                shard_of.get(suite.name(test)),
                budgets_of[test],
                before,
                after,
                history
            ])
        });
        let budgets = solved.iter().map(|solved| {
            let gap = if solved.bound == solved.lines {
                "proved optimal".into()
            } else {
                format!("at most {} more are possible", grouped(solved.bound - solved.lines))
            };
            json!({
                "budget": suite.spell(solved.budget),
                "share": format!("{}%", (1000.0 * solved.budget as f64 / suite.total_cost() as f64).round() / 10.0),
                "tests": grouped(solved.tests.len() as u64),
                "time": suite.spell(suite.problem.cost_of(&solved.tests)),
                "lines": format!("{} ({})", grouped(solved.lines), percent(solved.lines, plan.lines_total)),
                "gap": gap,
            })
        });
        json!({
            "tests": tests.collect_vec(),
            "budgets": budgets.collect_vec(),
            "start": solved.iter().position_min_by_key(|solved| solved.budget.abs_diff(capacity)),
            "directories": self.directories,
            "maxShared": self.max_shared,
        })
    }
}
