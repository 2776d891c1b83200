//! ctsel in the middle of a Cargo build or a nextest run. It stands in for rustc, so that only the
//! workspace's own crates are instrumented, for their build scripts, and for the target runner. So each
//! unit of the build and each test is watched, and has a folder for its profiles.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use ctsel_base::process;
use xxhash_rust::xxh3::xxh3_128;

use super::unit::{Kind, Unit, root_of, script_program, units_folder};
use crate::watch;

/// The variable that holds the folder of the tests' profiles. ctsel is a wrapper only where it is set.
pub(super) const PROFILES: &str = "CTSEL_PROFILES";
/// The variable that holds the folder of the build.
pub(super) const TARGET_FOLDER: &str = "CTSEL_TARGET_DIR";
/// The first argument when ctsel is the target runner.
pub(super) const AS_RUNNER: &str = "--as-target-runner";
/// The label of a program that lists its tests.
pub(super) const LISTING: &str = "listing";
const AS_BUILD_SCRIPT: &str = "--as-build-script";

/// What is left to do when ctsel was started as a wrapper.
pub enum Wrapped {
    /// To become this command.
    HandOver(Command),
    /// Nothing: the command has run.
    Ended(io::Result<ExitStatus>),
}

/// What one test is booked under, and the name of its folder of profiles. A test's name may not fit.
pub(super) fn label_of(binary: &Path, test: &OsStr) -> String {
    let binary = binary.file_name().unwrap_or_default();
    let key = [binary.as_encoded_bytes(), b"/", test.as_encoded_bytes()].concat();
    format!("{:x}", xxh3_128(&key))
}

/// Acts as a wrapper, if ctsel was started as one. `args` are those after the program's name.
pub fn wrapped(args: &[OsString]) -> Option<Wrapped> {
    let profiles = PathBuf::from(std::env::var_os(PROFILES)?);
    match args {
        [marker, binary, args @ ..] if marker == AS_RUNNER => {
            let command = test_program(&profiles, Path::new(binary), args);
            Some(Wrapped::HandOver(command))
        }
        [marker, program] if marker == AS_BUILD_SCRIPT => {
            let script = Path::new(program).file_stem()?.to_str()?;
            let (name, unit) = Unit::running_script(script)?;
            let noted = noted(&name, &unit, &args[1..]);
            Some(Wrapped::HandOver(noted.unwrap_or(Command::new(program))))
        }
        [rustc, ..] if Path::new(rustc).file_stem()? == "rustc" => Some(compile(args)),
        _ => None,
    }
}

fn test_program(profiles: &Path, binary: &Path, args: &[OsString]) -> Command {
    let mut command = Command::new(binary);
    command.args(args);

    // nextest names a test after `--exact`. Without that, it is listing the tests.
    match args.iter().skip_while(|arg| *arg != "--exact").nth(1) {
        Some(test) => {
            let label = label_of(binary, test);
            write_profiles_in(&profiles.join(&label), &mut command);
            command.env(watch::LABEL, label)
        }
        None => command.env(watch::LABEL, LISTING),
    };
    command
}

fn write_profiles_in(folder: &Path, command: &mut Command) {
    command.env("LLVM_PROFILE_FILE", folder.join("%m.profraw"));
}

/// `words` are rustc and its arguments.
fn compile(words: &[OsString]) -> Wrapped {
    let words = [words, &["-Cinstrument-coverage".into()]].concat();
    if let Some((name, unit)) = Unit::compiled_by(&words)
        && let Some(mut command) = noted(&name, &unit, &words)
    {
        if unit.kind == Kind::BuildScript && cfg!(unix) {
            return Wrapped::Ended(compile_script(&mut command, &unit.out_folder, &name));
        }
        return Wrapped::HandOver(command);
    }
    Wrapped::HandOver(process::command(&words))
}

/// Notes a unit, and gives its watched command. A build that a test makes for itself is not noted.
fn noted(name: &str, unit: &Unit, words: &[OsString]) -> Option<Command> {
    let target_folder = PathBuf::from(std::env::var_os(TARGET_FOLDER)?);
    let folder = units_folder(&target_folder).join(name);
    let is_of_test = std::env::var_os(watch::LABEL).is_some();
    if is_of_test || !unit.out_folder.starts_with(&target_folder) {
        return None;
    }
    unit.write(&folder).ok()?;

    let prefix = watch::lasting_prefix(&folder, &root_of(&target_folder)?).ok()?;
    let prefix: Vec<OsString> = prefix.into_iter().map(OsString::from).collect();
    let mut command = process::command(&[&prefix, words].concat());
    write_profiles_in(&folder, &mut command);
    Some(command)
}

/// Cargo has no wrapper for build scripts, so a shell script takes the place of each.
fn compile_script(rustc: &mut Command, folder: &Path, name: &str) -> io::Result<ExitStatus> {
    let status = rustc.status()?;
    let expected = folder.join(name);
    if status.success() && expected.is_file() {
        let program = script_program(name);
        let permissions = expected.metadata()?.permissions();
        std::fs::rename(&expected, folder.join(&program))?;

        let start = format!(r#"exec "$RUSTC_WORKSPACE_WRAPPER" {AS_BUILD_SCRIPT}"#);
        let script = format!("#!/bin/sh\n{start} \"${{0%/*}}/{program}\"\n");
        std::fs::write(&expected, script)?;
        std::fs::set_permissions(&expected, permissions)?;
    }
    Ok(status)
}
