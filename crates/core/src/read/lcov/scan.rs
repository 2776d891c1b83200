//! The inner loop of reading: finds line ends 64 bytes at a time, and reads a plain `DA` record without a loop.

use wide::u8x16;

fn vector(bytes: &[u8]) -> u8x16 {
    u8x16::from(*bytes.first_chunk::<16>().expect("the text is padded"))
}

fn positions(bytes: u8x16, byte: u8) -> u32 {
    bytes.simd_eq(u8x16::splat(byte)).to_bitmask()
}

/// A bit for each newline.
#[inline(always)]
pub(super) fn newlines(block: &[u8; 64]) -> u64 {
    (0..4).fold(0, |all, part| {
        all | u64::from(positions(vector(&block[16 * part..]), b'\n')) << (16 * part)
    })
}

/// The line number of `DA:line,count`, and whether it is hit, if both are short runs of digits that fill the line.
#[inline(always)]
pub(super) fn plain_da(text: &[u8; 32]) -> Option<(u32, bool)> {
    if text[..3] != *b"DA:" {
        return None;
    }
    let fields = vector(&text[3..]);
    let values = fields - u8x16::splat(b'0');
    let others = !values.min(u8x16::splat(9)).simd_eq(values).to_bitmask();
    let comma = others.trailing_zeros() as usize;
    let end = (others & (others - 1)).trailing_zeros() as usize;
    if !(1..=8).contains(&comma) || !(comma + 2..16).contains(&end) || text[3 + comma] != b',' {
        return None;
    }
    if text[3 + end] != b'\n' && text[3 + end..5 + end] != *b"\r\n" {
        return None;
    }
    let count = (1 << end) - (2 << comma);
    let digits = u64::from_le_bytes(*text[3..].first_chunk()?) << (64 - 8 * comma);
    Some((number(digits), count & !positions(fields, b'0') != 0))
}

/// Eight digits, the first in the lowest byte, joined in pairs, fours and then whole.
#[inline(always)]
fn number(digits: u64) -> u32 {
    let pairs = (digits & 0x0f0f_0f0f_0f0f_0f0f).wrapping_mul(10 << 8 | 1) >> 8;
    let fours = (pairs & 0x00ff_00ff_00ff_00ff).wrapping_mul(100 << 16 | 1) >> 16;
    ((fours & 0x0000_ffff_0000_ffff).wrapping_mul(10_000 << 32 | 1) >> 32) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Option<(u32, bool)> {
        plain_da(format!("{line:32}").as_bytes().first_chunk().unwrap())
    }

    #[test]
    fn only_plain_records_take_the_quick_path() {
        assert_eq!(read("DA:7,0\nDA:8,1"), Some((7, false)));
        assert_eq!(read("DA:12345678,010\r\n"), Some((12_345_678, true)));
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
