//! Finds good prices, by the method of multipliers on the linear relaxation, one column at a time.
//!
//! This only has to be quick and usually right: [`Proof`] makes a valid bound of whatever it finds.

use super::core::{Aim, Core, Goal};
use super::proof::Proof;

/// Sweeps between two looks at the bound.
const SWEEPS: u64 = 8;

#[derive(Clone, Copy)]
struct Penalty {
    /// The price, plus the stiffness times the row's shortfall.
    pull: f64,
    limit: f64,
    stiffness: f64,
}

impl Penalty {
    fn price(&self) -> f64 {
        let pull = if self.pull > 0.0 { self.pull } else { 0.0 };
        if pull < self.limit { pull } else { self.limit }
    }
}

/// When to stop looking for better prices.
#[derive(Clone, Copy)]
pub(super) struct Patience {
    pub most_batches: u64,
    /// How many batches in a row may bring next to nothing.
    pub idle_batches: u64,
}

/// Starts the prices from a solution: a row that it leaves short is dear, and one that it covers amply is free.
pub(super) fn start_prices(core: &mut Core, aim: Aim) {
    let shortfalls = shortfalls(core);
    for (row, shortfall) in core.rows.iter_mut().zip(shortfalls) {
        row.price = row.weight as f64 * (0.5 + shortfall / 2.0).clamp(0.0, 1.0);
    }
    core.rate = Proof::new(core, aim).rate();
}

/// Improves the core's prices and shares, and returns the best bound that it met.
pub(super) fn relax(core: &mut Core, aim: Aim, patience: Patience, work: &mut u64) -> Proof {
    let mut best = Proof::new(core, aim);
    let mut idle = 0;
    let scales = row_scales(core);
    *work += 3 * core.size();
    for _ in 0..patience.most_batches {
        if best.slack(aim) < 0 || idle >= patience.idle_batches {
            break;
        }
        core.rate = if core.rate > 0.0 {
            core.rate
        } else {
            best.rate()
        };
        sweep(core, aim, &scales);
        *work += (2 * SWEEPS + 4) * core.size();
        let proof = Proof::new(core, aim);
        idle = if proof.slack(aim) < best.slack(aim) / 100 * 97 {
            0
        } else {
            idle + 1
        };
        if proof.slack(aim) < best.slack(aim) {
            best = proof;
        }
    }
    best
}

/// For each row, the least that a column pays for each of its rows.
fn row_scales(core: &Core) -> Vec<f64> {
    let each: Vec<f64> = core
        .rows_of
        .iter()
        .zip(&core.columns)
        .map(|(rows, column)| column.cost as f64 / rows.len() as f64)
        .collect();
    let least = |a: f64, b: f64| if a < b { a } else { b };
    core.columns_of
        .iter()
        .map(|columns| {
            columns
                .iter()
                .map(|&column| each[column as usize])
                .fold(f64::MAX, least)
        })
        .collect()
}

fn shortfalls(core: &Core) -> Vec<f64> {
    let mut shortfalls: Vec<f64> = core.rows.iter().map(|row| row.demand.into()).collect();
    for (rows, column) in core
        .rows_of
        .iter()
        .zip(&core.columns)
        .filter(|(_, column)| column.share > 0.0)
    {
        rows.iter()
            .for_each(|&row| shortfalls[row as usize] -= column.share);
    }
    shortfalls
}

fn sweep(core: &mut Core, aim: Aim, scales: &[f64]) {
    let is_cover = core.goal == Goal::Cover;

    let penalties =
        core.rows
            .iter()
            .zip(shortfalls(core))
            .zip(scales)
            .map(|((row, shortfall), scale)| {
                let limit = if is_cover {
                    f64::MAX
                } else {
                    row.weight as f64
                };
                // Prices differ by orders of magnitude, so each row's step follows its own.
                let stiffness = row.price + (core.rate * scale).clamp(1e-6f64.min(limit), limit);
                Penalty {
                    pull: row.price + stiffness * shortfall,
                    limit,
                    stiffness,
                }
            });
    let mut penalties: Vec<Penalty> = penalties.collect();
    let room = (aim.capacity - core.base.cost) as f64;
    let spent: f64 = core
        .columns
        .iter()
        .map(|column| column.cost as f64 * column.share)
        .sum();
    let taken: f64 = core.columns.iter().map(|column| column.share).sum();
    let stiffness = if is_cover {
        0.0
    } else {
        core.rate * taken.max(1.0).sqrt() / room.max(1.0)
    };
    let mut budget = Penalty {
        pull: core.rate + stiffness * (spent - room),
        limit: f64::MAX,
        stiffness,
    };
    let steps = core
        .rows_of
        .iter()
        .zip(&core.columns)
        .map(|(rows, column)| {
            let of_rows: f64 = rows
                .iter()
                .map(|&row| penalties[row as usize].stiffness)
                .sum();
            1.0 / (of_rows
                + stiffness * column.cost as f64 * column.cost as f64
                + 0.1 * column.profit as f64)
        });
    let steps: Vec<f64> = steps.collect();
    for _ in 0..SWEEPS {
        for ((rows, column), step) in core.rows_of.iter().zip(&mut core.columns).zip(&steps) {
            let (pairs, odd) = rows.as_chunks::<2>();
            let price = |row: u32| penalties[row as usize].price();
            let sums = pairs.iter().fold(
                (0.0, odd.first().map_or(0.0, |&row| price(row))),
                |sums, &[a, b]| (sums.0 + price(a), sums.1 + price(b)),
            );
            let margin =
                sums.0 + sums.1 + column.profit as f64 - budget.price() * column.cost as f64;
            let share = (column.share + margin * step).clamp(0.0, 1.0);
            let change = share - column.share;
            if change != 0.0 {
                column.share = share;
                budget.pull += budget.stiffness * change * column.cost as f64;
                for &row in rows {
                    let penalty = &mut penalties[row as usize];
                    penalty.pull -= penalty.stiffness * change;
                }
            }
        }
        let prices = core
            .rows
            .iter_mut()
            .map(|row| &mut row.price)
            .chain([&mut core.rate]);
        for (price, penalty) in prices.zip(penalties.iter_mut().chain([&mut budget])) {
            let new = penalty.price();
            penalty.pull += new - *price;
            *price = new;
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    const PATIENT: Patience = Patience {
        most_batches: 25,
        idle_batches: 25,
    };

    /// The score of the shares, once they are scaled to meet the goal. No bound is above it.
    fn fractional_score(core: &Core) -> f64 {
        let spent: f64 = core
            .columns
            .iter()
            .map(|column| column.share * column.cost as f64)
            .sum();
        let met = core
            .rows
            .iter()
            .zip(shortfalls(core))
            .map(|(row, shortfall)| (row, f64::from(row.demand) - shortfall.max(0.0)));
        let Goal::Budget(capacity) = core.goal else {
            return spent
                / met
                    .map(|(row, met)| met / f64::from(row.demand))
                    .fold(1.0, f64::min);
        };
        let profit: f64 = core
            .columns
            .iter()
            .map(|column| column.share * column.profit as f64)
            .sum();
        -(profit + met.map(|(row, met)| met * row.weight as f64).sum::<f64>())
            * (capacity as f64 / spent).min(1.0)
    }

    #[test]
    fn the_bound_and_the_shares_meet_at_the_linear_optimum() {
        for (seed, goal) in (0..15).cartesian_product([Goal::Cover, Goal::Budget(400)]) {
            let mut core = Core::random(
                &mut fastrand::Rng::with_seed(seed),
                goal,
                [90, 60],
                1 + seed as u32 % 2,
            );
            let aim = goal.aim(9999, 0).unwrap();
            start_prices(&mut core, aim);
            let bound = relax(&mut core, aim, PATIENT, &mut 0).bound(goal, aim) as f64;
            let score = fractional_score(&core);
            assert!(
                (score - bound).abs() <= 0.01 * bound.abs(),
                "seed {seed}: {bound} and {score}"
            );
        }
    }

    #[test]
    fn prices_start_from_what_a_solution_leaves_short() {
        let columns = [(1, vec![1, 2]), (1, vec![2]), (4, vec![0])];
        let mut core = Core::sample(Goal::Budget(2), &[(12, 1); 3], &columns);
        (core.columns[0].share, core.columns[1].share) = (1.0, 0.5);
        start_prices(
            &mut core,
            Aim {
                capacity: 2,
                needed: 0,
            },
        );
        assert_eq!(
            (
                core.rows.iter().map(|row| row.price).collect_vec(),
                core.rate
            ),
            (vec![12.0, 6.0, 3.0], 3.0)
        );
    }

    #[test]
    fn the_search_for_prices_ends_once_it_proves_enough_or_gains_nothing() {
        let core = Core::random(&mut fastrand::Rng::with_seed(1), Goal::Cover, [90, 60], 1);
        let work = |capacity, idle_batches| {
            let mut work = 0;
            relax(
                &mut core.clone(),
                Aim {
                    capacity,
                    needed: 0,
                },
                Patience {
                    idle_batches,
                    ..PATIENT
                },
                &mut work,
            );
            work
        };
        assert!(work(99, 25).max(work(999, 2)) * 3 < work(999, 25));
    }
}
