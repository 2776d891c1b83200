//! The four ways to print an answer.

use std::io::{self, Write};

use comfy_table::{CellAlignment, presets};
use serde::Serialize;

use super::Plan;
use crate::text::printable;

/// How to print an answer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// For a plan, one test name a line, in the order to run.
    #[default]
    Text,
    /// Everything, for programs.
    Json,
    /// Rows under a header, for spreadsheets.
    Csv,
    /// Aligned columns, for people.
    Table,
}

/// Rows under a header.
pub(crate) struct Table {
    pub header: Vec<&'static str>,
    /// The columns that hold text. The others hold numbers.
    pub text_columns: Vec<usize>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    pub fn write_csv(mut self, out: &mut dyn Write) -> io::Result<()> {
        // The writer would hide the kind of an I/O error, and with it a closed pipe.
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(&self.header)?;
        for row in &mut self.rows {
            for &column in &self.text_columns {
                // A spreadsheet would run such a cell as a formula.
                if row[column].starts_with(['=', '+', '-', '@', '\t', '\r']) {
                    row[column].insert(0, '\'');
                }
            }
            writer.write_record(&*row)?;
        }
        out.write_all(&writer.into_inner().map_err(csv::IntoInnerError::into_error)?)
    }

    pub fn write_aligned(self, out: &mut dyn Write) -> io::Result<()> {
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING).set_header(self.header);
        table.add_rows(self.rows.iter().map(|row| row.iter().map(|cell| printable(cell))));
        for (at, column) in table.column_iter_mut().enumerate() {
            column.set_padding((0, 2));
            if !self.text_columns.contains(&at) {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        writeln!(out, "{}", table.trim_fmt())
    }
}

pub(crate) fn write_json(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    let mut json = serde_json::to_vec_pretty(value)?;
    json.push(b'\n');
    out.write_all(&json)
}

impl Plan {
    /// Prints the plan.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Text => self.tests.iter().try_for_each(|test| writeln!(out, "{}", printable(&test.name))),
            Format::Json => write_json(self, out),
            Format::Csv => self.table(|time| time.seconds().to_string()).write_csv(out),
            Format::Table => self.table(|time| format!("{:.3}", time.seconds())).write_aligned(out),
        }
    }

    fn table(&self, seconds: fn(crate::Micros) -> String) -> Table {
        let mut header = vec!["name", "seconds", "new_lines", "shard", "reason"];
        header.extend(self.change.as_ref().map(|_| "cause"));
        let rows = self.tests.iter().map(|test| {
            let cells = [
                test.name.clone(),
                seconds(test.time),
                test.new_lines.to_string(),
                test.shard.to_string(),
                test.reason.to_string(),
                test.cause.clone().unwrap_or_default(),
            ];
            cells.into_iter().take(header.len()).collect()
        });
        Table { rows: rows.collect(), text_columns: [0].into_iter().chain(4..header.len()).collect(), header }
    }
}
