//! The search on problems that are too large for brute force.

use std::ops::Range;

use ctsel::Solver;
use ctsel::solve::{Problem, Question, Solution};
use fastrand::Rng;
use itertools::Itertools;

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

/// The cost, the value, the bound, and a digest of the columns and their buckets.
fn figures(problem: &Problem, question: Question, effort: f64) -> [u64; 4] {
    let solution: Solution = problem.solve(&question, Solver::Best { effort }).unwrap();
    let digest = solution
        .taken
        .iter()
        .sorted()
        .fold(0, |digest, &(column, bucket)| {
            (digest * 31 + column * 8 + bucket) % 99_991
        });
    [
        problem.cost_of(&solution.columns()),
        problem.value_of(&solution.columns()),
        solution.bound.unwrap(),
        digest as u64,
    ]
}

/// The figures of the least cost for this share of the value.
fn cheapest(problem: &Problem, percent: u64, effort: f64) -> [u64; 4] {
    figures(
        problem,
        Question::LeastCost(problem.total_value() * percent / 100),
        effort,
    )
}

// Each node of a cluster may work out the plan for itself, so a search that is cut short must end at the same answer
// on every machine. A change to the search changes these figures: `benches/` tells whether it is for the better.

#[test]
fn covers_end_at_their_recorded_answers() {
    let answers = [
        cheapest(&scattered(1, [400, 200, 8], 1, 1), 100, 0.004),
        cheapest(&scattered(2, [300, 120, 6], 1000, 2), 100, 0.02),
        cheapest(&scattered(3, [900, 60, 5], 100, 1), 100, 0.02),
        cheapest(&scattered(4, [110, 90, 5], 1000, 1), 100, 0.05),
    ];
    assert_eq!(
        answers,
        [
            [33, 885, 26, 30663],
            [22019, 788, 20345, 38767],
            [698, 234, 628, 53407],
            [15872, 439, 15872, 12890]
        ]
    );
}

#[test]
fn budgets_and_targets_end_at_their_recorded_answers() {
    let (sparse, dense) = (
        scattered(5, [300, 500, 12], 1000, 1),
        scattered(6, [200, 150, 10], 1000, 3),
    );
    let answers = [
        figures(&sparse, Question::MostValue(buckets(25_000, 1)), 0.02),
        figures(&sparse, Question::MostValue(buckets(3_000, 8)), 0.002),
        cheapest(&sparse, 80, 0.01),
        figures(&dense, Question::MostValue(buckets(16_000, 1)), 0.02),
        cheapest(&dense, 90, 0.01),
    ];
    assert_eq!(
        answers,
        [
            [24976, 1769, 1862, 85707],
            [23854, 1735, 1828, 73303],
            [23577, 1718, 21227, 61730],
            [15985, 1191, 1219, 43551],
            [19404, 1311, 18586, 93517]
        ]
    );
}

#[test]
fn unfinished_trees_end_at_their_recorded_bounds() {
    let answers = [
        cheapest(&scattered(7, [120, 100, 6], 1_000_000, 1), 90, 0.021),
        cheapest(&scattered(8, [160, 120, 5], 1_000_000, 2), 100, 0.02),
        cheapest(&scattered(9, [90, 200, 10], 1_000_000, 1), 90, 0.021),
        cheapest(&scattered(10, [200, 80, 4], 1_000_000, 1), 100, 0.03),
        cheapest(&scattered(11, [150, 100, 5], 1_000_000, 1), 100, 0.06),
        cheapest(&scattered(11, [150, 100, 5], 1_000_000, 1), 90, 0.04),
    ];
    assert_eq!(
        answers,
        [
            [10619013, 395, 10357202, 31099],
            [29997351, 815, 29746181, 89500],
            [15672016, 814, 15283852, 1432],
            [14933514, 359, 14695041, 55004],
            [16240525, 483, 15860917, 64317],
            [11965616, 434, 11689002, 81360]
        ]
    );
}

#[test]
fn parts_of_different_sizes_end_at_their_recorded_answer() {
    let rng = &mut Rng::with_seed(11);
    let parts = [
        columns(rng, 150, 0..100, 5, 1_000_000),
        columns(rng, 300, 100..250, 6, 1_000_000),
        columns(rng, 20, 250..270, 4, 9),
    ];
    let problem = weighted(rng, &parts.concat(), 1);
    assert_eq!(
        cheapest(&problem, 100, 0.06),
        [36323156, 1208, 33399925, 39822]
    );
}
