//! Rows of the pipeline's tables, as text.

use std::collections::BTreeMap;
use std::io::{self, Write};

use ctsel_base::text::quoted_field;
use itertools::Itertools;

/// Nothing stands for NULL.
pub(super) type Row = Vec<Option<String>>;

/// The rows of each table that has any, by its number.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Dataset(pub BTreeMap<usize, Vec<Row>>);

impl Dataset {
    pub fn of(&self, table: usize) -> &[Row] {
        self.0.get(&table).map_or(&[], Vec::as_slice)
    }

    pub fn len(&self) -> usize {
        self.0.values().map(Vec::len).sum()
    }

    pub fn with(&self, more: &Self) -> Self {
        let mut all = self.clone();
        more.0
            .iter()
            .for_each(|(table, rows)| all.0.entry(*table).or_default().extend_from_slice(rows));
        all
    }
}

/// The values of some columns, in each row that has no NULL there.
pub(super) fn keys<'a>(
    rows: &'a [Row],
    columns: &'a [usize],
) -> impl Iterator<Item = Vec<&'a String>> {
    rows.iter()
        .filter_map(|row| columns.iter().map(|&at| row[at].as_ref()).collect())
}

/// NULL is an empty field, and empty text is `""`, which the csv crate cannot tell apart.
pub(super) fn write_csv<'a>(
    header: impl Iterator<Item = &'a String>,
    rows: &[Row],
    out: &mut dyn Write,
) -> io::Result<()> {
    let field = |cell: &Option<String>| match cell {
        Some(text)
            if text.is_empty()
                || text.contains([',', '"', '\n', '\r', '#', ';', '|', '\t', '\''])
                || text.trim() != text =>
        {
            quoted_field(text)
        }
        plain => plain.clone().unwrap_or_default(),
    };
    let header = header.cloned().map(Some).collect_vec();
    [&header]
        .into_iter()
        .chain(rows)
        .try_for_each(|row| writeln!(out, "{}", row.iter().map(field).format(",")))
}
