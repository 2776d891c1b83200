//! Random plans with set-ups, needs, fixtures and shards, against brute force.

use std::collections::BTreeSet;

use ctsel::{Bound, Budget, Goal, Index, Inputs, Micros, Minimize, Options, Plan, Shards, Share};
use fastrand::Rng;
use itertools::Itertools;
use rayon::prelude::*;

use crate::common::{Dir, section};

const TESTS: usize = 6;
const SECOND: u64 = 1_000_000;

/// A suite whose tests are known by their numbers. Test 0 may be a fixture of others.
struct Suite {
    seconds: Vec<u64>,
    lines: Vec<BTreeSet<u32>>,
    setup_seconds: Vec<u64>,
    setups: Vec<Vec<usize>>,
    needs: Vec<Option<usize>>,
    has_fixture: Vec<bool>,
}

fn name(test: usize) -> String {
    format!("t{test}")
}

fn number(name: &str) -> usize {
    name[1..].parse().unwrap()
}

impl Suite {
    fn random(rng: &mut Rng) -> Self {
        let uses_fixture = rng.bool();
        let mut suite = Self {
            seconds: (0..TESTS).map(|_| rng.u64(1..6)).collect(),
            lines: (0..TESTS)
                .map(|_| (0..4).map(|_| rng.u32(1..16)).collect())
                .collect(),
            setup_seconds: (0..3).map(|_| rng.u64(1..8)).collect(),
            setups: (0..TESTS)
                .map(|_| (0..3).filter(|_| rng.u8(..3) == 0).collect())
                .collect(),
            needs: vec![None; TESTS],
            has_fixture: (0..TESTS)
                .map(|test| uses_fixture && test > 0 && rng.bool())
                .collect(),
        };
        for test in 2..TESTS {
            if rng.u8(..4) == 0 {
                suite.needs[test] = Some(rng.usize(1..test));
            }
        }
        suite
    }

    fn index(&self) -> Index {
        let mut coverage = String::new();
        let mut times = String::from("test,seconds\n");
        for test in 0..TESTS {
            coverage += &format!("TN:t{test}\n{}", section("a.c", self.lines[test].clone()));
            times += &format!("t{test},{}\n", self.seconds[test]);
        }
        let dir = Dir::new();
        dir.write("all.info", coverage).write("times.csv", times);
        let inputs = Inputs::new([dir.path("all.info")]).with_results(dir.path("times.csv"));

        let mut index = inputs.read(&()).unwrap().index;
        for test in 0..TESTS {
            for &setup in &self.setups[test] {
                index
                    .ties
                    .time_setup(&name(setup), Micros(self.setup_seconds[setup] * SECOND));
                index.ties.add_setup(&name(test), &name(setup));
            }
            if let Some(needed) = self.needs[test] {
                index.ties.add_need(&name(test), &name(needed));
            }
            if self.has_fixture[test] {
                index.ties.add_fixture(&name(test), &name(0));
            }
        }
        index
    }

    /// Whether a machine with these tests has all that they need.
    fn is_whole(&self, tests: &[usize]) -> bool {
        tests.iter().all(|&test| {
            let has_need = self.needs[test].is_none_or(|needed| tests.contains(&needed));
            has_need && (!self.has_fixture[test] || tests.contains(&0))
        })
    }

    fn time(&self, tests: &[usize]) -> Micros {
        let setups = tests.iter().flat_map(|&test| &self.setups[test]).unique();
        let of_setups: u64 = setups.map(|&setup| self.setup_seconds[setup]).sum();
        let of_tests: u64 = tests.iter().map(|&test| self.seconds[test]).sum();
        Micros((of_setups + of_tests) * SECOND)
    }

    fn lines_of(&self, tests: &[usize]) -> u64 {
        tests
            .iter()
            .flat_map(|&test| &self.lines[test])
            .unique()
            .count() as u64
    }

    /// All that one machine could run.
    fn loads(&self) -> Vec<Vec<usize>> {
        (0..TESTS)
            .powerset()
            .filter(|tests| self.is_whole(tests))
            .collect()
    }

    /// The most lines on one or two machines. Only a fixture may be on both.
    fn most_lines(&self, budget: Micros, shards: usize) -> u64 {
        let fitting = self
            .loads()
            .into_iter()
            .filter(|tests| self.time(tests) <= budget)
            .collect_vec();
        let ways = (0..shards).map(|_| &fitting).multi_cartesian_product();
        let all_tests = ways.map(|way| way.into_iter().flatten().copied().collect_vec());
        let sound = all_tests.filter(|tests| tests.iter().filter(|&&test| test != 0).all_unique());
        sound.map(|tests| self.lines_of(&tests)).max().unwrap()
    }

    /// Holds each shard of a plan against the suite.
    fn check(&self, plan: &Plan, seed: u64) {
        let planned = plan
            .tests
            .iter()
            .map(|test| number(&test.name))
            .collect_vec();
        assert_eq!(planned.len() + plan.left_out.len(), TESTS, "seed {seed}");
        assert_eq!(plan.lines_covered, self.lines_of(&planned), "seed {seed}");

        for shard in 0..plan.shards {
            let own = plan.shard(shard).unwrap().tests;
            let tests = own.iter().map(|test| number(&test.name)).collect_vec();
            // Each test comes after what it needs.
            assert!(
                (0..=tests.len()).all(|end| self.is_whole(&tests[..end])),
                "seed {seed}"
            );
            assert_eq!(plan.shard_times[shard], self.time(&tests), "seed {seed}");
        }
    }
}

#[test]
fn random_plans_hold_what_they_need_keep_their_budget_and_claim_nothing_false() {
    const SEEDS: u64 = 400;
    let missed = (0..SEEDS).into_par_iter().filter(|&seed| {
        let mut rng = Rng::with_seed(seed);
        let suite = Suite::random(&mut rng);
        let index = suite.index();
        let shards = rng.usize(1..=2);
        let mut options = Options::default();
        options.shards = Shards::Count(shards);
        suite.check(&ctsel::rank(&index, &options).unwrap(), seed);

        let all_lines = suite.lines_of(&(0..TESTS).collect_vec());
        let covers = suite
            .loads()
            .into_iter()
            .filter(|tests| suite.lines_of(tests) == all_lines)
            .collect_vec();
        let least_time = covers.iter().map(|tests| suite.time(tests)).min().unwrap();
        let fewest = covers.iter().map(Vec::len).min().unwrap();
        for (minimize, optimum) in [
            (Minimize::Time, Bound::Seconds(least_time.seconds())),
            (Minimize::Tests, Bound::Count(fewest as u64)),
        ] {
            let cover = ctsel::select(&index, Goal::Cover(Share::ALL, minimize), &options).unwrap();
            suite.check(&cover, seed);
            assert_eq!(
                (cover.bound, cover.optimal),
                (Some(optimum), Some(true)),
                "seed {seed}"
            );
        }

        let budget = Micros(rng.u64(2..20) * SECOND);
        let plan = ctsel::select(&index, Goal::Budget(Budget::Time(budget)), &options).unwrap();
        suite.check(&plan, seed);
        assert!(
            plan.shard_times.iter().all(|&time| time <= budget),
            "seed {seed}"
        );
        let optimum = suite.most_lines(budget, shards);
        assert!(
            matches!(plan.bound, Some(Bound::Count(bound)) if bound >= optimum),
            "seed {seed}"
        );
        assert!(shards > 1 || plan.optimal == Some(true), "seed {seed}");
        plan.lines_covered < optimum
    });
    let missed = missed.count() as u64;
    assert!(missed * 100 <= SEEDS, "{missed} plans are not the best");
}
