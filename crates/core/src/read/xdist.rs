//! The `@group` that pytest-xdist adds to a test's name under `--dist loadgroup`.

use super::entry::Entry;

/// The length of a test's name or node id without its group. An `@` may also stand in a folder's
/// name, or among the parameters.
fn length_without_group(name: &str) -> usize {
    let end_of_parameters = name.rfind(']');
    let start = end_of_parameters.or(name.find("::")).unwrap_or(0);
    name[start..].find('@').map_or(name.len(), |at| start + at)
}

/// A node id without its group. Any other name stays as it is.
pub(super) fn without_group(name: &str) -> &str {
    if name.contains(".py::") {
        &name[..length_without_group(name)]
    } else {
        name
    }
}

/// Moves the group out of the name of an entry that is known to be pytest's.
pub(super) fn take_group(entry: &mut Entry) {
    let length = length_without_group(&entry.name);
    if length < entry.name.len() {
        entry.group = Some(entry.name[length + 1..].to_owned());
        entry.name.truncate(length);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_group_is_taken_off() {
        for (name, bare) in [
            ("a.py::test_x@db", "a.py::test_x"),
            ("a.py::test_x[a@b]@db@2", "a.py::test_x[a@b]"),
            ("v@2/a.py::test_x[a@b]", "v@2/a.py::test_x[a@b]"),
            ("v@2/a.py::test_x", "v@2/a.py::test_x"),
            ("mails a@b", "mails a@b"),
        ] {
            assert_eq!(without_group(name), bare);
        }
    }
}
