//! The report: one HTML file that needs nothing else.

mod breakdown;
mod budgets;
mod chart;
mod figures;
mod ranking;
mod trends;

use std::cmp::Reverse;

use breakdown::Breakdown;
use budgets::Detail;
use ctsel_base::error::{Error, Result};
use ctsel_base::page::render;
use ctsel_base::term::Term;
use ctsel_base::text::{grouped, percent};
use figures::Figures;
use itertools::Itertools;
use ranking::Ranking;
use roaring::MultiOps;
use serde_json::{Value, json};

use super::stats::{effect_of, flaky_tests};
use crate::index::{Index, TestId};
use crate::plan::Plan;
use crate::select::suite::Suite;
use crate::select::{Budget, Options, budget};

const ROWS_OF_A_TABLE: usize = 15;

/// The report for the plan that `budget` and `options` give, as HTML.
pub fn html_report(index: &Index, budget: Budget, options: &Options) -> Result<String> {
    if options.depth != 1 {
        return Err(Error::usage(format!(
            "the report counts each line once, so it takes no {}",
            Term::Depth
        )));
    }
    let suite = Suite::new(index, options)?;
    suite.scope.expect_lines()?;
    let plan = budget::select(&suite, budget)?;
    let capacity = suite.capacity(budget)?;

    let detail = Detail::of(&suite);
    let figures = Figures::new(&suite, &detail);
    let ((budgets, shards_chart), ranking) = rayon::join(
        || {
            rayon::join(
                || detail.solve_budgets(&suite),
                || figures.coverage_over_shards(capacity),
            )
        },
        || Ranking::new(&suite),
    );
    let data = ranking?.data(&plan, &budgets, capacity);

    let scope = &suite.scope;
    let threshold = scope
        .max_shared
        .unwrap_or(scope.sharing.suggested_threshold());
    let flaky = flaky_tests(&suite);
    let trends = trends::trends(&suite);
    let latest_runs = trends
        .as_ref()
        .map(|trends| trends.iter().rev().take(ROWS_OF_A_TABLE).collect_vec());
    // The script words one heading itself.
    let script = include_str!("report.js").replace("{max_shared}", &Term::MaxShared.to_string());

    let context = json!({
        "summary": plan.summary.iter().map(ToString::to_string).collect_vec(),
        "warnings": plan.warnings.iter().map(ToString::to_string).collect_vec(),
        "budget": suite.cost(capacity).to_string(),
        "tests": grouped(index.coverage().tests().len() as u64),
        "time": suite.cost(suite.total_cost()).to_string(),
        "lines": grouped(plan.lines_total),
        "commit": index.commit(),
        "coverage_chart": figures.coverage_over_time(&budgets),
        "sharing_chart": figures.sharing(threshold),
        "threshold": {
            "option": Term::MaxShared.to_string(),
            "tests": threshold,
            "is_applied": scope.max_shared.is_some(),
            "effect": effect_of(&scope.sharing, threshold),
        },
        "shards_chart": shards_chart,
        "load_chart": figures.load(&plan),
        "shards": plan.shards,
        "directories": poorly_covered(&suite, &plan),
        "flaky": flaky.iter().take(ROWS_OF_A_TABLE).collect_vec(),
        "flaky_count": flaky.len(),
        "trend_chart": trends.as_ref().map(|trends| figures.time_of_runs(trends)),
        "trends": latest_runs,
        // No `<` is left to end the script element or open a comment.
        "data": data.to_string().replace('<', "\\u003c"),
        "script": script,
    });
    Ok(render(include_str!("report.html"), context))
}

/// The directories in which the plan misses the most lines.
fn poorly_covered(suite: &Suite, plan: &Plan) -> Vec<Value> {
    let coverage = suite.index.coverage();
    let planned = suite.columns_of(plan).into_iter().map(TestId::new);
    let groups = planned
        .map(|test| coverage.groups_of(test).bitmap())
        .union();

    let breakdown = Breakdown::new(suite.index, &suite.scope);
    let all = breakdown.totals(0..coverage.sharing().len());
    let covered = breakdown.totals(groups.iter().map(|group| group as usize));
    let poor = (0..all.len()).filter(|&at| covered[at] < all[at]);
    let poorest =
        poor.k_smallest_by_key(ROWS_OF_A_TABLE, |&at| (Reverse(all[at] - covered[at]), at));

    let rows = poorest.map(|at| {
        json!({
            "path": breakdown.directories[at],
            "missed": grouped(all[at] - covered[at]),
            "lines": all[at],
            "covered": covered[at],
            "share": percent(covered[at], all[at]),
        })
    });
    rows.collect()
}
