//! Lists the tests that the user's command prints, one a line.

use ctsel_base::error::Result;
use ctsel_base::open::read_text;
use ctsel_base::process::Call;
use ctsel_base::trace::Stage;
use itertools::Itertools;

use super::invoke::{install_hint, list_command};
use crate::project::Project;
use crate::stage;
use crate::test::Test;

pub(super) fn list(project: &Project) -> Result<Vec<Test>> {
    let _stage = Stage::start(stage::LISTING);
    let mut command = list_command(project)?;
    let output = Call::new(&mut command, &install_hint()).output("listing the tests")?;

    // By way of a file, so that it may have any encoding that a file may have.
    let text = read_text(&project.write("listing", output)?)?;
    let names = text.lines().filter(|line| !line.trim_ascii().is_empty());
    let tests = names
        .unique()
        .map(|name| Test::new(name.to_owned(), vec![name.to_owned()]));
    Ok(tests.collect())
}
