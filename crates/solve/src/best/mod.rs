//! The solver that looks for the optimum and says how near it got. docs/solver.md gives the outline.

mod core;
mod easier;
mod lists;
mod local;
mod proof;
mod reduce;
mod relax;
#[cfg(test)]
mod samples;
mod search;
mod state;
mod tree;

use easier::Easier;
use itertools::Itertools;

use self::core::{Found, Goal};
use super::greedy;
use super::packing::Packing;
use super::problem::{Bucket, Problem, Solution, Status};

/// A row that a good solution covers this many times more than it needs is assumed to stay covered.
const AMPLE: u32 = 8;
/// The same in a problem with more entries than [`LARGE`].
const AMPLE_IF_LARGE: u32 = 3;
const LARGE: u64 = 4_000_000;
/// How often the search starts again with rows that it wrongly assumed.
const ATTEMPTS: usize = 4;

/// The most value in these buckets, starting from the greedy's `packing`.
pub(super) fn most_value<'a>(
    problem: &'a Problem,
    buckets: &'a [Bucket],
    packing: Packing<'a>,
    effort: f64,
) -> Solution {
    let pooled = buckets
        .iter()
        .fold(0u64, |sum, bucket| sum.saturating_add(bucket.capacity));
    let largest = buckets
        .iter()
        .map(|bucket| bucket.capacity)
        .max()
        .unwrap_or(0);
    let fits = |column: usize| problem.cost_of_one(column) <= largest;
    let (mut best, mut value) = (packing.clone(), problem.value_of(&packing.columns()));
    let bound = search_lazily(
        problem,
        Goal::Budget(pooled),
        packing.columns(),
        fits,
        effort,
        |columns| {
            let mut packing = super::fit::fit(problem, buckets, columns);
            let reached = packing
                .as_mut()
                .map(|packing| greedy::extend(problem, packing, u64::MAX).value);
            if let (Some(packing), Some(reached)) =
                (packing, reached.filter(|&reached| reached > value))
            {
                (best, value) = (packing, reached);
            }
            best.columns()
        },
    );
    let needed = greedy::without_redundant(problem, best.columns(), 0);
    Solution {
        bound: Some(bound),
        ..best.keeping(&needed).into_solution()
    }
}

/// The least cost for `target`, starting from the greedy's columns.
pub(super) fn least_cost(
    problem: &Problem,
    target: u64,
    mut best: Vec<usize>,
    effort: f64,
) -> Solution {
    let goal = if target == problem.total_value() {
        Goal::Cover
    } else {
        Goal::Target(target)
    };
    let bound = search_lazily(
        problem,
        goal,
        best.clone(),
        |_| true,
        effort,
        |columns| {
            let complete = greedy::least_cost(problem, columns, target);
            if problem.cost_of(&complete) < problem.cost_of(&best) {
                best = complete;
            }
            best.clone()
        },
    );
    Solution {
        bound: Some(bound),
        ..Packing::unlimited(problem, &best).into_solution()
    }
}

/// Searches without the rows that are amply covered, which are most of a real suite's entries, and without set-ups and
/// the walls between buckets. That only makes the problem easier, so the bound that is returned holds for the whole.
/// `settle` makes a true solution of each result, and returns the best one so far.
fn search_lazily(
    problem: &Problem,
    goal: Goal,
    mut best: Vec<usize>,
    is_allowed: impl Fn(usize) -> bool,
    effort: f64,
    mut settle: impl FnMut(&[usize]) -> Vec<usize>,
) -> u64 {
    let free = problem
        .with_status(Status::Free)
        .into_iter()
        .filter(|&column| is_allowed(column))
        .collect_vec();
    let entries: u64 = problem.columns.iter().map(|column| column.rows.len()).sum();
    let ample = if entries > LARGE {
        AMPLE_IF_LARGE
    } else {
        AMPLE
    };
    let mut is_kept = vec![false; problem.rows.len()];
    let mut counts = problem.counts(&best);
    let mut bound = if matches!(goal, Goal::Budget(_)) {
        problem.total_value()
    } else {
        0
    };
    for attempt in 0..ATTEMPTS {
        for ((is_kept, row), &count) in is_kept.iter_mut().zip(&problem.rows).zip(&counts) {
            *is_kept |= row.weight > 0 && count < row.demand + ample;
        }
        let Easier { core, unit, sunk } = Easier::new(problem, goal, &free, &is_kept);
        let chosen = best
            .iter()
            .filter(|&&column| problem.columns[column].status == Status::Free);
        let cost = chosen
            .map(|&column| problem.columns[column].cost / unit)
            .sum();
        let start = Found {
            cost,
            value: problem.value_of(&best),
            columns: best,
        };
        let answer = search::search(core, start, effort / (1 << attempt) as f64);
        bound = match goal {
            Goal::Budget(_) => bound.min(-answer.bound as u64),
            _ => bound.max(sunk + answer.bound as u64 * unit),
        };
        let columns = answer
            .best
            .columns
            .into_iter()
            .chain(problem.with_status(Status::Forced))
            .unique()
            .collect_vec();
        best = settle(&columns);
        counts = problem.counts(&columns);
        let was_wrong = |(at, row): (usize, &super::Row)| {
            !is_kept[at] && row.weight > 0 && counts[at] < row.demand
        };
        let lost: u64 = problem
            .rows
            .iter()
            .enumerate()
            .filter(|&row| was_wrong(row))
            .map(|(_, row)| row.weight)
            .sum();
        // Under a budget, a loss that is small beside the gap is not worth another search.
        if lost == 0
            || matches!(goal, Goal::Budget(_)) && lost * 8 < bound - problem.value_of(&best)
        {
            break;
        }
    }
    bound
}

#[cfg(test)]
mod tests {
    use super::super::{Column, Row, RowSet};
    use super::*;

    /// How often the search runs. It starts from `cheap` columns, which all cover row 0 and each one row more. The last
    /// column covers those other rows for less, and under a budget five more.
    fn attempts(cheap: u32, goal: Goal, shared_weight: u64) -> usize {
        let column = |rows: Vec<u32>, cost| Column {
            rows: RowSet::from_sorted(rows),
            cost,
            ..Column::default()
        };
        let last = if goal == Goal::Cover {
            cheap
        } else {
            cheap + 5
        };
        let columns = (1..=cheap)
            .map(|row| column(vec![0, row], 10))
            .chain([column((1..=last).collect(), u64::from(cheap) * 10 - 5)]);
        let rows = [shared_weight]
            .into_iter()
            .chain(vec![8; last as usize])
            .map(|weight| Row { weight, demand: 1 });
        let problem = Problem {
            rows: rows.collect(),
            columns: columns.collect(),
            setups: Vec::new(),
        };
        let (start, mut attempts) = (Vec::from_iter(0..cheap as usize), 0);
        let keep_the_start = |_: &[usize]| {
            attempts += 1;
            start.clone()
        };
        search_lazily(&problem, goal, start.clone(), |_| true, 1.0, keep_the_start);
        attempts
    }

    #[test]
    fn the_search_runs_again_only_after_a_wrong_assumption() {
        assert_eq!(
            [AMPLE, AMPLE + 1].map(|cheap| attempts(cheap, Goal::Cover, 1)),
            [1, 2]
        );
    }

    #[test]
    fn under_a_budget_a_loss_below_an_eighth_of_the_gap_is_let_go() {
        assert_eq!(
            [4, 5].map(|lost| attempts(AMPLE + 1, Goal::Budget(90), lost)),
            [1, 2]
        );
    }
}
