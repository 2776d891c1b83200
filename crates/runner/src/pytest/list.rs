//! Lists pytest's tests.

use ctsel_base::error::Result;
use ctsel_base::process::Call;
use ctsel_base::trace::Stage;

use super::invoke::{FAILURE, INSTALL, NO_TESTS, SUCCESS, expect_modules, pytest};
use crate::event::Notice;
use crate::project::Project;
use crate::stage;
use crate::test::Test;

pub(super) fn list(project: &Project) -> Result<Vec<Test>> {
    let _stage = Stage::start(stage::LISTING);
    expect_modules(project, &["pytest"])?;
    let mut hooked = pytest(project, &[])?;
    hooked.command.args(["--collect-only", "-qq"]);
    let ended = Call::new(&mut hooked.command, INSTALL).capture()?;

    let log = hooked.log()?;
    let tests = log.tests(project);
    let has_succeeded = match ended.status.code() {
        Some(SUCCESS | NO_TESTS) => true,
        // With tests listed, this is a coverage threshold, which no listing can meet.
        Some(FAILURE) => !tests.is_empty(),
        _ => false,
    };
    if has_succeeded && log.names_with(Notice::Broken).is_empty() {
        Ok(tests)
    } else {
        Err(ended.failure("listing the tests"))
    }
}
