//! The outcomes in a table of times, under whatever title they stand.
//!
//! A table may have none, and its tests then count as passed. So a column of outcomes must never be
//! overlooked: it is known by its title or else by its words, and one that may be such a column is
//! refused or told of.

use std::collections::BTreeSet;
use std::path::Path;

use bstr::ByteSlice;
use csv::ByteRecord;
use ctsel_base::error::Result;
use ctsel_base::sheet::{BadRow, line_of};
use ctsel_base::text::excerpt;
use ctsel_base::warnings::{Oddity, Warnings};

use super::title::letters;
use crate::index::Outcome;
use crate::read::entry::outcome_named;

/// The titles of the column, as `letters` leaves them, the likeliest first.
const TITLES: [&str; 10] = [
    "status",
    "outcome",
    "result",
    "teststatus",
    "testoutcome",
    "testresult",
    "passfail",
    "verdict",
    "conclusion",
    "state",
];

/// A column whose title starts or ends with one of these tells how tests ended, in some way.
const TELLING_WORDS: [&str; 16] = [
    "status",
    "state",
    "outcome",
    "result",
    "verdict",
    "conclusion",
    "pass",
    "passed",
    "fail",
    "failed",
    "failures",
    "success",
    "error",
    "errors",
    "exit",
    "returncode",
];

/// A column whose title ends with one of these, or with its plural, describes the tests.
const DESCRIBING_WORDS: &[&str] = &[
    "arch",
    "area",
    "author",
    "branch",
    "browser",
    "category",
    "cause",
    "class",
    "comment",
    "component",
    "count",
    "description",
    "env",
    "environment",
    "file",
    "group",
    "host",
    "job",
    "kind",
    "label",
    "language",
    "line",
    "machine",
    "module",
    "name",
    "node",
    "note",
    "os",
    "owner",
    "package",
    "platform",
    "priority",
    "project",
    "reason",
    "runner",
    "shard",
    "suite",
    "tag",
    "team",
    "type",
    "worker",
];

/// The most values that a column of outcomes is thought to have.
const MOST_VERDICTS: usize = 6;

const WORDS_HINT: &str = "write passed, failed, flaky or skipped";

/// A column that holds neither the tests nor their times.
struct Column {
    place: usize,
    title: Vec<u8>,
    filled_cells: usize,
    /// The cells that are a word for an outcome.
    outcome_cells: usize,
    /// What its cells hold, up to one more than [`MOST_VERDICTS`].
    values: BTreeSet<Vec<u8>>,
}

impl Column {
    fn has_title(&self, title: &str) -> bool {
        self.title == title.as_bytes()
    }

    fn has_mostly_outcomes(&self) -> bool {
        2 * self.outcome_cells > self.filled_cells
    }

    fn has_telling_title(&self) -> bool {
        self.has_title("ok")
            || TELLING_WORDS.iter().any(|word| {
                self.title.starts_with(word.as_bytes()) || self.title.ends_with(word.as_bytes())
            })
    }

    fn has_describing_title(&self) -> bool {
        let singular = self.title.strip_suffix(b"s").unwrap_or(&self.title);
        DESCRIBING_WORDS.iter().any(|word| {
            self.title.ends_with(word.as_bytes()) || singular.ends_with(word.as_bytes())
        })
    }

    /// Whether it holds a few words or signs, like `green` and `red`, or what may be exit codes.
    fn looks_like_verdicts(&self) -> bool {
        let is_word = |value: &Vec<u8>| !value.iter().any(|byte| b"0123456789.".contains(byte));
        let is_code = |value: &Vec<u8>| value.to_str_lossy().parse::<i16>().is_ok();
        let has_truth_value = self
            .values
            .iter()
            .any(|value| value == b"0" || value == b"1");

        let are_words = self.values.iter().all(is_word);
        let are_codes = has_truth_value && self.values.iter().all(is_code);
        self.values.len() <= MOST_VERDICTS && (are_words || are_codes)
    }

    fn may_hold_outcomes(&self) -> bool {
        let has_signs = self.outcome_cells > 0 || self.looks_like_verdicts();
        self.has_telling_title() || (has_signs && !self.has_describing_title())
    }
}

/// Where a table has its outcomes.
pub(super) struct Statuses {
    /// The worst of these columns counts.
    read: Vec<usize>,
    /// If there are none, the other columns that hold anything.
    unread: Vec<Column>,
}

impl Statuses {
    /// Looks among the columns at `places`.
    pub fn find(
        header: Option<&ByteRecord>,
        places: impl Iterator<Item = usize>,
        body: impl Iterator<Item = ByteRecord>,
    ) -> Self {
        let mut columns = survey(header, places, body);
        let titled = TITLES
            .iter()
            .find_map(|title| columns.iter().find(|column| column.has_title(title)));

        let mut read = Vec::from_iter(titled.map(|column| column.place));
        for column in &columns {
            // Beside a `status`, a column like `expected` or `last week` is no outcome of this run.
            let may_count = titled.is_none() || TITLES.iter().any(|title| column.has_title(title));
            if may_count && column.has_mostly_outcomes() && !read.contains(&column.place) {
                read.push(column.place);
            }
        }

        columns.retain(|column| read.is_empty() && column.filled_cells > 0);
        Self {
            read,
            unread: columns,
        }
    }

    /// Refuses a column that seems to tell of outcomes in another way, such as `passed` with 0 and
    /// 1, and warns of any other.
    pub fn expect_clear(
        &self,
        path: &Path,
        text: &[u8],
        header: Option<&ByteRecord>,
        warnings: &Warnings,
    ) -> Result<()> {
        if let Some(header) = header
            && let Some(column) = self.unread.iter().find(|column| column.may_hold_outcomes())
        {
            let cause = format!(
                "the column {} seems to tell how tests ended, in words that are not known",
                excerpt(&header[column.place])
            );
            let hint = "add a column `status`, and write passed, failed, flaky or skipped in it; \
                        or drop this column, if it tells something else";
            return Err(BadRow::new(cause, hint).in_file(path, text, header));
        }

        if !self.unread.is_empty() {
            let line = header.map(|header| line_of(text, header));
            warnings.add(Oddity::NoOutcomes, path, line);
        }
        Ok(())
    }

    pub fn has_failure(&self, row: &ByteRecord) -> bool {
        matches!(self.outcome(row), Ok(Outcome::Failed))
    }

    pub fn outcome(&self, row: &ByteRecord) -> Result<Outcome, BadRow> {
        let mut worst = None;
        for &place in &self.read {
            let cell = row.get(place).unwrap_or_default().trim_ascii();
            if cell.is_empty() {
                let cause = "the row has no status, so the file may be cut short";
                return Err(BadRow::new(cause, WORDS_HINT));
            }
            let Some(outcome) = outcome_named(cell) else {
                let cause = format!("{} is no status", excerpt(cell));
                return Err(BadRow::new(cause, WORDS_HINT));
            };
            worst = worst.max(Some(outcome));
        }
        Ok(worst.unwrap_or(Outcome::Passed))
    }
}

fn survey(
    header: Option<&ByteRecord>,
    places: impl Iterator<Item = usize>,
    body: impl Iterator<Item = ByteRecord>,
) -> Vec<Column> {
    let mut columns = Vec::new();
    for place in places {
        columns.push(Column {
            place,
            title: header.map(|row| letters(&row[place])).unwrap_or_default(),
            filled_cells: 0,
            outcome_cells: 0,
            values: BTreeSet::new(),
        });
    }
    if columns.is_empty() {
        return columns;
    }

    for row in body {
        for column in &mut columns {
            let cell = row.get(column.place).unwrap_or_default().trim_ascii();
            column.filled_cells += usize::from(!cell.is_empty());
            column.outcome_cells += usize::from(outcome_named(cell).is_some());
            if !cell.is_empty() && column.values.len() <= MOST_VERDICTS {
                column.values.insert(cell.to_vec());
            }
        }
    }
    columns
}
