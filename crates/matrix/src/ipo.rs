//! The in-parameter-order greedy: add a parameter to every row, then add rows for what is still missing.

use std::cmp::Reverse;

use itertools::Itertools;

use super::allowed::{Allowed, Draft};
use super::logic::{Cell, FREE};
use super::space::Space;

struct Growth<'a, 'm> {
    space: &'a Space,
    allowed: &'a mut Allowed<'m>,
    missing: Vec<bool>,
    rows: Vec<Draft>,
}

/// Extends `rows` until they have every allowed combination that is `missing`.
pub(super) fn grow(
    space: &Space,
    allowed: &mut Allowed,
    missing: Vec<bool>,
    rows: Vec<Draft>,
) -> Vec<Draft> {
    let mut ending_in = vec![Vec::new(); space.sizes.len()];
    for set in space
        .sets()
        .filter(|&set| missing[space.combinations(set)].contains(&true))
    {
        ending_in[usize::from(*space.members(set).last().expect("no set is empty"))]
            .push(set as u32);
    }
    let mut growth = Growth {
        space,
        allowed,
        missing,
        rows,
    };
    let mut is_named = vec![false; space.sizes.len()];
    for parameter in (0..space.sizes.len()).sorted_by_key(|&parameter| space.rank(parameter)) {
        let sets = &ending_in[parameter];
        is_named.fill(false);
        sets.iter()
            .flat_map(|&set| space.members(set as usize))
            .for_each(|&at| is_named[usize::from(at)] = true);
        growth.widen(parameter, sets);
        growth.lengthen(sets, &is_named.iter().positions(|&is| is).collect_vec());
    }
    growth.rows
}

impl Growth<'_, '_> {
    /// Gives each row the value that covers the most, or leaves its cell free where none covers anything.
    fn widen(&mut self, parameter: usize, sets: &[u32]) {
        for row in 0..self.rows.len() {
            if self.rows[row].cells[parameter] != FREE {
                self.mark(row, sets);
            }
        }
        let size = self.space.sizes[parameter];
        let (mut firsts, mut gains, mut uses) = (Vec::new(), vec![0u32; size], vec![0u32; size]);
        for draft in self
            .rows
            .iter_mut()
            .filter(|draft| draft.cells[parameter] == FREE)
        {
            // The parameter is the last of each set, so its values' combinations follow one another.
            draft.cells[parameter] = 0;
            firsts.clear();
            firsts.extend(
                sets.iter()
                    .filter_map(|&set| self.space.find(set as usize, &draft.cells)),
            );
            draft.cells[parameter] = FREE;
            gains.fill(0);
            for &first in &firsts {
                gains
                    .iter_mut()
                    .zip(&self.missing[first..first + size])
                    .for_each(|(gain, &is)| *gain += u32::from(is));
            }
            while let Some(value) = (0..size)
                .filter(|&v| gains[v] > 0)
                .min_by_key(|&v| (Reverse(gains[v]), uses[v]))
            {
                if self.allowed.set(draft, &[(parameter, value as Cell)]) {
                    uses[value] += 1;
                    firsts
                        .iter()
                        .for_each(|first| self.missing[first + value] = false);
                    break;
                }
                gains[value] = 0;
            }
        }
    }

    /// Puts each missing combination into the first row that has room for it.
    fn lengthen(&mut self, sets: &[u32], parameters: &[usize]) {
        let has_room = |draft: &Draft| {
            parameters
                .iter()
                .any(|&parameter| draft.cells[parameter] == FREE)
        };
        let mut open = self.rows.iter().positions(has_room).collect_vec();
        let mut cells = Vec::new();
        for set in sets.iter().map(|&set| set as usize) {
            // Within one set, a row that has taken a combination has no room for another.
            let mut candidates = None;
            for combination in self.space.combinations(set) {
                if !self.missing[combination] {
                    continue;
                }
                self.space.decode(set, combination, &mut cells);
                if !self.allowed.allows(&cells) {
                    continue;
                }
                let candidates = candidates.get_or_insert_with(|| {
                    open.retain(|&row| has_room(&self.rows[row]));
                    open.iter()
                        .copied()
                        .filter(|&row| self.space.find(set, &self.rows[row].cells).is_none())
                        .collect_vec()
                });
                let found = candidates.iter().position(|&row| {
                    let draft = &mut self.rows[row];
                    cells
                        .iter()
                        .all(|&(at, cell)| draft.cells[at] == cell || draft.cells[at] == FREE)
                        && self.allowed.set(draft, &cells)
                });
                let row = found.map(|at| candidates.remove(at)).unwrap_or_else(|| {
                    let mut draft = self.allowed.blank();
                    self.allowed.set(&mut draft, &cells);
                    open.push(self.rows.len());
                    self.rows.push(draft);
                    self.rows.len() - 1
                });
                self.mark(row, sets);
            }
        }
    }

    fn mark(&mut self, row: usize, sets: &[u32]) {
        let found = sets
            .iter()
            .filter_map(|&set| self.space.find(set as usize, &self.rows[row].cells));
        found.for_each(|combination| self.missing[combination] = false);
    }
}
