//! Go's cover profiles: `path:line.column,line.column statements count`. Every line of a block that ran is hit.

use bstr::ByteSlice;
use ctsel_base::error::{Error, Result};
use ctsel_base::text::excerpt;
use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::limits::Spans;
use super::versions::Sign;
use super::{REWRITE, Source};

struct Block<'a> {
    path: &'a [u8],
    span: &'a [u8],
    lines: (u64, u64),
    is_hit: bool,
}

fn number(digits: &[u8]) -> Option<u64> {
    let add = |number: u64, digit: &u8| {
        number
            .checked_mul(10)?
            .checked_add(char::from(*digit).to_digit(10)?.into())
    };
    digits
        .iter()
        .try_fold(0, add)
        .filter(|_| !digits.is_empty())
}

fn block(row: &[u8]) -> Option<Block<'_>> {
    let colon = memchr::memrchr(b':', row)?;
    let mut fields = row[colon + 1..].split(|&byte| byte == b' ');
    let (span, _statements, count) = (
        fields.next()?,
        number(fields.next()?)?,
        number(fields.next()?)?,
    );
    let mut lines = span
        .split(|byte| b".,".contains(byte))
        .step_by(2)
        .map(number);
    Some(Block {
        path: &row[..colon],
        span,
        lines: (lines.next()??, lines.next()??),
        is_hit: count > 0,
    })
}

pub(super) fn read(source: &Source, bytes: &[u8]) -> Result<()> {
    let mut writer = source.writer();
    let mut spans: HashMap<&[u8], Vec<u64>> = HashMap::default();
    let (mut open, spanned) = (None, Spans::for_file(bytes));
    let rows = bytes.split(|&byte| byte == b'\n').flat_map(|line| {
        line.strip_suffix(b"\r")
            .unwrap_or(line)
            .split(|&byte| byte == b'\r')
    });
    for (row, line) in rows
        .map(<[u8]>::trim_ascii)
        .zip(1..)
        .filter(|(row, _)| !row.is_empty() && !row.starts_with(b"mode:"))
    {
        let bad = || {
            Error::input(
                source.path(),
                format!("{} is no row of a Go cover profile", excerpt(row)),
                REWRITE,
            )
            .at_line(line)
        };
        let block = block(row).ok_or_else(bad)?;
        if open.replace(block.path) != Some(block.path) {
            writer.open_file(block.path);
        }
        spans
            .entry(block.path)
            .or_default()
            .push(xxh3_64(block.span));
        let lines = spanned
            .take(block.lines.0, block.lines.1)
            .map_err(|cause| source.fault(cause).at_line(line))?;
        lines.for_each(|line| writer.line(line, block.is_hit));
    }
    let signs = spans.into_iter().map(|(path, mut spans)| {
        spans.sort_unstable();
        spans.dedup();
        (
            source.relocated(path.as_bstr()),
            spans.into_iter().fold(0, u64::wrapping_add),
        )
    });
    source.check_versions(Sign::GoBlocks, signs)?;
    writer.submit_as(source.test());
    Ok(())
}
