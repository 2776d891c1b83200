//! The ways to print an answer, and rows under a header in each of them. Users' text stays text in
//! all.

use std::io::{self, Write};

use comfy_table::{CellAlignment, presets};
use itertools::Itertools;
use serde::Serialize;

use crate::text::{as_cell, printable};

/// How to print an answer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize)]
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
    /// A summary, for a pull request or a CI job's page.
    Markdown,
}

impl Format {
    /// A line of words that may hold users' text, and a blank line.
    pub fn paragraph(self, out: &mut dyn Write, text: &str) -> io::Result<()> {
        if self == Self::Markdown {
            writeln!(out, "{}\n", markdown(text))
        } else {
            writeln!(out, "{}\n", printable(text))
        }
    }
}

/// Text in which Markdown finds no markup.
pub fn markdown(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in printable(text).chars() {
        match character {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' | '!' => {
                escaped.push('\\');
                escaped.push(character);
            }
            _ => escaped.push(character),
        }
    }
    escaped
}

/// The same as code, in which GitHub and GitLab find no mention or link either.
pub fn markdown_code(text: &str) -> String {
    if text.is_empty() {
        String::new()
    } else {
        format!("<code>{}</code>", markdown(text))
    }
}

/// Rows under a header.
pub struct Table {
    /// The title of each column.
    pub header: Vec<&'static str>,
    /// The columns that hold text. The others hold numbers.
    pub text_columns: Vec<usize>,
    /// The cells of each row, one for each column.
    pub rows: Vec<Vec<String>>,
}

impl Table {
    /// Prints it as CSV or Markdown, or else in aligned columns.
    pub fn write(self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Csv => self.write_csv(out),
            Format::Markdown => self.write_markdown(out),
            _ => self.write_aligned(out),
        }
    }

    /// Prints it and a blank line, unless it is empty.
    pub fn write_section(self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        if self.rows.is_empty() {
            return Ok(());
        }
        self.write(format, out)?;
        writeln!(out)
    }

    fn write_csv(self, out: &mut dyn Write) -> io::Result<()> {
        // The CSV writer would hide the kind of an I/O error, and with it a closed pipe. So it
        // writes to memory.
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(&self.header)?;
        for mut row in self.rows {
            for &column in &self.text_columns {
                row[column] = as_cell(&row[column]);
            }
            writer.write_record(&row)?;
        }

        let bytes = writer
            .into_inner()
            .map_err(csv::IntoInnerError::into_error)?;
        out.write_all(&bytes)
    }

    fn write_markdown(self, out: &mut dyn Write) -> io::Result<()> {
        let mut titles = self.header.iter().map(|title| title.replace('_', " "));
        writeln!(out, "| {} |", titles.join(" | "))?;

        // Numbers are aligned to the right.
        for column in 0..self.header.len() {
            let is_text = self.text_columns.contains(&column);
            write!(out, "|{}", if is_text { "---" } else { "--:" })?;
        }
        writeln!(out, "|")?;

        for mut row in self.rows {
            for (column, cell) in row.iter_mut().enumerate() {
                if self.text_columns.contains(&column) {
                    *cell = markdown_code(cell);
                }
            }
            writeln!(out, "| {} |", row.join(" | "))?;
        }
        Ok(())
    }

    fn write_aligned(self, out: &mut dyn Write) -> io::Result<()> {
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING).set_header(self.header);
        for row in &self.rows {
            table.add_row(row.iter().map(|cell| printable(cell)));
        }

        for (at, column) in table.column_iter_mut().enumerate() {
            column.set_padding((0, 2));
            if !self.text_columns.contains(&at) {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        writeln!(out, "{}", table.trim_fmt())
    }
}

/// Prints indented JSON and a line end.
pub fn write_json(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    let mut json = serde_json::to_vec_pretty(value)?;
    json.push(b'\n');
    out.write_all(&json)
}
