//! A run, and the names of its fields.

use std::collections::BTreeMap;

/// What a run says besides its dimensions. The names after the first count only where that one is absent.
pub(super) const FIELDS: [&[&str]; 4] = [
    &["test", "testname", "name"],
    &["status", "teststatus", "outcome", "result"],
    &["version"],
    &["timestamp", "date"],
];

/// One test in one configuration.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Run {
    /// What features match their globs against.
    pub test: String,
    /// Whether it passed.
    pub passed: bool,
    /// The version of the product, or nothing.
    pub version: String,
    /// When it ran, in seconds since 1970.
    pub time: Option<u64>,
    /// The values of each dimension that has any.
    pub settings: BTreeMap<String, Vec<String>>,
}
