//! The rules of `run` that hold for every runner, shown with the user's own commands.
#![cfg(unix)]

use serde_json::{Value, json};

use crate::common::Dir;

/// Tests that log their names to `log`.
fn suite(names: &str) -> Dir {
    let dir = Dir::new();
    let settings = "list-command = 'cat names'\nrun-command = 'sh one.sh {test}'\n";
    dir.write("ctsel.toml", settings)
        .write("one.sh", "echo \"$1\" >> log")
        .write("names", names.replace(' ', "\n"));
    dir
}

fn planned(name: &str, shard: usize, needs: &[&str]) -> Value {
    json!({"name": name, "seconds": 1, "new_lines": 0, "shard": shard, "reason": "coverage", "needs": needs})
}

fn write_plan(dir: &Dir, tests: &[Value], left_out: &[&str]) {
    let plan = json!({"schema": 1, "tests": tests, "left_out": left_out, "shards": 3, "seconds": 1, "lines_covered": 0, "lines_total": 0});
    dir.write("plan.json", plan.to_string());
}

/// The tests that run, in order.
#[track_caller]
fn order(dir: &Dir, flags: &str) -> String {
    dir.write("log", "")
        .ok(&format!("run command plan.json {flags}"));
    let log = String::from_utf8(dir.read("log")).unwrap();
    log.trim_end().replace('\n', " ")
}

#[test]
fn the_plan_orders_files_and_the_runner_their_tests() {
    let dir = suite("a.sh::1 a.sh::2 B#1 B#2");
    dir.plan(&["B#2", "a.sh::2", "B#1", "a.sh::1"], &[]);
    assert_eq!(order(&dir, ""), "B#1 B#2 a.sh::1 a.sh::2");
    assert_eq!(order(&dir, "--exact-order"), "B#2 a.sh::2 B#1 a.sh::1");

    dir.replace("ctsel.toml", "list", "exact-order = true\nlist");
    assert_eq!(order(&dir, ""), "B#2 a.sh::2 B#1 a.sh::1");
    assert_eq!(
        order(&dir, "--exact-order=false"),
        "B#1 B#2 a.sh::1 a.sh::2"
    );
}

#[test]
fn a_shard_first_runs_what_its_tests_need() {
    let dir = suite("check write start other");
    let tests = [
        planned("check", 0, &["write"]),
        planned("write", 0, &["start"]),
        planned("other", 1, &["start"]),
        planned("start", 1, &[]),
    ];
    write_plan(&dir, &tests, &[]);
    for flag in ["", "--exact-order"] {
        assert_eq!(
            order(&dir, &format!("--shard 0 {flag}")),
            "start write check"
        );
        assert_eq!(order(&dir, &format!("--shard 1 {flag}")), "start other");
        assert_eq!(order(&dir, flag), "start write check other");
    }
}

#[test]
fn a_plan_whose_tests_are_all_gone_fails_and_a_shard_of_gone_tests_does_not() {
    let dir = suite("kept left");
    write_plan(
        &dir,
        &[planned("gone", 0, &[]), planned("kept", 1, &[])],
        &["left"],
    );
    assert_eq!(order(&dir, "--shard 0"), "");
    assert_eq!(order(&dir, "--shard 2"), "");

    for names in ["left", "left\nnew"] {
        dir.write("names", names);
        for flags in ["", "--shard 0", "--shard 1"] {
            let ran = dir.run(&format!("run command plan.json {flags}"));
            ran.exits(1).says("none of the planned tests");
        }
    }
}

#[test]
fn a_new_case_stands_in_for_a_planned_one_on_its_shard() {
    let dir = suite("key[new] at-0x7f3a5c001230");
    let tests = [
        planned("key[old]", 2, &[]),
        planned("at-0x7e0011aa0450", 1, &[]),
    ];
    write_plan(&dir, &tests, &[]);
    assert_eq!(order(&dir, "--shard 2"), "key[new]");
    assert_eq!(order(&dir, "--shard 1"), "at-0x7f3a5c001230");
}
