//! An unknown for one value of a column, kept within the column's type.

use ctsel_sql::{Column, Type};
use itertools::Itertools;

use super::calendar::{DAY, FIRST_DAY, LAST_DAY, SECOND, USUAL_DAY, USUAL_STEP};
use super::formula::{Formula, Rank, Series};
use super::terms::{FALSE, Sort, TRUE, Term};
use super::value::{CellVariables, Value};
use crate::kind::Kind;

/// The digits after the point that a floating-point column gets.
const FLOAT_SCALE: u32 = 6;

/// The elements beyond those that the solver knows repeat them.
const LONGEST_LIST: i128 = 1000;

/// A value of a column, and what it is made of.
pub(super) struct Cell {
    pub value: Value,
    pub variables: CellVariables,
}

/// A fraction is a whole number of units of its last digit. This is how far after the point that is.
pub(super) fn scale_of(kind: &Type) -> u32 {
    match kind {
        Type::Decimal { digits, scale } => (*scale).min(*digits).min(12),
        Type::Float(_) => FLOAT_SCALE,
        _ => 0,
    }
}

impl Formula<'_> {
    /// Any value that the column can hold.
    pub fn cell(&mut self, column: &Column) -> Cell {
        let null = if column.is_nullable {
            self.terms.variable(Sort::Bool)
        } else {
            FALSE
        };
        self.cell_of_type(&column.name, &column.kind, null)
    }

    fn cell_of_type(&mut self, name: &str, kind: &Type, null: Term) -> Cell {
        let has_value = self.terms.not(null);
        self.wish(Some(null), Rank::Plain, has_value);

        let unit = 10i128.pow(scale_of(kind));
        let mut item_values = Vec::new();
        let mut item_variables = Vec::new();
        let variable = match kind {
            Type::Integer { least, greatest } => self.number_cell(*least, *greatest, 1, 1),
            Type::Decimal { digits, scale } => {
                let greatest = 10i128.pow((digits - scale).min(24)) * unit - 1;
                self.number_cell(-greatest, greatest, 0, unit + unit / 4)
            }
            Type::Float(_) => {
                let greatest = 10i128.pow(20);
                self.number_cell(-greatest, greatest, 0, unit + unit / 4)
            }
            Type::Date => self.number_cell(FIRST_DAY, LAST_DAY, USUAL_DAY, 1),
            Type::Timestamp { .. } => {
                let last = (LAST_DAY + 1) * DAY - 1;
                self.number_cell(FIRST_DAY * DAY, last, USUAL_DAY * DAY, USUAL_STEP)
            }
            Type::Time => self.number_cell(0, DAY - 1, 0, USUAL_STEP - DAY),
            Type::Boolean => self.terms.variable(Sort::Bool),
            Type::List(element) => {
                for _ in 0..self.pipeline.limits.elements {
                    let item = self.cell_of_type(name, element, FALSE);
                    item_values.push(item.value);
                    item_variables.push(item.variables);
                }
                let length = self.length(0, LONGEST_LIST);
                let is_short = self.terms.is(length, "<=", item_values.len() as u64);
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
            Type::Timestamp { .. } | Type::Time => self.wish_round(variable, SECOND),
            _ => {}
        }

        Cell {
            value: Value {
                null,
                term,
                kind: Kind::of(kind),
                items: item_values,
            },
            variables: CellVariables {
                null,
                variable,
                items: item_variables,
            },
        }
    }

    /// A number within limits, whose usual values go up from `start` by `step`.
    fn number_cell(&mut self, least: i128, greatest: i128, start: i128, step: i128) -> Term {
        let variable = self.unknown(Series::Number {
            start,
            step,
            greatest,
        });
        self.keep_within(variable, least, greatest);
        variable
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
}
