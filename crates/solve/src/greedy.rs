//! The greedy solvers. With the best single column as a second try, the overlap-aware one reaches
//! at least (1 - 1/e) / 2 of the best value in one bucket, and a cover at most 1 + ln(value) times
//! as dear as the cheapest. Set-ups and needs void those guarantees.

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::counts::Counts;
use crate::order::by_own_value;
use crate::packing::Packing;
use crate::problem::{Problem, Status};
use crate::queue::LazyQueue;
use crate::worth::Worth;

/// What the greedy reached.
pub(crate) struct Reached {
    pub value: u64,
    /// The first step that would have added the most value.
    best_single: Option<Step>,
}

/// A column, and the value of the solution once it is taken. These sort from the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Step {
    value: Reverse<u64>,
    cost: u64,
    column: usize,
}

/// Takes the free column with the most new value for its cost, until nothing fits or `target` is
/// reached.
pub(crate) fn extend(problem: &Problem, packing: &mut Packing, target: u64) -> Reached {
    let mut worth = Worth::of_demands(problem);
    let mut value = worth.take_all(&packing.columns());

    let mut free = problem.with_status(Status::Free);
    free.retain(|&column| packing.has_room_for(column));
    let gains = worth.gains(&free);

    let mut queue = LazyQueue::default();
    let mut waiting = Waiting::new(problem);
    let mut best_single: Option<Step> = None;
    for (&column, gain) in free.iter().zip(gains) {
        let cost = packing.offer(column).map_or(u64::MAX, |offer| offer.cost);
        queue.push(column, gain / cost.max(1) as f64);
        waiting.add(column);

        let step = Step {
            value: Reverse(value + gain as u64),
            cost,
            column,
        };
        best_single = Some(best_single.map_or(step, |best| best.min(step)));
    }

    while value < target {
        let lacking = target - value;
        let Some(column) = queue.pop(|column| score(column, &worth, packing, lacking)) else {
            break;
        };
        let mut cheaper = Vec::new();
        for placed in packing.take(column) {
            value += worth.take(placed.column) as u64;
            waiting.release(placed.column, &mut cheaper);
        }
        for column in cheaper {
            queue.push(column, score(column, &worth, packing, lacking));
        }
    }
    Reached { value, best_single }
}

/// The columns that become cheaper once a set-up is paid, or a column that they need is taken. A
/// lazy queue must be told, since their scores rise.
struct Waiting<'a> {
    problem: &'a Problem,
    for_setup: Vec<Vec<usize>>,
    for_column: HashMap<usize, Vec<usize>>,
}

impl<'a> Waiting<'a> {
    fn new(problem: &'a Problem) -> Self {
        Self {
            problem,
            for_setup: vec![Vec::new(); problem.setups.len()],
            for_column: HashMap::default(),
        }
    }

    fn add(&mut self, column: usize) {
        let own = &self.problem.columns[column];
        for &setup in &own.setups {
            self.for_setup[setup].push(column);
        }
        for &needed in &own.needs {
            self.for_column.entry(needed).or_default().push(column);
        }
    }

    /// Adds to `cheaper` the columns that waited for this one, or for its set-ups.
    fn release(&mut self, taken: usize, cheaper: &mut Vec<usize>) {
        for &setup in &self.problem.columns[taken].setups {
            cheaper.append(&mut self.for_setup[setup]);
        }
        cheaper.extend(self.for_column.remove(&taken).unwrap_or_default());
    }
}

/// The new value of a column for its cost. Value past what is `lacking` is of no use.
fn score(column: usize, worth: &Worth, packing: &Packing, lacking: u64) -> f64 {
    match packing.offer(column) {
        Some(offer) => worth.gain(column).min(lacking as f64) / offer.cost.max(1) as f64,
        None => 0.0,
    }
}

/// The greedy, unless one column alone is worth more: then that column, and the greedy after it.
/// Room that later columns have made useless is filled once more.
pub(crate) fn most_value<'a>(problem: &Problem, start: Packing<'a>) -> Packing<'a> {
    let mut packing = start.clone();
    let reached = extend(problem, &mut packing, u64::MAX);
    if let Some(single) = reached.best_single
        && single.value.0 > reached.value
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

    loop {
        let mut kept = Vec::new();
        let mut has_freed_others = false;
        for column in columns {
            let loss = counts.loss_without(column);
            if counts.may_go(column) && loss <= spare {
                spare -= loss;
                counts.remove(column);
                has_freed_others |= !problem.columns[column].needs.is_empty();
            } else {
                kept.push(column);
            }
        }
        if !has_freed_others {
            return kept;
        }
        columns = kept;
    }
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
        if problem.columns[column].rows.meets(&counting) {
            for placed in packing.take(column) {
                value += worth.take(placed.column) as u64;
            }
        }
    }
}
