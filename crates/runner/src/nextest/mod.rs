//! cargo-nextest. One run records every test, since nextest gives each a process of its own.

mod inline_tests;
mod profiles;
pub mod wrapper;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;
use ctsel_base::error::{IoContext, Result};
use ctsel_base::process::Call;
use ctsel_base::{json, process};
use ctsel_core::index::{Index, Place};
use ctsel_core::read::results::Entry;
use itertools::Itertools;
use profiles::Tools;
use rayon::prelude::*;
use serde::Deserialize;

use super::command::discard;
use super::{Collection, Project, Ran, Runner, Test, reported};

const INSTALL: &str = "install Rust, and then run `cargo install --locked cargo-nextest`";
/// Flags of `nextest run` that `nextest list` refuses, and whether each takes a value.
const RUN_FLAGS: &[(&str, bool)] = &[
    ("-j", true),
    ("--jobs", true),
    ("--test-threads", true),
    ("--retries", true),
    ("--max-fail", true),
    ("--status-level", true),
    ("--final-status-level", true),
    ("--failure-output", true),
    ("--success-output", true),
    ("--no-tests", true),
    ("--fail-fast", false),
    ("--no-fail-fast", false),
    ("--no-capture", false),
    ("--nocapture", false),
    ("--hide-progress-bar", false),
];

pub(super) struct Nextest;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Listing {
    rust_build_meta: BuildMeta,
    rust_suites: BTreeMap<String, Suite>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct BuildMeta {
    target_directory: PathBuf,
    non_test_binaries: BTreeMap<String, Vec<Binary>>,
}

#[derive(Deserialize)]
struct Binary {
    path: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Suite {
    binary_path: PathBuf,
    binary_name: String,
    kind: String,
    cwd: PathBuf,
    testcases: BTreeMap<String, serde_json::Value>,
}

fn nextest(project: &Project, verb: &str) -> Result<Command> {
    if project.settings.tool.is_empty() && process::find(["cargo-nextest"]).is_none() {
        return Err(process::missing("cargo-nextest", INSTALL));
    }
    let mut command = project.tool(&["cargo", "nextest"]);
    command.arg(verb);
    Ok(command)
}

fn listing(project: &Project, prepare: impl Fn(&mut Command)) -> Result<(Listing, Vec<Test>)> {
    let mut command = nextest(project, "list")?;
    prepare(command.args(["--message-format", "json"]));
    let mut args = project.settings.args.iter();
    while let Some(arg) = args.next() {
        match RUN_FLAGS.iter().find(|(flag, _)| {
            arg.split('=').next() == Some(flag) || *flag == "-j" && arg.starts_with(flag)
        }) {
            Some((flag, true)) if arg == flag => drop(args.next()),
            Some(_) => {}
            None => drop(command.arg(arg)),
        }
    }
    let output = Call(&mut command, INSTALL).output("building and listing the tests")?;
    let listing: Listing = json::parse(Path::new("cargo nextest list"), "list of tests", &output)?;
    let tests = listing.rust_suites.iter().flat_map(|(binary, suite)| {
        let own_file = suite.cwd.join(format!("tests/{}.rs", suite.binary_name));
        let file = (suite.kind == "test" && own_file.is_file()).then(|| project.relative(own_file));
        suite
            .testcases
            .iter()
            .filter(|(_, case)| case["filter-match"]["status"] == "matches")
            .map(move |(test, _)| {
                let name = format!("{binary}::{test}");
                let class = name.rsplit_once("::").map(|(module, _)| module.to_owned());
                Test {
                    name,
                    place: Place {
                        runner: String::new(),
                        selector: vec![binary.clone(), test.clone()],
                        file: file.clone(),
                        class,
                    },
                }
            })
    });
    let tests = tests.collect();
    Ok((listing, tests))
}

/// `nextest run` with a profile of ctsel's own, which writes a report and may have a filter.
fn run_command(project: &Project, filter: Option<String>, stores_output: bool) -> Result<Command> {
    let report = project.scratch("junit.xml").to_string_lossy().into_owned();
    let mut profile =
        toml::toml! { junit = { path = report, store-success-output = stores_output } };
    profile.extend(filter.map(|filter| ("default-filter".to_owned(), filter.into())));
    let config = project.write(
        "nextest.toml",
        toml::toml! { profile = { ctsel = profile } }.to_string(),
    )?;
    let mut command = nextest(project, "run")?;
    command
        .arg(format!("--tool-config-file=ctsel:{}", config.display()))
        .args(["--profile", "ctsel"]);
    Ok(command)
}

/// A balanced union, since nextest's parser recurses.
fn any_of(terms: &[String]) -> String {
    match terms {
        [only] => only.clone(),
        _ => format!(
            "({} | {})",
            any_of(&terms[..terms.len() / 2]),
            any_of(&terms[terms.len() / 2..])
        ),
    }
}

fn exactly(kind: &str, name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_:-".contains(c);
    format!(
        "{kind}(={})",
        name.chars()
            .map(|c| if is_plain(c) {
                c.to_string()
            } else {
                c.escape_unicode().to_string()
            })
            .join("")
    )
}

/// LLVM works out most counts from others, as if no panic ever unwound. `entries` are those of the report, in its order.
fn passed_with_a_panic(report: &Path, entries: &[Entry]) -> Vec<String> {
    let report = std::fs::read(report).unwrap_or_default();
    let cases = report.split_str("<testcase ").skip(1).zip(entries);
    let panicked = cases.filter(|(case, entry)| {
        entry.outcome == ctsel_core::index::Outcome::Passed && case.contains_str(" panicked at ")
    });
    panicked.map(|(_, entry)| entry.name.clone()).collect()
}

/// The compiler runs a procedural macro, once for all the tests of the code that uses it.
fn mark_macros(project: &Project, metadata: &serde_json::Value, collection: &Collection) {
    let targets = metadata["packages"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|package| package["targets"].as_array());
    let macros = targets
        .flatten()
        .filter(|target| target["kind"][0] == "proc-macro");
    let folders = macros.filter_map(|target| Path::new(target["src_path"].as_str()?).parent());
    for file in folders
        .flat_map(walkdir::WalkDir::new)
        .flatten()
        .filter(|file| file.path().extension() == Some("rs".as_ref()))
    {
        let lines = std::fs::read_to_string(file.path()).map_or(0, |source| source.lines().count());
        collection
            .marks
            .lock()
            .once
            .add(project.relative(file.path()).as_bytes(), 1..=lines as u32);
    }
}

impl Runner for Nextest {
    fn list(&self, project: &Project) -> Result<Vec<Test>> {
        Ok(listing(project, |_| {})?.1)
    }

    fn run(&self, project: &Project, chosen: &[&Test], listed: &[Test]) -> Result<Ran> {
        let by_binary = chosen
            .iter()
            .map(|test| {
                (
                    &test.place.selector[0],
                    exactly("test", &test.place.selector[1]),
                )
            })
            .into_group_map();
        let terms = by_binary.iter().map(|(binary, tests)| {
            format!("({} & {})", exactly("binary_id", binary), any_of(tests))
        });
        let mut command = run_command(
            project,
            (chosen.len() < listed.len()).then(|| any_of(&terms.collect_vec())),
            false,
        )?;
        let failed = !Call(command.args(&project.settings.args), INSTALL)
            .show()?
            .success();
        Ok(Ran {
            failed,
            entries: reported(&project.scratch("junit.xml"), Entry::key)?,
        })
    }

    fn collect(&self, project: &Project, collection: &Collection) -> Result<()> {
        let (tools, profiles) = (Tools::find()?, project.fresh_folder("profiles")?);
        let metadata = Call(
            Command::new("cargo").args(["metadata", "--no-deps", "--format-version=1"]),
            INSTALL,
        )
        .output("`cargo metadata`")?;
        let metadata: serde_json::Value =
            json::parse(Path::new("cargo metadata"), "metadata", &metadata)?;
        let target =
            Path::new(metadata["target_directory"].as_str().unwrap_or("target")).join("ctsel");
        mark_macros(project, &metadata, collection);
        let ctsel = std::env::current_exe().in_file(Path::new("ctsel"))?;
        let runner = toml::Value::from(vec![&*ctsel.to_string_lossy(), wrapper::AS_RUNNER]);
        let instrument = |command: &mut Command| {
            command
                .arg("--target-dir")
                .arg(&target)
                .arg(format!("--config=target.{}.runner={runner}", tools.host));
            command
                .env("RUSTC_WORKSPACE_WRAPPER", &ctsel)
                .env(wrapper::PROFILES, &profiles);
            command.env("LLVM_PROFILE_FILE", profiles.join("build/%m.profraw"));
        };
        let (listing, tests) = listing(project, instrument)?;
        collection.list(&tests);
        let mut command = run_command(project, None, true)?;
        instrument(command.args(["--no-fail-fast", "--status-level=fail"]));
        Call(command.args(&project.settings.args), INSTALL).show_progress()?;
        let entries = reported(&project.scratch("junit.xml"), Entry::key)?;
        collection.lost_lines(passed_with_a_panic(&project.scratch("junit.xml"), &entries));
        // nextest reports a test that an interruption stopped as failed.
        collection.record(entries.into_iter().filter(|entry| {
            !process::is_interrupted() || entry.outcome != ctsel_core::index::Outcome::Failed
        }));

        let meta = &listing.rust_build_meta;
        let programs = meta
            .non_test_binaries
            .values()
            .flatten()
            .map(|binary| meta.target_directory.join(&binary.path))
            .collect_vec();
        collection.progress.start(tests.len() as u64);
        tests.par_iter().with_max_len(1).try_for_each(|test| {
            let binary = &listing.rust_suites[&test.place.selector[0]].binary_path;
            let folder = wrapper::profile_folder(
                &profiles,
                binary.as_os_str(),
                test.place.selector[1].as_ref(),
            );
            match tools.export(&folder, binary, &programs) {
                Ok(lcov) => lcov.map_or(Ok(()), |lcov| collection.read(&lcov, Some(&test.name)))?,
                Err(error) => collection
                    .missed_some(format!("the coverage of `{}` is lost: {error}", test.name)),
            }
            discard(&folder);
            collection.progress.advance(1);
            Ok(())
        })
    }

    fn mark_test_code(&self, project: &Project, index: &mut Index) {
        inline_tests::mark(&project.root, index);
    }
}
