//! Rows under a header, the way spreadsheets and scripts save them.

use std::path::Path;

use bstr::ByteSlice;
use csv::{ByteRecord, ReaderBuilder};
use itertools::Itertools;

use crate::error::{Error, Result};
use crate::text::{self, counted};

pub const SEPARATORS: [u8; 4] = *b",;\t|";
/// How many rows may stand above the header.
pub const MOST_TITLE_ROWS: usize = 20;

/// The rows that are not blank.
pub fn rows(text: &[u8], separator: u8) -> impl Iterator<Item = ByteRecord> {
    let reader = ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text);
    // Flexible byte records from memory have no way to fail.
    reader
        .into_byte_records()
        .map_while(Result::ok)
        .filter(|row| row.iter().any(|cell| !cell.trim_ascii().is_empty()))
}

/// Where a row starts in the text. The reader's own line count lags behind blank rows.
pub fn start_of(text: &[u8], row: &ByteRecord) -> usize {
    let start = row
        .position()
        .map_or(0, |position| position.byte() as usize);
    text.len() - text[start..].trim_ascii_start().len()
}

/// What is wrong with a row, and what to do about it.
pub type Problem = (String, &'static str);

/// A quote that is never closed swallows the rows after it.
pub fn expect_closed_quotes(text: &[u8], row: &ByteRecord) -> Result<(), Problem> {
    let is_closed = |cell: &[u8]| {
        text[start_of(text, row)..]
            .contains_str([b"\"", &cell.replace("\"", "\"\"")[..], b"\""].concat())
    };
    let is_whole = |cell: &[u8]| cell.find_byteset("\r\n").is_none() || is_closed(cell);
    let problem = || {
        (
            "a quote in this row is not closed".into(),
            "close it, and double each quote inside a cell",
        )
    };
    row.iter().all(is_whole).then_some(()).ok_or_else(problem)
}

/// Whether a spreadsheet's last row may add up the others.
pub fn is_total_label(cell: &str) -> bool {
    ["total", "totals", "sum", "grand total"].contains(&cell.to_lowercase().trim_end_matches(':'))
}

/// A label, and then nothing but sums and blanks.
fn is_total(cells: &[String]) -> bool {
    let (blanks, sums): (Vec<_>, Vec<_>) = cells[1..].iter().partition(|cell| cell.is_empty());
    is_total_label(&cells[0])
        && !blanks.is_empty()
        && !sums.is_empty()
        && sums.iter().all(|cell| number(cell.as_bytes()).is_some())
}

/// A table of text with named columns.
pub struct Sheet<'a> {
    path: &'a Path,
    text: &'a [u8],
    pub separator: u8,
    /// The rows up to and with the header.
    skipped: usize,
    pub header: Vec<String>,
}

fn cells(row: &ByteRecord) -> Vec<String> {
    row.iter()
        .map(|cell| text::from_cell(&text::from_bytes(cell.trim_ascii())).to_owned())
        .collect()
}

impl<'a> Sheet<'a> {
    /// The header is the first of the rows with the most names that `is_known`. There is none without such a name.
    pub fn find(path: &'a Path, text: &'a [u8], is_known: impl Fn(&str) -> bool) -> Option<Self> {
        let candidates = SEPARATORS.into_iter().flat_map(|separator| {
            let sheet = move |(above, row)| Self {
                path,
                text,
                separator,
                skipped: above + 1,
                header: cells(&row),
            };
            rows(text, separator)
                .take(MOST_TITLE_ROWS)
                .enumerate()
                .map(sheet)
        });
        let known = |sheet: &Self| {
            sheet
                .header
                .iter()
                .filter(|name| !name.is_empty() && is_known(name))
                .count()
        };
        let best = candidates.min_by_key(|sheet| (std::cmp::Reverse(known(sheet)), sheet.skipped));
        best.filter(|sheet| known(sheet) > 0)
    }

    /// The same where no name is known: the first row that fills the width of the table.
    pub fn guess(path: &'a Path, text: &'a [u8]) -> Option<Self> {
        let sheet = |separator: u8| {
            let first = rows(text, separator)
                .take(2 * MOST_TITLE_ROWS)
                .map(|row| cells(&row))
                .collect_vec();
            let filled = |row: &Vec<String>| row.iter().filter(|cell| !cell.is_empty()).count();
            let width = first.last()?.len();
            let most = first
                .iter()
                .filter(|row| row.len() == width)
                .map(filled)
                .max()?;
            let above = first
                .iter()
                .position(|row| row.len() == width && filled(row) == most)?;
            let fitting = first.iter().filter(|row| row.len() == width).count();
            Some((
                (most > 1, fitting, most),
                Self {
                    path,
                    text,
                    separator,
                    skipped: above + 1,
                    header: first[above].clone(),
                },
            ))
        };
        SEPARATORS
            .into_iter()
            .filter_map(sheet)
            .max_by_key(|(fit, _)| *fit)
            .map(|(_, sheet)| sheet)
    }

    pub fn lines_above(&self) -> u64 {
        let header = rows(self.text, self.separator).nth(self.skipped - 1);
        header.map_or(0, |row| {
            text::line_at(self.text, start_of(self.text, &row)) - 1
        })
    }

    /// Gives each row below the header to `take`, with as many cells as the header, but for a last row of totals.
    /// Its errors get the row's line.
    pub fn each(&self, mut take: impl FnMut(Vec<String>) -> Result<(), Problem>) -> Result<()> {
        let mut rows = rows(self.text, self.separator)
            .skip(self.skipped)
            .peekable();
        while let Some(row) = rows.next() {
            let mut cells = cells(&row);
            let taken = if cells
                .iter()
                .skip(self.header.len())
                .any(|cell| !cell.is_empty())
            {
                let cause = format!(
                    "the row has {} where the table has {}",
                    counted(cells.len(), "cell"),
                    self.header.len()
                );
                Err((cause, "put a value that holds the separator in quotes"))
            } else {
                cells.resize(self.header.len(), String::new());
                if rows.peek().is_none() && is_total(&cells) {
                    Ok(())
                } else {
                    take(cells)
                }
            };
            expect_closed_quotes(self.text, &row)
                .and(taken)
                .map_err(|(cause, hint)| {
                    Error::input(self.path, cause, hint)
                        .at_line(text::line_at(self.text, start_of(self.text, &row)))
                })?;
        }
        Ok(())
    }
}

/// A number with a decimal point or comma. Where both stand, the first groups thousands.
pub fn number(cell: &[u8]) -> Option<f64> {
    let cell = str::from_utf8(cell)
        .ok()?
        .replace(|c: char| c.is_whitespace() || c == '\'', "");
    let plain = || match (cell.find(','), cell.find('.')) {
        (Some(comma), Some(dot)) if comma < dot => cell.replace(',', ""),
        _ => cell.replace('.', "").replace(',', "."),
    };
    let parsed = if cell.contains(',') {
        plain().parse()
    } else {
        cell.parse()
    };
    parsed.ok().filter(|number: &f64| number.is_finite())
}
