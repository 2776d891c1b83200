//! Local search in any core.
//!
//! The search itself knows nothing of ties. So the set-ups, and all else that columns need, are
//! settled first, as the start has them. What is left is a core without ties.

use std::cmp::Reverse;

use fastrand::Rng;
use foldhash::HashSet;
use itertools::Itertools;

use super::choice::Choice;
use super::core::Core;
use super::goal::{Aim, Found, Goal};
use super::local::{self, Outcome};
use crate::queue::sort_key;

/// Each choice of set-ups gets this many passes over its core.
const PASSES: u64 = 40;

/// Searches from the columns of `start`, for about `most_work`.
pub(super) fn improve(
    core: &Core,
    aim: Aim,
    start: &[usize],
    seed: u64,
    most_work: u64,
) -> Outcome {
    if core.ties.is_empty() {
        return local::improve(core, aim, start, seed, most_work);
    }

    let is_wanted = wanted(core, start);
    let mut choices = core.open_choices();
    for need in &core.ties.needs {
        let needed = need.needed as usize;
        choices[needed] = if is_wanted[needed] {
            Choice::Take
        } else {
            Choice::Leave
        };
    }

    let work = 4 * core.size();
    let Some(untied) = core.after(choices, aim.capacity) else {
        return Outcome { best: None, work };
    };
    let ids: HashSet<usize> = start
        .iter()
        .map(|&column| core.columns[column].id)
        .collect();
    let start = untied.columns_with(&ids);
    let most_work = most_work / core.size() * untied.size();
    let mut outcome = local::improve(&untied, aim, &start, seed, most_work);
    outcome.work += work;
    outcome
}

/// Tries one choice of set-ups after another, for about `most_work`: the relaxation's, rounded at
/// random, or those of the best solution with a small change. Returns the best that meets the aim.
pub(super) fn swap_setups(
    core: &Core,
    mut aim: Aim,
    best: &Found,
    seed: u64,
    most_work: u64,
) -> Option<Found> {
    let mut rng = Rng::with_seed(seed);
    let mut current = core.columns_left_of(best);
    let mut better = None;
    let mut work = 0;
    for trial in 0.. {
        let start = match trial % 4 {
            0 => rounded_at_random(core, aim, &mut rng),
            1 if trial == 1 => current.clone(),
            _ => with_other_setups(core, &current, &mut rng),
        };
        let outcome = improve(core, aim, &start, rng.u64(..), PASSES * core.size());
        work += outcome.work;

        if let Some(found) = outcome.best {
            let next_aim = core.goal.aim_beyond(&found);
            current = core.columns_left_of(&found);
            better = Some(found);
            let Some(next_aim) = next_aim else { break };
            aim = next_aim;
        }
        if work >= most_work {
            break;
        }
    }
    better
}

/// The columns with the largest shares, give or take a little, that cost what the relaxation spends.
fn rounded_at_random(core: &Core, aim: Aim, rng: &mut Rng) -> Vec<usize> {
    let spent = core
        .columns
        .iter()
        .map(|column| column.cost as f64 * column.share);
    let mut room = (spent.sum::<f64>() as u64).min(aim.capacity.saturating_sub(core.base.cost));

    let noise = 0.5 * rng.f64();
    let columns = core.columns.iter();
    let mut likely = columns
        .positions(|column| column.share > 0.01)
        .collect_vec();
    likely.sort_by_cached_key(|&at| Reverse(sort_key(core.columns[at].share + noise * rng.f64())));

    let needs_of = core.ties.needs_of(core.columns.len());
    let mut is_taken = vec![false; core.columns.len()];
    for column in likely {
        let needs = needs_of[column].iter().map(|&needed| needed as usize);
        let lot = needs
            .chain([column])
            .filter(|&at| !is_taken[at])
            .collect_vec();
        let cost: u64 = lot.iter().map(|&at| core.columns[at].cost).sum();
        if cost <= room {
            room -= cost;
            for at in lot {
                is_taken[at] = true;
            }
        }
    }
    is_taken.iter().positions(|&is| is).collect()
}

/// The `current` columns without one of their set-ups, or with another, or both. The relaxation
/// says which are likely to be wrong.
fn with_other_setups(core: &Core, current: &[usize], rng: &mut Rng) -> Vec<usize> {
    let mut is_taken = vec![false; core.columns.len()];
    for &column in current {
        is_taken[column] = true;
    }
    let needed = core.ties.needed_among(core.columns.len());
    let (open, closed): (Vec<usize>, Vec<usize>) = needed
        .iter()
        .positions(|&is| is)
        .partition(|&at| is_taken[at]);

    let mut most_wrong = |setups: &[usize], share_now: f64| {
        let wrongness = setups.iter().map(|&setup| {
            let distance = (core.columns[setup].share - share_now).abs();
            (sort_key((distance + 0.05) * rng.f64().powi(3)), setup)
        });
        wrongness.max().map(|(_, setup)| setup)
    };
    let closing = most_wrong(&open, 1.0);
    let opening = most_wrong(&closed, 0.0);

    let change = rng.u8(..4);
    if let Some(closing) = closing.filter(|_| change != 0) {
        is_taken[closing] = false;
        for need in core
            .ties
            .needs
            .iter()
            .filter(|need| need.needed as usize == closing)
        {
            is_taken[need.column as usize] = false;
        }
    }
    if let Some(opening) = opening.filter(|_| change != 1) {
        is_taken[opening] = true;
    }
    is_taken.iter().positions(|&is| is).collect()
}

/// For each column, whether it is in `start`, a cover lacks it, or one of those needs it.
fn wanted(core: &Core, start: &[usize]) -> Vec<bool> {
    let mut is_wanted = vec![false; core.columns.len()];
    for &column in start {
        is_wanted[column] = true;
    }
    core.ties.mark_needs(&mut is_wanted);
    if core.goal != Goal::Cover {
        return is_wanted;
    }

    let needs_of = core.ties.needs_of(core.columns.len());
    for (row, columns) in core.rows.iter().zip(core.columns_of.iter()) {
        let columns = columns.iter().map(|&column| column as usize);
        let is_at_hand = |&column: &usize| {
            needs_of[column]
                .iter()
                .all(|&needed| is_wanted[needed as usize])
        };
        let (at_hand, mut others): (Vec<usize>, Vec<usize>) = columns.partition(is_at_hand);
        let lacking = (row.demand as usize).saturating_sub(at_hand.len());
        if lacking > 0 {
            others.sort_by_key(|&column| sort_key(1.0 - core.columns[column].share));
            for &needed in others
                .iter()
                .take(lacking)
                .flat_map(|&column| &needs_of[column])
            {
                is_wanted[needed as usize] = true;
            }
        }
    }
    core.ties.mark_needs(&mut is_wanted);
    is_wanted
}
