//! Reduces a core, and searches what is left: a cover part by part, and anything else as a whole.

use rayon::prelude::*;

use super::core::Core;
use super::goal::{Aim, Found, Goal};
use super::nearby;
use super::rounds::{Answer, improve_and_bound};

/// An aim that every cover meets.
const ANY_COST: Aim = Aim {
    capacity: u64::MAX >> 2,
    needed: 0,
};

/// Improves on `best`, with `effort` times the usual work.
pub(super) fn search(core: Core, best: Found, effort: f64) -> Answer {
    let goal = core.goal;
    let Some(core) = reduced_to_beat(&core, &best) else {
        return Answer {
            bound: goal.score(&best),
            best,
        };
    };
    if goal != Goal::Cover {
        return improve_and_bound(core, best, effort);
    }

    let mut answer = cover_by_parts(&core, effort);
    answer.bound = answer.bound.min(best.cost.into());
    if answer.best.cost >= best.cost {
        answer.best = best;
    }
    answer
}

/// There is no core if that already shows that nothing beats `best`.
fn reduced_to_beat(core: &Core, best: &Found) -> Option<Core> {
    let aim = core.goal.aim_beyond(best)?;
    core.within(aim.capacity)?.reduced(aim.capacity, &mut 0)
}

fn cover_by_parts(core: &Core, effort: f64) -> Answer {
    let parts = core.parts();
    let even_share = 1.0 / parts.len() as f64;
    let answers: Vec<Answer> = parts
        .into_par_iter()
        .map(|part| {
            let share = (part.size() as f64 / core.size() as f64).max(even_share);
            let first = first_cover(&part);
            improve_and_bound(part, first, effort * share)
        })
        .collect();

    let mut whole = Answer {
        best: Found::clone(&core.base),
        bound: core.base.cost.into(),
    };
    for part in answers {
        whole.best.columns.extend(part.best.columns);
        whole.best.cost += part.best.cost;
        whole.bound += part.bound;
    }
    whole
}

/// A quick cover, by local search from all the columns.
fn first_cover(part: &Core) -> Found {
    let all = Vec::from_iter(0..part.columns.len());
    let outcome = nearby::improve(part, ANY_COST, &all, 0, 20 * part.size());
    outcome.best.expect("all its columns cover a part")
}
