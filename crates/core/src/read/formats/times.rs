//! Times as CSV, `test,seconds[,status]`, the way spreadsheets and scripts save it.

use std::path::Path;

use bstr::ByteSlice;
use csv::ByteRecord;
use ctsel_base::amount::Micros;
use ctsel_base::error::{Error, Result};
use ctsel_base::sheet::{self, BadRow, MOST_TITLE_ROWS, SEPARATORS, number, rows};
use ctsel_base::text::excerpt;
use ctsel_base::warnings::Warnings;

use super::format::{Format, Kind, Syntax};
use super::statuses::Statuses;
use super::title::letters;
use crate::index::Outcome;
use crate::read::entry::{Entry, Report, outcome_named, time_if_run};

pub(super) const FORMAT: Format = Format {
    recognises: |head| head.syntax == Syntax::Other && Layout::find(head.bytes).is_some(),
    kind: Kind::Times,
};

const LAYOUT_HINT: &str =
    "write a header `test,seconds`, then one test a row, with names that hold a comma in quotes";

// The titles that each column may have, as `letters` leaves them, the likeliest first.
const TEST_TITLES: &[&str] = &["test", "testname", "name", "suite"];
const SECONDS_TITLES: &[&str] = &[
    "seconds",
    "secs",
    "times",
    "durations",
    "timeseconds",
    "durationseconds",
    "time",
    "duration",
];

/// Where things are in a table.
#[derive(Clone, Copy)]
struct Layout {
    separator: u8,
    /// The rows up to and with the header.
    skipped: usize,
    width: usize,
    test_column: usize,
    seconds_column: usize,
}

/// What a table puts before the fraction of a second.
#[derive(Clone, Copy, PartialEq, Eq)]
enum DecimalMark {
    Point,
    Comma,
}

impl Layout {
    fn find(text: &[u8]) -> Option<Self> {
        // The comma is tried last, since names and numbers often hold one.
        let separators = SEPARATORS.into_iter().rev();
        let with_header = separators
            .clone()
            .find_map(|separator| Self::by_header(text, separator));
        with_header.or_else(|| {
            separators
                .clone()
                .find_map(|separator| Self::by_first_row(text, separator))
        })
    }

    /// From the first row that has titles for tests and seconds.
    fn by_header(text: &[u8], separator: u8) -> Option<Self> {
        for (above, row) in rows(text, separator).take(MOST_TITLE_ROWS).enumerate() {
            let titles: Vec<Vec<u8>> = row.iter().map(letters).collect();
            if let Some(test_column) = column(&titles, TEST_TITLES)
                && let Some(seconds_column) = column(&titles, SECONDS_TITLES)
            {
                return Some(Self {
                    separator,
                    skipped: above + 1,
                    width: row.len(),
                    test_column,
                    seconds_column,
                });
            }
        }
        None
    }

    /// For a table with no header, whose first row is a name, a number, and perhaps a status.
    fn by_first_row(text: &[u8], separator: u8) -> Option<Self> {
        let row = rows(text, separator).next()?;
        let is_status = |cell: &[u8]| cell.trim_ascii().is_empty() || outcome_named(cell).is_some();
        if row.len() != 2 && !(row.len() == 3 && is_status(&row[2])) {
            return None;
        }
        number(&row[1])?;
        Some(Self {
            separator,
            skipped: 0,
            width: row.len(),
            test_column: 0,
            seconds_column: 1,
        })
    }

    /// The rows below the header.
    fn body(self, text: &[u8]) -> impl Iterator<Item = ByteRecord> {
        rows(text, self.separator).skip(self.skipped)
    }

    fn any_time(self, text: &[u8], is_such: fn(&[u8]) -> bool) -> bool {
        self.body(text)
            .any(|row| row.get(self.seconds_column).is_some_and(is_such))
    }

    /// Spreadsheets separate cells by semicolons where they write decimal commas. Otherwise it takes
    /// a time that can be read in no other way.
    fn decimal_mark(self, text: &[u8]) -> DecimalMark {
        let by_separator =
            self.separator == b';' && !self.any_time(text, |time| time.contains(&b'.'));
        if by_separator || self.any_time(text, has_decimal_comma) {
            DecimalMark::Comma
        } else {
            DecimalMark::Point
        }
    }
}

/// The column with the earliest of the `known` titles.
fn column(titles: &[Vec<u8>], known: &[&str]) -> Option<usize> {
    known
        .iter()
        .find_map(|name| titles.iter().position(|title| title == name.as_bytes()))
}

/// Whether a number reads as well with a comma for thousands as with a decimal comma, like `2,345`.
pub(super) fn is_ambiguous(cell: &[u8]) -> bool {
    match cell.trim_ascii().split_last_chunk::<4>() {
        Some((before @ [b'1'..=b'9', ..], [b',', after @ ..])) => {
            before.len() <= 3 && before.iter().chain(after).all(u8::is_ascii_digit)
        }
        _ => false,
    }
}

fn has_decimal_comma(cell: &[u8]) -> bool {
    cell.contains(&b',') && !cell.contains(&b'.') && !is_ambiguous(cell)
}

pub(in crate::read) fn read(path: &Path, text: &[u8], warnings: &Warnings) -> Result<Report> {
    let Some(layout) = Layout::find(text) else {
        let cause = "no columns `test` and `seconds` were found";
        return Err(Error::input(path, cause, LAYOUT_HINT).at_line(1));
    };
    let mark = layout.decimal_mark(text);
    let header = rows(text, layout.separator).take(layout.skipped).last();

    // Tables that were joined repeat their header.
    let body = || layout.body(text).filter(|row| Some(row) != header.as_ref());

    let others =
        (0..layout.width).filter(|&at| at != layout.test_column && at != layout.seconds_column);
    let statuses = Statuses::find(header.as_ref(), others, body());
    statuses.expect_clear(path, text, header.as_ref(), warnings)?;

    let mut entries = Vec::new();
    let mut sum = Micros(0);
    let mut rows = body().peekable();
    while let Some(row) = rows.next() {
        let in_file = |bad: BadRow| bad.in_file(path, text, &row);
        sheet::expect_closed_quotes(text, &row).map_err(in_file)?;
        let mut entry = entry(&row, layout, mark).map_err(in_file)?;
        if rows.peek().is_none() && is_total(&entry, sum) && !statuses.has_failure(&row) {
            break;
        }

        sum.0 = sum.0.saturating_add(entry.time.unwrap_or_default().0);
        entry.outcome = statuses.outcome(&row).map_err(in_file)?;
        entry.time = time_if_run(entry.time, entry.outcome);
        entries.push(entry);
    }

    Ok(Report {
        entries,
        ..Report::default()
    })
}

/// A spreadsheet's last row may add up the others, with some rounding.
fn is_total(last: &Entry, sum: Micros) -> bool {
    let is_near_sum = last
        .time
        .is_none_or(|time| time.0.abs_diff(sum.0) <= sum.0 / 100);
    sheet::is_total_label(&last.name) && is_near_sum
}

/// The name and the time in a row.
fn entry(row: &ByteRecord, layout: Layout, mark: DecimalMark) -> Result<Entry, BadRow> {
    let is_short = row.len() <= layout.test_column.max(layout.seconds_column);
    if is_short || sheet::is_wider_than(row, layout.width) {
        return Err(BadRow::of_width(row, layout.width, LAYOUT_HINT));
    }

    let name = sheet::cell_text(&row[layout.test_column]);
    if name.is_empty() {
        return Err(BadRow::new("the row names no test", LAYOUT_HINT));
    }

    let time = time(row[layout.seconds_column].trim_ascii(), mark)?;
    Ok(Entry::named(name, time, Outcome::Passed))
}

/// The time in a cell, unless it is empty. One that may be off by a factor of 1000 is refused.
fn time(cell: &[u8], mark: DecimalMark) -> Result<Option<Micros>, BadRow> {
    if cell.is_empty() {
        return Ok(None);
    }
    if mark == DecimalMark::Point && is_ambiguous(cell) {
        return Err(bad_time(
            cell,
            "may have a decimal comma or one for thousands",
        ));
    }
    if mark == DecimalMark::Comma && cell.contains(&b'.') && is_ambiguous(&cell.replace(".", ",")) {
        let why = "may have a point for thousands, as other times have decimal commas";
        return Err(bad_time(cell, why));
    }

    match number(cell) {
        None => Err(bad_time(cell, "is not a number")),
        Some(seconds) if seconds < 0.0 => Err(bad_time(cell, "is negative")),
        Some(seconds) if seconds > Micros::LONGEST_TEST.seconds() => {
            Err(bad_time(cell, "is more than a year"))
        }
        Some(seconds) => Ok(Some(Micros::from_seconds(seconds).max(Micros(1)))),
    }
}

fn bad_time(cell: &[u8], why: &str) -> BadRow {
    let cause = format!("the time {} {why}", excerpt(cell));
    BadRow::new(
        cause,
        "write the seconds like 12.5, or leave the cell empty",
    )
}
