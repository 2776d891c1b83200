//! Spreading columns over buckets.

use ctsel_solve::{Bucket, Placement, Problem, balance};
use fastrand::Rng;
use itertools::Itertools;

use super::{buckets, plain};

fn costing(costs: &[u64]) -> Problem {
    plain(&costs.iter().map(|&cost| (cost, Vec::new())).collect_vec())
}

fn machine(capacity: u64, speed: f64) -> Bucket {
    Bucket { capacity, speed }
}

/// The costs in each bucket after a balance, where `start` gives each column's bucket.
fn balanced(costs: &[u64], start: impl Fn(usize) -> usize, buckets: &[Bucket]) -> Vec<Vec<u64>> {
    let taken = balance(
        &costing(costs),
        &(0..costs.len())
            .map(|column| Placement {
                column,
                bucket: start(column),
            })
            .collect_vec(),
        buckets,
    );
    assert!(
        taken
            .iter()
            .map(|taken| taken.column)
            .sorted()
            .eq(0..costs.len())
    );
    let members = |bucket| {
        taken
            .iter()
            .filter(|taken| taken.bucket == bucket)
            .map(|taken| costs[taken.column])
            .sorted()
            .collect()
    };
    (0..buckets.len()).map(members).collect()
}

fn loads(members: &[Vec<u64>]) -> Vec<u64> {
    members.iter().map(|costs| costs.iter().sum()).collect()
}

#[test]
fn no_exchange_of_up_to_two_columns_makes_the_last_bucket_finish_earlier() {
    for seed in 0..600 {
        let mut rng = Rng::with_seed(seed);
        let speeds = [&[1.0][..], &[2.5], &[0.5, 1.0, 3.0]][rng.usize(..3)];
        let machines = (0..rng.usize(2..5))
            .map(|_| machine(u64::MAX, speeds[rng.usize(..speeds.len())]))
            .collect_vec();
        let costs = (0..rng.usize(12..20))
            .map(|_| rng.u64(100..1000))
            .collect_vec();
        let members = balanced(&costs, |_| 0, &machines);
        let (loads, time) = (loads(&members), |bucket: usize, load: u64| {
            load as f64 / machines[bucket].speed
        });
        let last = (0..machines.len())
            .max_by_key(|&bucket| time(bucket, loads[bucket]).to_bits())
            .unwrap();
        let bundles = |bucket: usize| {
            (0..3)
                .flat_map(|size| members[bucket].iter().combinations(size))
                .map(|costs| costs.into_iter().sum::<u64>())
                .collect_vec()
        };
        for other in (0..machines.len()).filter(|&other| other != last) {
            for (given, taken) in bundles(last).into_iter().cartesian_product(bundles(other)) {
                let finish = time(last, loads[last] + taken - given)
                    .max(time(other, loads[other] + given - taken));
                assert!(finish >= time(last, loads[last]), "seed {seed}");
            }
        }
    }
}

#[test]
fn a_start_that_fits_still_fits() {
    for seed in 0..600 {
        let mut rng = Rng::with_seed(seed);
        let costs = (0..rng.usize(3..12)).map(|_| rng.u64(1..30)).collect_vec();
        let start = costs.iter().map(|_| rng.usize(..3)).collect_vec();
        let load = |bucket| {
            (0..costs.len())
                .filter(|&at| start[at] == bucket)
                .map(|at| costs[at])
                .sum::<u64>()
        };
        let machines = (0..3)
            .map(|bucket| machine(load(bucket) + rng.u64(..3), rng.u8(1..3).into()))
            .collect_vec();
        let loads = loads(&balanced(&costs, |column| start[column], &machines));
        assert!(
            loads
                .iter()
                .zip(&machines)
                .all(|(&load, machine)| load <= machine.capacity),
            "seed {seed}"
        );
    }
}

#[test]
fn capacities_limit_the_balance_but_do_not_stop_it() {
    let small_and_large = [machine(4, 1.0), machine(99, 1.0)];
    assert_eq!(loads(&balanced(&[2; 6], |_| 1, &small_and_large)), [4, 8]);
    // With no start that fits, the times are still evened out.
    assert_eq!(
        loads(&balanced(&[3, 3, 2, 2, 2], |_| 0, &buckets(5, 2))),
        [6, 6]
    );
    assert_eq!(
        loads(&balanced(&[3, 3, 2, 2, 2], |_| 0, &buckets(6, 2))),
        [6, 6]
    );
}

#[test]
fn slow_buckets_get_the_smallest_columns_that_others_can_spare() {
    let (fast, slow) = (machine(99, 100.0), |capacity| machine(capacity, 1.0));
    let spread = |costs: &[u64], machines: &[Bucket]| balanced(costs, |_| 0, machines);
    assert_eq!(spread(&[9, 2, 5], &[fast, slow(2)]), [vec![5, 9], vec![2]]);
    assert_eq!(
        spread(&[9, 2, 5], &[fast, slow(1)]),
        [vec![2, 5, 9], vec![]]
    );
    assert_eq!(
        spread(&[9, 2, 5], &[fast, slow(9), slow(9), slow(9)]),
        [vec![9], vec![2], vec![5], vec![]]
    );
    assert_eq!(
        spread(&[9, 2, 5, 6], &[fast, slow(9), slow(9)]),
        [vec![6, 9], vec![2], vec![5]]
    );
    assert_eq!(spread(&[9], &[fast, slow(9)]), [vec![9], vec![]]);
}

#[test]
fn columns_of_one_group_move_together_and_pay_for_their_setup_once() {
    let mut problem = costing(&[1, 1, 4, 3, 3]);
    problem.setups = vec![4];
    for column in &mut problem.columns[..2] {
        column.setups = vec![0];
        column.group = Some(0);
    }
    let taken = balance(
        &problem,
        &(0..5)
            .map(|column| Placement { column, bucket: 0 })
            .collect_vec(),
        &buckets(99, 3),
    );
    assert_eq!(problem.loads(&taken, 3), [6, 4, 6]);
}

#[test]
fn a_balance_that_is_near_enough_ends_unless_a_bucket_is_overfull() {
    const LARGE: u64 = 1 << 30;
    let costs = [3, 3, 2, 2, 2, 0].map(|extra| LARGE + extra);
    let extras = |most| {
        loads(&balanced(&costs, |_| 0, &buckets(3 * LARGE + most, 2)))
            .into_iter()
            .map(|load| load - 3 * LARGE)
            .collect_vec()
    };
    assert_eq!([8, 7, 6].map(extras), [[7, 5], [7, 5], [6, 6]]);
}
