//! The words of a text that no grammar reads.

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// Each stretch of letters, digits and underscores.
pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| !is_in_word(byte))
        .filter(|word| !word.is_empty())
}

/// A word of a string that may name something.
pub(crate) struct NameInText<'a> {
    pub name: &'a str,
    /// The word before it in a path such as `shop.rates` or `./shop/rates`, or else nothing.
    pub qualifier: &'a str,
    /// Whether such a path goes on after it.
    pub is_qualifier: bool,
}

/// The words of a string that a program may look up: all of them in a list or a path, and in any
/// other text those that stand as they would in code or in a template.
pub(crate) fn names_in_text(text: &str) -> Vec<NameInText<'_>> {
    let is_list = text.split(", ").all(|item| !item.contains([' ', '\n']));
    let is_code = text.contains("import ") || text.contains(">>> ");
    let mut names = Vec::new();
    let mut previous = "";
    for name in text.split(|letter: char| letter.is_ascii() && !is_in_word(letter as u8)) {
        let start = name.as_ptr() as usize - text.as_ptr() as usize;
        let before = &text[..start];
        let after = &text[start + name.len()..];
        let stands_as_code = before.ends_with(['.', '{']) || after.starts_with(['(', '$']);
        if !name.is_empty() && (is_list || is_code || stands_as_code) {
            let is_in_path = before.ends_with(['.', '/']);
            let qualifier = if is_in_path { previous } else { "" };
            let is_qualifier = after.starts_with('.') && !before.ends_with('/');
            names.push(NameInText {
                name,
                qualifier,
                is_qualifier,
            });
        }
        previous = name;
    }
    names
}

#[test]
fn prose_names_only_what_stands_as_code() {
    let names = |text| Vec::from_iter(names_in_text(text).iter().map(|found| found.name));
    assert_eq!(names("shop.rates.RATE"), ["shop", "rates", "RATE"]);
    assert_eq!(names("low, high"), ["low", "high"]);
    assert_eq!(names("at most {LIMIT} items, see fee()"), ["LIMIT", "fee"]);
}
