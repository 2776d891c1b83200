//! Finds good prices, by the method of multipliers on the linear relaxation.
//!
//! Each row, and the budget, is a spring that pulls the harder the more it is violated. A sweep
//! moves each column's share in turn to where the springs balance, and then takes their pull as
//! the new prices. This only has to be quick and usually right: [`Proof`] makes a valid bound of
//! whatever it finds.

use super::core::Core;
use super::goal::{Aim, Goal};
use super::proof::Proof;

/// The sweeps of a batch. The bound is looked at after each batch.
const SWEEPS: u64 = 8;

/// When to stop looking for better prices.
#[derive(Clone, Copy)]
pub(super) struct Patience {
    pub most_batches: u64,
    /// How many batches in a row may bring next to nothing.
    pub idle_batches: u64,
}

/// Starts the prices from a solution: a row that it leaves short is dear, and one that it covers
/// amply is free.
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
    let mut idle_batches = 0;
    let scales = row_scales(core);
    *work += 3 * core.size();
    for _ in 0..patience.most_batches {
        if best.slack(aim) < 0 || idle_batches >= patience.idle_batches {
            break;
        }
        if core.rate <= 0.0 {
            core.rate = best.rate();
        }
        run_batch(core, aim, &scales);
        *work += (2 * SWEEPS + 4) * core.size();

        let proof = Proof::new(core, aim);
        if proof.slack(aim) < best.slack(aim) / 100 * 97 {
            idle_batches = 0;
        } else {
            idle_batches += 1;
        }
        if proof.slack(aim) < best.slack(aim) {
            best = proof;
        }
    }
    best
}

/// `f64::min`, without the care for NaN that makes it slow.
#[inline]
fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

/// For each row, the least that a column pays for each of its rows.
fn row_scales(core: &Core) -> Vec<f64> {
    let cost_per_row: Vec<f64> = core
        .rows_of
        .iter()
        .zip(&core.columns)
        .map(|(rows, column)| column.cost as f64 / rows.len() as f64)
        .collect();
    let mut scales = Vec::with_capacity(core.rows.len());
    for columns in core.columns_of.iter() {
        let costs = columns.iter().map(|&column| cost_per_row[column as usize]);
        scales.push(costs.fold(f64::MAX, lesser));
    }
    scales
}

/// For each row, its demand less the shares of its columns.
fn shortfalls(core: &Core) -> Vec<f64> {
    let mut shortfalls: Vec<f64> = core.rows.iter().map(|row| row.demand.into()).collect();
    for (rows, column) in core.rows_of.iter().zip(&core.columns) {
        if column.share > 0.0 {
            for &row in rows {
                shortfalls[row as usize] -= column.share;
            }
        }
    }
    shortfalls
}

#[derive(Clone, Copy)]
struct Spring {
    /// The price, plus the stiffness times the violation.
    pull: f64,
    /// The highest price.
    limit: f64,
    stiffness: f64,
}

impl Spring {
    #[inline]
    fn price(&self) -> f64 {
        let pull = if self.pull > 0.0 { self.pull } else { 0.0 };
        lesser(pull, self.limit)
    }

    /// Takes the present pull as the new `price`, and keeps the violation's part of the pull.
    #[inline]
    fn reprice(&mut self, price: &mut f64) {
        let new = self.price();
        self.pull += new - *price;
        *price = new;
    }
}

fn row_springs(core: &Core, scales: &[f64]) -> Vec<Spring> {
    let rows = core.rows.iter().zip(shortfalls(core)).zip(scales);
    let springs = rows.map(|((row, shortfall), scale)| {
        let limit = if core.goal == Goal::Cover {
            f64::MAX
        } else {
            row.weight as f64
        };
        // Prices differ by orders of magnitude, so each row's step follows its own.
        let stiffness = row.price + (core.rate * scale).clamp(1e-6f64.min(limit), limit);
        Spring {
            pull: row.price + stiffness * shortfall,
            limit,
            stiffness,
        }
    });
    springs.collect()
}

/// A cover has no budget, so its price of cost stays as it is.
fn budget_spring(core: &Core, aim: Aim) -> Spring {
    let room = (aim.capacity - core.base.cost) as f64;
    let spent: f64 = core
        .columns
        .iter()
        .map(|column| column.cost as f64 * column.share)
        .sum();
    let taken: f64 = core.columns.iter().map(|column| column.share).sum();
    let stiffness = if core.goal == Goal::Cover {
        0.0
    } else {
        core.rate * taken.max(1.0).sqrt() / room.max(1.0)
    };
    Spring {
        pull: core.rate + stiffness * (spent - room),
        limit: f64::MAX,
        stiffness,
    }
}

/// For each column, how far a unit of margin moves its share: the stiffer its springs, the less.
fn step_sizes(core: &Core, springs: &[Spring], budget: Spring) -> Vec<f64> {
    let steps = core
        .rows_of
        .iter()
        .zip(&core.columns)
        .map(|(rows, column)| {
            let of_rows: f64 = rows
                .iter()
                .map(|&row| springs[row as usize].stiffness)
                .sum();
            let of_budget = budget.stiffness * column.cost as f64 * column.cost as f64;
            1.0 / (of_rows + of_budget + 0.1 * column.profit as f64)
        });
    steps.collect()
}

/// The sum of the prices of these rows. Two running sums let the processor add side by side.
#[inline]
fn price_of(rows: &[u32], springs: &[Spring]) -> f64 {
    let (pairs, odd) = rows.as_chunks::<2>();
    let mut first_sum = 0.0;
    let mut second_sum = odd
        .first()
        .map_or(0.0, |&row| springs[row as usize].price());
    for &[first, second] in pairs {
        first_sum += springs[first as usize].price();
        second_sum += springs[second as usize].price();
    }
    first_sum + second_sum
}

fn run_batch(core: &mut Core, aim: Aim, scales: &[f64]) {
    let mut springs = row_springs(core, scales);
    let mut budget = budget_spring(core, aim);
    let steps = step_sizes(core, &springs, budget);
    for _ in 0..SWEEPS {
        for ((rows, column), step) in core.rows_of.iter().zip(&mut core.columns).zip(&steps) {
            let margin = price_of(rows, &springs) + column.profit as f64
                - budget.price() * column.cost as f64;
            let share = (column.share + margin * step).clamp(0.0, 1.0);
            let change = share - column.share;
            if change == 0.0 {
                continue;
            }
            column.share = share;
            budget.pull += budget.stiffness * change * column.cost as f64;
            for &row in rows {
                let spring = &mut springs[row as usize];
                spring.pull -= spring.stiffness * change;
            }
        }

        for (spring, row) in springs.iter_mut().zip(&mut core.rows) {
            spring.reprice(&mut row.price);
        }
        budget.reprice(&mut core.rate);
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
