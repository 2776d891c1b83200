//! How much input is taken. Each limit is far above real use, and docs/inputs.md lists them.

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use ctsel_base::error::{Cause, Error, Result};
use ctsel_base::path::LAST_LINE;
use ctsel_base::text::grouped;

/// The bytes of one lcov section, and so of one of its lines.
pub(super) const LONGEST_SECTION: usize = 128 << 20;
/// The bytes of a test's name or a source path in lcov.
pub(super) const LONGEST_NAME: usize = 1 << 20;
const MOST_TESTS: usize = 5_000_000;
/// How many lines the ranges of any one file may span in all.
const SPANNED_LINES: u64 = 10_000_000;
/// How many more they may span for each byte of the file.
const SPANNED_LINES_A_BYTE: u64 = 100;

/// A line number that an index can hold.
#[inline]
pub(super) fn line_number(line: u64) -> Result<u32, Cause> {
    match u32::try_from(line) {
        Ok(line) if line <= LAST_LINE => Ok(line),
        _ => Err(line_too_far(line)),
    }
}

#[cold]
fn line_too_far(line: u64) -> Cause {
    let limit = grouped(LAST_LINE.into());
    Cause::PastLimit(format!("line {line} is past the limit of {limit}"))
}

/// Keeps a few bytes of ranges from standing for billions of lines.
pub(super) struct RangeAllowance {
    spanned: AtomicU64,
    limit: u64,
}

impl RangeAllowance {
    pub fn for_file(bytes: &[u8]) -> Self {
        Self {
            spanned: AtomicU64::new(0),
            limit: SPANNED_LINES + SPANNED_LINES_A_BYTE * bytes.len() as u64,
        }
    }

    /// The lines from `first` to `last`, which count against the allowance.
    pub fn take(&self, first: u64, last: u64) -> Result<RangeInclusive<u32>, Cause> {
        let lines = line_number(first)?..=line_number(last)?;
        let Some(span) = last.checked_sub(first) else {
            return Err(Cause::Damaged(format!(
                "the range {first}-{last} runs backwards"
            )));
        };

        let before = self.spanned.fetch_add(span, Ordering::Relaxed);
        if before + span > self.limit {
            return Err(Cause::PastLimit(format!(
                "the file's ranges span more than the limit of {} lines",
                grouped(self.limit)
            )));
        }
        Ok(lines)
    }
}

/// Fails, with the name of the input at `path`, if there are too many tests.
pub(super) fn expect_few_tests(path: &Path, tests: usize) -> Result<()> {
    if tests <= MOST_TESTS {
        return Ok(());
    }
    let limit = grouped(MOST_TESTS as u64);
    Err(Error::input(
        path,
        format!("the inputs name more tests than the limit of {limit}"),
        "record coverage by file or class, not by case",
    ))
}
