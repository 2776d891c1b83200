//! A plan made from JUnit XML alone names its tests `class::case`, as the report does. Only the
//! runner, and the project's files, tell which of the runner's tests that is.

use std::path::Path;

use ctsel_core::plan::Plan;
use foldhash::HashSet;

use crate::kind::Kind;

/// The plan under the runner's names. Where several cases are one test, such as a method or a file,
/// the first planned one gives it its place and its shard.
pub(crate) fn with_runners_names(plan: &Plan, kind: Kind, folder: &Path) -> Plan {
    // A CTest name may repeat itself by chance. In a report, all do.
    let names = plan.tests.iter().map(|test| &test.name);
    let mut names = names.chain(&plan.left_out);
    if kind == Kind::Ctest && names.any(|name| without_repeat(name).is_none()) {
        return plan.clone();
    }

    let rename = |name: &mut String| {
        if let Some(own) = runners_name(name, kind, folder) {
            *name = own;
        }
    };

    let mut plan = plan.clone();
    for test in &mut plan.tests {
        rename(&mut test.name);
        for needed in &mut test.needs {
            rename(needed);
        }
    }
    for name in &mut plan.left_out {
        rename(name);
    }

    let mut seen = HashSet::default();
    plan.tests.retain(|test| seen.insert(test.name.clone()));
    plan.left_out.retain(|name| seen.insert(name.clone()));
    plan
}

/// `None` if the name is not in the manner of the runner's reports.
fn runners_name(name: &str, kind: Kind, folder: &Path) -> Option<String> {
    let (class, case) = name.split_once("::")?;
    match kind {
        Kind::Ctest => without_repeat(name).map(String::from),
        Kind::Jest | Kind::Vitest => folder.join(class).is_file().then(|| class.to_owned()),
        Kind::Maven => Some(format!("{class}#{}", case.split(['[', '(', '{']).next()?)),
        Kind::Pytest => node_id(class, case, folder),
        _ => None,
    }
}

/// CTest gives each test its own name for a class.
fn without_repeat(name: &str) -> Option<&str> {
    let (class, rest) = name.split_at_checked(name.len().checked_sub("::".len())? / 2)?;
    (rest.strip_prefix("::")? == class).then_some(class)
}

/// `t.a.B` and `c` give `t/a.py::B::c`, if that is the longest such file.
fn node_id(class: &str, case: &str, folder: &Path) -> Option<String> {
    if class.contains('/') || class.ends_with(".py") || folder.join(class).is_file() {
        return None;
    }
    let parts: Vec<&str> = class.split('.').collect();
    for length in (1..=parts.len()).rev() {
        let (module, classes) = parts.split_at(length);
        let file = format!("{}.py", module.join("/"));
        if folder.join(&file).is_file() {
            return Some([&[&*file], classes, &[case]].concat().join("::"));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reported_name_becomes_the_runners() {
        let folder = tempfile::tempdir().unwrap();
        for file in ["a.py", "a.test.js"] {
            std::fs::write(folder.path().join(file), "").unwrap();
        }
        for (kind, reported, own) in [
            (Kind::Ctest, "a::b::a::b", Some("a::b")),
            (Kind::Ctest, "a::b", None),
            (Kind::Maven, "a.B$C::d{int}[2]", Some("a.B$C#d")),
            (Kind::Vitest, "a.test.js::b > c", Some("a.test.js")),
            (Kind::Pytest, "a.B::c[d.e]", Some("a.py::B::c[d.e]")),
            (Kind::Pytest, "a.py::c", None),
        ] {
            assert_eq!(runners_name(reported, kind, folder.path()).as_deref(), own);
        }
    }
}
