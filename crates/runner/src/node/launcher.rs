//! Lists and runs test files, each time in one start of jest or vitest.

use ctsel_base::error::Result;
use ctsel_base::process::Call;
use ctsel_base::trace::Stage;

use super::task::{Choice, Task};
use crate::chooser::Chooser;
use crate::event::HookedCommand;
use crate::project::Project;
use crate::questions::{pick_named, show_and_answer};
use crate::results::{Ran, one_for_each_test};
use crate::stage;
use crate::test::Test;

/// With these, jest or vitest passes if no file is left, or another of its shards has the files.
const FLAGS_THAT_MAY_LEAVE_NOTHING: &[&str] = &[
    "--shard",
    "--passWithNoTests",
    "--pass-with-no-tests",
    "--changed",
    "--changedSince",
    "--lastCommit",
    "--onlyChanged",
    "-o",
];

/// How to start one of the two runners.
pub(crate) struct Launcher {
    /// The runner with its hook and the user's arguments.
    pub command: fn(&Project, &Task) -> Result<HookedCommand>,
    pub install_hint: &'static str,
}

impl Launcher {
    pub fn list(&self, project: &Project) -> Result<Vec<Test>> {
        let _stage = Stage::start(stage::LISTING);
        let task = Task::new(project, Choice::Only(Vec::new()));
        let mut hooked = (self.command)(project, &task)?;
        Call::new(&mut hooked.command, self.install_hint).output("listing the tests")?;
        Ok(hooked.log()?.tests(project))
    }

    pub fn run(&self, project: &Project, chosen: &[&Test]) -> Result<Ran> {
        self.run_answering(project, |listed| Ok(pick_named(chosen, listed)))
    }

    pub fn list_and_run(&self, project: &Project, chooser: &Chooser) -> Result<Ran> {
        if may_leave_nothing(&project.settings.args) {
            let known = chooser.share.known();
            chooser.count_as_listed(known.filter(|test| project.folder.join(test).is_file()));
        }
        self.run_answering(project, |listed| chooser.choose(listed))
    }

    fn run_answering(
        &self,
        project: &Project,
        choose: impl Fn(&[Test]) -> Result<Vec<&Test>>,
    ) -> Result<Ran> {
        let _stage = Stage::start(stage::RUNNING);
        let mut hooked = (self.command)(project, &Task::new(project, Choice::Ask))?;
        let status = show_and_answer(project, &mut hooked.command, self.install_hint, choose)?;
        Ok(Ran::new(status, one_for_each_test(hooked.log()?.entries())))
    }
}

/// Whether the user expects that their arguments may leave none of the planned files. Such files are
/// then not gone, as long as they exist.
fn may_leave_nothing(args: &[String]) -> bool {
    args.iter().any(|arg| {
        let (flag, value) = arg.split_once('=').unwrap_or((arg, ""));
        FLAGS_THAT_MAY_LEAVE_NOTHING.contains(&flag) && value != "false"
    })
}
