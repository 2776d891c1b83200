//! The linear relaxation of a core with ties.
//!
//! It has one more column for each cell, which covers the cell's row in place of its members. And it
//! has these constraints besides the rows:
//!
//! ```text
//! cell   <= sum of its members
//! cell   <= its set-up
//! column <= each column that it needs
//! sum of the dear set-ups <= their quota
//! ```
//!
//! The constraints are numbered in this order: the rows, two for each cell, one for each need, and
//! the quota.

use super::core::{Core, CoreColumn};
use super::goal::Aim;
use super::lists::Lists;
use super::quota::Quota;
use super::springs::{Machine, Spring};

/// A need's spring is this much as stiff as its column is dear. A stiffer one would slow down the
/// set-up, which has to drag all its users along.
const NEED_STIFFNESS: f64 = 0.3;
/// No spring is softer than this, so that every step is finite.
const LEAST_STIFFNESS: f64 = 1e-6;

pub(super) struct Lifted {
    /// The core's columns, and then the cells.
    columns: Vec<CoreColumn>,
    helps: Lists,
    burdens: Lists,
    demands: Vec<f64>,
    prices: Vec<f64>,
    /// What one of the dear set-ups costs.
    quota_cost: f64,
}

impl Lifted {
    /// Starts from the core's shares and prices.
    pub fn new(core: &Core, aim: Aim) -> Self {
        let ties = &core.ties;
        let first_cell = core.columns.len() as u32;
        let mut columns = core.columns.clone();
        let mut prices: Vec<f64> = core.rows.iter().map(|row| row.price).collect();
        let mut helpers = row_helpers(core);
        let mut burdeners = Lists::default();
        for _ in &core.rows {
            burdeners.push([]);
        }

        for (number, (cell, members)) in
            (first_cell..).zip(ties.cells.iter().zip(ties.members.iter()))
        {
            let shares = members
                .iter()
                .map(|&member| core.columns[member as usize].share);
            columns.push(CoreColumn {
                id: usize::MAX,
                cost: 0,
                profit: 0,
                share: shares
                    .sum::<f64>()
                    .min(core.columns[cell.setup as usize].share),
            });

            let price = core.rows[cell.row as usize].price;
            helpers.push(members.iter().copied());
            burdeners.push([number]);
            prices.push(price * (1.0 - cell.split));
            helpers.push([cell.setup]);
            burdeners.push([number]);
            prices.push(price * cell.split);
        }
        for need in &ties.needs {
            helpers.push([need.needed]);
            burdeners.push([need.column]);
            prices.push(need.price);
        }

        let mut demands: Vec<f64> = core.rows.iter().map(|row| row.demand.into()).collect();
        demands.resize(prices.len(), 0.0);

        let quota = Quota::of(core, aim);
        helpers.push([]);
        burdeners.push(quota.setups.iter().copied());
        prices.push(ties.quota_price);
        demands.push(-(quota.most as f64));
        let dear_setup = quota
            .setups
            .first()
            .map(|&setup| core.columns[setup as usize]);

        Self {
            helps: helpers.transposed(columns.len()),
            burdens: burdeners.transposed(columns.len()),
            columns,
            demands,
            prices,
            quota_cost: dear_setup.map_or(0.0, |setup| setup.cost as f64),
        }
    }

    /// For each constraint, by how much the shares violate it.
    pub fn shortfalls(&self) -> Vec<f64> {
        let mut shortfalls = self.demands.clone();
        for (at, column) in self.columns.iter().enumerate() {
            if column.share > 0.0 {
                for &row in &self.helps[at] {
                    shortfalls[row as usize] -= column.share;
                }
                for &row in &self.burdens[at] {
                    shortfalls[row as usize] += column.share;
                }
            }
        }
        shortfalls
    }

    /// Improves the shares and prices, and hands them to the core. `springs` has those of the rows.
    pub fn run_batch(
        &mut self,
        core: &mut Core,
        mut springs: Vec<Spring>,
        shortfalls: &[f64],
        budget: Spring,
    ) {
        let mut stiffnesses = Vec::new();
        for cell in &core.ties.cells {
            // The two springs of a cell share the price of its row, and so its stiffness.
            stiffnesses.extend([springs[cell.row as usize].stiffness / 2.0; 2]);
        }
        for need in &core.ties.needs {
            let column = &core.columns[need.column as usize];
            let scale = core.rate * column.cost.max(1) as f64 + column.profit as f64;
            stiffnesses.push(need.price + NEED_STIFFNESS * scale + LEAST_STIFFNESS);
        }
        let quota_scale = core.ties.quota_price + core.rate * self.quota_cost;
        stiffnesses.push(quota_scale + LEAST_STIFFNESS);

        for stiffness in stiffnesses {
            let at = springs.len();
            springs.push(Spring::new(
                self.prices[at],
                f64::MAX,
                stiffness,
                shortfalls[at],
            ));
        }

        let machine = Machine {
            columns: &mut self.columns,
            helps: &self.helps,
            burdens: Some(&self.burdens),
            springs,
            budget,
        };
        machine.run(&mut self.prices, &mut core.rate);
        self.hand_over(core);
    }

    fn hand_over(&self, core: &mut Core) {
        let count = core.columns.len();
        core.columns.copy_from_slice(&self.columns[..count]);

        let (of_rows, of_ties) = self.prices.split_at(core.rows.len());
        let (of_cells, of_needs) = of_ties.split_at(2 * core.ties.cells.len());
        for (row, &price) in core.rows.iter_mut().zip(of_rows) {
            row.price = price;
        }
        for (cell, &[to_members, to_setup]) in
            core.ties.cells.iter_mut().zip(of_cells.as_chunks().0)
        {
            if to_members + to_setup > 0.0 {
                cell.split = to_setup / (to_members + to_setup);
            }
        }
        for (need, &price) in core.ties.needs.iter_mut().zip(of_needs) {
            need.price = price;
        }
        core.ties.quota_price = self.prices[self.prices.len() - 1];
    }
}

/// For each row, its cells and the columns that are in none of them.
fn row_helpers(core: &Core) -> Lists {
    let ties = &core.ties;
    let mut helpers = Lists::default();
    let mut is_member = vec![false; core.columns.len()];
    let mut first = 0;
    for (row, columns) in (0..).zip(core.columns_of.iter()) {
        // The cells are sorted by row.
        let later = ties.cells[first..].iter();
        let cells = first..first + later.take_while(|cell| cell.row == row).count();
        for &member in cells.clone().flat_map(|cell| &ties.members[cell]) {
            is_member[member as usize] = true;
        }

        let alone = columns.iter().copied();
        let alone = alone.filter(|&column| !std::mem::take(&mut is_member[column as usize]));
        helpers.push(alone.chain(cells.clone().map(|cell| (core.columns.len() + cell) as u32)));
        first = cells.end;
    }
    helpers
}
