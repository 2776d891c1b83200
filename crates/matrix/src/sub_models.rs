//! Sub-models as PICT has them: each gets an array of its own, whose rows are the values of one parameter.

use ctsel_base::error::Result;
use itertools::Itertools;

use super::allowed::{Allowed, filled};
use super::logic::{Cell, Expr, FREE};
use super::model::{Constraint, MOST_NAMES, Model, Parameter, SubModel};
use super::options::Options;
use super::space::units;

/// Rows that combine the sub-models' rows. Constraints across sub-models can leave combinations out, or even all rows.
pub(super) fn combine(
    model: &Model,
    strength: usize,
    seeds: &[Vec<Cell>],
    options: &Options,
) -> Result<Vec<Vec<Cell>>> {
    let (units, count) = (units(model), model.sub_models.len());
    let options = Options {
        effort: options.effort / (count + 1) as f64,
        ..*options
    };
    let seeds = {
        let mut allowed = Allowed::new(model)?;
        seeds
            .iter()
            .filter_map(|seed| allowed.draft(seed))
            .map(|draft| draft.completed)
            .collect_vec()
    };
    // For each unit: the whole rows that stand for its values.
    let mut tables = Vec::new();
    let mut outer = Model {
        path: model.path.clone(),
        ..Model::default()
    };
    for sub_model in &model.sub_models {
        let rows = own_rows(model, sub_model, strength, &seeds, &options)?;
        if rows.len() > MOST_NAMES {
            let cause = format!(
                "the sub-model needs {} rows, where the limit is {MOST_NAMES}",
                rows.len()
            );
            return Err(model
                .error(cause, "lower its order")
                .at_line(sub_model.line));
        }
        let mut parameter = Parameter::plain("", rows.iter().map(|_| ""));
        for (value, row) in parameter.values.iter_mut().zip(&rows) {
            value.is_negative = model.has_negative(row);
        }
        outer.parameters.push(parameter);
        tables.push(rows);
    }
    outer.parameters.extend(
        units[count..]
            .iter()
            .map(|unit| model.parameters[unit[0]].clone()),
    );
    let units_of = (0..model.parameters.len())
        .map(|at| {
            units
                .iter()
                .positions(|unit| unit.contains(&at))
                .collect_vec()
        })
        .collect_vec();
    let through = |unit: usize, parameter: usize, marked: &[bool]| match tables.get(unit) {
        Some(rows) => Expr::In(
            unit,
            rows.iter()
                .map(|row| marked[usize::from(row[parameter])])
                .collect(),
        ),
        None => Expr::In(unit, marked.to_vec()),
    };
    let lifted = |expr: &Expr| {
        expr.substituted(&|parameter, marked| through(units_of[parameter][0], parameter, marked))
    };
    outer.constraints = model
        .constraints
        .iter()
        .map(|inner| Constraint {
            expr: lifted(&inner.expr),
            source: None,
        })
        .collect();
    for (parameter, (sharers, size)) in units_of.iter().zip(model.sizes()).enumerate() {
        for (&other, value) in sharers[1..].iter().cartesian_product(0..size) {
            let marked = (0..size).map(|each| each == value).collect_vec();
            outer.require(
                through(sharers[0], parameter, &marked).implies(through(other, parameter, &marked)),
            );
        }
    }
    if Allowed::new(&outer).is_err() {
        return Ok(Vec::new());
    }
    let lifted_seed = |seed: &Vec<Cell>| {
        let value = |(at, unit): (usize, &Vec<usize>)| match tables.get(at) {
            Some(rows) => rows
                .iter()
                .position(|row| filled(row).all(|(at, cell)| seed[at] == cell))
                .map_or(FREE, |row| row as Cell),
            None => seed[unit[0]],
        };
        units.iter().enumerate().map(value).collect_vec()
    };
    let rows = outer.extension(
        strength.min(units.len()),
        &[],
        &seeds.iter().map(lifted_seed).collect_vec(),
        &options,
    )?;
    let cell = |row: &[Cell], parameter: usize| {
        let unit = units_of[parameter][0];
        tables
            .get(unit)
            .map_or(row[unit], |rows| rows[usize::from(row[unit])][parameter])
    };
    Ok(rows
        .iter()
        .map(|row| {
            (0..model.parameters.len())
                .map(|parameter| cell(row, parameter))
                .collect()
        })
        .collect())
}

/// The array of one sub-model, with all other cells free.
fn own_rows(
    model: &Model,
    sub_model: &SubModel,
    strength: usize,
    seeds: &[Vec<Cell>],
    options: &Options,
) -> Result<Vec<Vec<Cell>>> {
    let own = |row: &Vec<Cell>| {
        (0..row.len())
            .map(|at| {
                if sub_model.parameters.contains(&at) {
                    row[at]
                } else {
                    FREE
                }
            })
            .collect_vec()
    };
    // With every parameter in some sub-model of order 0, nothing is asked for but this one's combinations.
    let rest = SubModel {
        parameters: (0..model.parameters.len()).collect(),
        strength: Some(0),
        line: 0,
    };
    let first = SubModel {
        strength: Some(sub_model.strength.unwrap_or(strength)),
        ..sub_model.clone()
    };
    let alone = Model {
        sub_models: vec![first, rest],
        ..model.clone()
    };
    let rows = alone.extension(
        0,
        &[],
        &seeds.iter().map(own).unique().collect_vec(),
        options,
    )?;
    Ok(rows.iter().map(own).unique().collect())
}
