//! The part of a test's name that stays the same when its parameters are made anew.

use itertools::Itertools;

/// A number this long may be random, a time or an address.
const LONG_NUMBER: usize = 8;

/// The name without its parameters in brackets, or else without its long numbers. The cases of one
/// parametrised test are a family.
pub(crate) fn family_of(name: &str) -> String {
    let name = without_group(name);
    match without_parameters(name) {
        Some(function) => function.to_owned(),
        None => without_long_numbers(name),
    }
}

/// pytest-xdist may add `@group` to a node id, and a report of its run then has that name.
fn without_group(name: &str) -> &str {
    match name.rsplit_once('@') {
        Some((test, group)) if test.contains(".py::") && !group.contains(']') => test,
        _ => name,
    }
}

fn without_parameters(name: &str) -> Option<&str> {
    let name = name.strip_suffix(']')?;
    // A path before `::` may have brackets of its own, and the parameters may hold anything.
    let after_path = name.find("::").unwrap_or(0);
    let opening = match name[after_path..].find('[') {
        Some(offset) => after_path + offset,
        None => name.find('[')?,
    };
    Some(&name[..opening])
}

fn without_long_numbers(name: &str) -> String {
    let is_numeric = |letter: &char| letter.is_ascii_hexdigit() || "x-.:T".contains(*letter);

    let mut family = String::new();
    for (is_number, letters) in &name.chars().chunk_by(is_numeric) {
        let part = String::from_iter(letters);
        let has_digit = part.contains(|letter: char| letter.is_ascii_digit());
        if is_number && has_digit && part.len() >= LONG_NUMBER {
            family.push('*');
        } else {
            family.push_str(&part);
        }
    }
    family
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_family_leaves_out_what_may_change_between_listings() {
        for (name, family) in [
            ("a.py::t[x::y[0]]", "a.py::t"),
            ("[id]/a.py::t[1]", "[id]/a.py::t"),
            ("t[a::b]", "t"),
            ("a.py::t[a@b]@db", "a.py::t"),
            ("app/[id]/a.test.js", "app/[id]/a.test.js"),
            ("key 3f2a77c1-09be-4c11-8d2e-5a6b7c8d9e0f", "key *"),
            ("at 0x7f3a5c001230 once", "at * once"),
            ("test_12", "test_12"),
        ] {
            assert_eq!(family_of(name), family);
        }
    }
}
