//! A limit on the number of dear set-ups.
//!
//! Where the capacity holds 4.9 set-ups, the relaxation would take 4.9, and its bound would be far
//! off. No solution has more than 4.

use itertools::Itertools;

use super::core::Core;
use super::goal::{Aim, Goal};

#[derive(Default)]
pub(super) struct Quota {
    /// The set-ups that cost at least half as much as the dearest.
    pub setups: Vec<u32>,
    /// How many of them fit beside any other column.
    pub most: u64,
}

impl Quota {
    pub fn of(core: &Core, aim: Aim) -> Self {
        if core.ties.is_empty() || core.goal == Goal::Cover {
            return Self::default();
        }
        let cost = |&column: &u32| core.columns[column as usize].cost;
        let adds_nothing = |&column: &u32| {
            core.rows_of[column as usize].is_empty() && core.columns[column as usize].profit == 0
        };
        let (mut setups, others): (Vec<u32>, Vec<u32>) =
            (0..core.columns.len() as u32).partition(adds_nothing);
        let dearest = setups.iter().map(cost).max().unwrap_or(0);
        setups.retain(|setup| 2 * cost(setup) >= dearest);

        // Set-ups alone add nothing, so a solution that needs them has room for another column.
        let cheapest_other = others.iter().map(cost).min().unwrap_or(0);
        let mut room = (aim.capacity - core.base.cost).saturating_sub(cheapest_other);
        let mut most = 0;
        for cost in setups.iter().map(cost).sorted_unstable() {
            let Some(rest) = room.checked_sub(cost) else {
                break;
            };
            room = rest;
            most += 1;
        }
        Self { setups, most }
    }
}
