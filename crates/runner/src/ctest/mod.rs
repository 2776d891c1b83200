//! CTest. `collect` makes a coverage build of its own, and one run records every test in a folder of its own.

mod gcov;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use ctsel_base::error::{Error, IoContext, Result};
use ctsel_base::json;
use ctsel_base::process::{Call, is_interrupted};
use ctsel_core::index::{Outcome, Place};
use ctsel_core::read::results::time_of;
use foldhash::HashSet;
use gcov::Gcov;
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rayon::prelude::*;
use serde::Deserialize;

use super::command::discard;
use super::{Collection, Project, Ran, Runner, Test, entry, reported};

const INSTALL: &str =
    "install CMake 3.21 or later, as with `apt install cmake` or `pip install cmake`";
const COVERAGE_FLAGS: &str = "--coverage -fprofile-update=atomic";

pub(super) struct Ctest;

#[derive(Deserialize)]
struct Listing {
    tests: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    name: String,
    #[serde(default)]
    properties: Vec<Property>,
}

#[derive(Deserialize)]
struct Property {
    name: String,
    value: serde_json::Value,
}

impl Listed {
    fn property(&self, name: &str) -> Option<&serde_json::Value> {
        self.properties
            .iter()
            .find(|property| property.name == name)
            .map(|property| &property.value)
    }

    fn items(&self, property: &str) -> impl Iterator<Item = &str> {
        self.property(property)
            .and_then(|list| list.as_array())
            .into_iter()
            .flatten()
            .filter_map(|item| item.as_str())
    }

    /// The tests that CTest runs this one for, since it sets up or cleans up a fixture that they need.
    fn served<'a>(&'a self, all: &'a [Self]) -> IndexSet<&'a String> {
        let (mut served, mut waiting) = (IndexSet::new(), vec![self]);
        while let Some(test) = waiting.pop() {
            for fixture in test
                .items("FIXTURES_SETUP")
                .chain(test.items("FIXTURES_CLEANUP"))
            {
                let users = all
                    .iter()
                    .filter(|user| user.items("FIXTURES_REQUIRED").contains(&fixture));
                waiting.extend(users.filter(|user| served.insert(&user.name)));
            }
        }
        served
    }
}

fn is_for_cmake(arg: &&String) -> bool {
    arg.starts_with("-D") && arg.contains('=') || arg.starts_with("-G")
}

/// The user's own build folder, if there is one.
fn users_build(project: &Project) -> Option<PathBuf> {
    let usual = || {
        [".", "build"]
            .map(PathBuf::from)
            .into_iter()
            .find(|folder| folder.join("CMakeCache.txt").is_file())
    };
    project
        .settings
        .build_dir
        .clone()
        .or_else(usual)
        .map(|folder| project.folder.join(folder))
}

/// A build's settings, as name, type and value.
fn cache(build: &Path) -> BTreeMap<String, (String, String)> {
    let text = std::fs::read_to_string(build.join("CMakeCache.txt")).unwrap_or_default();
    let setting = |line: &str| {
        let (name, (kind, value)) = line
            .split_once(':')
            .and_then(|(name, rest)| Some((name, rest.split_once('=')?)))?;
        Some((name.to_owned(), (kind.to_owned(), value.to_owned())))
    };
    text.lines()
        .filter(|line| !line.starts_with(['/', '#']))
        .filter_map(setting)
        .collect()
}

fn compile(build: &Path) -> Result<()> {
    let jobs = rayon::current_num_threads().to_string();
    Call(
        Command::new("cmake")
            .arg("--build")
            .arg(build)
            .args(["--parallel", &jobs]),
        INSTALL,
    )
    .output("the build")
    .map(drop)
}

/// Configures and builds in the scratch folder, with the options of the user's own build.
fn own_build(project: &Project, with_coverage: bool) -> Result<PathBuf> {
    let (build, theirs) = (
        project.scratch("build"),
        users_build(project)
            .map(|build| cache(&build))
            .unwrap_or_default(),
    );
    let source = theirs
        .get("CMAKE_HOME_DIRECTORY")
        .map_or(project.folder.clone(), |(_, folder)| folder.into());
    let is_carried = |name: &str, kind: &str| {
        [
            "CMAKE_C_COMPILER",
            "CMAKE_CXX_COMPILER",
            "CMAKE_PREFIX_PATH",
            "CMAKE_TOOLCHAIN_FILE",
        ]
        .contains(&name)
            || !name.starts_with("CMAKE_") && ["BOOL", "STRING", "UNINITIALIZED"].contains(&kind)
    };
    let mut configure = Command::new("cmake");
    configure.arg("-S").arg(source).arg("-B").arg(&build);
    configure.args(
        theirs
            .iter()
            .filter(|(name, (kind, _))| is_carried(name, kind))
            .map(|(name, (_, value))| format!("-D{name}={value}")),
    );
    if with_coverage {
        // Flags of a build type add to those that the user or the project gives.
        configure.arg("-DCMAKE_BUILD_TYPE=Debug");
        configure.args(
            ["C", "CXX"]
                .map(|language| format!("-DCMAKE_{language}_FLAGS_DEBUG=-O0 {COVERAGE_FLAGS}")),
        );
        configure.args(
            ["EXE", "SHARED", "MODULE"]
                .map(|kind| format!("-DCMAKE_{kind}_LINKER_FLAGS_DEBUG=--coverage")),
        );
    }
    Call(
        configure.args(project.settings.args.iter().filter(is_for_cmake)),
        INSTALL,
    )
    .output("configuring the build")?;
    compile(&build).map(|()| build)
}

fn ctest(project: &Project, build: &Path) -> Command {
    let mut command = project.tool(&["ctest"]);
    command.arg("--test-dir").arg(build).args(
        project
            .settings
            .args
            .iter()
            .filter(|arg| !is_for_cmake(arg)),
    );
    command
}

/// The tests that are not disabled. A test's selector is its name and its numbers, as names may repeat.
fn listing(project: &Project, build: &Path, flags: &[&str]) -> Result<(Vec<Listed>, Vec<Test>)> {
    let output = Call(
        ctest(project, build).arg("--show-only=json-v1").args(flags),
        INSTALL,
    )
    .output("listing the tests")?;
    let json = &output[output.iter().position(|&byte| byte == b'{').unwrap_or(0)..];
    let listed =
        json::parse::<Listing>(Path::new("ctest --show-only"), "list of tests", json)?.tests;
    let mut selectors = IndexMap::new();
    for (test, number) in listed.iter().zip(1..).filter(|(test, _)| {
        test.property("DISABLED")
            .is_none_or(|disabled| disabled != true)
    }) {
        selectors
            .entry(test.name.clone())
            .or_insert_with(|| vec![test.name.clone()])
            .push(format!("{number}"));
    }
    let test = |(name, selector): (String, _)| {
        let class = name.split_once('.').map(|(suite, _)| suite.to_owned());
        Test {
            name,
            place: Place {
                runner: String::new(),
                selector,
                file: None,
                class,
            },
        }
    };
    Ok((listed, selectors.into_iter().map(test).collect()))
}

/// Text as one argument in CMake's language.
fn quoted(text: &str) -> String {
    format!(
        "\"{}\"",
        text.replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('$', "\\$")
    )
}

impl Runner for Ctest {
    fn list(&self, project: &Project) -> Result<Vec<Test>> {
        let build = match users_build(project) {
            Some(build) if build.join("CMakeCache.txt").is_file() => {
                compile(&build).map(|()| build)?
            }
            Some(tests_only) => tests_only,
            None => own_build(project, false)?,
        };
        // `-I` does not count the tests that are only added for a fixture.
        Ok(listing(project, &build, &["--fixture-exclude-any", ".*"])?.1)
    }

    fn run(&self, project: &Project, chosen: &[&Test], _: &[Test]) -> Result<Ran> {
        // Numbers work with every version of CTest, and have no limit on their length in a file.
        let numbers = project.write(
            "numbers",
            format!(
                "0,0,0,{}\n",
                chosen
                    .iter()
                    .flat_map(|test| &test.place.selector[1..])
                    .join(",")
            ),
        )?;
        let (build, report) = (
            users_build(project).unwrap_or_else(|| project.scratch("build")),
            project.scratch("junit.xml"),
        );
        let mut command = ctest(project, &build);
        command
            .arg("-I")
            .arg(numbers)
            .args(["--no-tests=error", "--output-junit"])
            .arg(&report);
        let failed = !Call(&mut command, INSTALL).show()?.success();
        Ok(Ran {
            failed,
            entries: reported(&report, |entry| entry.name.clone())?,
        })
    }

    fn collect(&self, project: &Project, collection: &Collection) -> Result<()> {
        let build = own_build(project, true)?;
        let settings = cache(&build);
        let compiler = ["CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER"]
            .iter()
            .find_map(|name| settings.get(*name));
        let gcov = Gcov::of(compiler.map_or("cc", |(_, compiler)| compiler))?;
        let (listed, tests) = listing(project, &build, &[])?;
        collection.list(&tests);
        // GoogleTest's name for tests whose child process must crash.
        collection.lost_lines(
            tests
                .iter()
                .map(|test| test.name.clone())
                .filter(|name| name.contains("DeathTest")),
        );
        let entry_of =
            |test: &Test| &listed[test.place.selector[1].parse::<usize>().unwrap_or(1) - 1];
        let counters = |test: &Test| project.scratch("counters").join(&test.place.selector[1]);

        let script = build.join("CTestTestfile.cmake");
        let no_tests = |_| {
            Error::Runner(
                "the build has no tests; pass the option that turns them on, as in `-- -DBUILD_TESTING=ON`".into(),
            )
        };
        let mut text = std::fs::read_to_string(&script).map_err(no_tests)?;
        for test in &tests {
            let own = entry_of(test)
                .items("ENVIRONMENT")
                .map(|item| item.replace(';', "\\;"));
            let environment = own
                .chain([format!("GCOV_PREFIX={}", counters(test).display())])
                .join(";");
            text += &format!(
                "\nset_tests_properties({} PROPERTIES ENVIRONMENT {})",
                quoted(&test.name),
                quoted(&environment)
            );
        }
        std::fs::write(&script, text + "\n").in_file(&script)?;
        let (mut command, report) = (ctest(project, &build), project.scratch("junit.xml"));
        command
            .args(project.settings.jobs.map(|jobs| format!("-j{jobs}")))
            .arg("--output-junit")
            .arg(&report);
        Call(&mut command, INSTALL).show_progress()?;
        let entries = if report.exists() {
            reported(&report, |entry| entry.name.clone())?
        } else {
            passed_so_far(&build)
        };

        let ended: HashSet<&String> = entries.iter().map(|entry| &entry.name).collect();
        collection.progress.start(ended.len() as u64);
        tests
            .par_iter()
            .filter(|test| ended.contains(&test.name))
            .try_for_each(|test| {
                let mut writer = collection.writer();
                let read = gcov.read(&counters(test), &mut writer);
                let words = writer.take();
                entry_of(test)
                    .served(&listed)
                    .into_iter()
                    .chain([&test.name])
                    .for_each(|name| writer.submit(name, words.clone()));
                discard(&counters(test));
                collection.progress.advance(1);
                read
            })?;
        collection.record(
            entries
                .iter()
                .filter(|entry| !is_interrupted() || entry.outcome != Outcome::Failed)
                .cloned(),
        );
        Ok(())
    }
}

/// An interrupted CTest writes no report, but its log has the tests that ended.
fn passed_so_far(build: &Path) -> Vec<ctsel_core::read::results::Entry> {
    let logs = std::fs::read_dir(build.join("Testing/Temporary"))
        .into_iter()
        .flatten()
        .flatten();
    let logs = logs.filter(|log| {
        log.file_name()
            .to_string_lossy()
            .starts_with("LastTest.log")
    });
    let text: String = logs
        .map(|log| {
            String::from_utf8_lossy(&std::fs::read(log.path()).unwrap_or_default()).into_owned()
        })
        .collect();
    let passed = text
        .lines()
        .tuple_windows()
        .filter_map(|(time, _, verdict, end)| {
            let seconds = time
                .strip_prefix("Test time =")?
                .trim()
                .strip_suffix("sec")?
                .trim()
                .parse()
                .ok()?;
            let name = end.strip_prefix('"')?.rsplit_once("\" end time:")?.0;
            (verdict == "Test Passed.").then(|| entry(name, time_of(seconds), Outcome::Passed))
        });
    passed.collect()
}
