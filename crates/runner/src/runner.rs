//! What each ecosystem provides.

use ctsel_base::error::Result;
use ctsel_core::index::Index;

use crate::collection::Collection;
use crate::project::Project;
use crate::results::Ran;
use crate::test::Test;

/// Lists, runs and records the tests of one ecosystem. A runner times its own work, under the names
/// in [`crate::stage`], as only it knows where one stage ends.
pub(crate) trait Runner: Sync {
    /// The runner's name in an index. It must never change: an update finds the runner's earlier
    /// tests by it.
    fn stored_name(&self) -> &'static str;

    /// The tests that a plain run would run.
    fn list(&self, project: &Project) -> Result<Vec<Test>>;

    /// Runs `chosen`, which is not empty and is part of `listed`.
    fn run(&self, project: &Project, chosen: &[&Test], listed: &[Test]) -> Result<Ran>;

    /// Runs all tests, and hands their coverage and results to `collection`.
    fn collect(&self, project: &Project, collection: &Collection) -> Result<()>;

    /// Marks test code that stands inside product files.
    fn mark_test_code(&self, _project: &Project, _index: &mut Index) {}
}
