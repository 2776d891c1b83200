//! The greedy solvers. With the best single column as a second try, the overlap-aware one reaches at least
//! (1 - 1/e) / 2 of the best value in one bucket, and a cover at most 1 + ln(value) times as dear as the cheapest.

use std::cmp::Reverse;

use itertools::Itertools;

use super::packing::Packing;
use super::problem::{Problem, Status};
use super::worth::{LazyQueue, Worth};

/// What the greedy reached.
pub(super) struct Reached {
    pub value: u64,
    /// The first step that would have added the most value, and the value after it.
    best_single: Option<(usize, u64)>,
}

/// Takes the free column with the most new value for its cost, until nothing fits or `target` is reached.
pub(super) fn extend(problem: &Problem, packing: &mut Packing, target: u64) -> Reached {
    let mut worth = Worth::of_demands(problem);
    let mut value: u64 = packing
        .columns()
        .into_iter()
        .map(|column| worth.take(column) as u64)
        .sum();
    let mut free = problem.with_status(Status::Free);
    free.retain(|&column| packing.place_for(column).is_some());
    let gains = worth.gains(&free);
    let singles = free
        .iter()
        .zip(&gains)
        .map(|(&column, &gain)| (column, value + gain as u64));
    let best_single = singles.min_by_key(|&(column, value)| (Reverse(value), packing.cost(column)));
    let mut unpaid = free
        .iter()
        .filter_map(|&column| Some((problem.columns[column].setup?, column)))
        .into_group_map();
    let mut queue = LazyQueue::default();
    for (&column, gain) in free.iter().zip(gains) {
        queue.push(column, gain / packing.cost(column) as f64);
    }
    while value < target {
        // Value past the target is of no use.
        let score = |column| match packing.place_for(column) {
            Some(_) => {
                worth.gain(column).min((target - value) as f64) / packing.cost(column) as f64
            }
            None => 0.0,
        };
        let Some(column) = queue.pop(score) else {
            break;
        };
        packing.take(column);
        value += worth.take(column) as u64;
        // Its set-up is paid now, so the others that need it have become cheaper.
        for sibling in problem.columns[column]
            .setup
            .and_then(|setup| unpaid.remove(&setup))
            .unwrap_or_default()
        {
            queue.push(sibling, worth.gain(sibling) / packing.cost(sibling) as f64);
        }
    }
    Reached { value, best_single }
}

/// The greedy, unless one column alone is worth more: then that column, and the greedy after it.
/// Room that later columns have made useless is filled once more.
pub(super) fn most_value<'a>(problem: &Problem, mut start: Packing<'a>) -> Packing<'a> {
    let mut packing = start.clone();
    let reached = extend(problem, &mut packing, u64::MAX);
    if let Some((single, _)) = reached
        .best_single
        .filter(|&(_, value)| value > reached.value)
    {
        start.take(single);
        extend(problem, &mut start, u64::MAX);
        packing = start;
    }
    let needed = without_redundant(problem, packing.columns(), 0);
    if needed.len() < packing.columns().len() {
        packing = packing.keeping(&needed);
        extend(problem, &mut packing, u64::MAX);
    }
    packing
}

/// Completes `start` to a value of `target`, and drops what that makes redundant.
pub(super) fn least_cost(problem: &Problem, start: &[usize], target: u64) -> Vec<usize> {
    let mut packing = Packing::unlimited(problem, start);
    let value = extend(problem, &mut packing, target).value;
    without_redundant(problem, packing.columns(), value.saturating_sub(target))
}

/// Drops free columns, the dearest first, while at most `spare` value is lost.
pub(super) fn without_redundant(
    problem: &Problem,
    mut columns: Vec<usize>,
    mut spare: u64,
) -> Vec<usize> {
    let (mut counts, counting) = (problem.counts(&columns), problem.counting_rows());
    columns.sort_by_key(|&column| (Reverse(problem.columns[column].cost), column));
    columns.retain(|&column| {
        let loss = problem.loss_without(column, &counts, &counting);
        let column = &problem.columns[column];
        let needed = column.status == Status::Forced || loss > spare;
        if !needed {
            spare -= loss;
            column.rows.each_in(&counting, |row| counts[row] -= 1);
        }
        needed
    });
    columns
}

/// The baseline that ignores overlap: takes columns by their own value for their cost.
pub(super) fn ignoring_overlap(problem: &Problem, packing: &mut Packing, target: u64) {
    let mut worth = Worth::of_demands(problem);
    let mut value: u64 = packing
        .columns()
        .into_iter()
        .map(|column| worth.take(column) as u64)
        .sum();
    let counting = problem.counting_rows();
    for column in super::order::by_own_value(problem, &problem.with_status(Status::Free)) {
        if value < target && problem.columns[column].rows.meets(&counting) && packing.take(column) {
            value += worth.take(column) as u64;
        }
    }
}
