//! The report's charts, from the solvers' answers.

use ctsel_solve as solve;
use ctsel_solve::{Bucket, Question, Solver, Status, Worth};
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use super::chart::{Axis, Chart, Look, Series};
use crate::index::Outcome;
use crate::index::history::History;
use crate::plan::Plan;
use crate::select::sharing::Sharing;
use crate::select::suite::Suite;

const FULL: (u32, u32) = (1040, 380);
const HALF: (u32, u32) = (510, 300);
/// Above this many pairs of a test and a line group, fewer budgets are solved.
const LARGE: u64 = 4_000_000;
const CURVE_POINTS: i32 = 120;

/// The best selection for one budget.
pub(super) struct Solved {
    pub budget: u64,
    pub tests: Vec<usize>,
    pub lines: u64,
    pub bound: u64,
}

#[derive(Serialize)]
pub(super) struct Trend {
    date: String,
    commit: String,
    tests: u64,
    failed: u64,
    flaky: u64,
    #[serde(skip)]
    cost: u64,
    time: String,
}

pub(super) struct Figures<'a> {
    suite: &'a Suite<'a>,
    total_lines: u64,
    is_large: bool,
}

fn series(
    label: impl Into<String>,
    look: Look,
    points: impl IntoIterator<Item = (f64, f64)>,
) -> Series {
    Series {
        label: label.into(),
        look,
        points: points.into_iter().collect(),
    }
}

fn lines_axis(title: &str) -> Axis {
    Axis::linear(title, 0.0..100.0)
}

impl<'a> Figures<'a> {
    pub fn new(suite: &'a Suite<'a>) -> Self {
        let entries: u64 = suite
            .index
            .coverage()
            .sharing()
            .iter()
            .map(|&tests| u64::from(tests))
            .sum();
        Self {
            suite,
            total_lines: suite.scope.weights.iter().sum(),
            is_large: entries > LARGE,
        }
    }

    fn percent(&self, lines: u64) -> f64 {
        100.0 * lines as f64 / self.total_lines as f64
    }

    /// The unit in which a cost reads best, and its size.
    fn unit(&self, cost: u64) -> (&'static str, f64) {
        let units = [("hours", 3.6e9), ("minutes", 6e7), ("seconds", 1e6)]
            .into_iter()
            .find(|&(_, size)| cost as f64 >= 3.0 * size);
        if self.suite.has_times() {
            units.unwrap_or(("milliseconds", 1e3))
        } else {
            ("tests", 1.0)
        }
    }

    /// There is no answer if the `--always` tests do not fit.
    fn solve(&self, budget: u64, shards: usize) -> Option<Solved> {
        let (problem, effort) = (&self.suite.problem, if self.is_large { 0.01 } else { 0.3 });
        let solution = problem.solve(
            &Question::MostValue(vec![
                Bucket {
                    capacity: budget,
                    speed: 1.0
                };
                shards
            ]),
            Solver::Best { effort },
        )?;
        let tests = solution.columns();
        Some(Solved {
            budget,
            lines: problem.value_of(&tests),
            bound: solution.bound?,
            tests,
        })
    }

    pub fn budgets(&self) -> Vec<Solved> {
        let per_mille: &[u64] = if self.is_large {
            &[3, 10, 30, 100, 300]
        } else {
            &[
                1, 2, 3, 5, 10, 20, 30, 50, 70, 100, 150, 200, 300, 500, 700, 1000,
            ]
        };
        let budgets = per_mille
            .iter()
            .map(|&share| (u128::from(self.suite.total_cost()) * u128::from(share) / 1000) as u64)
            .dedup()
            .collect_vec();
        budgets
            .into_par_iter()
            .with_max_len(1)
            .filter_map(|budget| self.solve(budget, 1))
            .filter(|solved| solved.lines > 0)
            .collect()
    }

    /// The lines that an order has covered at each of `times`.
    fn curve(&self, order: &[usize], times: &[f64]) -> Vec<f64> {
        let (problem, mut worth, mut order) = (
            &self.suite.problem,
            Worth::of_first_hits(&self.suite.problem),
            order.iter().peekable(),
        );
        let (mut spent, mut lines) = (0, 0);
        let at = |&time: &f64| {
            while let Some(&test) =
                order.next_if(|&&test| (spent + problem.columns[test].cost) as f64 <= time + 0.5)
            {
                (spent, lines) = (
                    spent + problem.columns[test].cost,
                    lines + worth.take(test) as u64,
                );
            }
            self.percent(lines)
        };
        times.iter().map(at).collect()
    }

    pub fn coverage_over_time(&self, solved: &[Solved]) -> Chart {
        let (problem, total) = (&self.suite.problem, self.suite.total_cost() as f64);
        let ((unit, size), first) = (self.unit(total as u64), (total / 1500.0).max(1.0));
        let times = (0..=CURVE_POINTS)
            .map(|step| first * (total / first).powf(f64::from(step) / f64::from(CURVE_POINTS)))
            .collect_vec();
        let tests = [Status::Forced, Status::Free].map(|status| problem.with_status(status));
        let of_solver = |solver| {
            self.curve(
                &solve::order(
                    problem,
                    &[],
                    &[&tests[0], &tests[1]],
                    &Default::default(),
                    solver,
                ),
                &times,
            )
        };
        let at_random = |seed| {
            let mut order = tests.concat();
            fastrand::Rng::with_seed(seed).shuffle(&mut order);
            self.curve(&order, &times)
        };
        let tries = if self.is_large { 4 } else { 20 };
        let ((greedy, simple), random) = rayon::join(
            || rayon::join(|| of_solver(Solver::Greedy), || of_solver(Solver::Simple)),
            || {
                (0..tries)
                    .into_par_iter()
                    .map(at_random)
                    .collect::<Vec<_>>()
            },
        );
        let random = (0..times.len())
            .map(|at| random.iter().map(|curve| curve[at]).sum::<f64>() / tries as f64)
            .collect();
        let along = |curve: Vec<f64>| {
            times
                .iter()
                .map(|time| time / size)
                .zip(curve)
                .collect_vec()
        };
        let at_budgets = |lines: fn(&Solved) -> u64| {
            solved
                .iter()
                .map(|solved| (solved.budget as f64 / size, self.percent(lines(solved))))
                .collect_vec()
        };
        let all = vec![
            series("best", Look::Dots, at_budgets(|solved| solved.lines)),
            series(
                "bound: nothing does better",
                Look::Crosses,
                at_budgets(|solved| solved.bound),
            ),
            series("greedy order", Look::Solid, along(greedy)),
            series("simple order", Look::Dashed, along(simple)),
            series(
                format!("random order, mean of {tries}"),
                Look::Dotted,
                along(random),
            ),
        ];
        Chart::new(
            &Axis::log(&format!("Time ({unit})"), first / size..total / size),
            &lines_axis("Lines covered (%)"),
            all,
            FULL,
        )
    }

    pub fn sharing(&self, sharing: &Sharing, threshold: u32) -> Chart {
        let (all, most) = (
            sharing.lines_up_to(u32::MAX) as f64,
            f64::from(sharing.quantile(100).max(threshold)),
        );
        let steps = sharing
            .cumulative()
            .map(|(tests, lines)| (f64::from(tests), 100.0 * lines as f64 / all));
        let steps = steps.coalesce(|kept, next| {
            if next.0 < kept.0 * 1.02 && next.0 < most {
                Ok(kept)
            } else {
                Err((kept, next))
            }
        });
        let corners = [(1.0, 0.0)]
            .into_iter()
            .chain(steps)
            .tuple_windows()
            .flat_map(|(before, now)| [(now.0, before.1), now]);
        let all = vec![
            series("lines hit by at most that many tests", Look::Solid, corners),
            series(
                format!("threshold: {threshold}"),
                Look::Dashed,
                [0.0, 100.0].map(|height| (f64::from(threshold), height)),
            ),
        ];
        Chart::new(
            &Axis::log("Tests that hit a line", 1.0..most).whole(),
            &lines_axis("Lines (%)"),
            all,
            HALF,
        )
    }

    pub fn coverage_over_shards(&self, budget: u64) -> Chart {
        let counts: &[usize] = if self.is_large {
            &[1, 4, 16]
        } else {
            &[1, 2, 4, 8, 16, 32]
        };
        let points: Vec<_> = counts
            .par_iter()
            .with_max_len(1)
            .filter_map(|&shards| {
                Some((
                    shards as f64,
                    self.percent(self.solve(budget, shards)?.lines),
                ))
            })
            .collect();
        let all = vec![
            series(
                format!("best, with {} for each shard", self.suite.spell(budget)),
                Look::Dots,
                points.clone(),
            ),
            series("", Look::Dotted, points),
        ];
        Chart::new(
            &Axis::log("Shards", 1.0..counts[counts.len() - 1] as f64).whole(),
            &lines_axis("Lines covered (%)"),
            all,
            HALF,
        )
    }

    /// Bars that count from `first`.
    fn bars(&self, title: &str, first: f64, costs: &[u64]) -> Chart {
        let most = costs.iter().copied().max().unwrap_or(1);
        let (unit, size) = self.unit(most);
        let bars = series(
            "",
            Look::Bars,
            costs
                .iter()
                .zip(0..)
                .map(|(&cost, at)| (first + f64::from(at), cost as f64 / size)),
        );
        let x = Axis::linear(title, first - 0.6..first + costs.len() as f64 - 0.4).whole();
        Chart::new(
            &x,
            &Axis::linear(format!("Time ({unit})"), 0.0..most as f64 / size * 1.08),
            vec![bars],
            HALF,
        )
    }

    pub fn load(&self, plan: &Plan) -> Chart {
        let mut loads = plan.shard_times.iter().map(|time| time.0).collect_vec();
        plan.tests
            .iter()
            .filter(|_| !self.suite.has_times())
            .for_each(|test| loads[test.shard] += 1);
        self.bars("Shard", 0.0, &loads)
    }

    /// There are none with fewer than two runs.
    pub fn trends(&self) -> Option<(Chart, Vec<Trend>)> {
        let history = Some(&self.suite.index.history).filter(|history| history.runs.len() > 1)?;
        let blank = |run: &crate::index::history::RunInfo| {
            let commit = run
                .commit
                .iter()
                .flat_map(|id| id.chars().take(10))
                .collect();
            Trend {
                date: crate::report::date(run.timestamp),
                commit,
                tests: 0,
                failed: 0,
                flaky: 0,
                cost: 0,
                time: String::new(),
            }
        };
        let mut trends = history.runs.iter().map(blank).collect_vec();
        for seen in history
            .tests
            .values()
            .flat_map(|seen| seen.chunk_by(|a, b| a.run == b.run))
        {
            let (trend, outcome) = (
                &mut trends[seen[0].run as usize],
                seen.iter().map(|seen| seen.outcome).max(),
            );
            trend.tests += u64::from(outcome != Some(Outcome::Skipped));
            trend.failed += u64::from(outcome == Some(Outcome::Failed));
            trend.flaky += u64::from(outcome == Some(Outcome::Flaky));
            trend.cost += if self.suite.has_times() {
                History::time(seen).unwrap_or_default().0
            } else {
                1
            };
        }
        trends
            .iter_mut()
            .for_each(|trend| trend.time = self.suite.spell(trend.cost));
        Some((
            self.bars(
                "Run, the oldest first",
                1.0,
                &trends.iter().map(|trend| trend.cost).collect_vec(),
            ),
            trends,
        ))
    }
}
