//! What a test preset comes to. CTest itself is asked, as presets include, inherit and hold macros.

use std::path::PathBuf;

use ctsel_base::error::{IoContext, Result};
use ctsel_base::process::Call;

use super::invoke::{Ctest, INSTALL, Role, TEST_SCRIPT, arguments, quoted};
use crate::files::discard;
use crate::project::Project;

/// The build folder of the user's preset.
pub(super) fn folder(project: &Project) -> Result<PathBuf> {
    // The log has the folder even if the preset makes CTest quiet.
    let log = project.scratch("preset.log");
    discard(&log);
    let mut command = project.tool(&["ctest"]);
    command.args(arguments(project).words_of(Role::Preset));
    command.arg("-N").arg("--output-log").arg(&log);
    let ended = Call::new(&mut command, INSTALL).capture()?;

    let text = std::fs::read_to_string(&log).unwrap_or_default();
    let mut lines = text.lines();
    match lines.find_map(|line| line.strip_prefix("Test project ")) {
        Some(folder) if ended.status.success() => Ok(folder.into()),
        _ => Err(ended.failure("finding the preset's build, which `cmake --preset` makes,")),
    }
}

/// The configuration that the user's preset tests, if it names one.
pub(super) fn config(project: &Project) -> Result<Option<String>> {
    let folder = project.scratch("preset");
    let answer = folder.join("config");
    let file = quoted(&answer.to_string_lossy());
    let script = format!(r#"file(WRITE {file} "${{CTEST_CONFIGURATION_TYPE}}")"#);
    project.write(format!("preset/{TEST_SCRIPT}"), script)?;

    let mut ctest = Ctest::new(project, &folder, None).without(Role::Filter);
    ctest.command.arg("-N");
    Call::new(&mut ctest.finish(), INSTALL).output("reading the preset")?;

    let config = std::fs::read_to_string(&answer).in_file(&answer)?;
    Ok(Some(config).filter(|config| !config.is_empty()))
}
