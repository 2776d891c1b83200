//! Names and numbers as people read them.

use std::borrow::Cow;
use std::fmt::Write;

use itertools::Itertools;

/// Bytes as text. What is not UTF-8 is spelt `\xE9`, so that different names stay different.
pub fn from_bytes(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02X}");
        }
    }
    text
}

/// A name that takes one line and cannot steer a terminal.
pub fn printable(name: &str) -> Cow<'_, str> {
    if !name.contains(steers_terminal) {
        return name.into();
    }

    let mut spelt = String::new();
    for character in name.chars() {
        if steers_terminal(character) {
            spelt.extend(character.escape_default());
        } else {
            spelt.push(character);
        }
    }
    spelt.into()
}

fn steers_terminal(character: char) -> bool {
    character.is_control() && character != '\t'
}

/// The start of some input, for an error message.
pub fn excerpt(bytes: &[u8]) -> String {
    const LONGEST: usize = 60;
    let start = from_bytes(&bytes[..bytes.len().min(LONGEST)]);
    let more = if bytes.len() > LONGEST { "..." } else { "" };
    format!("`{}{more}`", printable(&start))
}

/// The number of the line that holds the byte at `offset`, counted from 1.
pub fn line_at(text: &[u8], offset: usize) -> u64 {
    let before = &text[..offset.min(text.len())];
    // CR and LF together end one line, at the LF.
    let ends =
        memchr::memchr2_iter(b'\n', b'\r', before).filter(|&end| !text[end..].starts_with(b"\r\n"));
    ends.count() as u64 + 1
}

/// `1234567` as `1,234,567`.
pub fn grouped(number: u64) -> String {
    let digits = number.to_string();
    digits
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy)
        .join(",")
}

/// `1 test`, `2 tests`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    let plural = if count == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", grouped(count))
}

/// A share, rounded down, so that only the whole reads `100%`.
pub fn percent(part: u64, whole: u64) -> String {
    if part == whole {
        return "100%".into();
    }
    let tenths = u128::from(part) * 1000 / u128::from(whole.max(1));
    format!("{}.{}%", tenths / 10, tenths % 10)
}

/// A path and some of its lines, as people write them.
pub fn place(path: impl std::fmt::Display, lines: std::ops::Range<u32>) -> String {
    match lines.len() {
        0 | 1 => format!("{path}:{}", lines.start),
        _ => format!("{path}:{}-{}", lines.start, lines.end - 1),
    }
}

/// A spreadsheet runs a cell that starts with one of these as a formula.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// Whether text looks like a formula, behind any apostrophes.
fn is_like_formula(text: &str) -> bool {
    text.trim_start_matches('\'').starts_with(FORMULA_STARTS)
}

/// Text for a CSV cell, with an apostrophe before what looks like a formula.
/// [`from_cell`] undoes it.
pub fn as_cell(text: &str) -> String {
    if is_like_formula(text) {
        format!("'{text}")
    } else {
        text.to_owned()
    }
}

/// A CSV field in quotes, for writers that decide for themselves which fields need them.
pub fn quoted_field(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}

/// The text of a CSV cell, without the apostrophe that [`as_cell`] adds.
pub fn from_cell(cell: &str) -> &str {
    match cell.strip_prefix('\'') {
        Some(rest) if is_like_formula(rest) => rest,
        _ => cell,
    }
}

/// The first few of many names.
pub fn some_of<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    let mut names = names.into_iter();
    let mut shown = String::new();
    for name in names.by_ref().take(3) {
        if !shown.is_empty() {
            shown += ", ";
        }
        shown += &printable(name.as_ref());
        if shown.len() > 40 {
            break;
        }
    }

    match names.count() {
        0 => shown,
        more => format!("{shown} and {} more", grouped(more as u64)),
    }
}

/// The candidate that is spelt most like `name`, if any comes close.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LEAST_LIKENESS: f64 = 0.4;

    let mut best = None;
    let mut best_likeness = 0.0;
    for candidate in candidates {
        let likeness = strsim::sorensen_dice(name, candidate);
        if likeness >= LEAST_LIKENESS && likeness > best_likeness {
            best = Some(candidate);
            best_likeness = likeness;
        }
    }
    best
}

/// `; did you mean ...?`, or nothing.
pub fn suggestion<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    did_you_mean(nearest(name, candidates))
}

/// The same for a name that [`nearest`] has found.
pub fn did_you_mean(nearest: Option<&str>) -> String {
    match nearest {
        Some(near) => format!("; did you mean `{}`?", printable(near)),
        None => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_well() {
        assert_eq!(grouped(1_234_567), "1,234,567");
        assert_eq!(counted(1, "test"), "1 test");
        assert_eq!(percent(99_999, 100_000), "99.9%");
    }

    #[test]
    fn lines_end_in_any_of_three_ways() {
        assert_eq!(
            [0, 2, 4, 5, 7, 99].map(|offset| line_at(b"a\nb\r\nc\rd", offset)),
            [1, 2, 2, 3, 4, 4]
        );
    }

    #[test]
    fn odd_names_stay_apart_and_on_one_line() {
        assert_eq!(from_bytes(b"caf\xE9"), "caf\\xE9");
        assert_eq!(printable("a\nb\x1b"), "a\\nb\\u{1b}");
    }
}
