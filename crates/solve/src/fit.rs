//! Fits a chosen set of columns into buckets.
//!
//! The largest go first, each into the fullest bucket that has room. If that leaves one over, the
//! columns are balanced instead. Then those that lose the least value for the room that they free
//! are dropped, half of the excess at a time, until no bucket is overfull.

use std::cmp::Reverse;

use crate::balance::balance;
use crate::counts::Counts;
use crate::packing::Packing;
use crate::problem::Problem;
use crate::question::{Bucket, Placement, Solution};
use crate::queue::sort_key;

/// So many rounds of drops are followed by a new balance, since one drop often makes room in every
/// bucket. Later rounds are cheaper: they relieve each bucket on its own.
const BALANCED_ROUNDS: usize = 4;

/// Packs as much of the value of `columns` as it can. There is no packing if the forced ones do
/// not fit.
pub(crate) fn fit<'a>(
    problem: &'a Problem,
    buckets: &'a [Bucket],
    columns: &[usize],
) -> Option<Packing<'a>> {
    if let Some(packing) = largest_first(problem, buckets, columns) {
        return Some(packing);
    }

    let start = Solution::of(columns.iter().copied());
    let mut taken = balance(problem, &start.taken, buckets);
    let mut counts = Counts::new(problem, columns);
    let mut round = 0;
    loop {
        let excesses = excesses(problem, buckets, &taken);
        let total: u64 = excesses.iter().sum();
        if total == 0 {
            return Some(Packing::new(problem, buckets, &taken));
        }
        if round < BALANCED_ROUNDS {
            taken = drop_some(problem, taken, &mut counts, Excess::Pooled(total))?;
            taken = balance(problem, &taken, buckets);
        } else {
            taken = drop_some(problem, taken, &mut counts, Excess::OfEach(excesses))?;
        }
        round += 1;
    }
}

fn largest_first<'a>(
    problem: &'a Problem,
    buckets: &'a [Bucket],
    columns: &[usize],
) -> Option<Packing<'a>> {
    let mut sorted = columns.to_vec();
    sorted.sort_by_key(|&column| Reverse(problem.columns[column].cost));
    let mut packing = Packing::new(problem, buckets, &[]);
    for column in sorted {
        packing.take(column);
        // It may have come already, as the need of another.
        packing.bucket_of(column)?;
    }
    Some(packing)
}

/// By how much each bucket is overfull.
fn excesses(problem: &Problem, buckets: &[Bucket], taken: &[Placement]) -> Vec<u64> {
    let loads = problem.loads(taken, buckets.len());
    loads
        .iter()
        .zip(buckets)
        .map(|(load, bucket)| load.saturating_sub(bucket.capacity))
        .collect()
}

/// The cost that has to go.
enum Excess {
    /// From any bucket.
    Pooled(u64),
    /// From each bucket.
    OfEach(Vec<u64>),
}

impl Excess {
    /// What a drop from this bucket reduces.
    fn of(&mut self, bucket: usize) -> &mut u64 {
        match self {
            Self::Pooled(excess) => excess,
            Self::OfEach(excesses) => &mut excesses[bucket],
        }
    }

    fn halve(&mut self) {
        let excesses = match self {
            Self::Pooled(excess) => std::slice::from_mut(excess),
            Self::OfEach(excesses) => excesses,
        };
        for excess in excesses {
            *excess = excess.div_ceil(2);
        }
    }
}

/// A column that could go. These sort by the loss for each unit of excess that goes with it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    harm: u64,
    placed: Placement,
}

/// Drops half of the excess, after which the losses are worth working out again. There is no
/// result if no column can go.
fn drop_some(
    problem: &Problem,
    mut taken: Vec<Placement>,
    counts: &mut Counts,
    mut excess: Excess,
) -> Option<Vec<Placement>> {
    let mut candidates = Vec::new();
    for &placed in &taken {
        let column = &problem.columns[placed.column];
        let freed = column.cost.min(*excess.of(placed.bucket));
        if counts.may_go(placed.column) && freed > 0 {
            let loss = counts.loss_without(placed.column);
            let harm = sort_key(loss as f64 / freed as f64);
            candidates.push(Candidate { harm, placed });
        }
    }
    if candidates.is_empty() {
        return None;
    }
    candidates.sort_unstable();

    excess.halve();
    let mut is_dropped = vec![false; problem.columns.len()];
    for Candidate { placed, .. } in candidates {
        let wanted = excess.of(placed.bucket);
        if *wanted > 0 {
            *wanted = wanted.saturating_sub(problem.columns[placed.column].cost);
            is_dropped[placed.column] = true;
            counts.remove(placed.column);
        }
    }
    taken.retain(|placed| !is_dropped[placed.column]);
    Some(taken)
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::problem::{Column, Row, Status};
    use crate::rows::RowSet;

    /// Columns as their cost, and the weight of a row that only they cover.
    fn own_rows(columns: &[(u64, u64)]) -> Problem {
        let column = |(&(cost, _), row)| Column {
            rows: RowSet::from_sorted([row]),
            cost,
            ..Column::default()
        };
        Problem {
            rows: columns
                .iter()
                .map(|&(_, weight)| Row { weight, demand: 1 })
                .collect(),
            columns: columns.iter().zip(0..).map(column).collect(),
            setups: Vec::new(),
        }
    }

    fn kept(problem: &Problem, capacities: &[u64]) -> Vec<usize> {
        let buckets = capacities
            .iter()
            .map(|&capacity| Bucket {
                capacity,
                speed: 1.0,
            })
            .collect_vec();
        fit(problem, &buckets, &problem.with_status(Status::Free))
            .unwrap()
            .columns()
            .into_iter()
            .sorted()
            .collect()
    }

    #[test]
    fn nothing_goes_where_a_balance_makes_room() {
        assert_eq!(
            kept(
                &own_rows(&[(3, 1), (3, 1), (2, 1), (2, 1), (2, 1), (2, 1)]),
                &[7, 7]
            ),
            [0, 1, 2, 3, 4, 5]
        );
    }

    #[test]
    fn what_loses_least_for_the_room_that_is_needed_goes() {
        // Column 0 has the least value for its cost, but only one unit of room is lacking.
        assert_eq!(
            kept(&own_rows(&[(6, 5), (1, 3), (4, 20), (10, 50)]), &[10, 10]),
            [0, 2, 3]
        );
        assert_eq!(
            kept(&own_rows(&[(6, 5), (1, 3), (9, 20), (10, 50)]), &[10, 10]),
            [1, 2, 3]
        );
    }

    #[test]
    fn a_loss_is_worked_out_again_after_each_drop() {
        let mut problem = own_rows(&[(1, 50), (1, 0), (1, 3), (1, 4)]);
        problem.columns[1].rows = problem.columns[0].rows.clone();
        assert_eq!(kept(&problem, &[1, 1]), [1, 3]);
    }

    #[test]
    fn once_the_balances_are_used_up_only_overfull_buckets_lose_columns() {
        let problem = own_rows(&(0..200).map(|weight| (2, 1000 - weight)).collect_vec());
        assert_eq!(kept(&problem, &[20, 20]), Vec::from_iter(0..20));
        // Four drops of half of the excess leave 39 columns in the one bucket, and 38 in the other.
        assert_eq!(
            [[20, 200], [200, 20]].map(|capacities| kept(&problem, &capacities).len()),
            [10 + 38, 39 + 10]
        );
    }

    #[test]
    fn forced_columns_that_do_not_fit_end_the_search() {
        let mut problem = own_rows(&[[(500, 1)].as_slice(), &[(1, 1); 400]].concat());
        problem.columns[0].status = Status::Forced;
        assert!(
            fit(
                &problem,
                &[Bucket {
                    capacity: 499,
                    speed: 1.0
                }; 2],
                &Vec::from_iter(0..401)
            )
            .is_none()
        );
    }
}
