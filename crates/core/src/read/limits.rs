//! How much input is taken. Each limit is far above real use, and docs/inputs.md lists them.

use std::ops::RangeInclusive;

use ctsel_base::text::grouped;

use crate::index::LAST_LINE;

/// The bytes of one lcov section, and so of one of its lines.
pub(super) const LONGEST_SECTION: usize = 128 << 20;
/// The bytes of a test's name or a source path in lcov.
pub(super) const LONGEST_NAME: usize = 1 << 20;
const MOST_TESTS: usize = 5_000_000;
/// How many lines the ranges of one file may span in all, at least and for each of its bytes.
const SPANNED_LINES: (u64, u64) = (10_000_000, 100);

pub(super) fn line_number(line: u64) -> Result<u32, String> {
    let too_far = || {
        format!(
            "line {line} is past the limit of {}",
            grouped(LAST_LINE.into())
        )
    };
    u32::try_from(line)
        .ok()
        .filter(|&line| line <= LAST_LINE)
        .ok_or_else(too_far)
}

/// Keeps a few bytes of ranges from standing for billions of lines.
pub(super) struct Spans(std::sync::atomic::AtomicU64, u64);

impl Spans {
    pub fn for_file(bytes: &[u8]) -> Self {
        Self(
            0.into(),
            SPANNED_LINES.0 + SPANNED_LINES.1 * bytes.len() as u64,
        )
    }

    pub fn take(&self, first: u64, last: u64) -> Result<RangeInclusive<u32>, String> {
        let lines = line_number(first)?..=line_number(last)?;
        let span = last
            .checked_sub(first)
            .ok_or_else(|| format!("the range {first}-{last} runs backwards"))?;
        let total = self.0.fetch_add(span, std::sync::atomic::Ordering::Relaxed) + span;
        if total <= self.1 {
            Ok(lines)
        } else {
            Err(format!(
                "the file's ranges span more than the limit of {} lines",
                grouped(self.1)
            ))
        }
    }
}

pub(super) fn expect_few_tests(
    path: &std::path::Path,
    tests: usize,
) -> ctsel_base::error::Result<()> {
    let cause = || {
        format!(
            "the inputs name more tests than the limit of {}",
            grouped(MOST_TESTS as u64)
        )
    };
    if tests <= MOST_TESTS {
        Ok(())
    } else {
        Err(ctsel_base::error::Error::input(
            path,
            cause(),
            "record coverage by file or class, not by case",
        ))
    }
}
