//! Optima and bounds against brute force.

use ctsel_solve::Solver;
use ctsel_solve::{Placement, Question, Solution};
use fastrand::Rng;
use rayon::prelude::*;

use super::{buckets, case};

/// A starved search must still be right about what it claims; one with the usual effort must also find the optimum.
fn against_brute_force(seed: u64, columns: usize, with_setups: bool) {
    let mut rng = Rng::with_seed(seed);
    let case = case(&mut rng, columns, with_setups);
    let (outcomes, problem) = (case.outcomes(), &case.problem);
    let (capacity, total) = (
        outcomes[rng.usize(..outcomes.len())].0,
        problem.total_value(),
    );
    for effort in [1e-9, 1.0] {
        let is_exact = effort == 1.0 && !with_setups;
        let solve = |question: &Question| {
            [Solver::Best { effort }, Solver::Greedy]
                .map(|solver| problem.solve(question, solver).unwrap())
        };

        let optimum = outcomes
            .iter()
            .filter(|(cost, _)| *cost <= capacity)
            .map(|&(_, value)| value)
            .max()
            .unwrap();
        let [best, greedy] = solve(&Question::MostValue(buckets(capacity, 1)));
        let ((cost, value), bound) = (case.checked(&best), best.bound.unwrap());
        assert!(
            cost <= capacity && case.checked(&greedy).1 <= value && optimum <= bound,
            "seed {seed}"
        );
        assert!(!is_exact || value == bound, "seed {seed}");

        for target in [total, rng.u64(0..=total)] {
            let optimum = outcomes
                .iter()
                .filter(|(_, value)| *value >= target)
                .map(|&(cost, _)| cost)
                .min()
                .unwrap();
            let [best, greedy] = solve(&Question::LeastCost(target));
            let ((cost, value), bound) = (case.checked(&best), best.bound.unwrap());
            assert!(
                value >= target && cost <= case.checked(&greedy).0 && bound <= optimum,
                "seed {seed}"
            );
            assert!(!is_exact || cost == bound, "seed {seed}");
        }
    }
}

#[test]
fn small_problems_are_solved_and_proved() {
    (0..2000)
        .into_par_iter()
        .for_each(|seed| against_brute_force(seed, 1 + seed as usize % 12, false));
}

#[test]
fn larger_problems_are_solved_and_proved() {
    (0..40)
        .into_par_iter()
        .for_each(|seed| against_brute_force(seed, 16, false));
}

#[test]
fn bounds_hold_with_setups() {
    (0..500)
        .into_par_iter()
        .for_each(|seed| against_brute_force(seed, 1 + seed as usize % 10, true));
}

#[test]
fn buckets_hold_their_columns_and_the_bound_holds() {
    (0..500).into_par_iter().for_each(|seed| {
        let mut rng = Rng::with_seed(seed);
        let case = case(&mut rng, 7, seed % 2 == 0);
        let capacity = rng.u64(1..=case.cost(&[0, 1, 2, 3]));
        let is_sound = |taken: &[Placement]| {
            let setup = |column: usize| case.problem.columns[column].setup;
            let load = |bucket| {
                case.cost(&Vec::from_iter(
                    taken
                        .iter()
                        .filter(|taken| taken.bucket == bucket)
                        .map(|taken| taken.column),
                ))
            };
            let together = taken.iter().all(|a| {
                taken.iter().all(|b| {
                    a.bucket == b.bucket
                        || setup(a.column).is_none()
                        || setup(a.column) != setup(b.column)
                })
            });
            together && load(0) <= capacity && load(1) <= capacity
        };
        let ways = (0..3usize.pow(7)).map(|code| Solution {
            taken: (0..7)
                .map(|column| Placement {
                    column,
                    bucket: code / 3usize.pow(column as u32) % 3,
                })
                .filter(|taken| taken.bucket < 2)
                .collect(),
            bound: None,
        });
        let optimum = ways
            .filter(|way| case.obeys(&way.columns()) && is_sound(&way.taken))
            .map(|way| case.value(&way.columns()))
            .max();
        let solve = |solver| {
            case.problem
                .solve(&Question::MostValue(buckets(capacity, 2)), solver)
        };
        let (best, greedy) = (solve(Solver::default()), solve(Solver::Greedy));
        assert_eq!(best.is_some(), optimum.is_some(), "seed {seed}");
        if let (Some(best), Some(greedy)) = (best, greedy) {
            assert!(
                is_sound(&best.taken) && is_sound(&greedy.taken),
                "seed {seed}"
            );
            assert!(
                case.checked(&greedy).1 <= case.checked(&best).1 && optimum <= best.bound,
                "seed {seed}"
            );
        }
    });
}

/// Too large for brute force, but whatever one run proves, no other run may beat.
#[test]
fn bounds_of_short_searches_hold_against_long_ones() {
    (0..12).into_par_iter().for_each(|seed| {
        let case = case(&mut Rng::with_seed(seed), 45, false);
        let total = case.problem.total_value();
        let budget = Question::MostValue(buckets(case.cost(&Vec::from_iter(0..45)) / 5, 1));
        for question in [
            budget,
            Question::LeastCost(total),
            Question::LeastCost(total / 10 * 9),
        ] {
            let runs = [1e-9, 0.003, 0.03]
                .map(|effort| case.problem.solve(&question, Solver::Best { effort }));
            for (a, b) in runs
                .iter()
                .flatten()
                .flat_map(|a| runs.iter().flatten().map(move |b| (a, b)))
            {
                let ((cost, value), bound) = (case.checked(a), b.bound.unwrap());
                assert!(
                    if matches!(question, Question::MostValue(_)) {
                        value <= bound
                    } else {
                        cost >= bound
                    },
                    "seed {seed}"
                );
            }
        }
    });
}
