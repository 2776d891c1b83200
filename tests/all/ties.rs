//! Plans for tests that share set-ups, or need each other.

use std::collections::{BTreeMap, BTreeSet};

use ctsel::{Index, Micros};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::common::{Dir, section};

/// An index of tests, each with its first and last line and its seconds, and tied by `tie`.
fn tied(tests: &[(&str, u32, u32, f64)], tie: impl FnOnce(&mut Index)) -> Dir {
    let dir = Dir::new();
    let mut coverage = String::new();
    let mut times = String::from("test,seconds\n");
    for &(name, first, last, seconds) in tests {
        coverage += &format!("TN:{name}\n{}", section("src/a.c", first..=last));
        times += &format!("{name},{seconds}\n");
    }
    dir.write("all.info", coverage).write("times.csv", times);
    dir.ok("index all.info --results times.csv");

    let mut index = Index::open(dir.path("ctsel.idx")).unwrap();
    tie(&mut index);
    index.pass_on_coverage();
    index.save(dir.path("ctsel.idx")).unwrap();
    dir
}

/// Six tests of a second in three files, each of which has a set-up of five seconds.
fn three_files() -> Dir {
    let tests = [
        ("b.py::t0", 1, 3, 1.0),
        ("b.py::t1", 4, 8, 1.0),
        ("c.py::t2", 9, 11, 1.0),
        ("b.py::t3", 12, 16, 1.0),
        ("a.py::t4", 17, 23, 1.0),
        ("b.py::t5", 24, 29, 1.0),
    ];
    tied(&tests, |index| {
        for (test, ..) in tests {
            index.ties.time_setup(&test[..4], Micros(5_000_000));
            index.ties.add_setup(test, &test[..4]);
        }
    })
}

fn names(plan: &Value) -> Vec<&str> {
    let tests = plan["tests"].as_array().unwrap();
    tests
        .iter()
        .map(|test| test["name"].as_str().unwrap())
        .collect()
}

#[test]
fn a_budget_pays_for_each_setup_once_and_the_bound_knows_it() {
    let plan = three_files().json("select --budget 8s");
    assert_eq!(names(&plan), ["b.py::t5", "b.py::t1", "b.py::t3"]);
    assert_eq!(plan["seconds"], 3.0);
    assert_eq!(plan["setup_seconds"], 5.0);
    assert_eq!(plan["shard_seconds"], json!([8.0]));
    assert_eq!(
        (&plan["bound"], &plan["optimal"]),
        (&json!(16), &json!(true))
    );
}

#[test]
fn a_setup_from_the_options_counts_as_a_measured_one_does() {
    let plan = three_files().json(
        "select all.info --results times.csv --budget 8s --keep-together file --setup-time 5s",
    );
    assert_eq!(
        (&plan["lines_covered"], &plan["optimal"]),
        (&json!(16), &json!(true))
    );
}

#[test]
fn the_whole_suite_and_a_cover_include_the_setups() {
    let dir = three_files();
    assert_eq!(names(&dir.json("select --budget 100%")).len(), 6);
    let cover = dir.json("select");
    assert_eq!(
        (&cover["bound"], &cover["optimal"]),
        (&json!(21.0), &json!(true))
    );
}

#[test]
fn each_machine_pays_for_the_setups_of_its_own_tests() {
    let plan = three_files().json("rank --shards 4");
    let seconds = plan["shard_seconds"].as_array().unwrap().iter();
    let seconds = seconds
        .map(|seconds| seconds.as_f64().unwrap() as u32)
        .sorted();
    assert_eq!(seconds.collect_vec(), [6, 6, 7, 7]);
}

#[test]
fn files_with_setups_stand_together_unless_the_exact_order_is_asked_for() {
    let dir = three_files();
    let files = |line: &str| {
        names(&dir.json(line))
            .iter()
            .map(|name| &name[..1])
            .join("")
    };
    // One test of a.py beats any of b.py, but b.py as a whole has more lines for its time.
    assert_eq!(files("rank"), "bbbbac");
    assert_eq!(&files("rank --exact-order")[..2], "ab");
}

/// `check` reads what `write` wrote.
fn writer_and_checker() -> Dir {
    let tests = [
        ("write", 1, 10, 3.0),
        ("check", 11, 30, 1.0),
        ("other", 31, 35, 2.0),
    ];
    tied(&tests, |index| index.ties.add_need("check", "write"))
}

#[test]
fn a_test_comes_after_what_it_needs_and_at_its_cost() {
    let dir = writer_and_checker();
    assert_eq!(names(&dir.json("select --budget 3.5s")), ["write"]);
    let plan = dir.json("select --budget 4s");
    assert_eq!(names(&plan), ["write", "check"]);
    assert_eq!(plan["tests"][1]["needs"], json!(["write"]));
    dir.refuses("select --budget 3s --always check", &["need 4"]);
}

#[test]
fn a_test_shares_its_shard_with_what_it_needs() {
    let plan = writer_and_checker().json("rank --shards 3");
    assert_eq!(names(&plan), ["write", "check", "other"]);
    assert_eq!(plan["tests"][0]["shard"], plan["tests"][1]["shard"]);
    assert_ne!(plan["tests"][0]["shard"], plan["tests"][2]["shard"]);
}

#[test]
fn a_test_in_quarantine_takes_those_that_need_it_along() {
    let ran = writer_and_checker().ok("rank --never write");
    assert_eq!(ran.stdout, "other\n");
    ran.says("1 test left out for want of one that --never keeps out: check");
}

#[test]
fn a_change_selects_the_users_of_a_result_and_adds_what_its_tests_need() {
    let dir = writer_and_checker();
    for (line, reason_of_write) in [(5, "changed_line"), (20, "needed")] {
        let diff =
            format!("--- a/src/a.c\n+++ b/src/a.c\n@@ -{line} +{line} @@\n-  old();\n+  new();\n");
        dir.write("edit.diff", diff);
        for budget in ["", "--budget 4s"] {
            let plan = dir.json(format!("select --diff edit.diff {budget}").trim());
            assert_eq!(names(&plan), ["write", "check"]);
            assert_eq!(plan["tests"][0]["reason"], reason_of_write);
        }
    }
}

#[test]
fn a_fixture_is_listed_once_and_runs_on_every_shard_that_needs_it() {
    let tests = [("start", 1, 1, 2.0), ("a", 2, 5, 4.0), ("b", 6, 9, 4.0)];
    let dir = tied(&tests, |index| {
        index.ties.add_fixture("a", "start");
        index.ties.add_fixture("b", "start");
    });
    let plan = dir.json("rank --shards 2");
    assert_eq!(names(&plan), ["start", "a", "b"]);
    assert_eq!(
        (&plan["seconds"], &plan["shard_seconds"]),
        (&json!(10.0), &json!([6.0, 6.0]))
    );

    dir.write("plan.json", plan.to_string());
    assert_eq!(dir.ok("shard plan.json 0").stdout, "start\na\n");
    assert_eq!(dir.ok("shard plan.json 1").stdout, "start\nb\n");

    assert_eq!(names(&dir.json("select --budget 5s")), ["start"]);
    assert_eq!(names(&dir.json("select --budget 6s")).len(), 2);
    assert_eq!(dir.json("select --cover 40% --minimize tests")["bound"], 2);
}

#[test]
fn the_tests_of_a_group_share_a_shard() {
    let tests = [("a", 1, 1, 5.0), ("b", 2, 2, 5.0), ("c", 3, 3, 1.0)];
    let dir = tied(&tests, |index| {
        index.ties.add_group("a", "db");
        index.ties.add_group("b", "db");
    });
    assert_eq!(
        dir.json("rank --shards 2")["shard_seconds"],
        json!([10.0, 1.0])
    );
}

/// The longest that any test waits over some weeks of nightly runs whose times vary by 5%.
fn longest_wait(tightness: f64, shards: u32, lost_night: Option<u32>) -> u32 {
    let mut rng = fastrand::Rng::with_seed(shards.into());
    let tests = (0..120).map(|test| format!("t{test}"));
    let seconds: BTreeMap<String, f64> =
        tests.map(|test| (test, rng.u32(10..100).into())).collect();
    let lines = (1..=5).cycle();
    let tests = seconds
        .iter()
        .zip(lines)
        .map(|((name, &time), line)| (&**name, line, line, time));
    let dir = tied(&tests.collect_vec(), |_| {});

    let budget = tightness * seconds.values().sum::<f64>() / f64::from(7 * shards);
    let mut last_nights: BTreeMap<&str, u32> = seconds.keys().map(|test| (&**test, 0)).collect();
    let mut longest = 0;
    for night in (1..=22).filter(|&night| Some(night) != lost_night) {
        let waits = last_nights.values().map(|last| night - last);
        longest = longest.max(waits.max().unwrap());

        let plan = dir.json(&format!(
            "select --budget {budget:.0}s --shards {shards} --rotate 7 --night {night}"
        ));
        let mut results = String::from("test,seconds\n");
        for test in names(&plan).into_iter().collect::<BTreeSet<_>>() {
            *last_nights.get_mut(test).unwrap() = night;
            results += &format!("{test},{:.3}\n", seconds[test] * (0.95 + 0.1 * rng.f64()));
        }
        dir.write("night.csv", results)
            .ok("index --update --results night.csv");
    }
    longest
}

#[test]
fn no_test_waits_longer_than_a_round_when_the_budget_allows() {
    for (tightness, shards) in [(1.08, 1), (1.2, 3), (3.0, 1)] {
        let wait = longest_wait(tightness, shards, None);
        assert!(wait <= 7, "{wait} nights at {tightness} on {shards}");
    }
}

#[test]
fn a_lost_night_delays_its_tests_by_one_and_not_by_a_round() {
    assert!(longest_wait(1.2, 1, Some(10)) <= 8);
}
