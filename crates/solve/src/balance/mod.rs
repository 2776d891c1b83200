//! Spreads columns over buckets so that the last one finishes as early as possible.

mod families;
mod items;
mod layout;
mod spread;

use crate::problem::Problem;
use crate::question::{Bucket, Placement};

/// Moves columns between buckets to even out their times. Columns stay with their group and with
/// what they need, and each bucket pays for the set-ups of its columns.
///
/// If the start fits the capacities, so does the result. No bucket is left empty while another has
/// two columns that may part.
pub fn balance(problem: &Problem, start: &[Placement], buckets: &[Bucket]) -> Vec<Placement> {
    if buckets.len() == 1 {
        return start.to_vec();
    }
    let items = items::items_of(problem, start);
    let members = if items.iter().all(|item| item.setups.is_empty()) {
        spread::spread(&items, buckets)
    } else {
        families::spread(&items, &problem.setups, buckets)
    };

    let mut placements = Vec::new();
    for (bucket, members) in members.iter().enumerate() {
        for &column in members.iter().flat_map(|&item| &items[item].columns) {
            placements.push(Placement { column, bucket });
        }
    }
    placements
}
