//! The greedy solvers and the order, against versions that recount everything at each step.

use std::cmp::Reverse;

use ctsel_solve::Solver;
use ctsel_solve::{Fading, Placement, Preferences, Problem, Question, Solution, Status, order};
use fastrand::Rng;
use itertools::Itertools;

use super::{Case, buckets, case, plain, sorted};

fn with(columns: &[usize], column: usize) -> Vec<usize> {
    [columns, &[column]].concat()
}

/// The first of the columns with the highest score, if that is above 0.
fn best(columns: impl IntoIterator<Item = usize>, score: impl Fn(usize) -> f64) -> Option<usize> {
    columns
        .into_iter()
        .filter(|&column| score(column) > 0.0)
        .min_by(|&a, &b| score(b).total_cmp(&score(a)))
}

impl Case {
    fn fitting(&self, taken: &[usize], capacity: u64) -> Vec<usize> {
        let mut free = self.problem.with_status(Status::Free);
        free.retain(|column| {
            !taken.contains(column) && self.cost(&with(taken, *column)) <= capacity
        });
        free
    }

    fn extended(&self, mut taken: Vec<usize>, capacity: u64, target: u64) -> Vec<usize> {
        let rate = |taken: &[usize], column| {
            let more = with(taken, column);
            let gain = self
                .value(&more)
                .min(target)
                .saturating_sub(self.value(taken));
            gain as f64 / (self.cost(&more) - self.cost(taken)) as f64
        };
        while let Some(column) = best(self.fitting(&taken, capacity), |column| {
            rate(&taken, column)
        }) {
            taken.push(column);
        }
        taken
    }

    fn pruned(&self, mut taken: Vec<usize>, target: u64) -> Vec<usize> {
        let free = self.problem.with_status(Status::Free);
        for column in free
            .into_iter()
            .sorted_by_key(|&column| Reverse(self.problem.columns[column].cost))
        {
            let rest = taken
                .iter()
                .copied()
                .filter(|&other| other != column)
                .collect_vec();
            if self.value(&rest) >= target {
                taken = rest;
            }
        }
        taken
    }

    fn greedy_within(&self, capacity: u64) -> Vec<usize> {
        let forced = self.problem.with_status(Status::Forced);
        let mut taken = self.extended(forced.clone(), capacity, u64::MAX);
        let singles = self
            .fitting(&forced, capacity)
            .into_iter()
            .map(|column| with(&forced, column));
        let single = singles.min_by_key(|single| (Reverse(self.value(single)), self.cost(single)));
        if let Some(single) = single.filter(|single| self.value(single) > self.value(&taken)) {
            taken = self.extended(single, capacity, u64::MAX);
        }
        let value = self.value(&taken);
        self.extended(self.pruned(taken, value), capacity, u64::MAX)
    }

    fn by_own_value(&self, columns: &[usize]) -> Vec<usize> {
        let key = |&column: &usize| {
            let cost = self.problem.columns[column].cost;
            (
                Reverse((self.value(&[column]) as f64 / cost as f64).to_bits()),
                cost,
                column,
            )
        };
        columns.iter().copied().sorted_by_key(key).collect()
    }

    fn simple(&self, capacity: u64, target: u64) -> Vec<usize> {
        let mut taken = self.problem.with_status(Status::Forced);
        for column in self.by_own_value(&self.problem.with_status(Status::Free)) {
            if self.value(&taken) < target
                && self.value(&[column]) > 0
                && self.cost(&with(&taken, column)) <= capacity
            {
                taken.push(column);
            }
        }
        taken
    }
}

#[test]
fn the_greedy_solvers_take_what_a_recount_takes() {
    for seed in 0..400 {
        let mut rng = Rng::with_seed(seed);
        let case = case(&mut rng, 12);
        let forced = case.problem.with_status(Status::Forced);
        let capacity = case.cost(&forced) + rng.u64(0..=case.cost(&[0, 1, 2, 3, 4, 5]));
        let target = rng.u64(0..=case.problem.total_value());
        let (within, reaching) = (
            Question::MostValue(buckets(capacity, 1)),
            Question::LeastCost(target),
        );
        for (question, solver, expected) in [
            (&within, Solver::Greedy, case.greedy_within(capacity)),
            (&within, Solver::Simple, case.simple(capacity, u64::MAX)),
            (
                &reaching,
                Solver::Greedy,
                case.pruned(case.extended(forced.clone(), u64::MAX, target), target),
            ),
            (&reaching, Solver::Simple, case.simple(u64::MAX, target)),
        ] {
            let solution = case.problem.solve(question, solver).unwrap();
            assert_eq!(
                sorted(&solution),
                sorted(&Solution::of(expected)),
                "seed {seed}: {solver:?} {question:?}"
            );
        }
    }
}

#[test]
fn a_single_column_wins_only_if_it_is_worth_more() {
    let taken = |rows: u32| {
        let problem = plain(&[(1, vec![0]), (1, vec![1]), (10, (2..2 + rows).collect())]);
        sorted(
            &problem
                .solve(&Question::MostValue(buckets(10, 1)), Solver::Greedy)
                .unwrap(),
        )
    };
    assert_eq!([taken(2), taken(3)], [vec![0, 1], vec![2]]);
}

#[test]
fn room_is_filled_with_the_columns_that_fit() {
    let mut problem = plain(&[5, 3, 2, 1, 1, 4].map(|cost| (cost, vec![0])));
    (problem.columns[1].status, problem.columns[3].status) = (Status::Forced, Status::Banned);
    problem.setups = vec![3];
    problem.columns[4].setups = vec![0];
    assert_eq!([problem.cost_of_one(2), problem.cost_of_one(4)], [2, 4]);
    assert_eq!(problem.forced_in(&buckets(2, 2)), None);
    let machines = buckets(4, 2);
    let mut solution = problem.forced_in(&machines).unwrap();
    assert_eq!(problem.could_join(&solution, &machines), [2, 4, 5]);
    assert_eq!(problem.fill(&mut solution, &machines, vec![0, 4, 2]), [4]);
    assert_eq!(
        solution.taken,
        [
            Placement {
                column: 1,
                bucket: 0
            },
            Placement {
                column: 4,
                bucket: 1
            }
        ]
    );
}

/// The share of a row's weight that is left for a column when so many have covered it.
fn share_left(hits: usize, fading: Fading) -> f64 {
    let kept = |hit: usize| match hit {
        _ if fading == Fading::Halving => 0.5,
        0..3 => 0.1,
        _ => (hit - 2) as f64 / hit as f64,
    };
    (0..hits).map(kept).product()
}

#[test]
fn each_column_in_an_order_is_the_best_that_is_left_of_its_tier() {
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let case = case(&mut rng, 14);
        let Problem { rows, columns, .. } = &case.problem;
        let bonuses = (0..rng.usize(..15))
            .map(|_| f64::from(rng.u8(..3)) * rng.f64())
            .collect();
        let mut preferences = Preferences::default();
        preferences.bonuses = bonuses;
        preferences.fading = if rng.bool() {
            Fading::Halving
        } else {
            Fading::Steep
        };
        let (earlier, tiers) = ([3], [&[13, 0, 5, 7][..], &[1, 2, 4, 6, 12, 11, 10, 9, 8]]);
        let ordered = |solver| order(&case.problem, &earlier, &tiers, &preferences, solver);
        assert_eq!(
            ordered(Solver::Simple),
            tiers.map(|tier| case.by_own_value(tier)).concat()
        );

        for solver in [Solver::Greedy, Solver::default()] {
            let gain = |done: &[usize], column: usize| {
                if solver == Solver::Greedy {
                    return (case.value(&with(done, column)) - case.value(done)) as f64;
                }
                let worth = case.covers[column]
                    .iter()
                    .filter(|&&row| rows[row as usize].demand > 0)
                    .map(|row| {
                        let hits = done
                            .iter()
                            .filter(|&&other| case.covers[other].contains(row))
                            .count();
                        rows[*row as usize].weight as f64 * share_left(hits, preferences.fading)
                    });
                worth.sum::<f64>() + preferences.bonuses.get(column).unwrap_or(&0.0)
            };
            let (mut done, mut ordered) = (earlier.to_vec(), ordered(solver).into_iter());
            for mut left in tiers.map(<[_]>::to_vec) {
                while let Some(&cheapest) = left
                    .iter()
                    .min_by_key(|&&column| (columns[column].cost, column))
                {
                    let next = ordered.next().unwrap();
                    let rate = |column: usize| gain(&done, column) / columns[column].cost as f64;
                    match best(left.clone(), rate) {
                        Some(best) => {
                            assert!(rate(next) >= rate(best) * (1.0 - 1e-9), "seed {seed}")
                        }
                        None => assert_eq!(next, cheapest, "seed {seed}"),
                    }
                    done.push(
                        left.swap_remove(left.iter().position(|&column| column == next).unwrap()),
                    );
                }
            }
            assert_eq!(ordered.next(), None);
        }
    }
}
