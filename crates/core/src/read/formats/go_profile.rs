//! Go's cover profiles. Every line of a block that ran is hit.

use ctsel_base::error::Result;
use ctsel_base::open::Content;
use ctsel_base::text::excerpt;
use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::format::{Format, Kind};
use crate::index::marks::Sign;
use crate::read::coverage_file::{CodeLayout, CoverageFile, Found};
use crate::read::limits::RangeAllowance;

/// How a profile starts. Profiles that were joined have several such rows.
pub(super) const MODE: &[u8] = b"mode:";

pub(super) const FORMAT: Format = Format {
    recognises: |head| head.bytes.trim_ascii_start().starts_with(MODE),
    kind: Kind::Coverage(read),
};

/// A row: `path:line.column,line.column statements count`.
struct Block<'a> {
    path: &'a [u8],
    /// `line.column,line.column`.
    span: &'a [u8],
    first_line: u64,
    last_line: u64,
    is_hit: bool,
}

impl<'a> Block<'a> {
    fn parse(row: &'a [u8]) -> Option<Self> {
        // A path may hold colons too.
        let colon = memchr::memrchr(b':', row)?;
        let mut fields = row[colon + 1..].split(|&byte| byte == b' ');
        let span = fields.next()?;
        let _statements = number(fields.next()?)?;
        let count = number(fields.next()?)?;

        let mut lines = span.split(|byte| b".,".contains(byte)).step_by(2);
        Some(Self {
            path: &row[..colon],
            span,
            first_line: number(lines.next()?)?,
            last_line: number(lines.next()?)?,
            is_hit: count > 0,
        })
    }
}

/// Reads digits and nothing else, without the cost of making them a `str` first.
fn number(digits: &[u8]) -> Option<u64> {
    if digits.is_empty() {
        return None;
    }
    let mut number: u64 = 0;
    for &digit in digits {
        let digit = char::from(digit).to_digit(10)?;
        number = number.checked_mul(10)?.checked_add(digit.into())?;
    }
    Some(number)
}

/// The lines of a text, whether LF, CR or both end them.
fn rows(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n').flat_map(|line| {
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        line.split(|&byte| byte == b'\r')
    })
}

fn read(file: &CoverageFile, content: Content) -> Result<Found> {
    let bytes = content.into_bytes()?;
    let allowance = RangeAllowance::for_file(&bytes);
    let mut writer = file.writer();
    let mut open_path = None;
    let mut span_hashes: HashMap<&[u8], Vec<u64>> = HashMap::default();

    for (row, row_number) in rows(&bytes).zip(1..) {
        let row = row.trim_ascii();
        if row.is_empty() || row.starts_with(MODE) {
            continue;
        }
        let Some(block) = Block::parse(row) else {
            let cause = format!("{} is no row of a Go cover profile", excerpt(row));
            return Err(file.error(cause).at_line(row_number));
        };

        if open_path != Some(block.path) {
            open_path = Some(block.path);
            writer.open_file(block.path);
        }
        span_hashes
            .entry(block.path)
            .or_default()
            .push(xxh3_64(block.span));

        let lines = allowance
            .take(block.first_line, block.last_line)
            .map_err(|cause| file.error(cause).at_line(row_number))?;
        for line in lines {
            writer.line(line, block.is_hit);
        }
    }

    let layouts = span_hashes.into_iter().map(|(path, hashes)| CodeLayout {
        source: file.relocation().apply(path),
        digest: digest_of_set(hashes),
    });
    file.check_layouts(Sign::GoBlocks, layouts.collect())?;
    Ok(file.submit(writer))
}

/// A digest that depends neither on the order of the hashes nor on repeats.
fn digest_of_set(mut hashes: Vec<u64>) -> u64 {
    hashes.sort_unstable();
    hashes.dedup();
    hashes.into_iter().fold(0, u64::wrapping_add)
}
