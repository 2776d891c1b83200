//! Which lines should count, and which tests must or must not run.

use std::str::FromStr;

use ctsel_base::amount::Share;

use crate::index::Coverage;

/// How many tests may hit a line before it counts for nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MaxShared {
    /// This many.
    Tests(u32),
    /// This share of all known tests.
    Share(Share),
    /// The number that 80% of the lines do not exceed.
    Auto,
}

impl FromStr for MaxShared {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.eq_ignore_ascii_case("auto") {
            return Ok(Self::Auto);
        }
        if text.contains('%') {
            return text.parse().map(Self::Share);
        }
        match text.trim().parse() {
            Ok(tests @ 1..) => Ok(Self::Tests(tests)),
            _ => Err(format!(
                "`{text}` is neither a number of tests above 0, like 238, \
                 nor a share, like 20%, nor `auto`"
            )),
        }
    }
}

/// Lines that every run is expected to hit, such as those of starting the program.
#[derive(Debug, Clone)]
pub enum Baseline {
    /// The lines of the test with this name, or of the tests that match it as a glob.
    Test(String),
    /// All the lines of other coverage.
    Coverage(Coverage),
}

/// Narrows what counts. The default sets test code aside, and nothing else.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Filters {
    /// Lines that more tests hit count for nothing.
    pub max_shared: Option<MaxShared>,
    /// Lines that these hit count for nothing.
    pub baselines: Vec<Baseline>,
    /// If not empty, only source files that match one of these globs count.
    pub include: Vec<String>,
    /// Source files that match one of these globs do not count.
    pub exclude: Vec<String>,
    /// Counts the tests' own source too.
    pub count_test_code: bool,
    /// Names or globs of tests that must run.
    pub always: Vec<String>,
    /// Names or globs of tests that must not run. This wins over `always`.
    pub never: Vec<String>,
}
