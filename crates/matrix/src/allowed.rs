//! Which partial rows the constraints allow. Cheap tests come first, and the SAT solver decides what they leave open.

use std::ops::Range;

use ctsel_base::error::{Error, Result};
use ctsel_base::text::printable;
use foldhash::HashMap;
use itertools::Itertools;

use super::logic::{Cell, Expr, FREE};
use super::model::Model;
use super::sat::Sat;
use super::space::Space;

/// Parameters and their values.
pub(super) type Cells = [(usize, Cell)];

const MOST_VALUES_TRIED: usize = 12;

pub(super) struct Allowed<'a> {
    /// The constraints that name each parameter.
    naming: Vec<Vec<usize>>,
    /// Each constraint, with the parameters that it names.
    constraints: Vec<(&'a Expr, Vec<usize>)>,
    sizes: Vec<usize>,
    part_of: Vec<Option<usize>>,
    parts: Vec<Part>,
    /// A row that breaks no constraint.
    example: Vec<Cell>,
    known: HashMap<Vec<(usize, Cell)>, bool>,
    /// Grows with the time that has been spent here.
    pub work: u64,
}

/// Parameters that constraints tie together, directly or not.
#[derive(Default)]
struct Part {
    parameters: Vec<usize>,
    sat: Sat,
}

/// A partial row, with a proof that it can be completed.
#[derive(Clone)]
pub(super) struct Draft {
    pub cells: Vec<Cell>,
    pub completed: Vec<Cell>,
}

impl<'a> Allowed<'a> {
    pub fn new(model: &'a Model) -> Result<Self> {
        let count = model.parameters.len();
        let named = model
            .constraints
            .iter()
            .map(|constraint| constraint.expr.parameters())
            .collect_vec();
        let mut naming = vec![Vec::new(); count];
        for (constraint, parameters) in named.iter().enumerate() {
            parameters
                .iter()
                .for_each(|&parameter| naming[parameter].push(constraint));
        }
        let (mut part_of, mut parts, mut example) = (vec![None; count], Vec::new(), vec![0; count]);
        let mut is_added = vec![false; named.len()];
        for first in 0..named.len() {
            let (mut part, mut waiting) = (Part::default(), vec![first]);
            while let Some(constraint) = waiting.pop() {
                if !std::mem::replace(&mut is_added[constraint], true) {
                    part.sat.require(&model.constraints[constraint].expr);
                    for &parameter in &named[constraint] {
                        if part_of[parameter].replace(parts.len()).is_none() {
                            part.parameters.push(parameter);
                            waiting.extend(&naming[parameter]);
                        }
                    }
                }
            }
            if !part.sat.solve(std::iter::empty()) {
                return Err(conflict(model));
            }
            part.parameters
                .iter()
                .for_each(|&parameter| example[parameter] = part.sat.value(parameter));
            parts.extend(Some(part).filter(|part| !part.parameters.is_empty()));
        }
        let constraints = model
            .constraints
            .iter()
            .map(|constraint| &constraint.expr)
            .zip(named)
            .collect();
        Ok(Self {
            naming,
            constraints,
            sizes: model.sizes(),
            part_of,
            parts,
            example,
            known: HashMap::default(),
            work: 0,
        })
    }

    pub fn is_constrained(&self, parameter: usize) -> bool {
        self.part_of[parameter].is_some()
    }

    /// The parameters whose values may have to change with these.
    pub fn tied_to(&self, parameters: impl Iterator<Item = usize>) -> Vec<usize> {
        let parts = parameters
            .filter_map(|parameter| self.part_of[parameter])
            .sorted_unstable()
            .dedup();
        parts
            .flat_map(|part| &self.parts[part].parameters)
            .copied()
            .collect()
    }

    /// Whether no constraint on `parameter` is plainly broken. For a whole row, that is all there is to know.
    pub fn fits(&mut self, row: &[Cell], parameter: usize) -> bool {
        self.broken(row, parameter).is_none()
    }

    fn broken(&mut self, row: &[Cell], parameter: usize) -> Option<usize> {
        self.work += 6 * self.naming[parameter].len() as u64;
        self.naming[parameter]
            .iter()
            .copied()
            .find(|&constraint| self.constraints[constraint].0.holds(row) == Some(false))
    }

    /// Mends a whole row after `changes`, with at most `most` changes in all and for less than `budget`. `cost` prices
    /// a parameter, if it may change. The first way that is found stays in `row` and `changes`, and its cost is returned.
    pub fn mend(
        &mut self,
        row: &mut [Cell],
        changes: &mut Vec<(usize, Cell)>,
        most: usize,
        budget: i64,
        cost: &impl Fn(usize) -> Option<i64>,
    ) -> Option<i64> {
        let Some(broken) = changes
            .iter()
            .rev()
            .find_map(|change| self.broken(row, change.0))
        else {
            return Some(0);
        };
        if changes.len() >= most {
            return None;
        }
        let priced = self.constraints[broken]
            .1
            .iter()
            .filter_map(|&at| Some((cost(at).filter(|&price| price < budget)?, at)));
        for (price, at) in priced
            .filter(|(_, at)| changes.iter().all(|change| change.0 != *at))
            .sorted_unstable()
        {
            let (old, size) = (row[at], self.sizes[at]);
            // The values take turns at being tried first.
            let first = self.work as usize;
            for value in (0..size.min(MOST_VALUES_TRIED))
                .map(|step| ((first / 2 + step) % size) as Cell)
                .filter(|&value| value != old)
            {
                row[at] = value;
                self.work += 6;
                if self.constraints[broken].0.holds(row) == Some(true) {
                    changes.push((at, value));
                    if let Some(rest) = self.mend(row, changes, most, budget - price, cost) {
                        return Some(price + rest);
                    }
                    changes.pop();
                }
            }
            row[at] = old;
        }
        None
    }

    /// Whether some row has these cells.
    pub fn allows(&mut self, cells: &Cells) -> bool {
        let mut own = Vec::new();
        cells.iter().enumerate().all(|(at, &(parameter, _))| {
            let Some(part) = self.part_of[parameter] else {
                return true;
            };
            let is_own = |cell: &&(usize, Cell)| self.part_of[cell.0] == Some(part);
            if cells[..at].iter().any(|cell| is_own(&cell)) {
                return true;
            }
            own.clear();
            own.extend(cells[at..].iter().filter(is_own));
            self.known.get(&own).copied().unwrap_or_else(|| {
                let is_allowed = self.parts[part].sat.solve(own.iter().copied());
                self.known.insert(own.clone(), is_allowed);
                is_allowed
            })
        })
    }

    /// Takes the mark from each combination that no row can have.
    pub fn keep_allowed(&mut self, space: &Space, marks: &mut [bool]) {
        self.each_forbidden(
            space,
            space.sets(),
            marks,
            |mark| *mark,
            |mark| *mark = false,
        );
    }

    /// Calls `forbid` on the marks of those combinations that are `in_doubt` and that no row can have.
    pub fn each_forbidden<T>(
        &mut self,
        space: &Space,
        sets: Range<usize>,
        marks: &mut [T],
        in_doubt: fn(&T) -> bool,
        forbid: fn(&mut T),
    ) {
        let mut cells = Vec::new();
        for set in sets {
            if space
                .members(set)
                .iter()
                .any(|&parameter| self.is_constrained(parameter.into()))
            {
                for combination in space.combinations(set) {
                    if in_doubt(&marks[combination]) {
                        space.decode(set, combination, &mut cells);
                        if !self.allows(&cells) {
                            forbid(&mut marks[combination]);
                        }
                    }
                }
            }
        }
    }

    pub fn blank(&self) -> Draft {
        Draft {
            cells: vec![FREE; self.example.len()],
            completed: self.example.clone(),
        }
    }

    /// A draft of exactly the cells of a partial row, if they are allowed.
    pub fn draft(&mut self, row: &[Cell]) -> Option<Draft> {
        let mut draft = self.blank();
        self.set(&mut draft, &filled(row).collect_vec())
            .then_some(draft)
    }

    /// Gives the free cells of a draft the values that they have in `row`, wherever that is allowed.
    pub fn follow(
        &mut self,
        draft: &mut Draft,
        row: &[Cell],
        parameters: impl IntoIterator<Item = usize>,
    ) {
        for parameter in parameters {
            if draft.cells[parameter] == FREE {
                self.set(draft, &[(parameter, row[parameter])]);
            }
        }
    }

    /// Sets cells that are free or have these values already, if the draft can then still be completed.
    pub fn set(&mut self, draft: &mut Draft, cells: &Cells) -> bool {
        if cells
            .iter()
            .all(|&(at, cell)| self.part_of[at].is_none() || draft.completed[at] == cell)
        {
            cells
                .iter()
                .for_each(|&(at, cell)| (draft.cells[at], draft.completed[at]) = (cell, cell));
            return true;
        }
        let before = cells
            .iter()
            .map(|&(at, _)| (draft.cells[at], draft.completed[at]))
            .collect_vec();
        cells
            .iter()
            .for_each(|&(at, cell)| (draft.cells[at], draft.completed[at]) = (cell, cell));
        let broken = cells
            .iter()
            .map(|cell| cell.0)
            .filter(|&at| !self.fits(&draft.completed, at))
            .collect_vec();
        let parts = broken
            .iter()
            .filter_map(|&at| self.part_of[at])
            .sorted_unstable()
            .dedup()
            .collect_vec();
        let is_allowed = broken.iter().all(|&at| self.fits(&draft.cells, at))
            && parts.iter().all(|&part| {
                let Part { parameters, sat } = &mut self.parts[part];
                self.work += 200 + 60 * parameters.len() as u64;
                sat.solve(
                    parameters
                        .iter()
                        .map(|&at| (at, draft.cells[at]))
                        .filter(|cell| cell.1 != FREE),
                )
            });
        if is_allowed {
            for Part { parameters, sat } in parts.iter().map(|&part| &self.parts[part]) {
                parameters
                    .iter()
                    .for_each(|&at| draft.completed[at] = sat.value(at));
            }
        } else {
            cells
                .iter()
                .zip(before)
                .for_each(|(&(at, _), old)| (draft.cells[at], draft.completed[at]) = old);
        }
        is_allowed
    }
}

/// The cells of a row that have a value.
pub(super) fn filled(row: &[Cell]) -> impl Iterator<Item = (usize, Cell)> {
    row.iter()
        .copied()
        .enumerate()
        .filter(|cell| cell.1 != FREE)
}

fn conflict(model: &Model) -> Error {
    let exprs = model
        .constraints
        .iter()
        .map(|constraint| &constraint.expr)
        .collect_vec();
    let culprits = Sat::conflict(&exprs)
        .into_iter()
        .map(|at| &model.constraints[at])
        .collect_vec();
    let sources = culprits
        .iter()
        .filter_map(|constraint| constraint.source.as_ref())
        .collect_vec();
    let mut cause = "no row meets these constraints together:".to_owned();
    for (line, text) in &sources {
        cause += &format!("\n  line {line}: {}", printable(text));
    }
    if culprits
        .iter()
        .any(|constraint| matches!(constraint.expr, Expr::AtMostOne(_)))
    {
        cause += "\n  and a row has at most one negative value";
    }
    let error = model.error(cause, "loosen or remove one of them");
    match sources.first() {
        Some((line, _)) => error.at_line(*line),
        None => error,
    }
}
