//! A table of runs or of seed rows, read against a model.

use std::path::Path;

use ctsel_base::amount::Micros;
use ctsel_base::error::{Error, Result};
use ctsel_base::open::read_bytes;
use ctsel_base::sheet::{Sheet, number};
use ctsel_base::term::Term;
use ctsel_base::text::{counted, excerpt, some_of};
use ctsel_core::index::Outcome;
use ctsel_core::read::results::{outcome_named, time_of};
use foldhash::HashMap;
use itertools::Itertools;

use super::logic::{Cell, FREE};
use super::model::{MOST_NAMES, Model, Parameter};

/// The column that gives a row's cost.
const SECONDS: &str = "seconds";
/// Columns that tell about a run, and are no parameters unless a model says so.
const NO_PARAMETERS: [&str; 5] = [SECONDS, "test", "status", "timestamp", "id"];

/// Rows of a model. A cell may be empty.
#[derive(Default)]
pub struct Rows {
    /// What was passed over.
    pub warnings: Vec<String>,
    pub(super) cells: Vec<Vec<Cell>>,
    pub(super) times: Vec<Option<Micros>>,
    /// The header, and then the rows, as they were written.
    pub(super) written: Vec<Vec<String>>,
}

impl Rows {
    /// Reads a table whose header names parameters of the model.
    pub fn open(path: impl AsRef<Path>, model: &Model) -> Result<Self> {
        let (path, ids) = (path.as_ref(), model.ids());
        let text = read_bytes(path)?;
        if text.trim_ascii().is_empty() {
            return Ok(Self {
                written: vec![Vec::new()],
                ..Self::default()
            });
        }
        let sheet = Sheet::find(path, &text, |name| ids.contains_key(&model.folded(name)))
            .ok_or_else(|| {
                let hint = format!(
                    "start the table with a header of names such as {}",
                    some_of(model.parameters())
                );
                Error::input(path, "no column is named after a parameter", hint).at_line(1)
            })?;
        Self::read(path, &sheet, model)
    }

    /// Reads a table, and takes each column for a parameter with the values that stand in it.
    pub fn open_alone(path: impl AsRef<Path>) -> Result<(Model, Self)> {
        let path = path.as_ref();
        let (text, mut model) = (
            read_bytes(path)?,
            Model {
                path: path.into(),
                ..Model::default()
            },
        );
        let empty = || {
            Error::input(
                path,
                "the table has no values",
                "write a header, and then one run a row",
            )
            .at_line(1)
        };
        if ["<?xml", "<test", "{", "```", "SQLite format"]
            .iter()
            .any(|sign| text.trim_ascii_start().starts_with(sign.as_bytes()))
        {
            return Err(Error::input(
                path,
                "this is no table",
                "give CSV or TSV; `matrix check` reads other forms of runs",
            )
            .at_line(1));
        }
        let sheet = Sheet::guess(path, &text).ok_or_else(empty)?;
        let mut columns = vec![indexmap::IndexMap::new(); sheet.header.len()];
        sheet.each(|cells| {
            for (values, cell) in columns
                .iter_mut()
                .zip(cells)
                .filter(|(_, cell)| !cell.is_empty())
            {
                values.entry(cell.to_lowercase()).or_insert(cell);
            }
            Ok(())
        })?;
        for values in &mut columns {
            let known = values.clone();
            values.retain(|key, _| !is_several(key, |part| known.contains_key(part)));
        }
        for (name, values) in sheet.header.iter().zip(columns) {
            if values.len() > MOST_NAMES || sheet.header.len() > MOST_NAMES {
                return Err(Error::input(
                    path,
                    format!("there are more than {MOST_NAMES} columns, or values in one"),
                    format!("name the parameters with {}", Term::Model),
                ));
            }
            if !values.is_empty() && !NO_PARAMETERS.contains(&&*name.to_lowercase()) {
                model
                    .parameters
                    .push(Parameter::plain(name, values.into_values()));
            }
        }
        let rows = Self::read(
            path,
            &sheet,
            Some(&model)
                .filter(|model| !model.parameters.is_empty())
                .ok_or_else(empty)?,
        )?;
        Ok((model, rows))
    }

    fn read(path: &Path, sheet: &Sheet, model: &Model) -> Result<Self> {
        let ids = model.ids();
        let columns = sheet
            .header
            .iter()
            .map(|name| ids.get(&model.folded(name)).copied())
            .collect_vec();
        if let Some(twice) = columns.iter().flatten().duplicates().next() {
            return Err(Error::input(
                path,
                format!("two columns are named `{}`", model.parameters[*twice].name),
                "remove one",
            ));
        }
        let [seconds, status] = [SECONDS, "status"].map(|name| {
            (0..columns.len())
                .find(|&at| columns[at].is_none() && sheet.header[at].eq_ignore_ascii_case(name))
        });
        // A name as it is written wins over one that differs in letter case, or lacks the mark of a negative value.
        let values_of = |parameter: &Parameter| {
            let values = || parameter.values.iter().enumerate().rev();
            let names = || {
                values().flat_map(|(at, value)| {
                    value
                        .names
                        .iter()
                        .map(move |name| (name.clone(), at as Cell))
                })
            };
            let loose = values()
                .map(|(at, value)| (value.key.clone(), at as Cell))
                .chain(names());
            loose
                .map(|(name, at)| (model.folded(&name), at))
                .chain(names())
                .collect::<HashMap<_, _>>()
        };
        let values = model.parameters.iter().map(values_of).collect_vec();
        let mut rows = Self {
            written: vec![sheet.header.clone()],
            ..Self::default()
        };
        let (mut unknown, mut skipped) = (std::collections::BTreeSet::new(), 0usize);
        sheet.each(|texts| {
            if status
                .is_some_and(|at| outcome_named(texts[at].as_bytes()) == Some(Outcome::Skipped))
            {
                skipped += 1;
                return Ok(());
            }
            let mut row = vec![FREE; model.parameters.len()];
            for (text, parameter) in texts
                .iter()
                .zip(&columns)
                .filter_map(|(text, column)| Some((text, (*column)?)))
            {
                let respelt = || {
                    let with_point = number(text.as_bytes()).map(|_| text.replace(',', "."));
                    // PICT's tables have no quoting, so a value's own quotes were taken for the table's.
                    let spellings = [text.clone(), format!("\"{text}\"")]
                        .into_iter()
                        .chain(with_point);
                    spellings
                        .filter_map(|text| values[parameter].get(&model.folded(&text)))
                        .next()
                };
                match values[parameter].get(text).or_else(respelt) {
                    Some(&value) => row[parameter] = value,
                    None if is_several(text, |part| {
                        values[parameter].contains_key(&model.folded(part))
                    }) =>
                    {
                        return Err((
                            format!("`{text}` is several values"),
                            "write a row for each of them",
                        ));
                    }
                    None => unknown.extend(
                        (!text.is_empty())
                            .then(|| format!("{}={text}", model.parameters[parameter].name)),
                    ),
                }
            }
            let time = |text: &String| {
                number(text.as_bytes()).and_then(time_of).ok_or_else(|| {
                    (
                        format!("{} is no time", excerpt(text.as_bytes())),
                        "write the seconds like 12.5",
                    )
                })
            };
            rows.times.push(
                seconds
                    .map(|at| &texts[at])
                    .filter(|text| !text.is_empty())
                    .map(time)
                    .transpose()?,
            );
            rows.cells.push(row);
            rows.written.push(texts);
            Ok(())
        })?;
        let others = sheet
            .header
            .iter()
            .zip(&columns)
            .filter(|(name, column)| column.is_none() && !name.is_empty());
        let others = others
            .map(|(name, _)| name)
            .filter(|name| !NO_PARAMETERS.contains(&&*name.to_lowercase()))
            .collect_vec();
        for (what, names) in [("columns", some_of(others)), ("values", some_of(unknown))] {
            rows.warnings.extend((!names.is_empty()).then(|| {
                format!(
                    "{}: {what} that the model lacks are ignored: {names}",
                    path.display()
                )
            }));
        }
        rows.warnings.extend((skipped > 0).then(|| {
            format!(
                "{}: {} left out",
                path.display(),
                counted(skipped, "skipped run")
            )
        }));
        Ok(rows)
    }
}

/// Whether a cell lists values, as the gate's runs may.
fn is_several(cell: &str, is_value: impl Fn(&str) -> bool) -> bool {
    cell.contains('|') && cell.split('|').any(|part| is_value(part.trim()))
}

impl Model {
    /// Makes every array start with these rows, which may be partial.
    pub fn seed_with(&mut self, rows: Rows) {
        self.warnings.extend(rows.warnings);
        self.seeds.extend(
            rows.cells
                .into_iter()
                .filter(|row| row.iter().any(|&cell| cell != FREE)),
        );
    }
}
