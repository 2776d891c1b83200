//! The report's charts, from the solvers' answers.

use ctsel_solve::{Preferences, Solver, Status, Worth, order};
use itertools::Itertools;
use rayon::prelude::*;

use super::budgets::{Detail, Solved};
use super::chart::{Axis, Chart, Look, Point, Series, Size};
use super::trends::Trend;
use crate::plan::Plan;
use crate::select::suite::Suite;

const FULL: Size = (1040, 380);
const HALF: Size = (510, 300);
const CURVE_STEPS: i32 = 120;
/// The axis of time starts at the suite's time divided by this.
const TIME_RANGE: f64 = 1500.0;
/// Steps of the sharing that are nearer than this factor could not be told apart.
const LEAST_STEP: f64 = 1.02;

/// A unit of cost.
#[derive(Clone, Copy)]
struct Unit {
    name: &'static str,
    size: f64,
}

impl Unit {
    const fn new(name: &'static str, size: f64) -> Self {
        Self { name, size }
    }
}

const LARGER_UNITS: [Unit; 3] = [
    Unit::new("hours", 3.6e9),
    Unit::new("minutes", 6e7),
    Unit::new("seconds", 1e6),
];

pub(super) struct Figures<'a> {
    suite: &'a Suite<'a>,
    detail: &'a Detail,
    total_lines: u64,
}

impl<'a> Figures<'a> {
    pub fn new(suite: &'a Suite<'a>, detail: &'a Detail) -> Self {
        Self {
            suite,
            detail,
            total_lines: suite.scope.lines(),
        }
    }

    /// The best selections and their bounds, beside what three simpler orders cover in that time.
    pub fn coverage_over_time(&self, budgets: &[Solved]) -> Chart {
        let total = self.suite.total_cost() as f64;
        let unit = self.unit_for(total as u64);
        let first = (total / TIME_RANGE).max(1.0);
        let steps = (0..=CURVE_STEPS).map(|step| f64::from(step) / f64::from(CURVE_STEPS));
        let times = steps
            .map(|step| first * (total / first).powf(step))
            .collect_vec();

        let ((greedy, simple), random) = rayon::join(
            || {
                rayon::join(
                    || self.curve_of(Solver::Greedy, &times),
                    || self.curve_of(Solver::Simple, &times),
                )
            },
            || self.mean_random_curve(&times),
        );

        let mut best = Vec::new();
        let mut bounds = Vec::new();
        for solved in budgets {
            let time = solved.budget as f64 / unit.size;
            best.push((time, self.percent(solved.lines)));
            bounds.push((time, self.percent(solved.bound)));
        }
        let times = times.iter().map(|time| time / unit.size);
        let random_label = format!("random order, mean of {}", self.detail.random_orders);
        let series = vec![
            Series::new("best", Look::Dots, best),
            Series::new("bound: nothing does better", Look::Crosses, bounds),
            Series::new("greedy order", Look::Solid, times.clone().zip(greedy)),
            Series::new("simple order", Look::Dashed, times.clone().zip(simple)),
            Series::new(random_label, Look::Dotted, times.zip(random)),
        ];

        let title = format!("Time ({})", unit.name);
        let x = Axis::log(&title, first / unit.size..total / unit.size);
        Chart::new(&x, &percent_axis("Lines covered (%)"), series, FULL)
    }

    fn curve_of(&self, solver: Solver, times: &[f64]) -> Vec<f64> {
        let problem = &self.suite.problem;
        let forced = problem.with_status(Status::Forced);
        let free = problem.with_status(Status::Free);
        let tests = order(
            problem,
            &[],
            &[&forced, &free],
            &Preferences::default(),
            solver,
        );
        self.curve(&tests, times)
    }

    fn mean_random_curve(&self, times: &[f64]) -> Vec<f64> {
        let problem = &self.suite.problem;
        let mut tests = problem.with_status(Status::Forced);
        tests.extend(problem.with_status(Status::Free));

        let seeds = (0..self.detail.random_orders).into_par_iter();
        let curves = seeds.map(|seed| {
            let mut shuffled = tests.clone();
            fastrand::Rng::with_seed(seed).shuffle(&mut shuffled);
            self.curve(&shuffled, times)
        });
        let curves: Vec<Vec<f64>> = curves.collect();

        let sums = (0..times.len()).map(|at| curves.iter().map(|curve| curve[at]).sum::<f64>());
        sums.map(|sum| sum / curves.len() as f64).collect()
    }

    /// The percentage of the lines that tests in this order have covered at each of `times`.
    fn curve(&self, order: &[usize], times: &[f64]) -> Vec<f64> {
        let problem = &self.suite.problem;
        let mut worth = Worth::of_first_hits(problem);
        let mut is_paid = vec![false; problem.setups.len()];
        let mut ended = 0;
        let mut spent = 0;
        let mut lines = 0;

        let mut curve = Vec::new();
        for time in times {
            for &column in &order[ended..] {
                let setups = &problem.columns[column].setups;
                let unpaid = setups.iter().filter(|&&setup| !is_paid[setup]);
                let of_setups: u64 = unpaid.map(|&setup| problem.setups[setup]).sum();
                let end = spent + problem.columns[column].cost + of_setups;
                if end as f64 > time + 0.5 {
                    break;
                }
                for &setup in setups {
                    is_paid[setup] = true;
                }
                ended += 1;
                spent = end;
                lines += worth.take(column) as u64;
            }
            curve.push(self.percent(lines));
        }
        curve
    }

    /// How many lines are hit by at most so many tests.
    pub fn sharing(&self, threshold: u32) -> Chart {
        let sharing = &self.suite.scope.sharing;
        let all_lines = sharing.lines_up_to(u32::MAX) as f64;
        let most = f64::from(sharing.quantile(100).max(threshold));

        let mut corners: Vec<Point> = Vec::new();
        for (tests, lines) in sharing.cumulative() {
            let tests = f64::from(tests);
            let mut height = 0.0;
            if let Some(&(earlier_tests, earlier_height)) = corners.last() {
                if tests < earlier_tests * LEAST_STEP && tests < most {
                    continue;
                }
                height = earlier_height;
            }
            corners.push((tests, height));
            corners.push((tests, 100.0 * lines as f64 / all_lines));
        }

        let upright = [0.0, 100.0].map(|height| (f64::from(threshold), height));
        let series = vec![
            Series::new("lines hit by at most that many tests", Look::Solid, corners),
            Series::new(format!("threshold: {threshold}"), Look::Dashed, upright),
        ];
        let x = Axis::log("Tests that hit a line", 1.0..most).whole();
        Chart::new(&x, &percent_axis("Lines (%)"), series, HALF)
    }

    pub fn coverage_over_shards(&self, budget: u64) -> Chart {
        let mut points = Vec::new();
        for solved in self.detail.solve_shards(self.suite, budget) {
            points.push((solved.shards as f64, self.percent(solved.lines)));
        }
        let label = format!("best, with {} for each shard", self.suite.cost(budget));
        let series = vec![
            Series::new(label, Look::Dots, points.clone()),
            Series::new("", Look::Dotted, points),
        ];
        let most = self.detail.shard_counts.last().copied().unwrap_or(1);
        let x = Axis::log("Shards", 1.0..most as f64).whole();
        Chart::new(&x, &percent_axis("Lines covered (%)"), series, HALF)
    }

    /// What each shard of the plan has to do.
    pub fn load(&self, plan: &Plan) -> Chart {
        let mut loads = plan.shard_times.iter().map(|time| time.0).collect_vec();
        if !self.suite.has_times() {
            for test in &plan.tests {
                loads[test.shard] += 1;
            }
        }
        self.bars("Shard", 0.0, &loads)
    }

    pub fn time_of_runs(&self, trends: &[Trend]) -> Chart {
        let costs = trends.iter().map(|trend| trend.cost).collect_vec();
        self.bars("Run, the oldest first", 1.0, &costs)
    }

    /// Bars that count from `first`.
    fn bars(&self, title: &str, first: f64, costs: &[u64]) -> Chart {
        let most = costs.iter().copied().max().unwrap_or(1);
        let unit = self.unit_for(most);
        let mut tops = Vec::new();
        for (at, &cost) in costs.iter().enumerate() {
            tops.push((first + at as f64, cost as f64 / unit.size));
        }

        let x = Axis::linear(title, first - 0.6..first + costs.len() as f64 - 0.4).whole();
        let highest = most as f64 / unit.size;
        let y = Axis::linear(format!("Time ({})", unit.name), 0.0..highest * 1.08);
        Chart::new(&x, &y, vec![Series::new("", Look::Bars, tops)], HALF)
    }

    fn percent(&self, lines: u64) -> f64 {
        100.0 * lines as f64 / self.total_lines as f64
    }

    /// The unit in which a cost reads best.
    fn unit_for(&self, cost: u64) -> Unit {
        if !self.suite.has_times() {
            return Unit::new("tests", 1.0);
        }
        let mut units = LARGER_UNITS.into_iter();
        let fitting = units.find(|unit| cost as f64 >= 3.0 * unit.size);
        fitting.unwrap_or(Unit::new("milliseconds", 1e3))
    }
}

fn percent_axis(title: &str) -> Axis {
    Axis::linear(title, 0.0..100.0)
}
