//! Go. Each package is compiled once and each test run in a process of its own; packages run side by side, as `go test`
//! runs them.

use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use bstr::ByteSlice;
use ctsel_base::error::{Error, Result};
use ctsel_base::process::{Call, is_interrupted, side_by_side};
use ctsel_core::index::{Outcome, Place};
use ctsel_core::read::results::Entry;
use foldhash::HashMap;
use itertools::Itertools;
use serde::Deserialize;

use super::command::discard;
use super::{Collection, Project, Ran, Runner, Test, batches, entry, reported};

const INSTALL: &str = "install Go, as with `apt install golang-go` or `brew install go`";
/// Flags of `go test` that the test binary takes, and not the compiler.
const TEST_FLAGS: &[&str] = &["short", "timeout", "cpu", "parallel", "shuffle"];

pub(super) struct Go;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Package {
    import_path: String,
    dir: PathBuf,
    #[serde(default)]
    test_go_files: Vec<String>,
    #[serde(default, rename = "XTestGoFiles")]
    outside_test_files: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Line {
    #[serde(default)]
    package: String,
    test: Option<String>,
    output: Option<String>,
}

/// The user's arguments, as package patterns and as flags.
fn arguments(project: &Project) -> (Vec<&str>, Vec<&str>) {
    let is_package = |arg: &&str| {
        *arg == "." || arg.starts_with("./") || arg.starts_with("../") || arg.ends_with("/...")
    };
    let (packages, flags): (Vec<_>, _) = project
        .settings
        .args
        .iter()
        .map(String::as_str)
        .partition(is_package);
    (
        if packages.is_empty() {
            vec!["./..."]
        } else {
            packages
        },
        flags,
    )
}

fn go_test(project: &Project) -> Command {
    let mut command = project.tool(&["go"]);
    command.arg("test").args(arguments(project).1);
    command
}

/// The value of the flag at the start of `flags`, in either spelling.
fn flag<'a>(flags: &[&'a str], name: &str) -> Option<&'a str> {
    flags.iter().enumerate().find_map(|(at, flag)| {
        match flag.trim_start_matches('-').strip_prefix(name)? {
            "" if name == "short" => Some("true"),
            "" => flags.get(at + 1).copied(),
            rest => rest.strip_prefix('='),
        }
    })
}

fn packages(project: &Project, patterns: &[&str]) -> Result<Vec<Package>> {
    let flags = arguments(project).1;
    let tags = flag(&flags, "tags").map(|tags| format!("-tags={tags}"));
    // Each of these sets a build tag of its name.
    let checkers = flags
        .iter()
        .filter(|flag| ["race", "msan", "asan"].contains(&flag.trim_start_matches('-')));
    let listing = Call(
        project
            .tool(&["go"])
            .args(["list", "-e", "-json"])
            .args(tags)
            .args(checkers)
            .args(patterns),
        INSTALL,
    )
    .output("`go list`")?;
    let packages = serde_json::Deserializer::from_slice(&listing)
        .into_iter()
        .try_collect();
    packages
        .map_err(|cause| Error::Runner(format!("`go list` printed something unexpected: {cause}")))
}

fn lines(output: &[u8]) -> impl Iterator<Item = Line> {
    output
        .lines()
        .filter_map(|line| serde_json::from_slice(line).ok())
}

impl Package {
    /// The tests among the lines that `-list` printed.
    fn tests<'a>(&self, project: &Project, listed: impl Iterator<Item = &'a str>) -> Vec<Test> {
        let mut file_of = HashMap::default();
        for file in self
            .test_go_files
            .iter()
            .chain(&self.outside_test_files)
            .map(|file| self.dir.join(file))
        {
            let source = std::fs::read_to_string(&file).unwrap_or_default();
            let functions = source.lines().filter_map(|line| {
                Some(
                    line.strip_prefix("func ")?
                        .split_once('(')?
                        .0
                        .trim()
                        .to_owned(),
                )
            });
            file_of.extend(functions.zip(std::iter::repeat(project.relative(&file))));
        }
        let is_test = |name: &str| {
            ["Test", "Example", "Fuzz"]
                .iter()
                .any(|kind| name.starts_with(kind))
        };
        // What a package prints as it starts may stand before the first name.
        let name_in = |line: &'a str| match line.trim() {
            name if is_test(name) && name.chars().all(|c| c.is_alphanumeric() || c == '_') => {
                Some(name)
            }
            line => line
                .char_indices()
                .map(|(at, _)| &line[at..])
                .find(|end| is_test(end) && file_of.contains_key(*end)),
        };
        let test = |name: &str| Test {
            name: format!("{}::{name}", self.import_path),
            place: Place {
                runner: String::new(),
                selector: vec![self.import_path.clone(), name.to_owned()],
                file: file_of.get(name).cloned(),
                class: Some(self.import_path.clone()),
            },
        };
        listed.filter_map(name_in).unique().map(test).collect()
    }
}

impl Runner for Go {
    fn list(&self, project: &Project) -> Result<Vec<Test>> {
        let patterns = arguments(project).0;
        let mut ended = Call(
            go_test(project)
                .args(["-json", "-list", "."])
                .args(&patterns),
            INSTALL,
        )
        .capture()?;
        let printed = lines(&ended.stdout)
            .filter_map(|line| Some((line.package, line.output?)))
            .collect_vec();
        if !ended.status.success() {
            ended.stdout = printed
                .into_iter()
                .flat_map(|(_, output)| output.into_bytes())
                .collect();
            return Err(ended.failure("listing the tests"));
        }
        let printed = printed.into_iter().into_group_map();
        let tests = |package: &Package| {
            package.tests(
                project,
                printed
                    .get(&package.import_path)
                    .into_iter()
                    .flatten()
                    .map(String::as_str),
            )
        };
        Ok(packages(project, &patterns)?
            .iter()
            .flat_map(tests)
            .collect())
    }

    fn run(&self, project: &Project, chosen: &[&Test], _: &[Test]) -> Result<Ran> {
        let by_package = chosen
            .iter()
            .map(|test| (&test.place.selector[0], &test.place.selector[1]))
            .into_group_map();
        let packages = chosen
            .iter()
            .map(|test| &test.place.selector[0])
            .unique()
            .collect_vec();
        let is_verbose = arguments(project).1.contains(&"-v");
        let runs = side_by_side(&packages, project.settings.jobs, |at, package| {
            let mut ran = Ran::default();
            for names in batches(&by_package[package], |name| name.len()) {
                let pattern = format!("^({})$", names.iter().join("|"));
                let ended = Call(
                    go_test(project).args(["-json", "-count=1", "-run", &pattern, package]),
                    INSTALL,
                )
                .capture()?;
                let entries = reported(
                    &project.write(format!("{at}.json"), &ended.stdout)?,
                    Entry::key,
                )
                .unwrap_or_default();
                let has_failed = |test: &String| {
                    entries.iter().any(|entry| {
                        entry.outcome == Outcome::Failed
                            && entry.name == format!("{package}::{test}")
                    })
                };
                let shown = lines(&ended.stdout).filter(|line| {
                    is_verbose
                        || line
                            .test
                            .as_ref()
                            .is_none_or(|test| !ended.status.success() && has_failed(test))
                });
                if !project.is_silent {
                    let _ = std::io::stdout()
                        .write_all(shown.filter_map(|line| line.output).join("").as_bytes());
                    let _ = std::io::stderr().write_all(&ended.stderr);
                }
                ran.failed |= !ended.status.success();
                ran.entries.extend(
                    entries
                        .iter()
                        .filter(|entry| !entry.name[package.len()..].contains('/'))
                        .cloned(),
                );
            }
            Ok(ran)
        })?;
        Ok(Ran {
            failed: runs.iter().any(|ran| ran.failed),
            entries: runs.into_iter().flat_map(|ran| ran.entries).collect(),
        })
    }

    fn collect(&self, project: &Project, collection: &Collection) -> Result<()> {
        let (patterns, flags) = arguments(project);
        collection.relocate(
            packages(project, &["./..."])?
                .into_iter()
                .map(|package| (package.import_path, project.relative_folder(package.dir))),
        );
        let mut packages = packages(project, &patterns)?;
        packages.retain(|package| {
            !package.test_go_files.is_empty() || !package.outside_test_files.is_empty()
        });
        let test_flags = TEST_FLAGS
            .iter()
            .filter_map(|name| Some(format!("-test.{name}={}", flag(&flags, name)?)))
            .collect_vec();
        collection.progress.start(packages.len() as u64);
        let collect_package = |at: usize, package: &Package| {
            let [binary, profile] =
                ["test.exe", "out"].map(|extension| project.scratch(format!("{at}.{extension}")));
            let mut build = go_test(project);
            build
                .args(["-c", "-vet=off", "-cover", "-coverpkg=./...", "-o"])
                .arg(&binary)
                .arg(&package.import_path);
            let start = || {
                let mut command = Command::new(&binary);
                command
                    .current_dir(&package.dir)
                    .args(["-test.paniconexit0", "-test.timeout=10m"])
                    .args(&test_flags);
                command
            };
            let doing = format!("building {}", package.import_path);
            let listing = Call(&mut build, INSTALL)
                .output(&doing)
                .and_then(|_| Call(start().arg("-test.list=."), INSTALL).output(&doing));
            let tests = match listing {
                Ok(listing) => package.tests(project, listing.to_str_lossy().lines()),
                Err(error) => {
                    collection.missed_some(error.to_string());
                    Vec::new()
                }
            };
            collection.list(&tests);
            for test in tests.iter().take_while(|_| !is_interrupted()) {
                let name = &test.place.selector[1];
                let ended = Call(
                    start()
                        .args([
                            "-test.v",
                            &format!("-test.run=^{name}$"),
                            "-test.coverprofile",
                        ])
                        .arg(&profile),
                    INSTALL,
                )
                .capture()?;
                let outcome = match ended.status.success() {
                    true if ended.stdout.contains_str(format!("--- SKIP: {name} (")) => {
                        Outcome::Skipped
                    }
                    true => Outcome::Passed,
                    false if is_interrupted() => break,
                    false => Outcome::Failed,
                };
                // A test that panics leaves no profile.
                if profile.metadata().is_ok_and(|profile| profile.len() > 0) {
                    collection.read(&profile, Some(&test.name))?;
                }
                discard(&profile);
                collection.record([entry(&test.name, Some(ended.time), outcome)]);
            }
            discard(&binary);
            collection.progress.advance(1);
            Ok(())
        };
        side_by_side(&packages, project.settings.jobs, collect_package).map(drop)
    }
}
