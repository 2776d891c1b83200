//! Seeds faults into a query, one at a time.

mod exprs;
mod steps;

use ctsel_base::error::Result;
use ctsel_sql::Table;
use itertools::Itertools;
use steps::MOST_COLUMNS_SWAPPED;

use super::duckdb::Duck;
use super::emit::Emit;
use super::report::FaultKind::{self, *};
use super::tree::{Expr, Op, Origin, Plan, Query, Step};

pub(super) struct Fault {
    pub kind: FaultKind,
    pub place: String,
    pub change: String,
    pub query: Query,
    moves_boundary: bool,
}

/// The faults, those on boundaries first, as their rows also show most of the others.
pub(super) fn seed(query: &Query, tables: &[Table], duck: &mut Duck) -> Result<Vec<Fault>> {
    let mut faults = Vec::new();
    for fault in candidates(query) {
        // One that DuckDB refuses whatever the rows would count as caught.
        let is_valid = duck
            .rows(&format!(
                "FROM ({}) LIMIT 0",
                Emit::strict(tables).query(&fault.query)
            ))?
            .is_ok();
        faults.extend(is_valid.then_some(fault));
    }
    Ok(faults)
}

fn candidates(query: &Query) -> Vec<Fault> {
    let (mut faults, steps) = (Vec::new(), query.plan.steps());
    for plan in steps.iter().cloned() {
        let seeded = |origin: &Origin, (kind, change, step): (FaultKind, String, Step)| {
            let changed = query.plan.rewritten(&|old, new| {
                if *old == plan {
                    new.with(step.clone(), new.inputs.clone())
                } else {
                    new
                }
            });
            let query = Query {
                plan: changed,
                outputs: query.outputs.clone(),
            };
            Fault {
                kind,
                place: origin.place.to_string(),
                change: format!("`{}` {change}", origin.text),
                query,
                moves_boundary: false,
            }
        };
        let (columns, mut parts) = (
            plan.inputs.iter().flat_map(Plan::columns).collect_vec(),
            Vec::new(),
        );
        plan.step
            .exprs()
            .iter()
            .for_each(|expr| gather(expr, &mut parts));
        for part in parts
            .iter()
            .unique()
            .filter(|part| !part.origin.place.is_empty())
        {
            // In `a NOT LIKE b`, the test bears the words of its opposite.
            let is_negated = parts.iter().any(|it| {
                it.op == Op::Not && it.args[0] == *part && it.origin.text == part.origin.text
            });
            for (kind, change, variant) in exprs::moved_boundaries(part) {
                let step = plan.step.map(&mut |expr| replaced(expr, part, &variant));
                faults.push(Fault {
                    moves_boundary: true,
                    ..seeded(&part.origin, (kind, change, step))
                });
            }
            for (kind, change, variant) in exprs::variants(part, is_negated) {
                let step = plan.step.map(&mut |expr| replaced(expr, part, &variant));
                faults.push(seeded(&part.origin, (kind, change, step)));
            }
        }
        let numbers = plan
            .inputs
            .iter()
            .flat_map(Plan::steps)
            .filter_map(|it| {
                if let Step::Scan { row, .. } = &it.step {
                    Some(row.clone())
                } else {
                    None
                }
            })
            .collect_vec();
        for part in parts
            .iter()
            .unique()
            .filter(|part| columns.contains(part) && !part.origin.place.is_empty())
            .take(MOST_COLUMNS_SWAPPED)
        {
            let is_other = |other: &&Expr| {
                !numbers.contains(other) && source(other, &steps) != source(part, &steps)
            };
            let alike = columns
                .iter()
                .filter(|other| other.kind == part.kind)
                .filter(is_other);
            if let Some(other) = alike.min_by_key(|other| other.id().abs_diff(part.id())) {
                let change = "is the nearest column of its type".into();
                let step = plan.step.map(&mut |expr| replaced(expr, part, other));
                faults.push(seeded(&part.origin, (Column, change, step)));
            }
        }
        for (origin, variant) in steps::variants(&plan) {
            faults.push(seeded(&origin, variant));
        }
    }
    if let [(first, _), (second, _), ..] = &query.outputs[..] {
        let mut swapped = query.clone();
        swapped.outputs.swap(0, 1);
        let place = faults
            .last()
            .map(|fault| fault.place.clone())
            .unwrap_or_default();
        faults.push(Fault {
            kind: Swap,
            place,
            change: format!("`{first}` and `{second}` change places"),
            query: swapped,
            moves_boundary: false,
        });
    }
    faults.sort_by_key(|fault| (!fault.moves_boundary, fault.kind != Condition));
    faults
}

/// The column of which this one is just another name.
fn source<'a>(column: &'a Expr, steps: &'a [Plan]) -> &'a Expr {
    let mut definitions = steps.iter().flat_map(|plan| {
        if let Step::Extend(all) = &plan.step {
            &all[..]
        } else {
            &[]
        }
    });
    match definitions.find(|(defined, _)| defined == column) {
        Some((_, expr)) if matches!(expr.op, Op::Column(_)) => source(expr, steps),
        _ => column,
    }
}

/// The parts of an expression, without the guards of errors, which rows that run clean cannot tell apart.
fn gather(expr: &Expr, parts: &mut Vec<Expr>) {
    parts.push(expr.clone());
    let is_guard = |at: usize| {
        expr.op == Op::Case
            && expr.args[at | 1..]
                .first()
                .is_some_and(|result| result.op == Op::Fail)
    };
    let own = if matches!(expr.op, Op::Scalar(_) | Op::In(_)) {
        expr.args.len() - 1
    } else {
        expr.args.len()
    };
    (0..own)
        .filter(|&at| at + 1 == expr.args.len() || !is_guard(at))
        .for_each(|at| gather(&expr.args[at], parts));
}

fn replaced(expr: &Expr, old: &Expr, new: &Expr) -> Expr {
    match expr {
        _ if expr == old => new.clone(),
        _ if expr.size <= old.size => expr.clone(),
        _ => expr.with(
            expr.op.clone(),
            expr.args
                .iter()
                .map(|arg| replaced(arg, old, new))
                .collect(),
        ),
    }
}
