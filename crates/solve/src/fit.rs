//! Fits a chosen set of columns into buckets.

use std::cmp::Reverse;

use itertools::Itertools;

use super::balance::balance;
use super::packing::Packing;
use super::problem::{Bucket, Problem, Status};

/// Packs as much of the value of `columns` as it can. There is no packing if the forced ones do not fit.
pub(super) fn fit<'a>(
    problem: &'a Problem,
    buckets: &'a [Bucket],
    columns: &[usize],
) -> Option<Packing<'a>> {
    let mut packing = Packing::new(problem, buckets, &[]);
    let mut largest_first = columns
        .iter()
        .sorted_by_key(|&&column| Reverse(problem.columns[column].cost));
    if largest_first.all(|&column| packing.take(column)) {
        return Some(packing);
    }
    let mut taken = balance(
        problem,
        &columns.iter().map(|&column| (column, 0)).collect_vec(),
        buckets,
    );
    let (mut counts, counting) = (problem.counts(columns), problem.counting_rows());
    // Each drop is followed by a new balance while that is cheap, since one drop often makes room in every bucket.
    let mut balances_left = 4;
    loop {
        let loads = problem.loads(&taken, buckets.len());
        let excess = |bucket: usize| loads[bucket].saturating_sub(buckets[bucket].capacity);
        let total_excess: u64 = (0..buckets.len()).map(excess).sum();
        if total_excess == 0 {
            return Some(Packing::new(problem, buckets, &taken));
        }
        let is_candidate = |&&(column, bucket): &&(usize, usize)| {
            problem.columns[column].status == Status::Free
                && (balances_left > 0 || excess(bucket) > 0)
        };
        // The loss for each unit of excess that goes.
        let by_harm = taken.iter().filter(is_candidate).map(|&(column, bucket)| {
            let excess = if balances_left > 0 {
                total_excess
            } else {
                excess(bucket)
            };
            let loss = problem.loss_without(column, &counts, &counting);
            (
                (loss as f64 / problem.columns[column].cost.min(excess) as f64).to_bits(),
                column,
                bucket,
            )
        });
        let by_harm = by_harm.sorted_unstable().collect_vec();
        by_harm.first()?;
        let mut is_dropped = vec![false; problem.columns.len()];
        // Half of the excess goes before the losses are worked out again.
        let mut wanted = if balances_left > 0 {
            vec![total_excess]
        } else {
            (0..buckets.len()).map(excess).collect()
        };
        wanted
            .iter_mut()
            .for_each(|excess| *excess = excess.div_ceil(2));
        for (_, column, bucket) in by_harm {
            let wanted = &mut wanted[if balances_left > 0 { 0 } else { bucket }];
            if *wanted > 0 {
                *wanted = wanted.saturating_sub(problem.columns[column].cost);
                is_dropped[column] = true;
                problem.columns[column]
                    .rows
                    .each_in(&counting, |row| counts[row] -= 1);
            }
        }
        taken.retain(|&(column, _)| !is_dropped[column]);
        if balances_left > 0 {
            taken = balance(problem, &taken, buckets);
            balances_left -= 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Column, Row, RowSet};
    use super::*;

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
