//! JUnit XML and Go's events, and how their tests are joined to coverage.

use std::collections::BTreeMap;
use std::path::Path;

use ctsel::{Inputs, Micros};

use crate::common::{Dir, cases, fixture, json_file, section};

fn times(inputs: Inputs) -> ctsel::Result<BTreeMap<String, f64>> {
    let index = inputs.read(&())?.index;
    let mut known = BTreeMap::new();
    for (test, time) in index.coverage().tests().iter().zip(index.times()) {
        if let Some(time) = time {
            known.insert(test.clone(), time.seconds());
        }
    }
    Ok(known)
}

/// Each expected key is made a test, so that the report's own times show. `zero` is what a time of
/// zero in the report stands for.
fn check_report(case: &Path, report: &str, zero: f64) {
    let report = case.join(report);
    let expected = json_file(case.join("expected.json"));
    let Some(reported) = expected["seconds"].as_object() else {
        let error = times(Inputs::default().with_results(report)).unwrap_err();
        let phrase = expected["error"].as_str().unwrap();
        assert!(error.to_string().contains(phrase), "{error}");
        return;
    };

    let builder = ctsel::CoverageBuilder::default();
    let mut expected_times = BTreeMap::new();
    for (test, seconds) in reported {
        builder.add(test, [("a.c", [1])]);
        let seconds = match seconds.as_f64().unwrap() {
            0.0 => zero,
            seconds => Micros::from_seconds(seconds).seconds(),
        };
        expected_times.insert(test.clone(), seconds);
    }

    let dir = Dir::new();
    let index = dir.path("ctsel.idx");
    ctsel::Index::from(builder.finish()).save(&index).unwrap();
    let read = times(Inputs::new([index]).with_results(report)).unwrap();
    assert_eq!(read, expected_times, "{case:?}");
}

#[test]
fn every_report_holds_its_expected_times() {
    for case in cases("junit").into_iter().chain(cases("producers")) {
        let name = case.file_name().unwrap().to_str().unwrap();
        let is_go = name.starts_with("go126");
        check_report(&case, "report.xml", if is_go { 0.005 } else { 0.0005 });
    }
    check_report(fixture("producers/go126").as_ref(), "go-test.json", 0.005);
}

fn joined(case: &str, report: &str) -> BTreeMap<String, f64> {
    let coverage = fixture(&format!("producers/{case}/cov"));
    let report = fixture(&format!("producers/{case}/{report}"));
    times(Inputs::new([coverage]).with_results(report)).unwrap()
}

#[test]
fn each_runner_joins_with_no_option() {
    for (case, report, test, seconds) in [
        (
            "coveragepy-sqlite-lines",
            "report.xml",
            "tests/test_fare.py::test_child[night|a::b c]",
            0.002,
        ),
        (
            "gcc-lcov116",
            "report.xml",
            "fare.child (night+1)",
            0.088029,
        ),
        (
            "gcc-lcov116-merged",
            "report.xml",
            "fare_child__night_1_",
            0.088029,
        ),
        ("rust-llvm-lcov", "report.xml", "fare::riders::child", 0.033),
        ("rust-llvm-json", "report.xml", "fare.riders.child", 0.033),
        (
            "go126",
            "report.xml",
            "example.test/fare/trip/TestChild",
            0.005,
        ),
        (
            "go126",
            "go-test.json",
            "example.test/fare/TestChildNight",
            0.04,
        ),
        (
            "jacoco",
            "report.xml",
            "toy.FareTest#halfPrice(int)",
            0.1865,
        ),
        ("jest-lcov", "report.xml", "child_night", 0.431),
        ("vitest-lcov", "report.xml", "child", 0.002586),
    ] {
        let times = joined(case, report);
        assert_eq!(times.len(), 4, "{case}");
        assert_eq!(times[test], seconds, "{case}");
    }
    assert_eq!(
        joined("coveragepy-sqlite-test-function", "report.xml")["test_fare.test_child"],
        0.004
    );
}

#[test]
fn a_report_that_omits_the_files_joins_nothing() {
    for case in ["jest-default-layout", "node-builtin-lcov"] {
        Dir::new().refuses(
            &format!("stats @producers/{case}/cov --results @producers/{case}/report.xml"),
            &["report.xml", "none of its tests"],
        );
    }
}

fn report(cases: &[(&str, &str)]) -> String {
    let cases: String = cases
        .iter()
        .map(|(class, name)| format!("<testcase classname='{class}' name='{name}' time='1'/>"))
        .collect();
    format!("<testsuite>{cases}</testsuite>")
}

#[test]
fn nothing_is_joined_on_a_guess() {
    let dir = Dir::with_tests(&[
        ("check", 1, 1, 0.0),
        ("alone", 2, 2, 0.0),
        ("test_add", 3, 3, 0.0),
    ]);
    dir.write(
        "r.xml",
        report(&[
            ("A", "check"),
            ("B", "check"),
            ("A", "alone"),
            ("test_adds", "test_adds"),
        ]),
    );
    let known = times(Inputs::new([dir.path("cov")]).with_results(dir.path("r.xml"))).unwrap();
    assert_eq!(
        Vec::from_iter(known.keys()),
        ["A::check", "B::check", "alone", "test_adds"]
    );
    let ran = dir.ok("stats cov --results r.xml");
    ran.says("1 of 4 tests matched");
    ran.says("is near `check`");
}

#[test]
fn a_pytest_result_without_coverage_gets_a_node_id() {
    let dir = Dir::new();
    dir.write(
        "a.info",
        format!("TN:t/v1.2/test_a.py::test_x\n{}", section("a.py", [1])),
    );
    dir.write(
        "r.xml",
        report(&[
            ("t.v1.2.test_a", "test_x"),
            ("t.v1.2.test_a.lower", "test_y"),
            ("t.test_b.TestB", "test_z[a.b]"),
        ]),
    );
    assert_eq!(
        dir.names("rank a.info --results r.xml"),
        "t/v1.2/test_a.py::test_x t/test_b.py::TestB::test_z[a.b] t/v1.2/test_a.py::lower::test_y"
    );
}

#[test]
fn every_real_test_that_ran_gets_its_time() {
    for (project, skipped) in [("click", 21), ("jinja2", 0), ("networkx", 262)] {
        let stats = Dir::new().json(&format!(
            "stats @{project}/per-test.info.zst --results @{project}/junit.xml.zst"
        ));
        let tests = json_file(fixture(&format!("{project}/facts.json")))["tests"]
            .as_u64()
            .unwrap();
        assert_eq!(
            [&stats["tests"], &stats["tests_with_time"]],
            [tests, tests - skipped],
            "{project}"
        );
    }
}

#[test]
fn cut_go_events_are_refused() {
    let events = std::fs::read_to_string(fixture("producers/go126/go-test.json")).unwrap();
    let whole_lines: String = events.split_inclusive('\n').take(8).collect();
    for cut in [&whole_lines[..], &events[..whole_lines.len() + 30]] {
        Dir::new()
            .write("go.json", cut)
            .refuses("stats --results go.json", &["go.json", "cut short"]);
    }
}
