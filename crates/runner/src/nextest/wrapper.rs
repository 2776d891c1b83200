//! ctsel in the middle of a Cargo build or a nextest run. It stands in for rustc, so that only the workspace's own
//! crates are instrumented, and for the target runner, so that each test has a folder for its profiles.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use xxhash_rust::xxh3::xxh3_128;

/// The variable that holds the folder of all profiles. ctsel is a wrapper only where it is set.
pub(super) const PROFILES: &str = "CTSEL_PROFILES";
/// The first argument when ctsel is the target runner.
pub(super) const AS_RUNNER: &str = "--as-target-runner";

pub(super) fn profile_folder(all: &Path, binary: &OsStr, test: &OsStr) -> PathBuf {
    let binary = Path::new(binary).file_name().unwrap_or_default();
    all.join(format!(
        "{:x}",
        xxh3_128(&[binary.as_encoded_bytes(), b"/", test.as_encoded_bytes()].concat())
    ))
}

/// The command to hand over to, if ctsel was started as a wrapper.
pub fn wrapped(args: &[OsString]) -> Option<Command> {
    let profiles = PathBuf::from(std::env::var_os(PROFILES)?);
    match args {
        [flag, binary, args @ ..] if flag == AS_RUNNER => {
            let mut command = Command::new(binary);
            if let Some(test) = args.iter().skip_while(|arg| *arg != "--exact").nth(1) {
                command.env(
                    "LLVM_PROFILE_FILE",
                    profile_folder(&profiles, binary, test).join("%m.profraw"),
                );
            }
            command.args(args);
            Some(command)
        }
        [rustc, args @ ..] if Path::new(rustc).file_stem()? == "rustc" => {
            let mut command = Command::new(rustc);
            command.args(args).arg("-Cinstrument-coverage");
            Some(command)
        }
        _ => None,
    }
}
