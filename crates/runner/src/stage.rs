//! The names under which the stages of the work are timed, so that all runners use the same ones.

pub(crate) const BUILDING: &str = "building";
pub(crate) const LISTING: &str = "listing the tests";
/// For a runner that does both in one command.
pub(crate) const BUILDING_AND_LISTING: &str = "building and listing the tests";
pub(crate) const RUNNING: &str = "running the tests";
pub(crate) const READING_COVERAGE: &str = "reading coverage";
/// For a runner that reads each test's coverage as soon as the test ends.
pub(crate) const RUNNING_AND_READING: &str = "running the tests and reading coverage";
pub(crate) const INDEXING: &str = "building the index";
