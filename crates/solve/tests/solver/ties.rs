//! Set-ups, needs, groups and buckets against brute force.

use ctsel_solve::{Bucket, Placement, Question, Solution, Solver, balance};
use fastrand::Rng;
use itertools::Itertools;
use rayon::prelude::*;

use super::exact::against_brute_force;
use super::{Case, buckets, case};

/// A random problem with set-ups from trifling to dominant, and perhaps needs, groups, and a column
/// that costs only its set-up. Needs may run in circles.
fn tied_case(rng: &mut Rng, columns: usize) -> Case {
    let mut case = case(rng, columns);
    let problem = &mut case.problem;
    let dearest = problem
        .columns
        .iter()
        .map(|column| column.cost)
        .max()
        .unwrap();
    let most_setup = [dearest / 4, dearest, dearest * 10][rng.usize(..3)] + 1;
    problem.setups = (0..rng.usize(1..6))
        .map(|_| rng.u64(1..=most_setup))
        .collect();

    let setups = problem.setups.len();
    let chance_of_need = [0.0, 0.15, 0.4][rng.usize(..3)];
    let has_groups = rng.bool();
    for column in &mut problem.columns {
        column.setups = (0..rng.usize(..3))
            .map(|_| rng.usize(..setups))
            .sorted()
            .dedup()
            .collect();
        while rng.f64() < chance_of_need {
            column.needs.push(rng.usize(..columns));
        }
        column.group = Some(rng.usize(..4)).filter(|&group| has_groups && group < 3);
        if !column.setups.is_empty() && rng.u8(..12) == 0 {
            column.cost = 0;
        }
    }
    case
}

impl Case {
    fn load(&self, taken: &[Placement], bucket: usize) -> u64 {
        let own = taken.iter().filter(|placed| placed.bucket == bucket);
        self.cost(&own.map(|placed| placed.column).collect_vec())
    }

    fn must_share_bucket(&self, a: usize, b: usize) -> bool {
        let one = &self.problem.columns[a];
        one.needs.contains(&b)
            || (one.group.is_some() && one.group == self.problem.columns[b].group)
    }

    fn is_sound(&self, taken: &[Placement], buckets: &[Bucket]) -> bool {
        let mut pairs = taken.iter().cartesian_product(taken);
        let fits = |(at, bucket): (usize, &Bucket)| self.load(taken, at) <= bucket.capacity;
        pairs.all(|(a, b)| a.bucket == b.bucket || !self.must_share_bucket(a.column, b.column))
            && buckets.iter().enumerate().all(fits)
    }

    /// Every sound way to put some of the columns into the buckets.
    fn ways(&self, buckets: &[Bucket]) -> Vec<Solution> {
        let places = (0..self.covers.len()).map(|_| 0..=buckets.len());
        let ways = places.multi_cartesian_product().map(|places| {
            let placements = places.into_iter().enumerate();
            let placements = placements.map(|(column, bucket)| Placement { column, bucket });
            Solution {
                taken: placements
                    .filter(|placed| placed.bucket < buckets.len())
                    .collect(),
                bound: None,
            }
        });
        ways.filter(|way| self.obeys(&way.columns()) && self.is_sound(&way.taken, buckets))
            .collect()
    }
}

#[test]
fn problems_with_setups_and_needs_are_solved_and_proved() {
    (0..3000).into_par_iter().for_each(|seed| {
        against_brute_force(seed, |rng| tied_case(rng, 1 + seed as usize % 12));
    });
}

#[test]
fn larger_problems_with_setups_and_needs_are_solved_and_proved() {
    (0..40)
        .into_par_iter()
        .for_each(|seed| against_brute_force(seed, |rng| tied_case(rng, 15)));
}

#[test]
fn plans_for_several_buckets_are_sound_and_nearly_always_the_best() {
    const SEEDS: u64 = 600;
    let missed = (0..SEEDS).into_par_iter().filter(|&seed| {
        let mut rng = Rng::with_seed(seed);
        let count = rng.usize(2..=3);
        let make = if seed % 3 == 0 { case } else { tied_case };
        let case = make(&mut rng, 9 - count);
        let buckets = buckets(rng.u64(1..=case.cost(&[0, 1, 2])), count);

        let ways = case.ways(&buckets);
        let optimum = ways.iter().map(|way| case.value(&way.columns())).max();
        let solve = |solver| {
            case.problem
                .solve(&Question::MostValue(buckets.clone()), solver)
        };
        let Some(best) = solve(Solver::default()) else {
            assert_eq!(optimum, None, "seed {seed}");
            return false;
        };

        let (_, value) = case.checked(&best);
        assert!(case.is_sound(&best.taken, &buckets), "seed {seed}");
        assert!(optimum <= best.bound, "seed {seed}");
        for solver in [Solver::Greedy, Solver::Simple] {
            let other = solve(solver).unwrap();
            assert!(case.is_sound(&other.taken, &buckets), "seed {seed}");
            assert!(
                solver == Solver::Simple || case.checked(&other).1 <= value,
                "seed {seed}"
            );
        }
        let spread = balance(&case.problem, &best.taken, &buckets);
        assert!(case.is_sound(&spread, &buckets), "seed {seed}");
        Some(value) < optimum
    });
    let missed = missed.count() as u64;
    assert!(missed * 100 <= SEEDS, "{missed} plans are not the best");
}

#[test]
fn a_balance_with_setups_ends_nearly_as_early_as_any() {
    let excesses = (0..300).into_par_iter().map(|seed| {
        let mut rng = Rng::with_seed(seed);
        let mut case = tied_case(&mut rng, 6);
        for column in &mut case.problem.columns {
            column.status = ctsel_solve::Status::Forced;
        }
        let buckets = [Bucket::UNLIMITED; 3];
        let finish =
            |taken: &[Placement]| (0..3).map(|bucket| case.load(taken, bucket)).max().unwrap();

        let spread = balance(&case.problem, &Solution::of(0..6).taken, &buckets);
        assert!(
            spread.len() == 6 && case.is_sound(&spread, &buckets),
            "seed {seed}"
        );
        let earliest = case
            .ways(&buckets)
            .iter()
            .map(|way| finish(&way.taken))
            .min()
            .unwrap();
        finish(&spread) as f64 / earliest as f64 - 1.0
    });
    let mean = excesses.collect::<Vec<_>>().iter().sum::<f64>() / 300.0;
    assert!(mean < 0.005, "{mean}");
}

#[test]
fn no_machine_pays_for_more_setups_than_it_must() {
    let tests = vec![(10, vec![0]); 100];
    for (setup, loads) in [(1, [251, 251, 251, 251]), (100, [350, 350, 350, 350])] {
        // Two files of 50 tests, on four machines.
        let mut problem = super::plain(&tests);
        problem.setups = vec![setup; 2];
        for (at, column) in problem.columns.iter_mut().enumerate() {
            column.setups = vec![at % 2];
        }
        let spread = balance(
            &problem,
            &Solution::of(0..100).taken,
            &[Bucket::UNLIMITED; 4],
        );
        assert_eq!(problem.loads(&spread, 4), loads);
    }
}
