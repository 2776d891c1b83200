//! ctsel in the middle of a Cargo build or a nextest run. It stands in for rustc, so that only the
//! workspace's own crates are instrumented, and for the target runner, so that each test has a
//! folder for its profiles.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use xxhash_rust::xxh3::xxh3_128;

/// The variable that holds the folder of all profiles. ctsel is a wrapper only where it is set.
pub(super) const PROFILES: &str = "CTSEL_PROFILES";
/// The first argument when ctsel is the target runner.
pub(super) const AS_RUNNER: &str = "--as-target-runner";

/// The folder in `profiles` for one test. It is named by a hash, as a test's name may not fit.
pub(super) fn profile_folder(profiles: &Path, binary: &Path, test: &OsStr) -> PathBuf {
    let binary = binary.file_name().unwrap_or_default();
    let key = [binary.as_encoded_bytes(), b"/", test.as_encoded_bytes()].concat();
    profiles.join(format!("{:x}", xxh3_128(&key)))
}

/// The command to hand over to, if ctsel was started as a wrapper. `args` are those after the
/// program's name.
pub fn wrapped(args: &[OsString]) -> Option<Command> {
    let profiles = PathBuf::from(std::env::var_os(PROFILES)?);
    match args {
        [marker, binary, args @ ..] if marker == AS_RUNNER => {
            Some(test_program(&profiles, Path::new(binary), args))
        }
        [rustc, args @ ..] if Path::new(rustc).file_stem()? == "rustc" => {
            let mut command = Command::new(rustc);
            command.args(args).arg("-Cinstrument-coverage");
            Some(command)
        }
        _ => None,
    }
}

fn test_program(profiles: &Path, binary: &Path, args: &[OsString]) -> Command {
    let mut command = Command::new(binary);
    command.args(args);

    // nextest names a test after `--exact`. Without that, it is listing the tests.
    if let Some(test) = args.iter().skip_while(|arg| *arg != "--exact").nth(1) {
        let folder = profile_folder(profiles, binary, test);
        command.env("LLVM_PROFILE_FILE", folder.join("%m.profraw"));
    }
    command
}
