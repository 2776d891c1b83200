//! The machines that a plan is split over.

use ctsel_base::amount::Micros;
use ctsel_base::error::{Error, Result};
use ctsel_base::text::grouped;
use ctsel_solve as solve;
use ctsel_solve::{Bucket, Solution};

use super::suite::Suite;
use crate::plan::MOST_SHARDS;

/// How many machines there are.
#[derive(Debug, Clone, PartialEq)]
pub enum Shards {
    /// This many equal ones.
    Count(usize),
    /// One for each of these speeds, where 1 is that of the machine that measured the times.
    Speeds(Vec<f64>),
    /// The fewest equal ones that finish within this time.
    Within(Micros),
}

/// Which tests must share a machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Together {
    /// Those of one file.
    File,
    /// Those of one class, module or package.
    Class,
}

impl Suite<'_> {
    /// The machines, each of which may run for `budget`.
    pub(super) fn buckets(&self, budget: u64) -> Result<Vec<Bucket>> {
        let bucket = |speed: f64| Bucket {
            capacity: if speed == 1.0 {
                budget
            } else {
                (budget as f64 * speed) as u64
            },
            speed,
        };
        match &self.options.shards {
            Shards::Count(count @ 1..=MOST_SHARDS) => Ok(vec![bucket(1.0); *count]),
            Shards::Speeds(speeds)
                if !speeds.iter().all(|speed| (0.001..=1000.0).contains(speed)) =>
            {
                Err(Error::usage("--speeds must each be from 0.001 to 1,000"))
            }
            Shards::Speeds(speeds) if (1..=MOST_SHARDS).contains(&speeds.len()) => {
                Ok(speeds.iter().copied().map(bucket).collect())
            }
            Shards::Within(_) => Err(Error::usage(
                "--shards auto cannot go with --budget, which is the time of each of a given number of machines",
            )),
            _ => Err(Error::usage(format!(
                "--shards must be from 1 to {}",
                grouped(MOST_SHARDS as u64)
            ))),
        }
    }

    /// The machines for tests that must all run.
    pub(super) fn buckets_for(&self, solution: &Solution) -> Result<Vec<Bucket>> {
        let Shards::Within(wall) = self.options.shards else {
            return self.buckets(u64::MAX);
        };
        if !self.has_times() {
            return Err(Error::usage(
                "no test has a time, so --wall cannot be met; give the times with --results",
            ));
        }
        let machines = |count: usize| {
            vec![
                Bucket {
                    capacity: wall.0,
                    speed: 1.0
                };
                count
            ]
        };
        let fits = |count: usize| self.finish(solution, &machines(count)) <= wall.0;
        let most = solution.taken.len().clamp(1, MOST_SHARDS);
        let mut too_few = (self.problem.cost_of(&solution.columns()).div_ceil(wall.0) as usize)
            .clamp(1, most)
            - 1;
        // The answer is nearly always the first or second try, so the steps start small.
        let mut enough = too_few + 1;
        while !fits(enough) {
            if enough == most {
                let least = self.spell_exactly(self.finish(solution, &machines(most)));
                return Err(Error::usage(format!(
                    "no number of machines finishes within --wall {wall}: what cannot be split takes {least}"
                )));
            }
            (too_few, enough) = (enough, (3 * enough - 2 * too_few).min(most));
        }
        while enough - too_few > 1 {
            let middle = too_few.midpoint(enough);
            *if fits(middle) {
                &mut enough
            } else {
                &mut too_few
            } = middle;
        }
        Ok(machines(enough))
    }

    /// When the last machine finishes, if these tests are spread over them.
    pub(super) fn finish(&self, solution: &Solution, buckets: &[Bucket]) -> u64 {
        let loads = self.problem.loads(
            &solve::balance(&self.problem, &solution.taken, buckets),
            buckets.len(),
        );
        loads
            .into_iter()
            .zip(buckets)
            .map(|(load, bucket)| (load as f64 / bucket.speed).ceil() as u64)
            .max()
            .unwrap_or(0)
    }
}
