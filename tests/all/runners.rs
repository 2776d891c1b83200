//! Every runner, for real: collect, select, run, and see which tests ran.
#![cfg(unix)]

use std::collections::BTreeMap;

use serde_json::json;

use crate::common::{Dir, Ran};

pub fn tools(path: &str) -> String {
    format!(
        "{}/{path}",
        std::env::var("CTSEL_TEST_TOOLS")
            .expect("CTSEL_TEST_TOOLS names the folder that .ci/tools fills")
    )
}

impl Dir {
    pub fn plan(&self, tests: &[&str], left_out: &[&str]) -> &Self {
        let tests: Vec<_> = tests
            .iter()
            .map(|name| json!({"name": name, "seconds": 1, "new_lines": 0, "shard": 0, "reason": "coverage"}))
            .collect();
        let plan = json!({"schema": 1, "tests": tests, "left_out": left_out, "shards": 1, "seconds": 1, "lines_covered": 0, "lines_total": 0});
        self.write("plan.json", plan.to_string())
    }

    /// Runs `plan.json`, and returns the tests that the runner reported.
    #[track_caller]
    pub fn ran(&self, runner: &str, args: &str, status: i32) -> Vec<String> {
        self.run(&format!(
            "run {runner} plan.json --save-results ran.csv {args}"
        ))
        .exits(status);
        let mut names: Vec<String> = csv::Reader::from_path(self.path("ran.csv"))
            .unwrap()
            .records()
            .map(|row| row.unwrap()[0].trim_start_matches('\'').to_owned())
            .collect();
        names.sort();
        names
    }

    /// Every file but build output and the index.
    fn snapshot(&self) -> BTreeMap<std::path::PathBuf, Vec<u8>> {
        let is_users = |entry: &walkdir::DirEntry| {
            !["target", "Cargo.lock", "ctsel.idx", "node_modules"]
                .iter()
                .any(|name| entry.file_name() == *name)
        };
        let files = walkdir::WalkDir::new(self.path(""))
            .into_iter()
            .filter_entry(is_users)
            .map(Result::unwrap)
            .filter(|entry| entry.file_type().is_file());
        files
            .map(|file| (file.path().to_owned(), std::fs::read(file.path()).unwrap()))
            .collect()
    }
}

/// `night` is the one test of the toy that reaches the night supplement in `source`.
fn drive(dir: &Dir, runner: &str, args: &str, (source, lines): (&str, u64), night: &str) {
    let before = dir.snapshot();
    dir.ok(&format!("collect {runner} {args}"));
    assert_eq!(dir.snapshot(), before);
    let stats = dir.json("stats");
    assert_eq!(
        [
            &stats["tests"],
            &stats["tests_with_time"],
            &stats["lines_counting"]
        ],
        [4, 4, lines]
    );

    let plan = dir.json("select --minimize tests");
    let mut planned: Vec<&str> = plan["tests"]
        .as_array()
        .unwrap()
        .iter()
        .map(|test| test["name"].as_str().unwrap())
        .collect();
    planned.sort();
    assert!(planned.len() < 4 && planned.contains(&night), "{planned:?}");
    assert_eq!(
        dir.write("plan.json", plan.to_string())
            .ran(runner, args, 0),
        planned
    );

    // With a fault that only one test sees, the verdict shows whether that test ran.
    dir.replace(source, "150", "151");
    let all: Vec<String> = dir.ok("rank").stdout.lines().map(String::from).collect();
    let others: Vec<&str> = all
        .iter()
        .map(String::as_str)
        .filter(|test| *test != night)
        .collect();
    assert_eq!(
        dir.plan(&[others[0], "gone"], &[night, others[1], others[2]])
            .ran(runner, args, 0),
        [others[0]]
    );
    assert_eq!(dir.plan(&[], &others).ran(runner, args, 1), [night]);
    dir.ok(&format!("collect {runner} {args}"))
        .says("1 test failed");
    assert_eq!(dir.json("stats")["tests"], 4);
}

#[test]
#[ignore = "needs pytest and coverage.py"]
fn pytest() {
    drive(
        &Dir::copy_of("toys/python"),
        "pytest",
        "",
        ("fare.py", 9),
        "tests/test_fare.py::test_child[night|a::b c]",
    );
}

#[test]
#[ignore = "needs cargo-nextest and llvm-cov"]
fn nextest() {
    drive(
        &Dir::copy_of("toys/rust"),
        "cargo-nextest",
        "",
        ("src/lib.rs", 16),
        "fare::riders::child_night",
    );
}

#[test]
#[ignore = "needs Go"]
fn go() {
    drive(
        &Dir::copy_of("toys/go"),
        "go",
        "",
        ("fare.go", 17),
        "example.test/fare::TestChildNight",
    );
}

#[test]
#[ignore = "needs CMake and gcc"]
fn ctest_with_gcc() {
    drive(
        &Dir::copy_of("toys/c"),
        "ctest",
        "",
        ("src/fare.c", 11),
        "fare.child (night+1)",
    );
}

#[test]
#[ignore = "needs CMake, clang and llvm-cov"]
fn ctest_with_clang() {
    drive(
        &Dir::copy_of("toys/c"),
        "ctest",
        "-- -DCMAKE_C_COMPILER=clang",
        ("src/fare.c", 12),
        "fare.child (night+1)",
    );
}

pub fn node_project() -> Dir {
    let dir = Dir::copy_of("toys/js");
    std::os::unix::fs::symlink(
        tools("node_modules"),
        dir.write("package.json", "{}").path("node_modules"),
    )
    .unwrap();
    dir
}

#[test]
#[ignore = "needs jest"]
fn jest() {
    drive(
        &node_project(),
        "jest",
        "",
        ("src/fare.js", 10),
        "test/child_night.test.js",
    );
}

#[test]
#[ignore = "needs vitest"]
fn vitest() {
    let dir = node_project();
    drive(
        &dir,
        "vitest",
        "",
        ("src/fare.mjs", 17),
        "vtest/child_night.test.mjs",
    );
    // vitest would take the chosen path as a part of this one.
    dir.write("vtest/one.test.mjs.test.mjs", "throw new Error('ran')");
    let others = [
        "vtest/one.test.mjs.test.mjs",
        "vtest/many.test.mjs",
        "vtest/child.test.mjs",
        "vtest/child_night.test.mjs",
    ];
    assert_eq!(
        dir.plan(&["vtest/one.test.mjs"], &others)
            .ran("vitest", "", 0),
        ["vtest/one.test.mjs"]
    );
}

#[test]
#[ignore = "needs Maven, and Debian's JUnit, JaCoCo and Maven plugins"]
fn maven() {
    let args = format!("-- --offline -Dmaven.repo.local={}", tools("maven-repo"));
    drive(
        &Dir::copy_of("toys/java"),
        "maven",
        &args,
        ("src/main/java/toy/Fare.java", 9),
        "toy.FareTest$Night#child",
    );
}

#[test]
#[ignore = "needs pytest, pytest-cov and pytest-xdist"]
fn pytest_with_the_projects_own_plugins() {
    let dir = Dir::copy_of("toys/python");
    dir.write(
        "pytest.ini",
        "[pytest]\npythonpath = .\naddopts = -x -n 2 --cov=fare\n",
    );
    drive(
        &dir,
        "pytest",
        "",
        ("fare.py", 9),
        "tests/test_fare.py::test_child[night|a::b c]",
    );
}

#[test]
#[ignore = "needs pytest"]
fn fifty_thousand_names_with_any_punctuation() {
    let dir = Dir::new();
    dir.write("test_many.py", "import pytest\n@pytest.mark.parametrize('n', [f'{n} $(x);\"*`]' for n in range(50_001)])\ndef test(n):\n    assert n[:6] != '50000 '\n");
    let names: Vec<String> = (0..=50_000)
        .map(|n| format!("test_many.py::test[{n} $(x);\"*`]]"))
        .collect();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    assert_eq!(
        dir.plan(&names[..50_000], &names[50_000..])
            .ran("pytest", "-- -q", 0)
            .len(),
        50_000
    );
}

#[test]
#[ignore = "needs pytest"]
fn tests_that_are_broken_or_cut_off_fail_the_run() {
    let dir = Dir::new();
    dir.write(
        "test_a.py",
        "import pytest\ndef test_1():\n    pytest.exit('enough', 0)\ndef test_2():\n    pass\n",
    );
    dir.plan(&["test_a.py::test_1", "test_a.py::test_2"], &[])
        .run("run pytest plan.json")
        .exits(1)
        .says("did not run");
    dir.write("test_a.py", "import absent");
    let broken = dir.run("run pytest plan.json").exits(1);
    assert!(broken.stdout.contains("absent"));
}

/// A suite of shell commands, each of which logs its name and hits one line.
fn own_suite(names: &[&str]) -> Dir {
    let dir = Dir::new();
    dir.write("names", names.join("\n")).write(
        "ctsel.toml",
        "list-command = 'cat names'\nrun-command = 'sh one.sh {test} {coverage}'\n",
    );
    dir.write("one.sh", "printf '%s\\n' \"$1\" >> log\nprintf 'TN:x\\nSF:a.c\\nDA:%s,1\\nend_of_record\\n' ${#1} > \"$2\"\n[ \"$1\" != stop ] || { kill -INT $PPID; exec sleep 60; }\n[ \"$1\" != bad ]\n");
    dir
}

#[test]
fn own_commands_get_names_as_they_are() {
    let names = ["$(touch x) *", "--flag", "a 'b' {coverage}", "bad"];
    let dir = own_suite(&names);
    dir.ok("collect command").says("1 test failed");
    assert_eq!(dir.json("stats")["lines_hit"], 4);
    assert_eq!(
        dir.write("log", "")
            .plan(&names[..3], &["bad"])
            .ran("command", "", 0),
        names[..3]
    );
    assert_eq!(
        dir.read("log"),
        format!("{}\n", names[..3].join("\n")).as_bytes()
    );
    Ran::of(
        dir.command("collect command --run-command")
            .arg("sh -c 'run {test}'"),
    )
    .exits(2)
    .says("CTSEL_TEST");
}

#[test]
fn an_empty_or_foreign_plan_never_runs_everything() {
    let dir = own_suite(&["a", "b"]);
    assert!(dir.plan(&[], &["a", "b"]).ran("command", "", 0).is_empty());
    dir.plan(&["other"], &[])
        .refuses("run command plan.json", &["none that the plan knows"]);
    assert!(!dir.path("log").exists());
}

#[test]
fn each_new_test_runs_on_exactly_one_shard() {
    let dir = own_suite(&["a", "b"]);
    dir.ok("collect command");
    dir.ok("rank --shards 4 --format json -o plan.json");
    let names = ["a", "b", "n1", "n2", "n3", "n4", "n5"];
    dir.write("names", names.join("\n"));
    let mut ran: Vec<String> = (0..4)
        .flat_map(|shard| dir.ran("command", &format!("--shard {shard}"), 0))
        .collect();
    ran.sort();
    assert_eq!(ran, names);
}

#[test]
fn an_interruption_keeps_what_was_collected_and_what_was_there() {
    let dir = own_suite(&["old"]);
    dir.ok("collect command");
    dir.write("names", "a\nbb\nstop\nlater")
        .run("collect command")
        .exits(130);
    let mut tests: Vec<String> = dir.ok("rank").stdout.lines().map(String::from).collect();
    tests.sort();
    assert_eq!(tests, ["a", "bb", "old"]);
}

#[test]
fn a_missing_tool_is_named_with_its_install_command() {
    for (runner, install) in [
        ("pytest", "pip install"),
        ("cargo-nextest", "install"),
        ("go", "install Go"),
        ("ctest", "install CMake"),
        ("jest", "npm install"),
        ("vitest", "npm install"),
    ] {
        Ran::of(
            Dir::new()
                .command(&format!("collect {runner}"))
                .env("PATH", ""),
        )
        .exits(2)
        .says(install);
    }
}

#[test]
#[ignore = "needs pytest and coverage.py"]
fn a_crash_or_a_narrower_run_loses_no_test() {
    let dir = Dir::new();
    dir.write(
        "test_a.py",
        "import os\ndef test_1():\n    assert 0\ndef test_2():\n    os._exit(3)\ndef test_3():\n    pass\n",
    );
    dir.ok("collect pytest -- -x").says("2 tests failed");
    assert_eq!(dir.json("stats")["tests"], 3);
    Ran::of(
        dir.command("collect pytest --update")
            .env("PYTEST_ADDOPTS", "-k test_3"),
    )
    .exits(0);
    assert_eq!(dir.json("stats")["tests"], 3);
    dir.replace("test_a.py", "def test_2", "def gone")
        .ok("collect pytest --update")
        .says("1 test retired");
}

#[test]
#[ignore = "needs vitest"]
fn a_filter_of_vitest_adds_no_file_to_a_run() {
    let dir = node_project();
    dir.ok("collect vitest");
    let groups = dir.json("stats")["line_groups"].clone();
    for args in ["-- vtest", "-- --silent=true ./vtest", "-- --globals vtest"] {
        dir.ok(&format!("collect vitest {args}"));
        assert_eq!(dir.json("stats")["line_groups"], groups, "{args}");
    }
}

#[test]
#[ignore = "needs Go"]
fn no_test_of_go_is_lost_to_its_spelling_its_tag_or_other_output() {
    let dir = Dir::new();
    let tests = "package m\nimport (\"fmt\"; \"testing\")\nfunc TestMain(m *testing.M) { fmt.Print(\"start \"); m.Run() }\n\
        func TestFirst(*testing.T) {}\nfunc TestSpace (*testing.T) { fmt.Print(\"no end\") }\n";
    dir.write("go.mod", "module m\ngo 1.19\n")
        .write("m_test.go", tests);
    dir.write(
        "race_test.go",
        "//go:build race\npackage m\nimport \"testing\"\nfunc TestRace(*testing.T) {}\n",
    );
    let all = ["m::TestFirst", "m::TestRace", "m::TestSpace"];
    assert_eq!(dir.plan(&all[..1], &[]).ran("go", "-- -race", 0), all);
    assert!(
        !String::from_utf8(dir.read("ran.csv"))
            .unwrap()
            .contains("failed")
    );
}

#[test]
fn a_list_of_tests_may_have_any_encoding_and_line_ends() {
    let dir = own_suite(&[]);
    dir.write(
        "names",
        "\u{feff}a\rb\r\n"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    assert_eq!(dir.plan(&["a"], &["b"]).ran("command", "", 0), ["a"]);
}
