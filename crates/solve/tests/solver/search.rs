//! The search on problems that are too large for brute force.

use std::ops::Range;

use ctsel_solve::Solver;
use ctsel_solve::{Bucket, Problem, Question};
use fastrand::Rng;
use itertools::Itertools;
use rayon::prelude::*;

use super::{buckets, plain};

/// Columns as their cost and their rows, of which each has up to `size`.
fn columns(
    rng: &mut Rng,
    count: usize,
    rows: Range<u32>,
    size: usize,
    most_cost: u64,
) -> Vec<(u64, Vec<u32>)> {
    let column = |_| {
        let cost = rng.u64(most_cost.div_ceil(2)..=most_cost);
        (
            cost,
            (0..size)
                .map(|_| rng.u32(rows.clone()))
                .sorted()
                .dedup()
                .collect(),
        )
    };
    (0..count).map(column).collect()
}

/// Each row demands up to `depth` columns.
fn weighted(rng: &mut Rng, columns: &[(u64, Vec<u32>)], depth: u32) -> Problem {
    let (mut problem, reach) = (
        plain(columns),
        columns.iter().flat_map(|(_, rows)| rows).counts(),
    );
    for (row, at) in problem.rows.iter_mut().zip(0..) {
        let reach = reach.get(&at).map_or(0, |&reach| reach as u32);
        (row.weight, row.demand) = (rng.u64(1..9), rng.u32(1..=depth).min(reach));
    }
    problem
}

fn scattered(seed: u64, [count, rows, size]: [usize; 3], most_cost: u64, depth: u32) -> Problem {
    let rng = &mut Rng::with_seed(seed);
    let columns = columns(rng, count, 0..rows as u32, size, most_cost);
    weighted(rng, &columns, depth)
}

/// The greedy covers row 0 twelve times, so it is assumed to stay covered. Without that row, the last column alone is best.
fn with_a_row_that_seems_safe() -> Problem {
    let cheap = (1..=12).map(|row| (10, vec![0, row]));
    plain(&cheap.chain([(119, (1..=12).collect())]).collect_vec())
}

#[test]
fn a_row_that_was_wrongly_assumed_covered_comes_back() {
    let problem = with_a_row_that_seems_safe();
    let cover = problem
        .solve(
            &Question::LeastCost(problem.total_value()),
            Solver::default(),
        )
        .unwrap();
    assert_eq!(
        (problem.cost_of(&cover.columns()), cover.bound),
        (120, Some(120))
    );
    let within = problem
        .solve(&Question::MostValue(buckets(119, 1)), Solver::default())
        .unwrap();
    assert_eq!(
        (problem.value_of(&within.columns()), within.bound),
        (12, Some(12))
    );
}

/// A question that the search cannot finish with the effort given.
struct Instance {
    problem: Problem,
    question: Question,
    effort: f64,
    /// The best cost or value that long searches have found. It is a fact about the problem, and a
    /// change to the search is no reason to loosen it.
    best_known: u64,
}

/// The least cost for this share of the value.
fn cheapest(problem: Problem, percent: u64, effort: f64, best_known: u64) -> Instance {
    let question = Question::LeastCost(problem.total_value() * percent / 100);
    Instance {
        problem,
        question,
        effort,
        best_known,
    }
}

fn within(problem: Problem, buckets: Vec<Bucket>, effort: f64, best_known: u64) -> Instance {
    Instance {
        problem,
        question: Question::MostValue(buckets),
        effort,
        best_known,
    }
}

/// How far an answer and its bound are from the best known, as shares of that.
struct Distance {
    of_answer: f64,
    of_bound: f64,
}

impl Instance {
    fn distance(&self) -> Distance {
        let solver = Solver::Best {
            effort: self.effort,
        };
        let solution = self.problem.solve(&self.question, solver).unwrap();
        let best_known = self.best_known as f64;
        let bound = solution.bound.unwrap() as f64 / best_known;
        let distance = match self.question {
            Question::MostValue(_) => Distance {
                of_answer: 1.0 - self.problem.value_of(&solution.columns()) as f64 / best_known,
                of_bound: bound - 1.0,
            },
            Question::LeastCost(_) => Distance {
                of_answer: self.problem.cost_of(&solution.columns()) as f64 / best_known - 1.0,
                of_bound: 1.0 - bound,
            },
        };
        assert!(distance.of_bound >= 0.0, "a known solution beats the bound");
        distance
    }
}

#[track_caller]
fn expect_mean_within(instances: &[Instance], limit: Distance) {
    let distances: Vec<Distance> = instances.par_iter().map(Instance::distance).collect();
    let count = distances.len() as f64;
    let of_answers = distances
        .iter()
        .map(|distance| distance.of_answer)
        .sum::<f64>()
        / count;
    let of_bounds = distances
        .iter()
        .map(|distance| distance.of_bound)
        .sum::<f64>()
        / count;
    assert!(
        of_answers <= limit.of_answer && of_bounds <= limit.of_bound,
        "answers {of_answers}, bounds {of_bounds}"
    );
}

fn three_parts() -> Problem {
    let rng = &mut Rng::with_seed(11);
    let parts = [
        columns(rng, 150, 0..100, 5, 1_000_000),
        columns(rng, 300, 100..250, 6, 1_000_000),
        columns(rng, 20, 250..270, 4, 9),
    ];
    weighted(rng, &parts.concat(), 1)
}

#[test]
fn short_searches_come_near_the_best_known_covers() {
    let instances = [
        cheapest(scattered(1, [400, 200, 8], 1, 1), 100, 0.004, 32),
        cheapest(scattered(2, [300, 120, 6], 1000, 2), 100, 0.02, 21_783),
        cheapest(scattered(3, [900, 60, 5], 100, 1), 100, 0.02, 698),
        cheapest(scattered(4, [110, 90, 5], 1000, 1), 100, 0.05, 15_872),
        cheapest(
            scattered(8, [160, 120, 5], 1_000_000, 2),
            100,
            0.02,
            29_997_351,
        ),
        cheapest(
            scattered(10, [200, 80, 4], 1_000_000, 1),
            100,
            0.03,
            14_933_514,
        ),
        cheapest(
            scattered(11, [150, 100, 5], 1_000_000, 1),
            100,
            0.06,
            16_240_525,
        ),
        cheapest(three_parts(), 100, 0.06, 36_323_156),
    ];
    expect_mean_within(
        &instances,
        Distance {
            of_answer: 0.015,
            of_bound: 0.07,
        },
    );
}

#[test]
fn short_searches_come_near_the_best_known_budgets() {
    let instances = [
        within(
            scattered(5, [300, 500, 12], 1000, 1),
            buckets(25_000, 1),
            0.02,
            1769,
        ),
        within(
            scattered(5, [300, 500, 12], 1000, 1),
            buckets(3_000, 8),
            0.002,
            1735,
        ),
        within(
            scattered(6, [200, 150, 10], 1000, 3),
            buckets(16_000, 1),
            0.02,
            1191,
        ),
    ];
    expect_mean_within(
        &instances,
        Distance {
            of_answer: 0.005,
            of_bound: 0.05,
        },
    );
}

#[test]
fn short_searches_come_near_the_best_known_partial_covers() {
    let instances = [
        cheapest(scattered(5, [300, 500, 12], 1000, 1), 80, 0.01, 23_577),
        cheapest(scattered(6, [200, 150, 10], 1000, 3), 90, 0.01, 19_404),
        cheapest(
            scattered(7, [120, 100, 6], 1_000_000, 1),
            90,
            0.021,
            10_619_013,
        ),
        cheapest(
            scattered(9, [90, 200, 10], 1_000_000, 1),
            90,
            0.021,
            15_672_016,
        ),
        cheapest(
            scattered(11, [150, 100, 5], 1_000_000, 1),
            90,
            0.04,
            11_965_616,
        ),
    ];
    expect_mean_within(
        &instances,
        Distance {
            of_answer: 0.01,
            of_bound: 0.05,
        },
    );
}

/// Each node of a cluster may work out the plan for itself.
#[test]
fn a_search_that_is_cut_short_ends_alike_on_any_number_of_threads() {
    let cover = three_parts();
    let budget = scattered(5, [300, 500, 12], 1000, 1);
    let solver = Solver::Best { effort: 0.005 };
    let answers = [1, 2, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| {
            [
                cover.solve(&Question::LeastCost(cover.total_value()), solver),
                budget.solve(&Question::MostValue(buckets(3_000, 8)), solver),
            ]
        })
    });
    assert!(answers.iter().all_equal());
}
