//! `run` holds the packages in a plan against those that are installed.
#![cfg(unix)]

use itertools::Itertools;
use serde_json::json;

use crate::common::{Dir, Ran, json_file};
use crate::runners::node_project;

/// Makes `plan.json` say that these of its left-out tests were recorded with a package.
fn record(dir: &Dir, package: &str, places: &str, adds_tests: bool) {
    let mut plan = json_file(dir.path("plan.json"));
    let group = json!({"packages": [package], "left_out": places});
    plan["environment"] = json!({"adds_tests": adds_tests, "groups": [group]});
    dir.write("plan.json", plan.to_string());
}

/// Checks that a run takes `package` for installed as it says, and any other version for a reason to
/// add the toy's first test.
#[track_caller]
fn notices(dir: &Dir, runner: &str, tests: &[String], package: &str) {
    let tests = tests.iter().map(String::as_str).collect_vec();
    record(dir.plan(&[], &tests), package, "0", true);
    assert_eq!(dir.ran(runner, "", 0), [""; 0], "{package}");
    record(dir, &format!("{package}.1"), "0", true);
    assert_eq!(dir.ran(runner, "", 0), tests[..1], "{package}");
}

/// All tests of a toy.
fn tests_of(dir: &Dir, runner: &str) -> Vec<String> {
    dir.plan(&[], &[]).ran(runner, "", 0)
}

/// The first line that a command prints.
fn line_of(dir: &Dir, command: &str) -> String {
    let printed = dir.shell(command).exits(0).stdout;
    printed.lines().next().unwrap().to_owned()
}

#[test]
fn a_damaged_environment_is_refused() {
    let dir = Dir::new();
    for (package, places, cause) in [
        ("python:a=1", "0-1", "does not fit `left_out`"),
        ("python:a=1", "first", "as in `0-41,45`"),
        ("a 1", "0", "as in `python:flask=3.0`"),
    ] {
        record(dir.plan(&[], &["a"]), package, places, true);
        dir.refuses("run pytest plan.json", &["plan.json", cause]);
    }
}

#[test]
#[ignore = "needs pytest"]
fn added_tests_run_once_over_the_shards_and_a_budget_only_gets_a_note() {
    let dir = Dir::new();
    let functions = "abcdefgh".chars().map(|letter| format!("test_{letter}"));
    let source = functions.clone().map(|name| format!("def {name}(): pass"));
    dir.write("test_x.py", source.collect_vec().join("\n"));
    let tests = functions
        .map(|name| format!("test_x.py::{name}"))
        .collect_vec();
    let tests = tests.iter().map(String::as_str).collect_vec();

    let mut plan = json_file(dir.plan(&tests[..2], &tests[2..]).path("plan.json"));
    plan["shards"] = 2.into();
    plan["tests"][1]["shard"] = 1.into();
    dir.write("plan.json", plan.to_string());

    record(&dir, "python:gone=1.0", "0-4", true);
    let shards = [0, 1].map(|shard| dir.ran("pytest", &format!("--shard {shard}"), 0));
    assert!(shards.iter().all(|shard| shard.len() > 1), "{shards:?}");
    assert_eq!(
        shards.concat().iter().sorted().collect_vec(),
        tests[..7].iter().collect_vec()
    );
    dir.ok("run pytest plan.json")
        .says("5 tests added, as the environment differs: gone (was 1.0, now none)");

    record(&dir, "python:gone=1.0", "0-4", false);
    assert_eq!(dir.ran("pytest", "", 0), tests[..2]);
    dir.ok("run pytest plan.json")
        .says("the environment differs for 5 left-out tests: gone");
}

#[test]
#[ignore = "needs pytest"]
fn python_packages() {
    let dir = Dir::copy_of("toys/python");
    let tests = tests_of(&dir, "pytest");
    let version = line_of(
        &dir,
        "python3 -c 'import pytest; print(pytest.__version__)'",
    );
    notices(&dir, "pytest", &tests, &format!("python:pytest={version}"));
    notices(&dir, "pytest", &tests, "python:absent=");
}

#[test]
#[ignore = "needs jest"]
fn node_and_its_packages() {
    let dir = node_project();
    let tests = tests_of(&dir, "jest");
    let node = line_of(&dir, "node --version");
    notices(&dir, "jest", &tests, &format!("toolchain:node={node}"));
    let jest = &json_file(dir.path("node_modules/jest/package.json"))["version"];
    notices(
        &dir,
        "jest",
        &tests,
        &format!("npm:jest={}", jest.as_str().unwrap()),
    );
}

#[test]
#[ignore = "needs Go"]
fn go_and_its_modules() {
    let dir = Dir::copy_of("toys/go");
    let tests = tests_of(&dir, "go");
    let go = line_of(&dir, "go env GOVERSION");
    notices(&dir, "go", &tests, &format!("toolchain:go={go}"));

    let mut module = dir.read("go.mod");
    module.extend(b"require a.test/a v1.2.0\n");
    dir.write("go.mod", module);
    dir.write("vendor/modules.txt", "# a.test/a v1.2.0\n## explicit\n");
    notices(&dir, "go", &tests, "go:a.test/a=v1.2.0");
}

#[test]
#[ignore = "needs cargo-nextest"]
fn rustc_and_crates() {
    let dir = Dir::copy_of("toys/rust");
    let runner = "cargo-nextest";
    let tests = tests_of(&dir, runner);
    let rustc = line_of(&dir, "rustc --version").replace("rustc ", "");
    notices(&dir, runner, &tests, &format!("toolchain:rustc={rustc}"));
    notices(&dir, runner, &tests, "cargo:fare=0.1.0");
}

#[test]
#[ignore = "needs CMake and gcc"]
fn the_c_compiler() {
    let dir = Dir::copy_of("toys/c");
    let tests = tests_of(&dir, "ctest");
    let compiler = line_of(&dir, "cc --version | cut -d ' ' -f 2-");
    notices(&dir, "ctest", &tests, &format!("toolchain:cc={compiler}"));
}

/// Runs a script, in which `site` is where Python's packages are installed.
#[track_caller]
fn with_site(dir: &Dir, script: &str) -> Ran {
    dir.shell(&format!("export PYTHONPATH=$PWD/{SITE}\n{script}"))
        .exits(0)
}

const SITE: &str = "env/site-packages";

fn install(dir: &Dir, package: &str, version: &str, module: &str) {
    let metadata = format!("{SITE}/{package}-{version}.dist-info");
    let description = format!("Name: {package}\nVersion: {version}\n");
    dir.write(&format!("{metadata}/METADATA"), description);
    dir.write(&format!("{metadata}/RECORD"), format!("{module}.py,,\n"));
    dir.write(&format!("{SITE}/{module}.py"), "");
}

#[test]
#[ignore = "needs pytest and coverage.py"]
fn a_package_selects_its_tests_whether_a_lock_file_or_the_machine_changes() {
    let dir = Dir::new();
    install(&dir, "Tax_Rates", "1.0", "rates");
    dir.write("test_loads.py", "import rates\ndef test(): pass\n");
    dir.write(
        "test_seeks.py",
        "def test():\n try: import fast\n except ImportError: pass\n",
    );
    dir.write("test_plain.py", "def test(): pass\n");
    dir.write(
        "uv.lock",
        "[[package]]\nname = 'tax-rates'\nversion = '1.0'\n",
    );
    dir.write(".gitignore", "env\n*.idx\n*.json\n*.csv\n.pytest_cache\n");
    with_site(
        &dir,
        "git init -q; git add -A; git -c user.name=a -c user.email=a@b.test commit -qm a
         ctsel collect pytest
         ctsel select --since HEAD --format json -o plan.json",
    );
    dir.replace("uv.lock", "1.0", "1.1");
    assert_eq!(dir.names("select --since HEAD"), "test_loads.py::test");

    let files_run = || {
        let script = "ctsel run pytest plan.json --save-results ran.csv >&2
                      tail -n +2 ran.csv | cut -d . -f 1 | sort";
        with_site(&dir, script).stdout.lines().join(" ")
    };
    assert_eq!(files_run(), "");
    install(&dir, "unused", "1.0", "unused");
    assert_eq!(files_run(), "");
    install(&dir, "speedups", "1.0", "fast");
    assert_eq!(files_run(), "test_seeks");
    with_site(&dir, &format!("rm -r {SITE}/Tax_Rates-1.0.dist-info"));
    install(&dir, "Tax_Rates", "1.1", "rates");
    assert_eq!(files_run(), "test_loads test_seeks");
    let entry_points = format!("{SITE}/unused-1.0.dist-info/entry_points.txt");
    dir.write(&entry_points, "[pytest11]\nunused = unused\n");
    assert_eq!(files_run(), "test_loads test_plain test_seeks");

    let adds_tests = |line: &str| dir.json(line)["environment"]["adds_tests"].clone();
    assert_eq!(adds_tests("select --since HEAD"), true);
    assert_eq!(adds_tests("select --since HEAD --budget 1h"), false);
    assert_eq!(
        adds_tests("select --since HEAD --never test_*"),
        json!(null)
    );
}
