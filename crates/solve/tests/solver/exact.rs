//! Optima and bounds against brute force.

use ctsel_solve::Question;
use ctsel_solve::Solver;
use fastrand::Rng;
use rayon::prelude::*;

use super::{Case, buckets, case};

/// A starved search must still be right about what it claims; one with the usual effort must also find the optimum.
pub(super) fn against_brute_force(seed: u64, make: impl FnOnce(&mut Rng) -> Case) {
    let mut rng = Rng::with_seed(seed);
    let case = make(&mut rng);
    let problem = &case.problem;
    let outcomes = case.outcomes();
    let Some(total) = outcomes.iter().map(|&(_, value)| value).max() else {
        let question = Question::LeastCost(0);
        assert_eq!(
            problem.solve(&question, Solver::default()),
            None,
            "seed {seed}"
        );
        return;
    };
    let (capacity, _) = outcomes[rng.usize(..outcomes.len())];
    for effort in [1e-9, 1.0] {
        let is_exact = effort == 1.0;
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
        .for_each(|seed| against_brute_force(seed, |rng| case(rng, 1 + seed as usize % 12)));
}

#[test]
fn larger_problems_are_solved_and_proved() {
    (0..40)
        .into_par_iter()
        .for_each(|seed| against_brute_force(seed, |rng| case(rng, 16)));
}

/// Too large for brute force, but whatever one run proves, no other run may beat.
#[test]
fn bounds_of_short_searches_hold_against_long_ones() {
    (0..12).into_par_iter().for_each(|seed| {
        let case = case(&mut Rng::with_seed(seed), 45);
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
