//! The method of multipliers, on a linear programme with shares from 0 to 1.
//!
//! Each constraint, and the budget, is a spring that pulls the harder the more it is violated. A
//! sweep moves each column's share in turn to where the springs balance, and then takes their pull
//! as the new prices.

use super::core::CoreColumn;
use super::lists::Lists;

/// The sweeps of a batch. The bound is looked at after each batch.
pub(super) const SWEEPS: u64 = 8;

/// `f64::min`, without the care for NaN that makes it slow.
#[inline]
pub(super) fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

#[derive(Clone, Copy)]
pub(super) struct Spring {
    /// The price, plus the stiffness times the violation.
    pull: f64,
    /// The highest price.
    limit: f64,
    pub stiffness: f64,
}

impl Spring {
    pub fn new(price: f64, limit: f64, stiffness: f64, violation: f64) -> Self {
        Self {
            pull: price + stiffness * violation,
            limit,
            stiffness,
        }
    }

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

/// A linear programme, with the springs of its constraints.
pub(super) struct Machine<'a> {
    pub columns: &'a mut [CoreColumn],
    /// For each column, the constraints that it helps to meet.
    pub helps: &'a Lists,
    /// For each column, the constraints that it counts against, if there are any.
    pub burdens: Option<&'a Lists>,
    pub springs: Vec<Spring>,
    pub budget: Spring,
}

impl Machine<'_> {
    /// Runs a batch of sweeps, which improve the shares, the `prices` and the `rate` for cost.
    pub fn run(mut self, prices: &mut [f64], rate: &mut f64) {
        let steps = self.step_sizes();
        for _ in 0..SWEEPS {
            self.sweep(&steps);
            for (spring, price) in self.springs.iter_mut().zip(&mut *prices) {
                spring.reprice(price);
            }
            self.budget.reprice(rate);
        }
    }

    /// For each column, how far a unit of margin moves its share: the stiffer its springs, the less.
    fn step_sizes(&self) -> Vec<f64> {
        let mut steps = Vec::with_capacity(self.columns.len());
        for (at, column) in self.columns.iter().enumerate() {
            let burdens = self.burdens.map_or(&[][..], |burdens| &burdens[at]);
            let springs = self.helps[at].iter().chain(burdens);
            let of_rows: f64 = springs
                .map(|&row| self.springs[row as usize].stiffness)
                .sum();
            let of_budget = self.budget.stiffness * column.cost as f64 * column.cost as f64;
            steps.push(1.0 / (of_rows + of_budget + 0.1 * column.profit as f64));
        }
        steps
    }

    fn sweep(&mut self, steps: &[f64]) {
        let springs = &mut self.springs[..];
        let budget = &mut self.budget;
        let columns = self.helps.iter().zip(&mut *self.columns).zip(steps);
        for (at, ((helps, column), step)) in columns.enumerate() {
            let burdens = self.burdens.map_or(&[][..], |burdens| &burdens[at]);
            let mut margin = price_of(helps, springs) + column.profit as f64
                - budget.price() * column.cost as f64;
            for &row in burdens {
                margin -= springs[row as usize].price();
            }

            let share = (column.share + margin * step).clamp(0.0, 1.0);
            let change = share - column.share;
            if change == 0.0 {
                continue;
            }
            column.share = share;
            budget.pull += budget.stiffness * change * column.cost as f64;
            for &row in helps {
                let spring = &mut springs[row as usize];
                spring.pull -= spring.stiffness * change;
            }
            for &row in burdens {
                let spring = &mut springs[row as usize];
                spring.pull += spring.stiffness * change;
            }
        }
    }
}
