//! The title of a table's column, in a form that ignores how it was typed.

/// The letters of a title, in lower case.
pub(super) fn letters(title: &[u8]) -> Vec<u8> {
    let mut letters = title.to_ascii_lowercase();
    // The last bytes of `µ` and `μ` stay, so that microseconds are not taken for seconds.
    letters.retain(|&byte| byte.is_ascii_alphabetic() || byte == 0xb5 || byte == 0xbc);
    letters
}
