//! What each ecosystem provides.

use ctsel_base::error::Result;
use ctsel_core::index::Index;
use itertools::Itertools;

use crate::chooser::Chooser;
use crate::collection::Collection;
use crate::environment::{Installed, Wanted};
use crate::project::Project;
use crate::results::Ran;
use crate::test::Test;

/// Lists, runs and records the tests of one ecosystem. A runner times its own work, under the names
/// in [`crate::stage`], as only it knows where one stage ends.
pub(crate) trait Runner: Sync {
    /// The runner's name in an index. It must never change: an update finds the runner's earlier
    /// tests by it.
    fn stored_name(&self) -> &'static str;

    /// The toolchain and the packages that the tests run with. It is asked once they are listed.
    fn installed(&self, _project: &Project, _wanted: &Wanted) -> Installed {
        Installed::default()
    }

    /// The tests that a plain run would run.
    fn list(&self, project: &Project) -> Result<Vec<Test>>;

    /// Runs `chosen`, which is not empty and is part of `listed`.
    fn run(&self, project: &Project, chosen: &[&Test], listed: &[Test]) -> Result<Ran>;

    /// Lists the tests, and runs those that `chooser` picks.
    ///
    /// A runner whose hook can both list and filter does so in one start instead: it hands each
    /// listing to `chooser` while it runs, by way of [`crate::questions`].
    fn list_and_run(&self, project: &Project, chooser: &Chooser) -> Result<Ran> {
        let listed = self.list(project)?.into_iter();
        let listed = listed.unique_by(|test| test.name.clone()).collect_vec();
        let chosen = chooser.choose(&listed)?;
        if chosen.is_empty() {
            return Ok(Ran::default());
        }
        self.run(project, &chosen, &listed)
    }

    /// Runs all tests, and hands their coverage and results to `collection`.
    fn collect(&self, project: &Project, collection: &Collection) -> Result<()>;

    /// Marks test code that stands inside product files.
    fn mark_test_code(&self, _project: &Project, _index: &mut Index) {}
}
