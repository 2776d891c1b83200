//! Sorts the user's arguments for nextest.

use crate::arguments::{Arguments, Flags};
use crate::project::Project;

/// What one of the user's flags is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Profile,
    ConfigFile,
    Manifest,
    WorkspaceRemap,
    Target,
    TargetFolder,
    /// Would choose other tests if the profile's default filter were another.
    Filter,
    /// The same, and the other tests are those of other machines.
    Partition,
    /// Says whether it is a failure if no test is left.
    NoTests,
    Threads,
    FailFast,
    StatusLevel,
    NoCapture,
    /// Any other flag that `nextest list` refuses.
    OnlyForRun,
}

/// The roles of the flags that only `nextest run` takes.
pub(super) const RUN_ROLES: &[Role] = &[
    Role::NoTests,
    Role::Threads,
    Role::FailFast,
    Role::StatusLevel,
    Role::NoCapture,
    Role::OnlyForRun,
];

const RUN_OPTIONS: &[&str] = &[
    "--retries",
    "--flaky-result",
    "-R",
    "--rerun",
    "--debugger",
    "--tracer",
    "--stress-count",
    "--stress-duration",
    "--final-status-level",
    "--failure-output",
    "--success-output",
    "--show-progress",
    "--max-progress-running",
    "--message-format",
    "--message-format-version",
];
const RUN_SWITCHES: &[&str] = &[
    "--no-run",
    "--hide-progress-bar",
    "--no-output-indent",
    "--no-input-handler",
];
const FILTER_OPTIONS: &[&str] = &["-E", "--filterset", "--filter-expr"];
const FAIL_FAST_SWITCHES: &[&str] = &["--fail-fast", "--ff", "--no-fail-fast", "--nff"];

const FLAGS: &[Flags<Role>] = &[
    Flags::new(Role::Profile, &["-P", "--profile"], &[]),
    Flags::new(Role::ConfigFile, &["--config-file"], &[]),
    Flags::new(Role::Manifest, &["--manifest-path"], &[]),
    Flags::new(Role::WorkspaceRemap, &["--workspace-remap"], &[]),
    Flags::new(Role::Target, &["--target"], &[]),
    Flags::new(Role::TargetFolder, &["--target-dir"], &[]),
    Flags::new(Role::Filter, FILTER_OPTIONS, &["--ignore-default-filter"]),
    Flags::new(Role::Partition, &["--partition"], &[]),
    Flags::new(Role::NoTests, &["--no-tests"], &[]),
    Flags::new(Role::Threads, &["-j", "--jobs", "--test-threads"], &[]),
    Flags::new(Role::FailFast, &["--max-fail"], FAIL_FAST_SWITCHES),
    Flags::new(Role::StatusLevel, &["--status-level"], &[]),
    Flags::new(Role::NoCapture, &[], &["--no-capture", "--nocapture"]),
    Flags::new(Role::OnlyForRun, RUN_OPTIONS, RUN_SWITCHES),
];

pub(super) fn arguments(project: &Project) -> Arguments<Role> {
    Arguments::parse(&unbundled(&project.settings.args), FLAGS)
}

/// Whether the user expects that their arguments may leave none of the planned tests.
pub(super) fn may_leave_nothing(project: &Project) -> bool {
    let arguments = arguments(project);
    let from_environment = std::env::var("NEXTEST_NO_TESTS").ok();
    let action = arguments.value(Role::NoTests);
    let action = action.or(from_environment.as_deref());
    arguments.has(Role::Partition) || matches!(action, Some("pass" | "warn"))
}

/// The same words, with `-r` and `-v` taken off the front of a word such as `-rj4`.
fn unbundled(words: &[String]) -> Vec<String> {
    let end = words.iter().position(|word| word == "--");
    let (flags, for_tests) = words.split_at(end.unwrap_or(words.len()));

    let mut single = Vec::new();
    for word in flags {
        let mut word = word.clone();
        while word.len() > 2 && (word.starts_with("-r") || word.starts_with("-v")) {
            single.push(format!("-{}", word.remove(1)));
        }
        single.push(word);
    }
    single.extend_from_slice(for_tests);
    single
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_gets_no_flag_that_only_a_run_takes() {
        let line = "-j 2 --workspace -rj4 --retries=1 --no-capture slow --max-fail 3 -p a -- -j";
        let words: Vec<String> = line.split(' ').map(String::from).collect();
        assert_eq!(
            Arguments::parse(&unbundled(&words), FLAGS).words_without(RUN_ROLES),
            ["--workspace", "-r", "slow", "-p", "a", "--", "-j"]
        );
    }
}
