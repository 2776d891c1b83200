//! The inputs that a test has of its own: what it reads and starts as it runs.

use std::path::Path;

use ctsel_core::index::inputs::Input;

use crate::checkout::Checkout;
use crate::files::real_path;
use crate::project::Project;
use crate::watch::{Process, Seen, input_path};

/// From what the watcher has seen of the test program `binary` and its children.
pub(super) fn watched_inputs(
    project: &Project,
    checkout: &Checkout,
    binary: &Path,
    seen: &Seen,
) -> Vec<Input> {
    let mut inputs = seen.inputs(project, |_| true);
    let programs = seen.processes.iter().filter(|process| !process.is_fork);
    let programs: Vec<&Process> = programs.collect();

    // No child's lines are recorded. It may be the test program again, or a temporary copy of it.
    let temporary = std::env::temp_dir();
    let temporary = temporary.canonicalize().unwrap_or(temporary);
    let launcher = std::env::current_exe().unwrap_or_default();
    let may_be_own = |process: &&&Process| {
        let program = &process.program;
        let is_made = program.starts_with(&temporary) || seen.written.contains(program);
        program.file_name() == binary.file_name() || (is_made && *program != launcher)
    };
    if programs.iter().filter(may_be_own).count() > 1 {
        inputs.push(Input::UnseenLines);
    }

    // Nothing says what a program was made from that was built before the test began.
    let is_prebuilt = |process: &&Process| {
        let name = input_path(project, &process.program);
        let is_built = name.is_some_and(|name| checkout.ignores(&name));
        is_built && process.program != launcher && !seen.written.contains(&process.program)
    };
    if programs.iter().any(is_prebuilt) {
        inputs.push(Input::Anything);
    }

    // The `go` command takes what it knows of a file from its cache, if the file's time is the same.
    if programs
        .iter()
        .any(|process| process.program.ends_with("go"))
    {
        let sources = seen
            .sought
            .iter()
            .filter(|path| path.extension() == Some("go".as_ref()));
        inputs.extend(
            sources
                .filter_map(|path| input_path(project, path))
                .map(Input::Read),
        );
    }
    inputs
}

/// From the log that Go keeps for its own cache of results. It starts after `init` and `TestMain`,
/// and has nothing of C code or of children. `folder` is where the test started.
pub(super) fn logged_inputs(project: &Project, folder: &Path, log: &str) -> Vec<Input> {
    let mut inputs = vec![Input::UnseenReads];
    let mut folder = folder.to_owned();
    for (action, name) in log.lines().filter_map(|line| line.split_once(' ')) {
        let path = real_path(&folder.join(name));
        let input = match action {
            "chdir" => {
                folder = path;
                continue;
            }
            // The start of a program is logged as the opening of its file.
            "open" if is_program(&path) => return vec![Input::Anything],
            "open" if path.is_dir() => Input::Listed,
            "open" if path.is_file() => Input::Read,
            "open" | "stat" => Input::Sought,
            _ => continue,
        };
        inputs.extend(input_path(project, &path).map(input));
    }
    inputs
}

#[cfg(unix)]
fn is_program(path: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    let metadata = path.metadata();
    metadata.is_ok_and(|metadata| metadata.is_file() && metadata.permissions().mode() & 0o111 != 0)
}

#[cfg(not(unix))]
fn is_program(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["exe", "bat", "cmd"]
        .iter()
        .any(|own| extension.eq_ignore_ascii_case(own))
}
