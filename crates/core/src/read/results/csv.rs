//! Times as CSV, `test,seconds[,status]`, the way spreadsheets and scripts save it.

use std::path::Path;

use bstr::ByteSlice;
use csv::ByteRecord;
use ctsel_base::amount::Micros;
use ctsel_base::error::{Error, Result};
use ctsel_base::sheet::{
    MOST_TITLE_ROWS, Problem, SEPARATORS, expect_closed_quotes, is_total_label, number, rows,
    start_of,
};
use ctsel_base::text;
use ctsel_base::text::excerpt;

use super::{Entry, Report, outcome_named};
use crate::index::Outcome;

const LAYOUT: &str =
    "write a header `test,seconds`, then one test a row, with names that hold a comma in quotes";

#[derive(Clone, Copy)]
struct Layout {
    separator: u8,
    /// The rows up to and with the header.
    skipped: usize,
    width: usize,
    test: usize,
    seconds: usize,
    status: Option<usize>,
}

fn header(text: &[u8], separator: u8) -> Option<Layout> {
    rows(text, separator)
        .take(MOST_TITLE_ROWS)
        .enumerate()
        .find_map(|(above, row)| {
            // The last bytes of `µ` and `μ` stay, so that a column of microseconds is not taken for one of seconds.
            let letters = |cell: &[u8]| {
                cell.to_ascii_lowercase()
                    .into_iter()
                    .filter(|byte| byte.is_ascii_alphabetic() || *byte == 0xb5 || *byte == 0xbc)
                    .collect()
            };
            let cells: Vec<Vec<u8>> = row.iter().map(letters).collect();
            let column = |names: &[&str]| {
                names
                    .iter()
                    .find_map(|name| cells.iter().position(|cell| cell == name.as_bytes()))
            };
            Some(Layout {
                separator,
                skipped: above + 1,
                width: row.len(),
                test: column(&["test", "testname", "name", "suite"])?,
                seconds: column(&[
                    "seconds",
                    "secs",
                    "times",
                    "durations",
                    "timeseconds",
                    "durationseconds",
                    "time",
                    "duration",
                ])?,
                status: column(&[
                    "status",
                    "outcome",
                    "result",
                    "teststatus",
                    "testoutcome",
                    "testresult",
                    "passfail",
                ]),
            })
        })
}

fn headless(text: &[u8], separator: u8) -> Option<Layout> {
    let row = rows(text, separator).next()?;
    let status = row.get(2).map(|_| 2);
    let fits = row.len() <= 3
        && number(row.get(1)?).is_some()
        && row.get(2).is_none_or(|cell| outcome_named(cell).is_some());
    fits.then_some(Layout {
        separator,
        skipped: 0,
        width: row.len(),
        test: 0,
        seconds: 1,
        status,
    })
}

fn layout(text: &[u8]) -> Option<Layout> {
    let first = |find: fn(&[u8], u8) -> Option<Layout>| {
        SEPARATORS
            .iter()
            .rev()
            .find_map(|&separator| find(text, separator))
    };
    first(header).or_else(|| first(headless))
}

/// Whether the start of a file is a table of times.
pub(in crate::read) fn recognises(head: &[u8]) -> bool {
    layout(head).is_some()
}

/// Whether a number reads as well with a comma for thousands as with a decimal comma, like `2,345`.
pub(super) fn is_ambiguous(cell: &[u8]) -> bool {
    let digits = |part: &[u8]| part.iter().all(u8::is_ascii_digit);
    match cell.trim_ascii().split_last_chunk::<4>() {
        Some((whole @ [b'1'..=b'9', ..], [b',', rest @ ..])) => {
            whole.len() <= 3 && digits(whole) && digits(rest)
        }
        _ => false,
    }
}

pub(super) fn read(path: &Path, text: &[u8]) -> Result<Report> {
    let layout = layout(text).ok_or_else(|| {
        Error::input(path, "no columns `test` and `seconds` were found", LAYOUT).at_line(1)
    })?;
    let table = || rows(text, layout.separator).skip(layout.skipped);
    let plainly_decimal =
        |cell: &[u8]| cell.contains(&b',') && !cell.contains(&b'.') && !is_ambiguous(cell);
    let decimal_commas = layout.separator == b';'
        && !table().any(|row| {
            row.get(layout.seconds)
                .is_some_and(|cell| cell.contains(&b'.'))
        })
        || table().any(|row| row.get(layout.seconds).is_some_and(plainly_decimal));
    let title = rows(text, layout.separator).take(layout.skipped).last();
    let entries = table()
        .filter(|row| Some(row) != title.as_ref())
        .map(|row| {
            expect_closed_quotes(text, &row)
                .and_then(|()| entry(&row, layout, decimal_commas))
                .map_err(|(cause, hint)| {
                    Error::input(path, cause, hint)
                        .at_line(text::line_at(text, start_of(text, &row)))
                })
        });
    let mut entries: Vec<Entry> = entries.collect::<Result<_>>()?;
    if entries
        .split_last()
        .is_some_and(|(last, others)| is_total(last, others))
    {
        entries.pop();
    }
    Ok(Report {
        entries,
        ..Report::default()
    })
}

/// A spreadsheet's last row may add up the others, with some rounding.
fn is_total(last: &Entry, others: &[Entry]) -> bool {
    let sum: Micros = others.iter().filter_map(|entry| entry.time).sum();
    is_total_label(&last.name)
        && last
            .time
            .is_none_or(|time| time.0.abs_diff(sum.0) <= sum.0 / 100)
}

fn entry(row: &ByteRecord, layout: Layout, decimal_commas: bool) -> Result<Entry, Problem> {
    if row.len() <= layout.test.max(layout.seconds)
        || row
            .iter()
            .skip(layout.width)
            .any(|cell| !cell.trim_ascii().is_empty())
    {
        return Err((
            format!(
                "the row has {} where the table has {}",
                text::counted(row.len(), "cell"),
                layout.width
            ),
            LAYOUT,
        ));
    }
    let (name, time) = (
        row[layout.test].trim_ascii(),
        row[layout.seconds].trim_ascii(),
    );
    if name.is_empty() {
        return Err(("the row names no test".into(), LAYOUT));
    }
    let status = layout
        .status
        .and_then(|column| row.get(column))
        .unwrap_or_default();
    let outcome = outcome_named(status).ok_or_else(|| {
        (
            format!("{} is no status", excerpt(status)),
            "write passed, failed, flaky or skipped",
        )
    })?;
    let bad_time = |why: &str| {
        (
            format!("the time {} {why}", excerpt(time)),
            "write the seconds like 12.5, or leave the cell empty",
        )
    };
    let time = match number(time) {
        _ if time.is_empty() => None,
        _ if is_ambiguous(time) && !decimal_commas => {
            return Err(bad_time("may have a decimal comma or one for thousands"));
        }
        _ if decimal_commas && time.contains(&b'.') && is_ambiguous(&time.replace(".", ",")) => {
            return Err(bad_time(
                "may have a point for thousands, as other times have decimal commas",
            ));
        }
        None => return Err(bad_time("is not a number")),
        Some(seconds) if seconds < 0.0 => return Err(bad_time("is negative")),
        Some(seconds) if seconds > Micros::LONGEST_TEST.seconds() => {
            return Err(bad_time("is more than a year"));
        }
        Some(seconds) => Some(Micros::from_seconds(seconds).max(Micros(1))),
    };
    Ok(Entry::named(
        text::from_cell(&text::from_bytes(name)).to_owned(),
        time.filter(|_| outcome != Outcome::Skipped),
        outcome,
    ))
}
