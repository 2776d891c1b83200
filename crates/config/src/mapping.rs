//! Which tests are tests of which parameters.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ctsel_base::error::{Error, Result};
use ctsel_base::json;
use ctsel_base::open::{read_bytes, read_text};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// In a log, this stands for every test: what runs before or between tests serves them all.
const EVERY_TEST: &str = "*";

/// For each parameter, the tests that read it and do not set it. Its JSON form is that very map.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mapping(pub BTreeMap<String, Vec<String>>);

impl Mapping {
    /// Reads the JSON form.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        json::parse(
            path.as_ref(),
            "JSON from parameter to tests",
            &read_bytes(path.as_ref())?,
        )
    }

    /// Reads a log whose lines are `get` or `set`, a tab, a test or `*`, a tab, and a parameter.
    /// `*` stands for `tests` and all that the log names.
    pub fn from_log(path: impl AsRef<Path>, tests: &[String]) -> Result<Self> {
        let (path, text) = (path.as_ref(), read_text(path.as_ref())?);
        let mut uses: BTreeMap<&str, [BTreeSet<&str>; 2]> = BTreeMap::new();
        let mut all: BTreeSet<&str> = tests.iter().map(String::as_str).collect();
        for (line, number) in text
            .lines()
            .zip(1..)
            .filter(|(line, _)| !line.trim().is_empty())
        {
            let fields = line.trim().split_once('\t').and_then(|(verb, rest)| {
                Some((
                    ["get", "set"]
                        .iter()
                        .position(|known| verb.trim().eq_ignore_ascii_case(known))?,
                    rest.rsplit_once('\t')?,
                ))
            });
            let bad = || {
                Error::input(
                    path,
                    "this line is no entry of a log",
                    "write `get` or `set`, a tab, the test, a tab, and the parameter",
                )
                .at_line(number)
            };
            let (verb, (test, parameter)) = fields.ok_or_else(bad)?;
            uses.entry(parameter.trim()).or_default()[verb].insert(test);
            all.extend((test != EVERY_TEST).then_some(test));
        }
        let tests_of = |[readers, writers]: &[BTreeSet<&str>; 2]| {
            let readers = if readers.contains(EVERY_TEST) {
                &all
            } else {
                readers
            };
            readers
                .iter()
                .filter(|test| !writers.contains(*test) && !writers.contains(EVERY_TEST))
                .map(|test| test.to_string())
                .collect_vec()
        };
        Ok(Self(
            uses.iter()
                .filter(|(_, [readers, _])| !readers.is_empty())
                .map(|(parameter, uses)| (parameter.to_string(), tests_of(uses)))
                .collect(),
        ))
    }
}
