//! Rows of unknowns that meet their tables' constraints, and the way back from a model to rows.

use std::collections::BTreeMap;

use ctsel_sql::{Column, Type};
use foldhash::HashMap;
use itertools::Itertools;

use super::calendar::{self, DAY, FIRST_DAY, LAST_DAY, USUAL_DAY};
use super::formula::{Formula, Rank, Series, TooLarge};
use super::scalar::Value;
use super::terms::{FALSE, Sort, TRUE, Term, from_literal};
use crate::expr::Kind;
use crate::rows::Dataset;

/// The digits after the point that a floating-point column gets.
const FLOAT_SCALE: u32 = 6;

/// The elements beyond those that the solver knows repeat them.
const LONGEST_LIST: i128 = 1000;

pub(super) type Model = HashMap<Term, String>;

#[derive(Clone)]
pub(super) struct UnknownRow {
    pub is_present: Term,
    pub values: Vec<Value>,
    /// For each value: the variables that it is made of. A row that is given has none.
    sources: Vec<Source>,
}

#[derive(Clone)]
struct Source {
    null: Term,
    /// For a list, its length.
    variable: Term,
    items: Vec<Source>,
}

fn scale_of(kind: &Type) -> u32 {
    match kind {
        Type::Decimal(digits, scale) => (*scale).min(*digits).min(12),
        Type::Float(_) => FLOAT_SCALE,
        _ => 0,
    }
}

impl Formula<'_> {
    /// Gives the tables the rows that are `given`, and this many that may be added.
    pub fn add_rows(
        &mut self,
        sizes: &BTreeMap<usize, usize>,
        given: &Dataset,
    ) -> Result<(), TooLarge> {
        let tables = self.pipeline.tables();
        for (&table, &size) in sizes {
            let mut rows = Vec::new();
            for row in given.of(table) {
                let value = |(cell, column): (&Option<String>, &Column)| {
                    self.literal(cell.as_deref(), &Kind::of(&column.kind))
                };
                rows.push(UnknownRow {
                    is_present: TRUE,
                    values: row.iter().zip(&tables[table].columns).map(value).collect(),
                    sources: Vec::new(),
                });
            }
            for _ in 0..size {
                let is_present = self.terms.variable(Sort::Bool);
                let (values, sources) = tables[table]
                    .columns
                    .iter()
                    .map(|column| self.cell(&column.name, &column.kind, column.is_nullable))
                    .unzip();
                let (is_absent, follows) = (
                    self.terms.not(is_present),
                    self.terms
                        .implies(is_present, rows.last().map_or(TRUE, |row| row.is_present)),
                );
                self.wish(None, Rank::Few, is_absent);
                self.require(follows);
                rows.push(UnknownRow {
                    is_present,
                    values,
                    sources,
                });
            }
            self.tables.insert(table, rows);
        }
        sizes.keys().try_for_each(|&table| self.constrain(table))
    }

    fn constrain(&mut self, table: usize) -> Result<(), TooLarge> {
        let (rows, pipeline) = (self.tables[&table].clone(), self.pipeline);
        for (at, row) in rows
            .iter()
            .enumerate()
            .filter(|(_, row)| !row.sources.is_empty())
        {
            for (other, key) in rows[..at]
                .iter()
                .cartesian_product(&pipeline.tables()[table].keys)
            {
                let clash = self.agree(row, key, other, key);
                self.forbid(clash);
            }
            for (columns, parent, referred) in pipeline.references(table) {
                // A row that names itself, or a later one, could not be loaded.
                let parents = if parent == table {
                    rows[..at].to_vec()
                } else {
                    self.tables[&parent].clone()
                };
                let mut excuses = parents
                    .iter()
                    .map(|other| self.agree(row, columns, other, &referred))
                    .collect_vec();
                excuses.extend(
                    columns
                        .iter()
                        .map(|&column| row.values[column].null)
                        .chain([self.terms.not(row.is_present)]),
                );
                let holds = self.terms.any(excuses);
                self.require(holds);
            }
        }
        let breaches = self.has_row(&pipeline.breaches[table])?;
        self.forbid(breaches);
        Ok(())
    }

    /// Whether both rows are there, with equal values that are not NULL.
    fn agree(
        &mut self,
        row: &UnknownRow,
        columns: &[usize],
        other: &UnknownRow,
        others: &[usize],
    ) -> Term {
        let mut parts = vec![row.is_present, other.is_present];
        for (&own, &others) in columns.iter().zip(others) {
            let equal = self.compare("=", &row.values[own], &other.values[others]);
            parts.push(self.is_true(&equal));
        }
        self.terms.all(parts)
    }

    pub fn any_value(&mut self, column: &Column) -> Value {
        self.cell(&column.name, &column.kind, column.is_nullable).0
    }

    fn cell(&mut self, name: &str, kind: &Type, is_nullable: bool) -> (Value, Source) {
        let null = if is_nullable {
            self.terms.variable(Sort::Bool)
        } else {
            FALSE
        };
        let has_value = self.terms.not(null);
        self.wish(Some(null), Rank::Plain, has_value);
        let (unit, mut items) = (10i128.pow(scale_of(kind)), Vec::new());
        let mut number = |least: i128, greatest: i128, start: i128, step: i128| {
            let variable = self.unknown(Series::Number {
                start,
                step,
                greatest,
            });
            [
                self.terms.is(variable, ">=", least),
                self.terms.is(variable, "<=", greatest),
            ]
            .into_iter()
            .for_each(|fact| self.attach(variable, fact));
            variable
        };
        let variable = match kind {
            Type::Integer(least, greatest) => number(*least, *greatest, 1, 1),
            Type::Decimal(digits, scale) => {
                let greatest = 10i128.pow((digits - scale).min(24)) * unit - 1;
                number(-greatest, greatest, 0, unit + unit / 4)
            }
            Type::Float(_) => number(-(10i128.pow(20)), 10i128.pow(20), 0, unit + unit / 4),
            Type::Date => number(FIRST_DAY, LAST_DAY, USUAL_DAY, 1),
            Type::Timestamp { .. } => number(
                FIRST_DAY * DAY,
                (LAST_DAY + 1) * DAY - 1,
                USUAL_DAY * DAY,
                calendar::USUAL_STEP,
            ),
            Type::Time => number(0, DAY - 1, 0, calendar::USUAL_STEP - DAY),
            Type::Boolean => self.terms.variable(Sort::Bool),
            Type::List(element) => {
                items = (0..self.pipeline.limits.elements)
                    .map(|_| self.cell(name, element, false))
                    .collect();
                let length = self.length(0, LONGEST_LIST);
                let is_short = self.terms.is(length, "<=", items.len() as u64);
                self.wish(Some(length), Rank::Sound, is_short);
                length
            }
            _ => self.text_cell(name, kind),
        };
        let term = if Kind::of(kind) == Kind::Real {
            self.scaled_down(variable, scale_of(kind))
        } else {
            variable
        };
        match kind {
            // A quarter is exact in binary too.
            Type::Float(_) => self.wish_round(variable, unit / 4),
            Type::Timestamp { .. } | Type::Time => self.wish_round(variable, calendar::SECOND),
            _ => {}
        }
        let (values, items) = items.into_iter().unzip();
        (
            Value {
                null,
                term,
                kind: Kind::of(kind),
                items: values,
            },
            Source {
                null,
                variable,
                items,
            },
        )
    }

    pub fn wish_round(&mut self, variable: Term, unit: i128) {
        let rest = self.terms.by(variable, "mod", unit);
        let is_round = self.terms.is(rest, "=", 0);
        self.wish(Some(variable), Rank::Plain, is_round);
    }

    /// A variable for the length of a list.
    pub fn length(&mut self, least: i128, most: i128) -> Term {
        let length = self.terms.variable(Sort::Int);
        [
            self.terms.is(length, ">=", least),
            self.terms.is(length, "<=", most),
        ]
        .into_iter()
        .for_each(|fact| self.attach(length, fact));
        length
    }

    fn text_cell(&mut self, name: &str, kind: &Type) -> Term {
        let prefix = name
            .to_lowercase()
            .chars()
            .filter(char::is_ascii_lowercase)
            .take(6)
            .collect();
        let length = if let Type::Text(Some(length)) = kind {
            *length as usize
        } else {
            usize::MAX
        };
        let variable = self.unknown(match kind {
            Type::Other(name) if name == "UUID" => Series::Uuid,
            Type::Other(name) if name.starts_with("JSON") || name == "INTERVAL" => Series::Text {
                prefix: String::new(),
                length,
            },
            _ => Series::Text { prefix, length },
        });
        let fact = match kind {
            Type::Enum(names) => {
                let texts = names.iter().map(|name| self.terms.text(name)).collect_vec();
                let options = texts
                    .into_iter()
                    .map(|text| self.terms.equal(variable, text))
                    .collect_vec();
                self.terms.any(options)
            }
            Type::Text(Some(length @ ..200)) => {
                let actual = self.terms.apply("str.len", Sort::Int, &[variable]);
                self.terms.is(actual, "<=", *length)
            }
            Type::Other(name) if name == "UUID" => self
                .terms
                .matches(variable, "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"),
            _ => TRUE,
        };
        self.attach(variable, fact);
        variable
    }

    /// The rows that a model adds.
    pub fn rows(&mut self, model: &Model) -> Dataset {
        let mut data = Dataset::default();
        for (table, rows) in self.tables.clone() {
            for row in rows.iter().filter(|row| {
                model
                    .get(&row.is_present)
                    .is_some_and(|value| value == "true")
            }) {
                let cells = row
                    .sources
                    .iter()
                    .zip(&self.pipeline.tables()[table].columns)
                    .map(|(source, column)| self.spelt(source, &column.kind, model));
                data.0.entry(table).or_default().push(cells.collect());
            }
        }
        data
    }

    fn spelt(&mut self, source: &Source, kind: &Type, model: &Model) -> Option<String> {
        if model.get(&source.null).is_some_and(|value| value == "true") {
            return None;
        }
        Some(match kind {
            Type::Boolean => model
                .get(&source.variable)
                .cloned()
                .unwrap_or_else(|| (self.fresh.count % 2 == 0).to_string()),
            Type::List(element) => {
                let length = model
                    .get(&source.variable)
                    .map_or(1, |length| number(length)) as usize;
                let item = |item: String| {
                    if Kind::of(element) == Kind::Text {
                        format!("'{}'", item.replace('\\', "\\\\").replace('\'', "\\'"))
                    } else {
                        item
                    }
                };
                format!(
                    "[{}]",
                    source
                        .items
                        .iter()
                        .cycle()
                        .take(length)
                        .filter_map(|it| self.spelt(it, element, model))
                        .map(item)
                        .join(", ")
                )
            }
            Type::Enum(names) if !model.contains_key(&source.variable) => {
                names[self.fresh.count as usize % names.len()].clone()
            }
            _ if self.terms.sort(source.variable) == Sort::String => {
                self.text_of(source.variable, model)
            }
            _ => spell(
                self.number_of(source.variable, model),
                &Kind::of(kind),
                scale_of(kind),
            ),
        })
    }

    pub fn number_of(&mut self, variable: Term, model: &Model) -> i128 {
        let value = number(
            &model
                .get(&variable)
                .cloned()
                .unwrap_or_else(|| self.next_value(variable)),
        );
        self.fresh
            .numbers
            .extend(model.contains_key(&variable).then_some(value));
        value
    }

    pub fn text_of(&mut self, variable: Term, model: &Model) -> String {
        match model.get(&variable).map(|printed| from_literal(printed)) {
            Some(text) => {
                let is_of_series = text.starts_with(char::is_alphabetic)
                    && text.ends_with(|c: char| c > '0' && c <= '9');
                self.fresh
                    .texts
                    .extend((!is_of_series).then(|| text.clone()));
                text
            }
            None => self
                .composed(variable, model)
                .unwrap_or_else(|| self.next_value(variable)),
        }
    }
}

/// A whole number as Z3 prints it.
pub(super) fn number(printed: &str) -> i128 {
    printed.replace(['(', ')', ' '], "").parse().unwrap_or(0)
}

/// A count of days, of microseconds, or of the last of `scale` digits after the point.
pub(super) fn spell(number: i128, kind: &Kind, scale: u32) -> String {
    let unit = 10u128.pow(scale);
    match kind {
        Kind::Date | Kind::Timestamp | Kind::Time => calendar::spell(number, kind),
        _ if number.unsigned_abs().is_multiple_of(unit) => (number / unit as i128).to_string(),
        _ => {
            let (sign, size) = (if number < 0 { "-" } else { "" }, number.unsigned_abs());
            format!("{sign}{}.{:02$}", size / unit, size % unit, scale as usize)
                .trim_end_matches('0')
                .into()
        }
    }
}
