//! The inner loop of reading: finds line ends 64 bytes at a time, and reads a plain `DA` record
//! without a loop.
//!
//! Both compare 16 bytes in one instruction, which gives a mask: a number whose bit `n` says
//! whether byte `n` passed. The rest is arithmetic on masks, with few branches to mispredict.

use wide::u8x16;

/// The bytes of `DA:`.
const TAG: usize = 3;

/// What a `DA` record says.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct LineData {
    pub line: u32,
    pub is_hit: bool,
}

/// The first 16 bytes.
fn vector(bytes: &[u8]) -> u8x16 {
    u8x16::from(*bytes.first_chunk::<16>().expect("the text is padded"))
}

/// The mask of the bytes that equal `byte`.
fn positions(bytes: u8x16, byte: u8) -> u32 {
    bytes.simd_eq(u8x16::splat(byte)).to_bitmask()
}

/// The mask of the newlines.
#[inline(always)]
pub(super) fn newlines(block: &[u8; 64]) -> u64 {
    let mut mask = 0;
    for part in 0..4 {
        let start = 16 * part;
        mask |= u64::from(positions(vector(&block[start..]), b'\n')) << start;
    }
    mask
}

/// Reads `DA:line,count` at the start of `text`, if both are short runs of digits that fill the
/// line. Anything else is left to the general parser.
///
/// The count is never worked out: a line is hit if any of its digits is not 0. With the lowest bit
/// of each mask on the left:
///
/// ```text
/// fields       1 2 7 , 3 0 \n D A
/// non_digits   0 0 0 1 0 0 1  1 1    the first two are at `comma` and `end`
/// count        0 0 0 0 1 1 0  0 0
/// zeros        0 0 0 0 0 1 0  0 0
/// ```
#[inline(always)]
pub(super) fn plain_da(text: &[u8; 32]) -> Option<LineData> {
    if text[..TAG] != *b"DA:" {
        return None;
    }
    let fields = vector(&text[TAG..]);

    // Less `0`, a digit is at most 9. Every other byte is more, or wraps round to more.
    let values = fields - u8x16::splat(b'0');
    let non_digits = !values.min(u8x16::splat(9)).simd_eq(values).to_bitmask();
    let comma = non_digits.trailing_zeros() as usize;
    let after_comma = non_digits & (non_digits - 1);
    let end = after_comma.trailing_zeros() as usize;

    // The line number must fit in a word, and the count must have a digit and end in the vector.
    if !(1..=8).contains(&comma) || !(comma + 2..16).contains(&end) || text[TAG + comma] != b',' {
        return None;
    }
    if text[TAG + end] != b'\n' && text[TAG + end..TAG + 2 + end] != *b"\r\n" {
        return None;
    }

    let count = (1 << end) - (2 << comma);
    let zeros = positions(fields, b'0');
    // The shift drops all from the comma on, and puts zeros before the first digit.
    let digits = u64::from_le_bytes(*text[TAG..].first_chunk()?) << (64 - 8 * comma);
    Some(LineData {
        line: number(digits),
        is_hit: count & !zeros != 0,
    })
}

/// The value of eight digits, the first of which is in the lowest byte.
///
/// Each step joins neighbours. Its multiplication adds 10, 100 or 10,000 times each part to the part
/// after it, and the next mask keeps every other sum.
#[inline(always)]
fn number(digits: u64) -> u32 {
    let pairs = (digits & 0x0f0f_0f0f_0f0f_0f0f).wrapping_mul(10 << 8 | 1) >> 8;
    let fours = (pairs & 0x00ff_00ff_00ff_00ff).wrapping_mul(100 << 16 | 1) >> 16;
    let whole = (fours & 0x0000_ffff_0000_ffff).wrapping_mul(10_000 << 32 | 1) >> 32;
    whole as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Option<LineData> {
        plain_da(format!("{line:32}").as_bytes().first_chunk().unwrap())
    }

    #[test]
    fn only_plain_records_take_the_quick_path() {
        assert_eq!(
            read("DA:7,0\nDA:8,1"),
            Some(LineData {
                line: 7,
                is_hit: false
            })
        );
        assert_eq!(
            read("DA:12345678,010\r\n"),
            Some(LineData {
                line: 12_345_678,
                is_hit: true
            })
        );
        for line in [
            "DA:7,\n",
            "DA:,1\n",
            "DA:7,1,sum\n",
            "DA:7,-1\n",
            "DA:123456789,1\n",
            "DA:7,1\rDA:8,1\n",
            "FN:7,1\n",
        ] {
            assert_eq!(read(line), None, "{line}");
        }
    }
}
