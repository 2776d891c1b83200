//! A model from table definitions: the least value, the greatest, and none, for each column.

use std::io::{self, Write};
use std::path::Path;

use ctsel_base::error::{Error, Result};
use ctsel_base::term::Term;
use ctsel_base::text::{some_of, suggestion};
use ctsel_sql as sql;
use ctsel_sql::{Column, Dialect, Script, Type};
use itertools::Itertools;

use super::array::{Array, Layout};
use super::model::Parameter;
use super::pict::ROW_OF;

/// The length of the longest text that is written out.
const LONGEST_TEXT: u64 = 65_535;
/// The same where the type sets no limit.
const LONG_TEXT: u64 = 1024;

/// The columns of some tables.
pub struct Schema {
    /// What the model leaves out.
    pub warnings: Vec<String>,
    /// Named `table.column` where there are several tables.
    columns: Vec<Column>,
}

impl Schema {
    /// Reads the tables of a SQL file: those that are named, or else all.
    pub fn open(
        path: impl AsRef<Path>,
        names: &[String],
        dialect: Option<Dialect>,
    ) -> Result<Self> {
        let path = path.as_ref();
        let mut tables = sql::tables(&[Script::open(path, dialect)?])?;
        if let Some(name) = names.iter().find(|name| {
            !tables
                .iter()
                .any(|table| table.name.eq_ignore_ascii_case(name))
        }) {
            let near = suggestion(name, tables.iter().map(|table| &*table.name));
            return Err(Error::input(
                path,
                format!("there is no table `{name}`{near}"),
                "name one that the file creates",
            ));
        }
        tables.retain(|table| {
            names.is_empty()
                || names
                    .iter()
                    .any(|name| table.name.eq_ignore_ascii_case(name))
        });
        if tables.is_empty() {
            return Err(Error::input(
                path,
                "the file creates no table",
                "give CREATE TABLE statements",
            ));
        }
        let checked = tables
            .iter()
            .filter(|table| !table.checks.is_empty())
            .map(|table| &table.name)
            .collect_vec();
        let warning = format!(
            "the model leaves out the CHECK constraints of {}",
            some_of(&checked)
        );
        let columns = tables.iter().flat_map(|table| {
            let prefix = if tables.len() > 1 {
                format!("{}.", table.name)
            } else {
                String::new()
            };
            // These would end the name, or start something else, in a model.
            let name = move |column: &Column| {
                format!("{prefix}{}", column.name)
                    .replace(|c: char| ":#{[(".contains(c) || c.is_control(), "_")
            };
            table.columns.iter().map(move |column| Column {
                name: name(column),
                ..column.clone()
            })
        });
        Ok(Self {
            columns: columns.collect(),
            warnings: Some(warning)
                .filter(|_| !checked.is_empty())
                .into_iter()
                .collect(),
        })
    }

    /// Prints the model, in PICT's language.
    pub fn write_model(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{ROW_OF} min\n{ROW_OF} max\n")?;
        let unset = |column: &Column| if column.is_nullable { ", unset" } else { "" };
        self.columns
            .iter()
            .try_for_each(|column| writeln!(out, "{}: min, max{}", column.name, unset(column)))
    }

    /// A printer of the array with each `min` and `max` as its column's value, and each `unset` empty.
    pub fn concrete<'a>(
        &self,
        array: &'a Array,
    ) -> Result<impl Fn(Layout, &mut dyn Write) -> io::Result<u64> + use<'a>> {
        let columns: foldhash::HashMap<String, &Column> = self
            .columns
            .iter()
            .map(|it| (it.name.to_lowercase(), it))
            .collect();
        let concrete = |parameter: &Parameter| {
            let mut parameter = parameter.clone();
            for value in parameter.values.iter_mut() {
                let Some(which) = ["min", "max", "unset"]
                    .iter()
                    .position(|name| *name == value.key)
                else {
                    continue;
                };
                let column = columns.get(&parameter.name.to_lowercase()).ok_or_else(|| {
                    array.model.error(
                        format!("`{}` is no column of the tables", parameter.name),
                        format!(
                            "give the file and the {} that the model was made from",
                            Term::Table
                        ),
                    )
                })?;
                let unknown = || {
                    array.model.error(
                        format!("the type of `{}` has no known boundaries", parameter.name),
                        "write its values into the model",
                    )
                };
                value.names = vec![if which == 2 {
                    String::new()
                } else {
                    boundaries(&column.kind).ok_or_else(unknown)?[which].clone()
                }];
            }
            Ok::<_, Error>(parameter)
        };
        let parameters: Vec<Parameter> =
            array.model.parameters.iter().map(concrete).try_collect()?;
        Ok(move |layout, out: &mut dyn Write| array.write_as(&parameters, layout, out))
    }
}

fn boundaries(kind: &Type) -> Option<[String; 2]> {
    let signed = |greatest: String| [format!("-{greatest}"), greatest];
    Some(match kind {
        Type::Integer { least, greatest } => [least.to_string(), greatest.to_string()],
        &Type::Decimal { digits, scale } => {
            let nines = |count: u32| "9".repeat(count as usize);
            let whole = if digits == scale {
                "0".into()
            } else {
                nines(digits - scale)
            };
            signed(
                format!("{whole}.{}", nines(scale))
                    .trim_end_matches('.')
                    .into(),
            )
        }
        Type::Float(32) => signed(format!("{:e}", f32::MAX)),
        Type::Float(_) => signed(format!("{:e}", f64::MAX)),
        // An empty cell means unset, so the shortest text has one byte. The longest has four for each character.
        Type::Text(length) => [
            "a".into(),
            "\u{20BB7}".repeat(length.unwrap_or(LONG_TEXT).min(LONGEST_TEXT) as usize),
        ],
        Type::Enum(names) => [names.first()?.clone(), names.last()?.clone()],
        Type::Boolean => ["false", "true"].map(String::from),
        Type::Date => ["0001-01-01", "9999-12-31"].map(String::from),
        Type::Time => ["00:00:00", "23:59:59"].map(String::from),
        Type::Timestamp { ends_in_2038: true } => {
            ["1970-01-01 00:00:01", "2038-01-19 03:14:07"].map(String::from)
        }
        Type::Timestamp { .. } => ["0001-01-01 00:00:00", "9999-12-31 23:59:59"].map(String::from),
        Type::List(element) => [
            "[]".into(),
            format!("[{}]", boundaries(element)?.join(", ")),
        ],
        Type::Other(name) if name == "UUID" => {
            ["0", "f"].map(|digit| [8, 4, 4, 4, 12].map(|count| digit.repeat(count)).join("-"))
        }
        Type::Other(name) if name.starts_with("JSON") => [
            "{}".into(),
            format!("{{\"a\":\"{}\"}}", boundaries(&Type::Text(None))?[1]),
        ],
        Type::Other(name)
            if ["BLOB", "BINARY", "BYTEA"]
                .iter()
                .any(|binary| name.contains(binary)) =>
        {
            let length = name
                .trim_matches(|c: char| !c.is_ascii_digit())
                .parse()
                .unwrap_or(255);
            ["a".into(), "z".repeat(length.min(LONGEST_TEXT) as usize)]
        }
        Type::Other(_) => return None,
    })
}
