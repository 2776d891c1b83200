//! Repairs the rows of an array that is too large to count its combinations.

use itertools::Itertools;

use super::allowed::{Allowed, Draft};
use super::logic::Cell;
use super::model::Model;

/// The parameters of the constraints that a whole row breaks, and those tied to them.
pub(super) fn broken(model: &Model, allowed: &Allowed, row: &[Cell]) -> Vec<usize> {
    let broken = model
        .constraints
        .iter()
        .filter(|constraint| constraint.expr.holds(row) == Some(false));
    allowed.tied_to(broken.flat_map(|constraint| constraint.expr.parameters()))
}

/// Rows that break no constraint, and that together have every allowed combination of up to `strength` cells of `row`.
pub(super) fn split(
    allowed: &mut Allowed,
    row: &[Cell],
    broken: &[usize],
    strength: usize,
) -> Vec<Vec<Cell>> {
    let mut drafts: Vec<Draft> = Vec::new();
    for size in (1..=strength.min(broken.len())).rev() {
        for cells in broken
            .iter()
            .map(|&parameter| (parameter, row[parameter]))
            .combinations(size)
        {
            let has_it = |cells_of: &[Cell]| cells.iter().all(|&(at, cell)| cells_of[at] == cell);
            if drafts.iter().any(|draft| has_it(&draft.cells)) || !allowed.allows(&cells) {
                continue;
            }
            if !drafts.iter_mut().any(|draft| allowed.set(draft, &cells)) {
                drafts.push(allowed.blank());
                drafts.last_mut().map(|draft| allowed.set(draft, &cells));
            }
        }
    }
    if drafts.is_empty() {
        drafts.push(allowed.blank());
    }
    let whole = |draft: Draft| {
        let mut repaired = row.to_vec();
        broken
            .iter()
            .for_each(|&parameter| repaired[parameter] = draft.completed[parameter]);
        repaired
    };
    drafts.into_iter().map(whole).collect()
}
