//! The columns that must share a bucket.

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::problem::Problem;
use crate::question::Placement;
use crate::sets::Sets;

/// Columns that are tied by a group or a need.
pub(super) struct Item {
    /// Their cost, with the set-ups that no other item uses.
    pub size: u64,
    pub columns: Vec<usize>,
    /// The set-ups that they share with other items, in rising order.
    pub setups: Vec<usize>,
    pub first_bucket: usize,
}

/// The items, the largest first.
pub(super) fn items_of(problem: &Problem, start: &[Placement]) -> Vec<Item> {
    let mut sorted = start.to_vec();
    sorted.sort_unstable();
    let mut sets = tied_sets(problem, &sorted);

    let mut items: Vec<Item> = Vec::new();
    let mut item_of_leader = vec![None; problem.columns.len()];
    for Placement { column, bucket } in sorted {
        let item = *item_of_leader[sets.leader_of(column)].get_or_insert(items.len());
        if item == items.len() {
            items.push(Item {
                size: 0,
                columns: Vec::new(),
                setups: Vec::new(),
                first_bucket: bucket,
            });
        }
        items[item].size += problem.columns[column].cost;
        items[item].columns.push(column);
        items[item].setups.extend(&problem.columns[column].setups);
    }

    add_own_setups(problem, &mut items);
    items.sort_by_key(|item| Reverse(item.size));
    items
}

fn tied_sets(problem: &Problem, taken: &[Placement]) -> Sets {
    let mut sets = Sets::new(problem.columns.len());
    let mut first_of_group = HashMap::default();
    for &Placement { column, .. } in taken {
        let own = &problem.columns[column];
        if let Some(group) = own.group {
            sets.unite(column, *first_of_group.entry(group).or_insert(column));
        }
        for &needed in &own.needs {
            sets.unite(column, needed);
        }
    }
    sets
}

/// Moves each set-up that only one item uses into that item's size.
fn add_own_setups(problem: &Problem, items: &mut [Item]) {
    let mut users = vec![0; problem.setups.len()];
    for item in items.iter_mut() {
        item.setups.retain(|&setup| problem.setups[setup] > 0);
        item.setups.sort_unstable();
        item.setups.dedup();
        for &setup in &item.setups {
            users[setup] += 1;
        }
    }
    for item in items {
        for own in item.setups.extract_if(.., |setup| users[*setup] == 1) {
            item.size += problem.setups[own];
        }
    }
}
