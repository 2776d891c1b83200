//! Rows under a header, the way spreadsheets and scripts save them.

use std::cmp::Reverse;
use std::path::Path;

use bstr::ByteSlice;
use csv::{ByteRecord, ReaderBuilder};
use itertools::Itertools;

use crate::error::{Error, Result};
use crate::text::{self, counted};

/// What may stand between cells.
pub const SEPARATORS: [u8; 4] = *b",;\t|";
/// How many rows may stand above the header.
pub const MOST_TITLE_ROWS: usize = 20;

/// What is wrong with a row, and what to do about it.
#[derive(Debug)]
pub struct BadRow {
    cause: String,
    hint: &'static str,
}

/// The cause and the hint of a [`BadRow`], as the caller of [`Sheet::each`] gives them.
pub type Problem = (String, &'static str);

impl BadRow {
    /// What is wrong, and what to do.
    pub fn new(cause: impl Into<String>, hint: &'static str) -> Self {
        Self {
            cause: cause.into(),
            hint,
        }
    }

    /// The row does not have the table's `width`.
    pub fn of_width(row: &ByteRecord, width: usize, hint: &'static str) -> Self {
        let cells = counted(row.len(), "cell");
        Self::new(
            format!("the row has {cells} where the table has {width}"),
            hint,
        )
    }

    /// The error for `row`, with its line in `text`, which is the file at `path`.
    pub fn in_file(self, path: &Path, text: &[u8], row: &ByteRecord) -> Error {
        Error::input(path, self.cause, self.hint).at_line(line_of(text, row))
    }
}

/// The rows that are not blank.
pub fn rows(text: &[u8], separator: u8) -> impl Iterator<Item = ByteRecord> {
    let reader = ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text);
    // Flexible byte records from memory have no way to fail.
    let rows = reader.into_byte_records().map_while(Result::ok);
    rows.filter(|row| is_wider_than(row, 0))
}

/// Whether a row has anything after its first `width` cells.
pub fn is_wider_than(row: &ByteRecord, width: usize) -> bool {
    row.iter()
        .skip(width)
        .any(|cell| !cell.trim_ascii().is_empty())
}

/// Where a row starts in the text.
fn start_of(text: &[u8], row: &ByteRecord) -> usize {
    let after_previous = row
        .position()
        .map_or(0, |position| position.byte() as usize);
    text.len() - text[after_previous..].trim_ascii_start().len()
}

/// The line on which a row starts. The reader's own count lags behind blank rows.
pub fn line_of(text: &[u8], row: &ByteRecord) -> u64 {
    text::line_at(text, start_of(text, row))
}

/// Refuses a row with a quote that is never closed, which swallows the rows after it.
///
/// The CSV reader does not say when that happens. But such a cell holds a line end, and the text
/// does not have it between two quotes.
pub fn expect_closed_quotes(text: &[u8], row: &ByteRecord) -> Result<(), BadRow> {
    for cell in row {
        if cell.find_byteset("\r\n").is_none() {
            continue;
        }
        let quoted = [b"\"", &cell.replace("\"", "\"\"")[..], b"\""].concat();
        if !text[start_of(text, row)..].contains_str(quoted) {
            return Err(BadRow::new(
                "a quote in this row is not closed",
                "close it, and double each quote inside a cell",
            ));
        }
    }
    Ok(())
}

/// The text of a cell, without its outer spaces or a guard against formulas.
pub fn cell_text(cell: &[u8]) -> String {
    text::from_cell(&text::from_bytes(cell.trim_ascii())).to_owned()
}

fn cells(row: &ByteRecord) -> Vec<String> {
    row.iter().map(cell_text).collect()
}

fn count_filled(cells: &[String]) -> usize {
    cells.iter().filter(|cell| !cell.is_empty()).count()
}

/// Whether a spreadsheet's last row may add up the others.
pub fn is_total_label(cell: &str) -> bool {
    let label = cell.to_lowercase();
    matches!(
        label.trim_end_matches(':'),
        "total" | "totals" | "sum" | "grand total"
    )
}

/// A label, and then nothing but sums and blanks, with some of each.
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
    /// What stands between its cells.
    pub separator: u8,
    /// How many rows stand above the header.
    title_rows: usize,
    /// The name of each column.
    pub header: Vec<String>,
}

/// How much a text looks like a table under one separator. Earlier fields count for more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    has_several_columns: bool,
    rows_of_full_width: usize,
    named_columns: usize,
}

/// A way to read a text as a table.
struct Guess<'a> {
    sheet: Sheet<'a>,
    fit: Fit,
}

impl<'a> Sheet<'a> {
    /// Finds the header by its names: it is the first of the rows with the most names that
    /// `is_known`. There is none without such a name.
    pub fn find(path: &'a Path, text: &'a [u8], is_known: impl Fn(&str) -> bool) -> Option<Self> {
        let mut candidates = Vec::new();
        for separator in SEPARATORS {
            for (title_rows, row) in rows(text, separator).take(MOST_TITLE_ROWS).enumerate() {
                let header = cells(&row);
                candidates.push(Self {
                    path,
                    text,
                    separator,
                    title_rows,
                    header,
                });
            }
        }

        let best = candidates
            .into_iter()
            .min_by_key(|sheet| (Reverse(sheet.count_known(&is_known)), sheet.title_rows));
        best.filter(|sheet| sheet.count_known(&is_known) > 0)
    }

    fn count_known(&self, is_known: impl Fn(&str) -> bool) -> usize {
        let names = self.header.iter();
        names
            .filter(|name| !name.is_empty() && is_known(name))
            .count()
    }

    /// Finds the header where no name is known: it is the first row that fills the width of the
    /// table.
    pub fn guess(path: &'a Path, text: &'a [u8]) -> Option<Self> {
        let best = SEPARATORS
            .into_iter()
            .filter_map(|separator| Self::guess_with(path, text, separator))
            .max_by_key(|guess| guess.fit)?;
        Some(best.sheet)
    }

    fn guess_with(path: &'a Path, text: &'a [u8], separator: u8) -> Option<Guess<'a>> {
        let mut sample = rows(text, separator)
            .take(2 * MOST_TITLE_ROWS)
            .map(|row| cells(&row))
            .collect_vec();

        // The last row of the sample is below any titles, so it has the table's width.
        let width = sample.last()?.len();
        let full_rows = sample
            .iter()
            .positions(|row| row.len() == width)
            .collect_vec();
        let title_rows = *full_rows
            .iter()
            .min_by_key(|&&at| Reverse(count_filled(&sample[at])))?;
        let header = sample.swap_remove(title_rows);

        let named_columns = count_filled(&header);
        let fit = Fit {
            has_several_columns: named_columns > 1,
            rows_of_full_width: full_rows.len(),
            named_columns,
        };
        let sheet = Self {
            path,
            text,
            separator,
            title_rows,
            header,
        };
        Some(Guess { sheet, fit })
    }

    /// How many lines of the text stand above the header, blank ones included.
    pub fn lines_above(&self) -> u64 {
        let header = rows(self.text, self.separator).nth(self.title_rows);
        header.map_or(0, |row| line_of(self.text, &row) - 1)
    }

    /// Gives each row below the header to `take`, with as many cells as the header. A last row of
    /// totals is left out. What `take` returns as an error is told with the row's line.
    pub fn each(&self, mut take: impl FnMut(Vec<String>) -> Result<(), Problem>) -> Result<()> {
        let mut rows = rows(self.text, self.separator)
            .skip(self.title_rows + 1)
            .peekable();
        while let Some(row) = rows.next() {
            let cells = self
                .cells_under_header(&row)
                .map_err(|bad| self.error(bad, &row))?;
            let is_last = rows.peek().is_none();
            if is_last && is_total(&cells) {
                break;
            }
            take(cells).map_err(|(cause, hint)| self.error(BadRow::new(cause, hint), &row))?;
        }
        Ok(())
    }

    fn cells_under_header(&self, row: &ByteRecord) -> Result<Vec<String>, BadRow> {
        expect_closed_quotes(self.text, row)?;

        let width = self.header.len();
        if is_wider_than(row, width) {
            let hint = "put a value that holds the separator in quotes";
            return Err(BadRow::of_width(row, width, hint));
        }

        let mut cells = cells(row);
        cells.resize(width, String::new());
        Ok(cells)
    }

    fn error(&self, bad: BadRow, row: &ByteRecord) -> Error {
        bad.in_file(self.path, self.text, row)
    }
}

/// A number with a decimal point or comma. Where both stand, the first groups thousands, as spaces
/// and apostrophes do.
pub fn number(cell: &[u8]) -> Option<f64> {
    let text = str::from_utf8(cell).ok()?;
    let text = text.replace(|c: char| c.is_whitespace() || c == '\'', "");

    let plain = match text.find(',') {
        None => text,
        Some(comma) if text.find('.').is_some_and(|point| comma < point) => text.replace(',', ""),
        Some(_) => text.replace('.', "").replace(',', "."),
    };
    plain.parse().ok().filter(|number: &f64| number.is_finite())
}
