//! The greedy solvers. With the best single column as a second try, the overlap-aware one reaches
//! at least (1 - 1/e) / 2 of the best value in one bucket, and a cover at most 1 + ln(value) times
//! as dear as the cheapest.

use std::cmp::Reverse;

use crate::order::by_own_value;
use crate::packing::Packing;
use crate::problem::{Counts, Problem, Status};
use crate::queue::LazyQueue;
use crate::worth::Worth;

/// What the greedy reached.
pub(crate) struct Reached {
    pub value: u64,
    /// The first step that would have added the most value.
    best_single: Option<Step>,
}

/// A column, and the value of the solution once it is taken.
#[derive(Clone, Copy)]
struct Step {
    column: usize,
    value: u64,
}

/// Takes the free column with the most new value for its cost, until nothing fits or `target` is
/// reached.
pub(crate) fn extend(problem: &Problem, packing: &mut Packing, target: u64) -> Reached {
    let mut worth = Worth::of_demands(problem);
    let mut value = worth.take_all(&packing.columns());

    let mut free = problem.with_status(Status::Free);
    free.retain(|&column| packing.has_room_for(column));
    let gains = worth.gains(&free);
    let best_single = free
        .iter()
        .zip(&gains)
        .map(|(&column, &gain)| Step {
            column,
            value: value + gain as u64,
        })
        .min_by_key(|step| (Reverse(step.value), packing.cost(step.column)));

    let mut queue = LazyQueue::default();
    let mut waiting_for_setup = vec![Vec::new(); problem.setups.len()];
    for (&column, gain) in free.iter().zip(gains) {
        queue.push(column, gain / packing.cost(column) as f64);
        if let Some(setup) = problem.columns[column].setup {
            waiting_for_setup[setup].push(column);
        }
    }

    while value < target {
        let lacking = target - value;
        let Some(column) = queue.pop(|column| score(column, &worth, packing, lacking)) else {
            break;
        };
        packing.take(column);
        value += worth.take(column) as u64;

        // Its set-up is paid now, so the others that need it have become cheaper.
        if let Some(setup) = problem.columns[column].setup {
            for sibling in std::mem::take(&mut waiting_for_setup[setup]) {
                queue.push(sibling, worth.gain(sibling) / packing.cost(sibling) as f64);
            }
        }
    }
    Reached { value, best_single }
}

/// The new value of a column for its cost. Value past what is `lacking` is of no use.
fn score(column: usize, worth: &Worth, packing: &Packing, lacking: u64) -> f64 {
    if !packing.has_room_for(column) {
        return 0.0;
    }
    worth.gain(column).min(lacking as f64) / packing.cost(column) as f64
}

/// The greedy, unless one column alone is worth more: then that column, and the greedy after it.
/// Room that later columns have made useless is filled once more.
pub(crate) fn most_value<'a>(problem: &Problem, start: Packing<'a>) -> Packing<'a> {
    let mut packing = start.clone();
    let reached = extend(problem, &mut packing, u64::MAX);
    if let Some(single) = reached.best_single
        && single.value > reached.value
    {
        packing = start;
        packing.take(single.column);
        extend(problem, &mut packing, u64::MAX);
    }

    let needed = without_redundant(problem, packing.columns(), 0);
    if needed.len() < packing.columns().len() {
        packing = packing.keeping(&needed);
        extend(problem, &mut packing, u64::MAX);
    }
    packing
}

/// Completes `start` to a value of `target`, and drops what that makes redundant.
pub(crate) fn least_cost(problem: &Problem, start: &[usize], target: u64) -> Vec<usize> {
    let mut packing = Packing::unlimited(problem, start);
    let value = extend(problem, &mut packing, target).value;
    without_redundant(problem, packing.columns(), value.saturating_sub(target))
}

/// Drops free columns, the dearest first, while at most `spare` value is lost.
pub(crate) fn without_redundant(
    problem: &Problem,
    mut columns: Vec<usize>,
    mut spare: u64,
) -> Vec<usize> {
    let mut counts = Counts::new(problem, &columns);
    columns.sort_by_key(|&column| (Reverse(problem.columns[column].cost), column));

    let mut needed = Vec::new();
    for column in columns {
        let loss = counts.loss_without(column);
        if problem.columns[column].status == Status::Forced || loss > spare {
            needed.push(column);
        } else {
            spare -= loss;
            counts.remove(column);
        }
    }
    needed
}

/// The baseline that ignores overlap: takes columns by their own value for their cost.
pub(crate) fn ignoring_overlap(problem: &Problem, packing: &mut Packing, target: u64) {
    let mut worth = Worth::of_demands(problem);
    let mut value = worth.take_all(&packing.columns());
    let counting = problem.counting_rows();
    for column in by_own_value(problem, &problem.with_status(Status::Free)) {
        if value >= target {
            break;
        }
        if problem.columns[column].rows.meets(&counting) && packing.take(column) {
            value += worth.take(column) as u64;
        }
    }
}
