//! The Lagrangian bound. Any prices give a valid one, and it is worked out in whole numbers, so that neither a poor
//! search for prices nor rounding can put it on the wrong side.
//!
//! With a price `u` of at most its weight `w` on each row, and a rate `r` for cost, every solution within the capacity has
//! `value <= sum((w - u) * demand) + r * capacity + sum over its columns of (profit + their rows' prices - r * cost)`.
//! A cover is the case of `w = 0` and `r = 1`, with no limit on `u`.

use super::core::{Aim, Choice, Core, Goal};

/// Prices count in units of 2^-48.
const ONE: i128 = 1 << 48;
/// With this, no sum comes near 2^127.
const HIGHEST_PRICE: f64 = (1u64 << 50) as f64;

#[derive(Clone)]
pub(super) struct Proof {
    /// The right side above, with only the columns that add to it, and less `r * capacity`.
    ceiling: i128,
    rate: i128,
    /// What each column adds to the right side.
    pub margins: Vec<i128>,
}

fn fixed(price: f64) -> i128 {
    // Two steps keep the conversion in the processor.
    let price = price.clamp(0.0, HIGHEST_PRICE);
    let whole = price as i64;
    i128::from(whole) * ONE + i128::from(((price - whole as f64) * ONE as f64) as i64)
}

fn float(fixed: i128) -> f64 {
    (fixed >> 48) as i64 as f64 + (fixed & (ONE - 1)) as i64 as f64 / ONE as f64
}

impl Proof {
    /// The bound from the core's present prices.
    pub fn new(core: &Core, aim: Aim) -> Self {
        let limit = |weight: u64| {
            if core.goal == Goal::Cover {
                i128::MAX
            } else {
                i128::from(weight) * ONE
            }
        };
        let prices: Vec<i128> = core
            .rows
            .iter()
            .map(|row| fixed(row.price).min(limit(row.weight)))
            .collect();
        let worth = core
            .rows_of
            .iter()
            .zip(&core.columns)
            .map(|(rows, column)| {
                i128::from(column.profit) * ONE
                    + rows.iter().map(|&row| prices[row as usize]).sum::<i128>()
            });
        let mut margins: Vec<i128> = worth.collect();
        let rate = if core.goal == Goal::Cover {
            ONE
        } else {
            best_rate(core, &margins, aim.capacity - core.base.cost)
        };
        margins
            .iter_mut()
            .zip(&core.columns)
            .for_each(|(margin, column)| *margin -= rate * i128::from(column.cost));
        let unpriced =
            core.rows.iter().zip(prices).map(|(row, price)| {
                (i128::from(row.weight) * ONE - price) * i128::from(row.demand)
            });
        let base = i128::from(core.base.value) * ONE - rate * i128::from(core.base.cost);
        Self {
            ceiling: base
                + unpriced.sum::<i128>()
                + margins.iter().map(|&margin| margin.max(0)).sum::<i128>(),
            rate,
            margins,
        }
    }

    pub fn rate(&self) -> f64 {
        float(self.rate)
    }

    /// By how much the right side exceeds what the aim needs. Below 0, no solution meets the aim.
    pub fn slack(&self, aim: Aim) -> i128 {
        self.ceiling + self.rate * i128::from(aim.capacity) - i128::from(aim.needed) * ONE
    }

    /// No solution that meets the aim has a lower score.
    pub fn bound(&self, goal: Goal, aim: Aim) -> i128 {
        match goal {
            Goal::Budget(_) => -(i128::from(aim.needed) + self.slack(aim).div_euclid(ONE)),
            _ => self
                .slack(aim)
                .checked_div_euclid(self.rate)
                .map_or(0, |saved| i128::from(aim.capacity) - saved)
                .max(0),
        }
    }

    /// Decides each column that would use up more than the slack if it went the other way.
    pub fn choices(&self, aim: Aim) -> Vec<Choice> {
        let slack = self.slack(aim);
        let choose = |&margin: &i128| match margin {
            _ if margin > slack => Choice::Take,
            _ if -margin > slack => Choice::Leave,
            _ => Choice::Open,
        };
        self.margins.iter().map(choose).collect()
    }
}

/// The worth for its cost of the first column that does not fit, when the best go first.
fn best_rate(core: &Core, worth: &[i128], mut room: u64) -> i128 {
    let rates = worth
        .iter()
        .zip(&core.columns)
        .map(|(&worth, column)| (float(worth) / column.cost as f64, column.cost));
    let mut rates: Vec<(u64, u64)> = rates.map(|(rate, cost)| (!rate.to_bits(), cost)).collect();
    let mut rest = &mut rates[..];
    while !rest.is_empty() {
        let (better, &mut (rate, cost), worse) = rest.select_nth_unstable(rest.len() / 2);
        let used: u64 = better.iter().map(|&(_, cost)| cost).sum();
        if used > room {
            rest = better;
        } else if used + cost > room {
            // The product of the rate and any cost must stay far from overflow too.
            let all_costs =
                core.base.cost + core.columns.iter().map(|column| column.cost).sum::<u64>();
            return fixed(f64::from_bits(!rate).min(HIGHEST_PRICE * 1e6 / all_costs as f64));
        } else {
            (rest, room) = (worse, room - used - cost);
        }
    }
    0
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    fn priced(mut core: Core, prices: &[f64]) -> Core {
        core.rows
            .iter_mut()
            .zip(prices)
            .for_each(|(row, &price)| row.price = price);
        core
    }

    #[test]
    fn prices_become_whole_numbers_and_come_back() {
        assert_eq!(
            [5.25, -1.0, f64::INFINITY].map(fixed),
            [21 * ONE / 4, 0, (1 << 50) * ONE]
        );
        assert_eq!(float(21 * ONE / 4), 5.25);
    }

    #[test]
    fn a_knapsack_is_bounded_by_its_fractional_filling() {
        let columns = [(2, [0]), (4, [1]), (4, [2]), (5, [3])];
        // A price above the weight counts as the weight.
        let core = priced(
            Core::sample(
                Goal::Budget(8),
                &[(20, 1), (16, 1), (10, 1), (1, 1)],
                &columns,
            ),
            &[99.0; 4],
        );
        let aim = Aim {
            capacity: 8,
            needed: 35,
        };
        let proof = Proof::new(&core, aim);
        assert_eq!(
            (proof.rate(), proof.bound(core.goal, aim)),
            (2.5, -(20 + 16 + 5))
        );
        // The slack is 6: leaving column 0 loses 15, leaving column 1 loses 6, and taking column 3 loses 11.5.
        assert!(proof.choices(aim) == [Choice::Take, Choice::Open, Choice::Open, Choice::Leave]);
    }

    #[test]
    fn the_bound_of_a_cover_rounds_up() {
        let triangle = Core::sample(
            Goal::Cover,
            &[(0, 1); 3],
            &[(3, [0, 1]), (3, [1, 2]), (3, [0, 2])],
        );
        let aim = Aim {
            capacity: 9,
            needed: 0,
        };
        let bound =
            |price| Proof::new(&priced(triangle.clone(), &[price; 3]), aim).bound(Goal::Cover, aim);
        assert_eq!([0.0, 1.0, 1.5, 2.0, 9.0].map(bound), [0, 3, 5, 3, 0]);
    }

    #[test]
    fn the_rate_is_that_of_the_first_column_that_does_not_fit() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20 {
            let core = Core::random(&mut rng, Goal::Budget(0), [1, 15], 1);
            let rates = (0..15).map(|_| rng.i128(1..99) << 25).collect_vec();
            let worth = rates
                .iter()
                .zip(&core.columns)
                .map(|(rate, it)| rate * i128::from(it.cost) * ONE)
                .collect_vec();
            let best_first = rates
                .iter()
                .zip(&core.columns)
                .sorted_by_key(|(rate, _)| -**rate);
            let by_room = best_first
                .flat_map(|(rate, column)| vec![rate * ONE; column.cost as usize])
                .chain([0]);
            by_room
                .zip(0..)
                .for_each(|(rate, room)| assert_eq!(best_rate(&core, &worth, room), rate));
        }
    }

    #[test]
    fn the_highest_rate_with_the_highest_cost_does_not_overflow() {
        let core = Core::sample(
            Goal::Budget(0),
            &[(1 << 50, 1)],
            &[(1, [0]), (1 << 60, [0])],
        );
        let aim = Aim {
            capacity: 0,
            needed: 0,
        };
        assert!(Proof::new(&priced(core, &[HIGHEST_PRICE]), aim).slack(aim) >= 0);
    }
}
