//! Changed parameters of a configuration, as requirements beside the line groups.

use indexmap::IndexMap;

use crate::index::TestId;

/// A parameter of the configuration that has changed.
#[derive(Debug, Clone)]
pub struct ChangedParameter {
    /// Its name.
    pub name: String,
    /// The tests that it can affect, in the order of their ids.
    pub tests: Vec<TestId>,
}

/// Parameters that affect exactly the same tests. They are one row of the problem, as the lines of
/// a line group are.
pub(super) struct ParameterGroup<'a> {
    /// The first of them, which stands for all as a cause.
    pub first: &'a ChangedParameter,
    pub size: u64,
}

/// The groups, in the order of their first parameters. A parameter with no test is in none.
pub(super) fn group(parameters: &[ChangedParameter]) -> Vec<ParameterGroup<'_>> {
    let mut groups = IndexMap::new();
    for first in parameters {
        if !first.tests.is_empty() {
            let empty = ParameterGroup { first, size: 0 };
            groups.entry(&first.tests).or_insert(empty).size += 1;
        }
    }
    groups.into_values().collect()
}
