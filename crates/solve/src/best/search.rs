//! Runs local search beside branch and bound, in rounds of counted work, until the best is proved or the work is used up.

use foldhash::HashSet;
use itertools::Itertools;
use rayon::prelude::*;

use super::core::{Aim, Choice, Core, Found, Goal};
use super::local;
use super::proof::Proof;
use super::relax::{Patience, start_prices};
use super::tree::{Tree, tighten};

/// A unit of work is about one look at an entry of the matrix.
const FIRST_ROUND: u64 = 1 << 20;
/// The work allowed where the answer is known to be very near the best, and where it may be far from it.
const LEAST_WORK: f64 = 6e7;
const MOST_WORK: f64 = 1.5e9;
/// The gaps between which the allowance grows from the one to the other.
const NARROW_GAP: f64 = 0.005;
const WIDE_GAP: f64 = 0.03;
/// Past this gap the tree will prove nothing, and a second local search takes its place.
const HOPELESS_GAP: f64 = 0.1;
/// How many spare columns local search gets for each row of a cover. The second search trusts the margins less.
const BREADTH: usize = 6;
const WIDE_BREADTH: usize = 24;

/// The best solution found, and a score that none can beat.
pub(super) struct Answer {
    pub best: Found,
    pub bound: i128,
}

/// Improves on `best`, with `effort` times the usual work.
pub(super) fn search(core: Core, best: Found, effort: f64) -> Answer {
    let goal = core.goal;
    let reduced = goal.aim(best.cost, best.value).and_then(|aim| {
        core.after(core.open_choices(), aim.capacity)?
            .reduced(aim.capacity, &mut 0)
    });
    let Some(core) = reduced else {
        return Answer {
            bound: goal.score(&best),
            best,
        };
    };
    if goal != Goal::Cover {
        return rounds(core, best, effort);
    }
    let parts = core.parts();
    let even_share = 1.0 / parts.len() as f64;
    let solve_part = |part: Core| {
        let share = (part.size() as f64 / core.size() as f64).max(even_share);
        let any_cost = Aim {
            capacity: u64::MAX >> 2,
            needed: 0,
        };
        let first = local::improve(&part, any_cost, 0..part.columns.len(), 0, 20 * part.size()).0;
        rounds(
            part,
            first.expect("all its columns cover a part"),
            effort * share,
        )
    };
    let mut whole = Answer {
        best: Found::clone(&core.base),
        bound: core.base.cost.into(),
    };
    for part in parts.into_par_iter().map(solve_part).collect::<Vec<_>>() {
        whole.best.columns.extend(part.best.columns);
        whole.best.cost += part.best.cost;
        whole.bound += part.bound;
    }
    Answer {
        bound: whole.bound.min(best.cost.into()),
        best: if whole.best.cost < best.cost {
            whole.best
        } else {
            best
        },
    }
}

fn members(core: &Core, found: &Found) -> Vec<usize> {
    let ids: HashSet<usize> = found.columns.iter().copied().collect();
    core.columns
        .iter()
        .positions(|column| ids.contains(&column.id))
        .collect()
}

fn rounds(mut core: Core, mut best: Found, effort: f64) -> Answer {
    let bound = rounds_until_proof(&mut core, &mut best, effort);
    let score = core.goal.score(&best);
    Answer {
        bound: bound.map_or(score, |bound| bound.min(score)),
        best,
    }
}

/// Returns a bound on the solutions that are better than `best`, unless there are none.
fn rounds_until_proof(core: &mut Core, best: &mut Found, effort: f64) -> Option<i128> {
    let goal = core.goal;
    let aim_of = |best: &Found| goal.aim(best.cost, best.value);
    members(core, best)
        .into_iter()
        .for_each(|column| core.columns[column].share = 1.0);
    *core = core.after(core.open_choices(), aim_of(best)?.capacity)?;
    start_prices(core, aim_of(best)?);

    let (mut work, mut round_work, mut bound) = (
        0,
        FIRST_ROUND.clamp(4 * core.size(), 100 * core.size()),
        i128::MIN,
    );
    let mut tree: Option<(Tree, u64)> = None;
    for round in 0.. {
        let aim = aim_of(best)?;
        let patience = Patience {
            most_batches: (round_work / (40 * core.size())).clamp(4, 100),
            idle_batches: 4,
        };
        let proof;
        (*core, proof) = tighten(
            core.after(core.open_choices(), aim.capacity)?,
            aim,
            patience,
            &mut work,
        )?;
        bound = bound.max(proof.bound(goal, aim));
        let gap = |bound: i128, best: &Found| {
            (goal.score(best) - bound) as f64 / goal.score(best).abs().max(1) as f64
        };

        // A tree is worth starting again once the core is much smaller than the one that it grew from.
        let (tree, _) = match &mut tree {
            Some((_, size)) if core.size() * 2 > *size => tree.as_mut()?,
            stale => stale.insert((Tree::new(core.clone(), bound), core.size())),
        };
        let look_nearby = |seed: u64, breadth: usize| {
            let core = &promising(core, &proof, aim, breadth)?;
            let rounded = || {
                core.columns
                    .iter()
                    .positions(|column| column.share > 0.5)
                    .collect()
            };
            let start = if seed.is_multiple_of(4) {
                rounded()
            } else {
                members(core, best)
            };
            local::improve(core, aim, start.into_iter(), seed, round_work).0
        };
        let branch = || {
            if gap(bound, best) > HOPELESS_GAP && core.columns.len() > 100 {
                return look_nearby(2 * round + 1, WIDE_BREADTH);
            }
            let mut found = best.clone();
            tree.advance(&mut found, round_work);
            Some(found)
        };
        let (nearby, branched) = rayon::join(|| look_nearby(2 * round, BREADTH), branch);
        for found in [nearby, branched].into_iter().flatten() {
            if goal.score(&found) < goal.score(best) {
                *best = found;
            }
        }
        bound = bound.max(tree.bound()?);
        work += round_work;
        let width = ((gap(bound, best) - NARROW_GAP) / (WIDE_GAP - NARROW_GAP)).clamp(0.0, 1.0);
        let allowed = (effort * (LEAST_WORK + (MOST_WORK - LEAST_WORK) * width)) as u64;
        if bound >= goal.score(best) || work >= allowed && round >= 2 {
            break;
        }
        round_work = (round_work * 3 / 2).min(allowed.saturating_sub(work).max(FIRST_ROUND));
    }
    Some(bound)
}

/// The part of the core in which local search does best: of a cover, each row's columns with the best margins.
fn promising(core: &Core, proof: &Proof, aim: Aim, breadth: usize) -> Option<Core> {
    let mut choices = proof.choices(aim);
    if core.goal == Goal::Cover {
        let mut is_kept = vec![false; core.columns.len()];
        for (row, columns) in core.rows.iter().zip(core.columns_of.iter()) {
            let best = columns
                .iter()
                .k_largest_by_key(row.demand as usize + breadth, |&&column| {
                    proof.margins[column as usize]
                });
            best.for_each(|&column| is_kept[column as usize] = true);
        }
        choices
            .iter_mut()
            .zip(is_kept)
            .filter(|(choice, is_kept)| !is_kept && **choice == Choice::Open)
            .for_each(|(choice, _)| *choice = Choice::Leave);
    }
    core.after(choices, aim.capacity)
}
