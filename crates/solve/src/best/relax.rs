//! Finds good prices, by solving the linear relaxation roughly.
//!
//! This only has to be quick and usually right: [`Proof`] makes a valid bound of whatever it finds.

use super::core::Core;
use super::goal::{Aim, Goal};
use super::lifted::Lifted;
use super::proof::Proof;
use super::springs::{Machine, SWEEPS, Spring, lesser};

/// When to stop looking for better prices.
#[derive(Clone, Copy)]
pub(super) struct Patience {
    pub most_batches: u64,
    /// How many batches in a row may bring next to nothing.
    pub idle_batches: u64,
    /// Whether the shares are to guide local search. At a node, only the bound matters.
    pub is_at_root: bool,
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
    let mut lifted = (!core.ties.is_empty()).then(|| Lifted::new(core, aim));
    *work += 3 * core.size();
    for _ in 0..patience.most_batches {
        if best.slack(aim) < 0 || idle_batches >= patience.idle_batches {
            break;
        }
        if core.rate <= 0.0 {
            core.rate = best.rate();
        }
        let capacity = if patience.is_at_root {
            capacity_at_root(core, aim, &best)
        } else {
            aim.capacity
        };
        run_batch(core, lifted.as_mut(), capacity, &scales);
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

/// The capacity that the relaxation of the whole core should fill.
///
/// For a target, the aim's is that of the best solution so far. With ties, that may be far too much,
/// and local search cannot close set-ups by itself. So the relaxation stays near its own bound.
fn capacity_at_root(core: &Core, aim: Aim, proof: &Proof) -> u64 {
    if core.ties.is_empty() || !matches!(core.goal, Goal::Target(_)) {
        return aim.capacity;
    }
    let bound = (proof.bound(core.goal, aim) as u64).clamp(core.base.cost, aim.capacity);
    bound + (aim.capacity - bound) / 8
}

/// For each row, the least that a column pays for each of its rows.
fn row_scales(core: &Core) -> Vec<f64> {
    let cost_per_row: Vec<f64> = core
        .rows_of
        .iter()
        .zip(&core.columns)
        .map(|(rows, column)| column.cost.max(1) as f64 / rows.len() as f64)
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

fn row_springs(core: &Core, scales: &[f64], shortfalls: &[f64]) -> Vec<Spring> {
    let rows = core.rows.iter().zip(shortfalls).zip(scales);
    let springs = rows.map(|((row, &shortfall), scale)| {
        let limit = if core.goal == Goal::Cover {
            f64::MAX
        } else {
            row.weight as f64
        };
        // Prices differ by orders of magnitude, so each row's step follows its own.
        let stiffness = row.price + (core.rate * scale).clamp(1e-6f64.min(limit), limit);
        Spring::new(row.price, limit, stiffness, shortfall)
    });
    springs.collect()
}

/// A cover has no budget, so its price of cost stays as it is.
fn budget_spring(core: &Core, capacity: u64) -> Spring {
    let room = (capacity - core.base.cost) as f64;
    let spent: f64 = core
        .columns
        .iter()
        .map(|column| column.cost as f64 * column.share)
        .sum();
    let taken: f64 = core.columns.iter().map(|column| column.share).sum();
    // Set-ups follow the rate with a lag, so a strong spring would make it swing.
    let strength = if core.ties.is_empty() {
        taken.max(1.0).sqrt()
    } else {
        2.0
    };
    let stiffness = if core.goal == Goal::Cover {
        0.0
    } else {
        core.rate * strength / room.max(1.0)
    };
    Spring::new(core.rate, f64::MAX, stiffness, spent - room)
}

fn run_batch(core: &mut Core, lifted: Option<&mut Lifted>, capacity: u64, scales: &[f64]) {
    let budget = budget_spring(core, capacity);
    if let Some(lifted) = lifted {
        let shortfalls = lifted.shortfalls();
        let springs = row_springs(core, scales, &shortfalls);
        lifted.run_batch(core, springs, &shortfalls, budget);
        return;
    }

    let mut prices: Vec<f64> = core.rows.iter().map(|row| row.price).collect();
    let machine = Machine {
        springs: row_springs(core, scales, &shortfalls(core)),
        columns: &mut core.columns,
        helps: &core.rows_of,
        burdens: None,
        budget,
    };
    machine.run(&mut prices, &mut core.rate);
    for (row, price) in core.rows.iter_mut().zip(prices) {
        row.price = price;
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    const PATIENT: Patience = Patience {
        most_batches: 25,
        idle_batches: 25,
        is_at_root: false,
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
