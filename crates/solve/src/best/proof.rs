//! The Lagrangian bound. Any prices give a valid one, and it is worked out in whole numbers, so that
//! neither a poor search for prices nor rounding can put it on the wrong side.
//!
//! With a price `u` of at most its weight `w` on each row, and a rate `r` for cost, every solution
//! within the capacity has
//!
//! ```text
//! value <= sum((w - u) * demand) + r * capacity + sum of its columns' margins
//! margin = profit + the prices of its rows - r * cost
//! ```
//!
//! A cover is the case of `w = 0` and `r = 1`, with no limit on `u`.
//!
//! Ties move margin between columns. A column may pay any price to one that it needs, since
//! it is never taken without that. And a part of a row's price may go to the set-up of a cell
//! instead of to each member, since the row counts once however many members cover it. The
//! quota of dear set-ups has a price like the capacity.

use std::cmp::Reverse;

use super::choice::Choice;
use super::core::Core;
use super::goal::{Aim, Goal};
use super::quota::Quota;
use crate::queue::sort_key;

/// Prices count in units of 2^-48.
const FRACTION_BITS: u32 = 48;
const ONE: i128 = 1 << FRACTION_BITS;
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

/// A price in units. Two steps of 64 bits keep the conversion in the processor.
fn fixed(price: f64) -> i128 {
    let price = price.clamp(0.0, HIGHEST_PRICE);
    let whole = price as i64;
    let fraction = ((price - whole as f64) * ONE as f64) as i64;
    i128::from(whole) * ONE + i128::from(fraction)
}

fn float(fixed: i128) -> f64 {
    let whole = (fixed >> FRACTION_BITS) as i64;
    let fraction = (fixed & (ONE - 1)) as i64;
    whole as f64 + fraction as f64 / ONE as f64
}

/// A whole number in units.
fn units(number: u64) -> i128 {
    i128::from(number) * ONE
}

impl Proof {
    /// The bound from the core's present prices.
    pub fn new(core: &Core, aim: Aim) -> Self {
        let is_cover = core.goal == Goal::Cover;
        let mut ceiling = units(core.base.value);

        let mut prices = Vec::with_capacity(core.rows.len());
        for row in &core.rows {
            let limit = if is_cover {
                i128::MAX
            } else {
                units(row.weight)
            };
            let price = fixed(row.price).min(limit);
            ceiling += (units(row.weight) - price) * i128::from(row.demand);
            prices.push(price);
        }

        let mut margins = Vec::with_capacity(core.columns.len());
        for (rows, column) in core.rows_of.iter().zip(&core.columns) {
            let of_rows: i128 = rows.iter().map(|&row| prices[row as usize]).sum();
            margins.push(units(column.profit) + of_rows);
        }

        move_margins(core, &prices, &mut margins);
        let quota = Quota::of(core, aim);
        let quota_price = fixed(core.ties.quota_price);
        ceiling += quota_price * i128::from(quota.most);
        for setup in quota.setups {
            margins[setup as usize] -= quota_price;
        }

        let rate = if is_cover {
            ONE
        } else {
            best_rate(core, &margins, aim.capacity - core.base.cost)
        };
        ceiling -= rate * i128::from(core.base.cost);
        for (margin, column) in margins.iter_mut().zip(&core.columns) {
            *margin -= rate * i128::from(column.cost);
            ceiling += (*margin).max(0);
        }
        Self {
            ceiling,
            rate,
            margins,
        }
    }

    pub fn rate(&self) -> f64 {
        float(self.rate)
    }

    /// By how much the right side exceeds what the aim needs. Below 0, no solution meets the aim.
    pub fn slack(&self, aim: Aim) -> i128 {
        self.ceiling + self.rate * i128::from(aim.capacity) - units(aim.needed)
    }

    /// No solution that meets the aim has a lower score.
    pub fn bound(&self, goal: Goal, aim: Aim) -> i128 {
        let slack = self.slack(aim);
        if goal.is_budget() {
            let most_value = i128::from(aim.needed) + slack.div_euclid(ONE);
            return -most_value;
        }
        // Each unit of cost that is saved takes the rate off the slack.
        let Some(most_saved) = slack.checked_div_euclid(self.rate) else {
            return 0;
        };
        (i128::from(aim.capacity) - most_saved).max(0)
    }

    /// Decides each column that would use up more than the slack if it went the other way.
    pub fn choices(&self, aim: Aim) -> Vec<Choice> {
        let slack = self.slack(aim);
        let choices = self.margins.iter().map(|&margin| {
            if margin > slack {
                Choice::Take
            } else if -margin > slack {
                Choice::Leave
            } else {
                Choice::Open
            }
        });
        choices.collect()
    }
}

fn move_margins(core: &Core, prices: &[i128], margins: &mut [i128]) {
    let ties = &core.ties;
    for need in &ties.needs {
        let price = fixed(need.price);
        margins[need.column as usize] -= price;
        margins[need.needed as usize] += price;
    }
    for (cell, members) in ties.cells.iter().zip(ties.members.iter()) {
        let whole = prices[cell.row as usize];
        let part = fixed(float(whole) * cell.split).min(whole);
        margins[cell.setup as usize] += part;
        for &member in members {
            margins[member as usize] -= part;
        }
    }
}

/// These sort from the most worth for its cost to the least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rated {
    rate: Reverse<u64>,
    cost: u64,
}

/// The rate that gives the lowest bound: the worth for its cost of the first column that does not
/// fit, when the best go first. Splitting at the median finds it without a sort.
fn best_rate(core: &Core, worth: &[i128], mut room: u64) -> i128 {
    let mut rated = Vec::with_capacity(worth.len());
    for (&worth, column) in worth.iter().zip(&core.columns) {
        let rate = Reverse(sort_key(float(worth.max(0)) / column.cost.max(1) as f64));
        rated.push(Rated {
            rate,
            cost: column.cost,
        });
    }

    let mut rest = &mut rated[..];
    while !rest.is_empty() {
        let (better, &mut middle, worse) = rest.select_nth_unstable(rest.len() / 2);
        let used: u64 = better.iter().map(|column| column.cost).sum();
        if used > room {
            rest = better;
        } else if used + middle.cost <= room {
            room -= used + middle.cost;
            rest = worse;
        } else {
            let Reverse(rate) = middle.rate;
            return fixed(f64::from_bits(rate).min(highest_rate(core)));
        }
    }
    0
}

/// The product of the rate and any cost must stay far from overflow too.
fn highest_rate(core: &Core) -> f64 {
    let open_cost: u64 = core.columns.iter().map(|column| column.cost).sum();
    HIGHEST_PRICE * 1e6 / (core.base.cost + open_cost).max(1) as f64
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
