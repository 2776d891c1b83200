//! Updates, history and rotation.

use std::collections::BTreeSet;

use serde_json::json;

use crate::common::{Dir, counts, section};

fn indexed(commit: &str) -> Dir {
    let dir = Dir::with_tests(&[("a", 1, 10, 1.0), ("b", 11, 19, 1.0), ("c", 1, 2, 1.0)]);
    dir.ok(&format!("index cov --results times.csv {commit}"));
    dir
}

impl Dir {
    fn update_results(&self, rows: &str, flags: &str) {
        self.write("night.csv", format!("test,seconds,status\n{rows}"))
            .ok(&format!("index --update --results night.csv {flags}"));
    }
}

#[test]
fn an_update_refreshes_its_tests_and_keeps_the_others() {
    let dir = indexed("");
    dir.write("new/a.info", section("src/a.c", 1..=2))
        .write("new/d.info", section("src/d.c", [1]))
        .ok("index --update new");
    assert_eq!(counts(&dir.json("stats")), [4, 12, 3]);
    dir.write("list.txt", "a\nb\nd\n")
        .ok("index --update new --all-tests list.txt");
    assert_eq!(counts(&dir.json("stats")), [3, 12, 3]);
    dir.write("list.txt", "x\n")
        .refuses("index --update new --all-tests list.txt", &["list.txt"]);
    dir.ok("index --update new --prune");
    assert_eq!(counts(&dir.json("stats")), [2, 3, 2]);
}

#[test]
fn the_same_run_counts_once_even_after_a_later_one() {
    let dir = indexed("");
    dir.write("new/a.info", section("src/a.c", 1..=2))
        .write("new.csv", "a,5")
        .ok("index --update new --results new.csv");
    let before = dir.read("ctsel.idx");
    for again in [
        "new --results new.csv",
        "cov --results times.csv",
        "--results new.csv",
    ] {
        dir.ok(&format!("index --update {again}")).says("already");
        assert!(dir.read("ctsel.idx") == before);
    }
}

#[test]
fn a_failed_test_keeps_the_coverage_of_its_last_pass() {
    let dir = indexed("");
    dir.write("new/a.info", section("src/a.c", [1]))
        .write("new.csv", "a,1,failed")
        .ok("index --update new --results new.csv");
    assert_eq!(counts(&dir.json("stats")), [3, 19, 3]);
}

#[test]
fn time_is_the_median_of_recent_runs_in_the_order_of_their_timestamps() {
    let dir = indexed("");
    for day in (1..=31).rev() {
        let report = format!(
            "<testsuite timestamp='2026-01-{day:02}T00:00:00'><testcase name='a' time='{day}'/></testsuite>"
        );
        dir.write("r.xml", report)
            .ok("index --update --results r.xml");
    }
    let stats = dir.json("stats");
    assert_eq!(
        (&stats["seconds"], &stats["runs"]),
        (&json!(26.5 + 2.0), &json!(31))
    );
    dir.ok("rank").says("days old");
}

#[test]
fn a_failure_moves_a_test_up_and_then_fades() {
    let dir = indexed("");
    dir.update_results("c,1,failed", "");
    assert_eq!(dir.names("rank"), "c b a");
    assert_eq!(dir.json("select --budget 2s")["left_out"], json!(["c"]));
    (1..=4).for_each(|night| dir.update_results(&format!("c,1.00{night},passed"), ""));
    assert_eq!(dir.names("rank"), "a b c");
}

#[test]
fn a_flaky_failure_is_listed_and_moves_nothing() {
    let dir = indexed("--commit one");
    dir.update_results("c,1,flaky", "--commit one");
    assert_eq!(dir.names("rank"), "a b c");

    // The pass on the same commit was no retry.
    dir.update_results("b,1,failed", "--commit one");
    assert_eq!(dir.names("rank"), "b a c");
    assert_eq!(
        dir.json("stats")["flaky_tests"],
        json!([{"name": "c", "flaky_runs": 1, "runs": 2, "rate": 0.5}])
    );
}

#[test]
fn goals_count_what_is_always_hit_and_changes_what_was_ever_hit() {
    let dir = indexed("--commit one");
    dir.write("again/b.info", section("src/a.c", (11..=15).chain([30])))
        .ok("index --update again --commit one");
    let stats = dir.json("stats");
    assert_eq!(
        [
            &stats["lines_hit"],
            &stats["unstable_lines"],
            &stats["unstable_tests"]
        ],
        [15, 5, 1]
    );
    dir.write(
        "d.diff",
        "--- a/src/a.c\n+++ b/src/a.c\n@@ -30 +30 @@\n-  x();\n+  y();\n",
    );
    assert_eq!(dir.names("select --diff d.diff"), "b");
}

#[test]
fn indexes_of_different_commits_do_not_merge_and_an_update_marks_tests_stale() {
    let dir = indexed("--commit one");
    dir.write("new/a.info", section("src/a.c", 1..=2))
        .ok("index new -o two.idx --commit two");
    dir.refuses("stats ctsel.idx two.idx", &["two.idx", "--update"]);
    dir.ok("index --update two.idx");
    assert_eq!(dir.json("stats")["stale_tests"], json!(["b", "c"]));
}

#[test]
fn updates_at_once_lose_nothing() {
    let dir = &indexed("");
    std::thread::scope(|scope| {
        for node in 0..8 {
            scope.spawn(move || {
                dir.write(&format!("n{node}.info"), section("src/n.c", [node + 1]))
                    .ok(&format!("index --update n{node}.info"))
            });
        }
    });
    assert_eq!(counts(&dir.json("stats")), [11, 27, 11]);
}

#[test]
fn merged_nodes_answer_as_one_index_does() {
    let dir = Dir::with_tests(&[("a", 1, 10, 3.0), ("b", 5, 19, 2.0), ("c", 1, 2, 1.0)]);
    dir.write("0.csv", "a,3").write("1.csv", "b,2\nc,1");
    dir.ok("index cov/a.info --results 0.csv -o 0.idx");
    dir.ok("index cov/b.info cov/c.info --results 1.csv -o 1.idx");
    dir.ok("index 1.idx 0.idx");
    assert_eq!(
        dir.json("rank --shards 2"),
        dir.json("rank --shards 2 cov --results times.csv")
    );
}

#[test]
fn a_rotation_runs_every_test_or_names_the_budget_for_that() {
    let dir = Dir::new();
    dir.ok("index @click/per-test.info.zst --results @click/durations.csv");
    let tests_in_a_round = |budget: &str| {
        let nights = (7..11).map(|night| {
            dir.ok(&format!(
                "select --budget {budget} --shards 2 --rotate 4 --night {night}"
            ))
            .stdout
        });
        nights
            .collect::<String>()
            .lines()
            .collect::<BTreeSet<_>>()
            .len()
    };
    let told = dir
        .ok("select --budget 5% --shards 2 --rotate 4 --night 1")
        .stderr;
    let needed = told
        .split_once("needs a --budget of ")
        .unwrap()
        .1
        .lines()
        .next()
        .unwrap();
    assert!(tests_in_a_round("5%") < 761);
    assert_eq!(
        [tests_in_a_round(needed), tests_in_a_round("25%")],
        [761; 2]
    );
}

#[test]
fn a_comparison_shows_what_moved_appeared_and_went() {
    let dir = indexed("");
    dir.ok("rank --format json -o old.json");
    dir.write("new/b.info", section("src/a.c", 1..=40))
        .write("new/d.info", section("src/d.c", [1]))
        .ok("index --update new");
    assert_eq!(
        dir.ok("rank --compare old.json --never c --solver greedy --format csv")
            .stdout,
        "change,from,to,name\nappeared,,2,d\nwent,3,,c\nmoved,1,3,a\nmoved,2,1,b\n"
    );
}

impl Dir {
    /// Folds in one test's run on a day of January.
    fn update_dated(
        &self,
        test: &str,
        line: u32,
        day: u8,
        child: &str,
        flags: &str,
    ) -> crate::common::Ran {
        self.write("r.xml", format!("<testsuite timestamp='2026-01-{day:02}T00:00:00'><testcase name='{test}' time='1'>{child}</testcase></testsuite>"));
        self.write(&format!("{test}.info"), section("src/a.c", [line]))
            .ok(&format!(
                "index --update {test}.info --results r.xml {flags}"
            ))
    }

    fn tests_at(&self, line: u32) -> String {
        self.names(&format!("explain --line src/a.c:{line}"))
    }
}

#[test]
fn a_late_run_refreshes_only_the_tests_that_have_nothing_later() {
    let dir = indexed("");
    dir.update_dated("a", 31, 5, "", "");
    dir.update_dated("b", 32, 3, "", "")
        .says("1 test refreshed");
    dir.update_dated("a", 33, 4, "", "")
        .says("kept the coverage of a later run");
    dir.update_dated("a", 34, 2, "<failure/>", "");
    assert_eq!(
        [31, 32, 33, 34, 11].map(|line| dir.tests_at(line)),
        ["a", "b", "", "", ""]
    );
}

#[test]
fn pruning_by_an_old_run_spares_newer_tests() {
    let dir = Dir::new();
    dir.update_dated("a", 1, 1, "", "");
    dir.update_dated("b", 2, 2, "", "");
    dir.update_dated("a", 1, 1, "", "--prune");
    assert_eq!(dir.names("rank"), "a b");
}

#[test]
fn another_version_of_a_file_makes_its_kept_tests_stale() {
    let dir = Dir::new();
    let version = |number| format!("SF:a.c\nVER:{number}\nDA:1,1\nend_of_record\n");
    dir.write("a.info", version(1))
        .write("c.info", section("c.c", [1]))
        .ok("index a.info c.info");
    dir.write("b.info", version(2)).ok("index --update b.info");
    assert_eq!(dir.json("stats")["stale_tests"], json!(["a"]));
}

#[test]
fn a_test_that_now_hits_nothing_loses_its_lines() {
    let dir = indexed("");
    dir.write("b.info", format!("TN:b\nTN:d\n{}", section("src/d.c", [1])))
        .ok("index --update b.info");
    assert_eq!(dir.tests_at(11), "");
}

#[test]
fn a_failure_does_not_change_who_gets_spare_time() {
    let dir = Dir::with_tests(&[("a", 1, 2, 1.0), ("b", 1, 1, 1.0), ("c", 1, 1, 1.0)]);
    assert_eq!(
        dir.write("r.csv", "a,1,passed\nb,1,passed\nc,1,failed")
            .names("select cov --results r.csv --budget 2s"),
        "a b"
    );
}

#[test]
fn a_late_run_does_not_take_the_index_back_to_its_commit() {
    let dir = Dir::new();
    dir.update_dated("a", 1, 5, "", "--commit new");
    dir.update_dated("b", 2, 3, "", "--commit old");
    assert_eq!(dir.json("stats")["stale_tests"], json!(["b"]));
}
