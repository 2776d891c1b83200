//! Text as SMT-LIB writes it.

/// A text in quotes, with every character escaped that is not plain ASCII.
pub(super) fn literal(text: &str) -> String {
    let mut literal = String::from('"');
    for character in text.chars() {
        let is_printable = character == ' ' || character.is_ascii_graphic();
        if is_printable && !matches!(character, '"' | '\\') {
            literal.push(character);
        } else {
            literal.extend(character.escape_unicode());
        }
    }
    literal.push('"');
    literal
}

/// The text that Z3 printed.
pub(super) fn from_literal(printed: &str) -> String {
    const ESCAPE: &str = "\\u{";
    let inside = printed
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
        .unwrap_or(printed)
        .replace("\"\"", "\"");

    let mut pieces = inside.split(ESCAPE);
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        if let Some((digits, rest)) = piece.split_once('}')
            && let Ok(code) = u32::from_str_radix(digits, 16)
            && let Some(character) = char::from_u32(code)
        {
            text.push(character);
            text.push_str(rest);
        } else {
            text.push_str(ESCAPE);
            text.push_str(piece);
        }
    }
    text
}
