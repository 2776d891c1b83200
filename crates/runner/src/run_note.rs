//! What a run of a plan says besides the output of its runner.

use std::fmt;

use ctsel_base::text::{counted, grouped, some_of};

use crate::environment::ChangedPackage;

/// What the user should know about a run.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum RunNote {
    /// No test falls to this run.
    NothingToRun,
    /// These tests are planned, and the runner does not list them.
    Dropped(Vec<String>),
    /// These tests run because the plan does not know them.
    Added(Vec<String>),
    /// These tests are not planned for this run, and run because its tests need them.
    Needed(Vec<String>),
    /// Some left-out tests were recorded with other packages than those that are installed.
    EnvironmentDiffers {
        /// Those packages.
        packages: Vec<ChangedPackage>,
        /// The tests. If they are added, only those of this run.
        tests: Vec<String>,
        /// Whether they run. A budget or a cover that the user asked for stays as it is.
        are_added: bool,
    },
    /// The tests are about to start.
    Starting {
        /// How many will run.
        chosen: usize,
        /// How many the runner has.
        listed: usize,
    },
    /// These tests were chosen, and have no result. That fails the run.
    DidNotRun(Vec<String>),
    /// These tests were skipped because another did not pass before them. That fails the run.
    Unmet(Vec<String>),
    /// The runner lists none of the plan's tests, on any shard. That fails the run.
    AllGone,
}

impl fmt::Display for RunNote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NothingToRun => f.write_str("nothing to run"),
            Self::Dropped(tests) => write!(
                f,
                "{} dropped, as the runner no longer lists them: {}",
                counted(tests.len(), "planned test"),
                some_of(tests)
            ),
            Self::Added(tests) => write!(
                f,
                "{} added: {}",
                counted(tests.len(), "new test"),
                some_of(tests)
            ),
            Self::Needed(tests) => write!(
                f,
                "{} added that others need: {}",
                counted(tests.len(), "test"),
                some_of(tests)
            ),
            Self::EnvironmentDiffers {
                packages,
                tests,
                are_added,
            } => {
                let packages = some_of(packages.iter().map(ChangedPackage::to_string));
                if *are_added {
                    let count = counted(tests.len(), "test");
                    write!(f, "{count} added, as the environment differs: {packages}")
                } else {
                    let count = counted(tests.len(), "left-out test");
                    write!(
                        f,
                        "the environment differs for {count}: {packages}\n  hint: collect again, \
                         or run all tests once"
                    )
                }
            }
            Self::Unmet(tests) => write!(
                f,
                "error: {} skipped for want of another test: {}\n  hint: what a test needs must \
                 run before it, and pass",
                counted(tests.len(), "test"),
                some_of(tests)
            ),
            Self::AllGone => f.write_str(
                "error: the runner lists none of the planned tests\n  hint: collect again and make \
                 a new plan, or check the runner's arguments",
            ),
            Self::Starting { chosen, listed } => write!(
                f,
                "running {} of {}",
                grouped(*chosen as u64),
                counted(*listed, "test")
            ),
            Self::DidNotRun(tests) => write!(
                f,
                "error: {} did not run: {}",
                counted(tests.len(), "planned test"),
                some_of(tests)
            ),
        }
    }
}
