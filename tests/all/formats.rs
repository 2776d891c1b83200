//! The coverage formats other than lcov, paths, and export.

use std::fs;

use serde_json::json;

use crate::common::{Dir, Ran, cases, counts, fixture, json_file, section};

#[test]
fn every_producer_gives_its_counts() {
    let dir = Dir::new();
    let cases = cases("producers");
    assert_eq!(cases.len(), 20);
    for case in cases {
        let stats = Ran::of(dir.command("stats --format json").arg(case.join("cov")))
            .exits(0)
            .stdout;
        assert_eq!(
            counts(&serde_json::from_str(&stats).unwrap()),
            counts(&json_file(case.join("expected.json"))),
            "{case:?}"
        );
    }
}

/// The exported records of each test of a producer, without the tests' names.
fn records_of_each_test(case: &str) -> Vec<String> {
    let exported = Dir::new().ok(&format!("export @producers/{case}/cov"));
    let tests = exported.stdout.split("TN:");
    let mut records: Vec<String> = tests.map(|test| test.lines().skip(1).collect()).collect();
    records.sort();
    records
}

#[test]
fn llvm_json_gives_the_lines_of_its_lcov() {
    assert_eq!(
        records_of_each_test("rust-llvm-json"),
        records_of_each_test("rust-llvm-lcov")
    );
}

#[test]
fn a_database_gives_what_its_lcov_gives() {
    let dir = Dir::new();
    let database = dir.ok("export @networkx/coverage.sqlite.zst --results @networkx/junit.xml.zst");
    let lcov = dir.ok("export @networkx/per-test.info.zst --results @networkx/junit.xml.zst");
    assert!(database.stdout == lcov.stdout);
}

#[test]
fn a_cut_file_of_any_format_is_refused() {
    for file in [
        "gcovr-cobertura/cov/fare.child.xml",
        "jacoco/cov/toy.FareTest#oneZone.xml",
        "jest-istanbul/cov/one.json",
        "rust-llvm-json/cov/fare.riders.child.json",
        "go126-whole-suite/cov/all.out",
        "coveragepy-sqlite-arcs/cov/coverage.sqlite",
    ] {
        let whole = fs::read(fixture(&format!("producers/{file}"))).unwrap();
        let name = file.rsplit('/').next().unwrap();
        for length in [0, 3, 30, whole.len() / 2, whole.len() - 5] {
            let dir = Dir::with_tests(&[("other", 1, 1, 1.0)]);
            dir.write(&format!("cov/{name}"), &whole[..length])
                .refuses("stats cov", &[name]);
        }
    }
}

#[test]
fn no_entity_is_loaded() {
    let dir = Dir::new();
    let report = "<!DOCTYPE coverage [<!ENTITY x SYSTEM \"name.txt\">]><coverage><class filename=\"&x;\"/></coverage>";
    dir.write("name.txt", "a.c")
        .write("a.xml", report)
        .refuses("stats a.xml", &["a.xml:1:", "entity"]);
}

/// A test of testwise coverage that passed in 1.5 seconds.
fn testwise(name: &str, lines: &str) -> serde_json::Value {
    let file = json!({"fileName": "A.java", "coveredLines": lines});
    let folder = json!({"path": "src", "files": [file]});
    json!({"uniformPath": name, "duration": 1.5, "result": "PASSED", "paths": [folder]})
}

#[test]
fn testwise_coverage_brings_its_times() {
    let skipped = json!({"uniformPath": "c", "result": "SKIPPED"});
    let report = json!({"tests": [testwise("a", "35-37,41"), testwise("b", "41"), skipped]});
    let stats = Dir::new()
        .write("a.json", report.to_string())
        .json("stats a.json");
    assert_eq!(counts(&stats), [3, 4, 2]);
    assert_eq!(stats["seconds"], 3.0);
}

#[test]
fn damage_and_a_passed_limit_get_different_hints() {
    for (lines, hint) in [
        ("9-2", "write the file again"),
        ("the limit of", "write the file again"),
        ("1-2000000000", "real coverage stays far below this"),
    ] {
        let report = json!({"tests": [testwise("a", lines)]});
        Dir::new()
            .write("a.json", report.to_string())
            .refuses("stats a.json", &["a.json: in the test `a`", hint]);
    }
}

#[test]
fn paths_of_other_checkouts_become_relative() {
    let dir = Dir::new();
    dir.write("src/lib.rs", "").write("Cargo.toml", "");
    dir.write(
        "cov/here.info",
        section(dir.path("src/lib.rs").to_str().unwrap(), [1]),
    );
    dir.write(
        "cov/there.info",
        section("/ci/job-7/src/lib.rs", [1])
            + &section("/ci/.cargo/registry/src/dep/src/lib.rs", [1]),
    );
    dir.write("cov/windows.info", section("C:\\agent\\src\\lib.rs", [1]));
    assert_eq!(counts(&dir.json("stats cov")), [3, 2, 2]);
}

#[test]
fn prefixes_are_stripped_from_coverage_and_from_indexes() {
    let dir = Dir::new();
    dir.write("cov/a.info", section("/one/x.c", [1, 2]))
        .write("cov/b.info", section("/two/x.c", [2]));
    dir.ok("index cov");
    for input in ["cov", "ctsel.idx"] {
        assert_eq!(counts(&dir.json(&format!("stats {input}"))), [2, 3, 2]);
        assert_eq!(
            counts(&dir.json(&format!(
                "stats {input} --strip-prefix /one --strip-prefix /two/"
            ))),
            [2, 2, 2]
        );
    }
}

#[test]
fn different_versions_of_a_file_are_refused() {
    for (first, second) in [
        (
            "SF:a.c\nVER:1\nDA:1,1\nend_of_record\n",
            "SF:a.c\nVER:2\nDA:1,1\nend_of_record\n",
        ),
        (
            "SF:a.c\nDA:1,1,one\nend_of_record\n",
            "SF:a.c\nDA:1,0,two\nend_of_record\n",
        ),
        (
            "mode: set\na.c:1.1,2.2 1 1\n",
            "mode: set\na.c:1.1,3.2 1 1\n",
        ),
    ] {
        let dir = Dir::new();
        dir.write("one", first)
            .write("two", second)
            .refuses("stats one two", &["two: this and one", "versions of a.c"]);
    }
    let dir = Dir::new();
    dir.write("one", "SF:a.c\nVER:1\nDA:1,1\nend_of_record\n")
        .write("two", "SF:a.c\nVER:2\nDA:1,1\nend_of_record\n")
        .ok("index one");
    dir.refuses("stats ctsel.idx two", &["versions of a.c"]);
}

#[test]
fn an_export_reads_back_and_suits_the_lcov_crate() {
    let dir = Dir::new();
    dir.ok("index @click/per-test.info.zst");
    dir.ok("export -o all.info");
    dir.ok("index all.info -o again.idx");
    assert!(dir.read("ctsel.idx") == dir.read("again.idx"));
    dir.ok("select --budget 2% --format json -o plan.json");
    dir.ok("export --plan plan.json -o planned.info");
    assert_eq!(
        dir.json("stats planned.info")["lines_hit"],
        json_file(dir.path("plan.json"))["lines_covered"]
    );
    assert!(
        lcov::Reader::open_file(dir.path("planned.info"))
            .unwrap()
            .all(|record| record.is_ok())
    );
}

#[test]
fn a_file_that_the_project_lacks_is_not_taken_for_a_namesake() {
    let dir = Dir::new();
    dir.write("util.py", "").write("setup.py", "").write(
        "a.info",
        section("/ci/app/gen/util.py", [1])
            + &section("/ci/app/util.py", [1])
            + &section("/ci/app/gone.py", [1]),
    );
    let exported = dir.ok("export a.info").stdout;
    assert_eq!(
        Vec::from_iter(exported.lines().filter_map(|line| line.strip_prefix("SF:"))),
        ["gen/util.py", "gone.py", "util.py"]
    );
}

#[test]
fn words_of_other_formats_in_names_mislead_nothing() {
    let dir = Dir::new();
    let file = json!({"a.js": {"statementMap": {"0": {"start": {"line": 1}}}, "fnMap": {"0": {"name": "Action"}}, "s": {"0": 1}}});
    dir.write("cov/kf::a.json", file.to_string())
        .write("times.csv", "kf::a,2");
    assert_eq!(dir.json("stats cov --results times.csv")["seconds"], 2.0);
    dir.write("times.csv", "test,time (\u{b5}s)\na,2")
        .refuses("stats cov --results times.csv", &["times.csv"]);
}
