//! Runs chosen tests with Maven. The hook asks which, as Surefire comes to each module.

use ctsel_base::error::Result;
use ctsel_base::trace::Stage;
use itertools::Itertools;

use super::hooks::INSTALL;
use super::invoke::{Choice, mvn};
use super::list::{class_of, list};
use super::log::Log;
use super::modules::{modules, test_source};
use crate::chooser::Chooser;
use crate::project::Project;
use crate::questions::{pick_named, show_and_answer};
use crate::results::Ran;
use crate::stage;
use crate::test::Test;

pub(super) fn run(project: &Project, chosen: &[&Test]) -> Result<Ran> {
    run_answering(project, |listed| Ok(pick_named(chosen, listed)))
}

pub(super) fn list_and_run(project: &Project, chooser: &Chooser) -> Result<Ran> {
    // No one question has all tests. With another project's plan they would all count as new, and
    // run, so a plan that may be such a one is first held against a whole listing.
    if !knows_a_source(project, chooser) {
        chooser.choose(&list(project)?)?;
    }
    run_answering(project, |listed| Ok(chooser.choose_from_part(listed)))
}

/// Whether the plan names a test whose class has a source file here.
fn knows_a_source(project: &Project, chooser: &Chooser) -> bool {
    let modules = modules(project);
    let tests = chooser.share.known().filter(|test| test.contains('#'));
    let mut classes = tests.map(|test| class_of(test)).unique();
    classes.any(|class| test_source(&modules, class).is_some())
}

fn run_answering(project: &Project, choose: impl Fn(&[Test]) -> Result<Vec<&Test>>) -> Result<Ran> {
    let mut hooked = mvn(project, Choice::Ask)?;
    let _stage = Stage::start(stage::RUNNING);
    let status = show_and_answer(project, &mut hooked.command, INSTALL, choose)?;
    Ok(Ran::new(status, Log::read(&hooked)?.entries()))
}
