//! The way back from a model of Z3's to rows.
//!
//! A variable that the model leaves out is free, and takes the next value of its series.

use ctsel_sql::Type;
use foldhash::HashMap;
use itertools::Itertools;

use super::calendar;
use super::cell::scale_of;
use super::formula::Formula;
use super::literal::from_literal;
use super::reading::{Reading, Shape, in_use};
use super::terms::{Sort, Term};
use super::text::SCALE;
use super::value::CellVariables;
use crate::kind::Kind;
use crate::rows::Dataset;

/// The value of each variable, as Z3 prints it.
type Model = HashMap<Term, String>;

impl Formula<'_> {
    /// The rows that a model adds.
    pub fn rows(&mut self, model: &Model) -> Dataset {
        let mut data = Dataset::default();
        for (table, rows) in self.tables.clone() {
            let columns = &self.pipeline.tables()[table].columns;
            for row in rows.iter().filter(|row| is(model, row.is_present, "true")) {
                let mut cells = Vec::new();
                for (variables, column) in row.variables.iter().zip(columns) {
                    cells.push(self.spelt(variables, &column.kind, model));
                }
                data.0.entry(table).or_default().push(cells);
            }
        }
        data
    }

    /// A value as DuckDB reads it, unless it is NULL.
    fn spelt(&mut self, cell: &CellVariables, kind: &Type, model: &Model) -> Option<String> {
        if is(model, cell.null, "true") {
            return None;
        }
        Some(match kind {
            Type::Boolean => match model.get(&cell.variable) {
                Some(value) => value.clone(),
                None => (self.fresh.count % 2 == 0).to_string(),
            },
            Type::List(element) => self.spelt_list(cell, element, model),
            Type::Enum(names) if !model.contains_key(&cell.variable) => {
                names[self.fresh.count as usize % names.len()].clone()
            }
            _ if self.terms.sort(cell.variable) == Sort::String => {
                self.text_of(cell.variable, model)
            }
            _ => {
                let number = self.number_of(cell.variable, model);
                spell(number, &Kind::of(kind), scale_of(kind))
            }
        })
    }

    fn spelt_list(&mut self, list: &CellVariables, element: &Type, model: &Model) -> String {
        let length = model.get(&list.variable).map_or(1, |length| number(length));
        let mut items = Vec::new();
        for item in list.items.iter().cycle().take(length as usize) {
            let Some(item) = self.spelt(item, element, model) else {
                continue;
            };
            if Kind::of(element) == Kind::Text {
                let escaped = item.replace('\\', "\\\\").replace('\'', "\\'");
                items.push(format!("'{escaped}'"));
            } else {
                items.push(item);
            }
        }
        format!("[{}]", items.join(", "))
    }

    fn number_of(&mut self, variable: Term, model: &Model) -> i128 {
        let Some(printed) = model.get(&variable) else {
            return number(&self.next_value(variable));
        };
        let value = number(printed);
        self.fresh.numbers.insert(value);
        value
    }

    fn text_of(&mut self, variable: Term, model: &Model) -> String {
        let Some(printed) = model.get(&variable) else {
            let composed = self.composed(variable, model);
            return composed.unwrap_or_else(|| self.next_value(variable));
        };

        let text = from_literal(printed);
        let is_of_series = text.starts_with(char::is_alphabetic)
            && text.ends_with(|last| ('1'..='9').contains(&last));
        if !is_of_series {
            self.fresh.texts.insert(text.clone());
        }
        text
    }

    /// A text that Z3 has not seen, from the parts of its one reading.
    fn composed(&mut self, subject: Term, model: &Model) -> Option<String> {
        let used = in_use(&self.readings, |part| model.contains_key(part));
        let mut readings = used.into_iter().chain(&self.readings);
        let Reading { shape, parts, .. } =
            readings.find(|reading| reading.subject == subject)?.clone();

        Some(match shape {
            Shape::Split(separator) => self.joined(parts[0], &parts[1..], &separator, model),
            Shape::Parsed(_) if is(model, parts[0], "false") => "unknown".into(),
            Shape::Parsed(kind) => {
                let scale = if kind == Kind::Real { SCALE } else { 0 };
                spell(self.number_of(parts[1], model), &kind, scale)
            }
        })
    }

    /// A text of `count` fields. Those beyond the known ones go on with the series of the last.
    fn joined(&mut self, count: Term, fields: &[Term], separator: &str, model: &Model) -> String {
        let count = model
            .get(&count)
            .map_or(fields.len(), |count| number(count) as usize);
        let mut texts = (0..count).map(|at| match fields.get(at) {
            Some(&field) => self.text_of(field, model),
            None => self.next_value(fields[fields.len() - 1]),
        });
        texts.join(separator)
    }
}

/// Whether the model gives a variable this value.
fn is(model: &Model, variable: Term, printed: &str) -> bool {
    model.get(&variable).is_some_and(|value| value == printed)
}

/// A whole number as Z3 prints it.
fn number(printed: &str) -> i128 {
    printed.replace(['(', ')', ' '], "").parse().unwrap_or(0)
}

/// A count of days, of microseconds, or of the last of `scale` digits after the point.
fn spell(number: i128, kind: &Kind, scale: u32) -> String {
    if matches!(kind, Kind::Date | Kind::Timestamp | Kind::Time) {
        return calendar::spell(number, kind);
    }

    let sign = if number < 0 { "-" } else { "" };
    let unit = 10u128.pow(scale);
    let whole = number.unsigned_abs() / unit;
    let fraction = number.unsigned_abs() % unit;
    if fraction == 0 {
        return format!("{sign}{whole}");
    }
    let digits = format!("{fraction:0width$}", width = scale as usize);
    format!("{sign}{whole}.{}", digits.trim_end_matches('0'))
}
