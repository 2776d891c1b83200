//! How much input is taken. Each limit is far above real use, and docs/inputs.md lists them.

use std::ops::RangeInclusive;

use crate::index::LAST_LINE;
use crate::text::grouped;

/// The bytes of one lcov section, and so of one of its lines.
pub(super) const LONGEST_SECTION: usize = 128 << 20;
/// The bytes of a test's name or a source path in lcov.
pub(super) const LONGEST_NAME: usize = 1 << 20;
pub(super) const DEEPEST_XML: usize = 1000;
const MOST_TESTS: usize = 5_000_000;
/// How many lines the ranges of one file may span in all, at least and for each of its bytes.
const SPANNED_LINES: (u64, u64) = (10_000_000, 100);

/// Compressed input may grow to `bytes`, and past that only to `ratio` times its size.
#[derive(Clone, Copy)]
pub(super) struct Expansion {
    pub bytes: u64,
    pub ratio: u64,
}

/// For lcov, which is streamed and can repeat itself a great deal.
pub(super) const STREAMED: Expansion = Expansion { bytes: 1 << 30, ratio: 5000 };
/// For the formats that are held in memory.
pub(super) const HELD: Expansion = Expansion { bytes: 256 << 20, ratio: 200 };

/// The error of a reader, whose input is either damaged or past a limit.
pub(super) fn damaged_or_too_large(path: &std::path::Path, cause: String) -> crate::Error {
    let hint = match cause.contains("the limit of") {
        true => "real coverage stays far below this; check the tool that wrote the file",
        false => super::REWRITE,
    };
    crate::Error::input(path, cause, hint)
}

pub(super) fn line_number(line: u64) -> Result<u32, String> {
    let too_far = || format!("line {line} is past the limit of {}", grouped(LAST_LINE.into()));
    u32::try_from(line).ok().filter(|&line| line <= LAST_LINE).ok_or_else(too_far)
}

/// Keeps a few bytes of ranges from standing for billions of lines.
pub(super) struct Spans(std::sync::atomic::AtomicU64, u64);

impl Spans {
    pub fn for_file(bytes: &[u8]) -> Self {
        Self(0.into(), SPANNED_LINES.0 + SPANNED_LINES.1 * bytes.len() as u64)
    }

    pub fn take(&self, first: u64, last: u64) -> Result<RangeInclusive<u32>, String> {
        let lines = line_number(first)?..=line_number(last)?;
        let span = last.checked_sub(first).ok_or_else(|| format!("the range {first}-{last} runs backwards"))?;
        let total = self.0.fetch_add(span, std::sync::atomic::Ordering::Relaxed) + span;
        if total <= self.1 {
            Ok(lines)
        } else {
            Err(format!("the file's ranges span more than the limit of {} lines", grouped(self.1)))
        }
    }
}

pub(super) fn expect_few_tests(path: &std::path::Path, tests: usize) -> crate::Result<()> {
    let cause = || format!("the inputs name more tests than the limit of {}", grouped(MOST_TESTS as u64));
    if tests <= MOST_TESTS {
        Ok(())
    } else {
        Err(crate::Error::input(path, cause(), "record coverage by file or class, not by case"))
    }
}
