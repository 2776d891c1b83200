//! A problem's set-ups and needs, as columns and ties of its first core.

use foldhash::HashMap;

use super::core::CoreColumn;
use super::lists::GONE;
use super::ties::{Need, Ties};
use crate::problem::Problem;

/// Adds a column for each set-up that is still to be paid, and returns the ties of all.
///
/// `columns` are the problem's free ones. A set-up with a single user only makes that dearer, and
/// set-ups with the same users become one.
pub(super) fn add_setups(
    problem: &Problem,
    forced: &[usize],
    columns: &mut Vec<CoreColumn>,
) -> Ties {
    let mut users = vec![Vec::new(); problem.setups.len()];
    let mut numbers = vec![GONE; problem.columns.len()];
    for (number, column) in (0..).zip(columns.iter()) {
        numbers[column.id] = number;
        for &setup in &problem.columns[column.id].setups {
            users[setup].push(number);
        }
    }
    for &setup in forced
        .iter()
        .flat_map(|&column| &problem.columns[column].setups)
    {
        users[setup].clear();
    }

    let mut ties = Ties::default();
    for (number, column) in (0..).zip(columns.iter()) {
        // A needed column that has no number is forced.
        let needs = problem.columns[column.id].needs.iter();
        for needed in needs.map(|&needed| numbers[needed]) {
            if needed != GONE && needed != number {
                ties.needs.push(need(number, needed));
            }
        }
    }

    let mut column_of_users: HashMap<&[u32], usize> = HashMap::default();
    for (setup, (users, &cost)) in users.iter().zip(&problem.setups).enumerate() {
        if users.is_empty() || cost == 0 {
            continue;
        }
        if let [only] = users[..] {
            columns[only as usize].cost += cost;
        } else if let Some(&twin) = column_of_users.get(&users[..]) {
            columns[twin].cost += cost;
        } else {
            let needed = columns.len();
            column_of_users.insert(users, needed);
            ties.needs
                .extend(users.iter().map(|&user| need(user, needed as u32)));
            columns.push(CoreColumn {
                id: problem.columns.len() + setup,
                cost,
                profit: 0,
                share: 0.0,
            });
        }
    }

    ties.needs
        .sort_unstable_by_key(|need| (need.column, need.needed));
    ties.needs.dedup_by_key(|need| (need.column, need.needed));
    ties
}

fn need(column: u32, needed: u32) -> Need {
    Need {
        column,
        needed,
        price: 0.0,
    }
}
