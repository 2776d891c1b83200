//! The set-ups that the times of suites and packages show.

use serde_json::json;

use crate::common::{Dir, section};

fn case(class: &str, name: &str, seconds: f64) -> String {
    format!("<testcase classname='{class}' name='{name}' time='{seconds}'/>")
}

fn suite(name: &str, seconds: f64, contents: &[String]) -> String {
    let contents = contents.concat();
    format!("<testsuite name='{name}' time='{seconds}'>{contents}</testsuite>")
}

fn class(name: &str, seconds: f64) -> String {
    suite(name, seconds, &[case(name, "a", 1.0), case(name, "b", 1.0)])
}

fn run(suites: &[String]) -> String {
    format!("<testsuites time='999'>{}</testsuites>", suites.concat())
}

/// The seconds that one machine spends on set-ups.
#[track_caller]
fn setups(dir: &Dir, inputs: &str) -> f64 {
    let plan = dir.json(&format!("rank {inputs}"));
    let rest = plan["shard_seconds"][0].as_f64().unwrap() - plan["seconds"].as_f64().unwrap();
    (rest * 1e6).round() / 1e6
}

#[test]
fn a_suite_has_a_setup_for_the_time_that_is_in_nothing_else() {
    let pytest = |name| suite(name, 9.0, &[case("t.test_a", "test_x", 1.0)]);
    let titled = |title| {
        suite(
            "cart",
            4.0,
            &[case(title, title, 1.0), case("", "z", 0.0005)],
        )
    };
    let nested = suite("db", 20.0, &[class("s.A", 5.0), class("s.B", 2.0)]);
    let retried = "<testcase classname='s.A' name='a' time='1'><flakyFailure/></testcase>";
    for (report, seconds) in [
        (class("s.A", 7.0), 5.0),
        (
            suite(
                "The cart",
                7.0,
                &[case("s.A", "a", 1.0), case("s.A$In", "a", 1.0)],
            ),
            5.0,
        ),
        (run(&[class("s.A", 7.0), class("s.B", 3.0)]), 6.0),
        (
            run(&[suite("all", 90.0, &[nested, class("s.C", 2.0)])]),
            16.0,
        ),
        (run(&[titled("adds"), titled("drops")]), 5.999),
        // The runner's own start.
        (run(&[pytest("pytest")]), 0.0),
        (run(&[pytest("pytest"), pytest("pytest")]), 0.0),
        (run(&[pytest("nightly")]), 0.0),
        // Cases side by side, rounding, and a try whose time is not given.
        (class("s.A", 1.5), 0.0),
        (class("s.A", 2.001), 0.0),
        (suite("s.A", 9.0, &[retried.into()]), 0.0),
    ] {
        let dir = Dir::new();
        dir.write("r.xml", &report);
        assert_eq!(setups(&dir, "--results r.xml"), seconds, "{report}");
    }
}

#[test]
fn a_setup_takes_the_median_of_its_shards_and_nights() {
    let dir = Dir::new();
    for (shard, seconds) in [("x", 3.0), ("y", 5.0), ("z", 50.0)] {
        dir.write(
            &format!("r/{shard}.xml"),
            suite("s.A", seconds, &[case("s.A", shard, 1.0)]),
        );
    }
    dir.ok("index --update --results r");
    assert_eq!(setups(&dir, ""), 4.0);

    for seconds in [1.0, 2.0] {
        dir.write(
            "later.xml",
            suite("s.A", seconds, &[case("s.A", "x", seconds)]),
        )
        .ok("index --update --results later.xml");
    }
    assert_eq!(setups(&dir, ""), 0.0);
}

#[test]
fn a_file_that_is_a_test_has_its_overhead_once() {
    let dir = Dir::new();
    dir.write("r.xml", run(&[class("a.test.js", 7.0)]))
        .write("cov/a.test.js.info", section("a.js", [1]));
    assert_eq!(
        dir.json("rank cov --results r.xml")["shard_seconds"],
        json!([7.0])
    );
    assert_eq!(setups(&dir, "cov --results r.xml"), 0.0);
    assert_eq!(setups(&dir, "--results r.xml"), 5.0);
}

#[test]
fn a_package_of_go_has_the_time_outside_its_tests() {
    let mut events = String::new();
    for (test, seconds) in [(Some("TestA/x"), 2), (Some("TestA"), 2), (None, 5)] {
        let event = json!({"Action": "pass", "Package": "p", "Test": test, "Elapsed": seconds});
        events += &format!("{event}\n");
    }
    assert_eq!(
        setups(Dir::new().write("go.json", events), "--results go.json"),
        3.0
    );
}

#[test]
fn an_audit_counts_the_setups_that_a_plan_saves() {
    let dir = Dir::new();
    dir.write("r.xml", run(&[class("s.A", 7.0), class("s.B", 32.0)]))
        .ok("rank --results r.xml --never s.B* --format json -o plan.json");
    let audited = &dir.json("audit plan.json --results r.xml")["runs"][0];
    assert_eq!(
        [&audited["seconds_plan"], &audited["seconds_saved"]],
        [7.0, 32.0]
    );
}

#[test]
fn the_tests_of_an_xdist_group_keep_their_names_and_share_a_machine() {
    let cases = ["test_a[x@y]@db", "test_b@db", "test_c[x@y]"].map(|name| case("t", name, 1.0));
    let dir = Dir::new();
    dir.write("r.xml", suite("pytest", 3.0, &cases));
    let plan = dir.json("rank --results r.xml --shards 3");
    let shard_of = |name: &str| {
        let mut tests = plan["tests"].as_array().unwrap().iter();
        &tests.find(|test| test["name"] == name).unwrap()["shard"]
    };
    assert_eq!(shard_of("t::test_a[x@y]"), shard_of("t::test_b"));
    assert_ne!(shard_of("t::test_c[x@y]"), shard_of("t::test_b"));
}
