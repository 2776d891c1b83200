//! Constraints as clauses of a SAT solver.

use batsat::{BasicSolver, Lit, SolverInterface, lbool};
use foldhash::HashMap;

use super::logic::{Cell, Expr};

/// One variable for each value of each parameter that a constraint names.
#[derive(Default)]
pub(super) struct Sat {
    solver: BasicSolver,
    values: HashMap<usize, Vec<Lit>>,
}

impl Sat {
    pub fn require(&mut self, expr: &Expr) {
        match expr {
            Expr::All(parts) => parts.iter().for_each(|part| self.require(part)),
            Expr::Any(parts) => {
                let clause = parts.iter().map(|part| self.literal(part)).collect();
                self.add(clause);
            }
            Expr::AtMostOne(parts) => {
                let literals: Vec<Lit> = parts.iter().map(|part| self.literal(part)).collect();
                self.at_most_one(&literals);
            }
            _ => {
                let literal = self.literal(expr);
                self.add(vec![literal]);
            }
        }
    }

    /// Whether some row has these cells and meets the constraints. [`Sat::value`] then reads that row.
    pub fn solve(&mut self, cells: impl Iterator<Item = (usize, Cell)>) -> bool {
        let assumed: Vec<Lit> = cells
            .map(|(parameter, cell)| self.values[&parameter][usize::from(cell)])
            .collect();
        self.solver.solve_limited(&assumed) == lbool::TRUE
    }

    pub fn value(&self, parameter: usize) -> Cell {
        let is_taken = |literal: &Lit| self.solver.value_lit(*literal) == lbool::TRUE;
        self.values[&parameter]
            .iter()
            .position(is_taken)
            .expect("each parameter has a value") as Cell
    }

    /// Of conditions that cannot all hold, some that cannot either, and of which none can be spared.
    pub fn conflict(exprs: &[&Expr]) -> Vec<usize> {
        let mut sat = Self::default();
        let literals: Vec<Lit> = exprs.iter().map(|expr| sat.literal(expr)).collect();
        let mut needed: Vec<usize> = (0..exprs.len()).collect();
        for spared in (0..exprs.len()).rev() {
            let rest: Vec<Lit> = needed
                .iter()
                .filter(|&&at| at != spared)
                .map(|&at| literals[at])
                .collect();
            if sat.solver.solve_limited(&rest) == lbool::FALSE {
                needed.retain(|&at| at != spared);
            }
        }
        needed
    }

    /// A literal that is true exactly where the condition holds.
    fn literal(&mut self, expr: &Expr) -> Lit {
        match expr {
            Expr::In(parameter, marked) => {
                let values = self.values_of(*parameter, marked.len());
                let those = |side: bool| {
                    values
                        .iter()
                        .zip(marked)
                        .filter(|(_, is)| **is == side)
                        .map(|(v, _)| *v)
                        .collect()
                };
                let (inside, outside): (Vec<Lit>, Vec<Lit>) = (those(true), those(false));
                if inside.len() <= outside.len() {
                    self.any(inside)
                } else {
                    !self.any(outside)
                }
            }
            Expr::Not(inner) => !self.literal(inner),
            Expr::Any(parts) => {
                let literals = parts.iter().map(|part| self.literal(part)).collect();
                self.any(literals)
            }
            Expr::All(parts) => {
                let literals = parts.iter().map(|part| !self.literal(part)).collect();
                !self.any(literals)
            }
            Expr::AtMostOne(parts) => {
                let (mut earlier, mut clashes) = (self.any(Vec::new()), Vec::new());
                for part in parts {
                    let literal = self.literal(part);
                    clashes.push(!self.any(vec![!earlier, !literal]));
                    earlier = self.any(vec![earlier, literal]);
                }
                !self.any(clashes)
            }
        }
    }

    fn values_of(&mut self, parameter: usize, size: usize) -> Vec<Lit> {
        if !self.values.contains_key(&parameter) {
            let values: Vec<Lit> = (0..size).map(|_| self.fresh()).collect();
            self.add(values.clone());
            self.at_most_one(&values);
            self.values.insert(parameter, values);
        }
        self.values[&parameter].clone()
    }

    fn any(&mut self, mut literals: Vec<Lit>) -> Lit {
        if let [only] = literals[..] {
            return only;
        }
        let any = self.fresh();
        literals
            .iter()
            .for_each(|&literal| self.add(vec![!literal, any]));
        literals.push(!any);
        self.add(literals);
        any
    }

    /// Pairs within small groups, and the groups against each other, so that the clauses stay few.
    fn at_most_one(&mut self, literals: &[Lit]) {
        const GROUP: usize = 8;
        for group in literals.chunks(GROUP) {
            for (at, &first) in group.iter().enumerate() {
                group[..at]
                    .iter()
                    .for_each(|&second| self.add(vec![!first, !second]));
            }
        }
        if literals.len() > GROUP {
            let groups: Vec<Lit> = literals
                .chunks(GROUP)
                .map(|group| self.any(group.to_vec()))
                .collect();
            self.at_most_one(&groups);
        }
    }

    fn fresh(&mut self) -> Lit {
        Lit::new(self.solver.new_var_default(), true)
    }

    fn add(&mut self, mut clause: Vec<Lit>) {
        self.solver.add_clause_reuse(&mut clause);
    }
}
