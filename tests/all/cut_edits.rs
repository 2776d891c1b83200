//! A budget that leaves an edit with none of its tests.

use serde_json::json;

use crate::common::Dir;

/// Edits of line 2, which only a slow test hits, and of line 12, which a slow and a quick one hit.
fn two_edits() -> Dir {
    let dir = Dir::with_tests(&[
        ("slow", 1, 3, 700.0),
        ("also_slow", 10, 13, 700.0),
        ("quick", 11, 13, 1.0),
    ]);
    dir.ok("index cov --results times.csv");
    let hunk = |line| format!("@@ -{line} +{line} @@\n-  old();\n+  new();\n");
    let header = "--- a/src/a.c\n+++ b/src/a.c\n";
    dir.write("both.diff", format!("{header}{}{}", hunk(2), hunk(12)));
    dir.write("second.diff", format!("{header}{}", hunk(12)));
    dir
}

#[test]
fn an_edit_with_none_of_its_tests_fails_the_selection_once_the_plan_is_written() {
    let dir = two_edits();
    let ran = dir.run("select --diff both.diff --budget 10m").exits(1);
    assert_eq!(ran.stdout, "quick\n");
    ran.says("1 edit left with no test by the budget: src/a.c:2");

    let plan = dir.json("select --diff both.diff --budget 10m --allow-cut");
    assert_eq!(plan["change"]["cut_edits"], json!(["src/a.c:2"]));
}

#[test]
fn an_edit_with_some_of_its_tests_does_not() {
    let plan = two_edits().json("select --diff second.diff --budget 10m");
    assert_eq!(plan["change"]["cut"], json!(["also_slow"]));
}

#[test]
fn a_change_that_affects_every_test_needs_one_of_them() {
    let dir = two_edits();
    dir.write(
        "data.diff",
        "--- a/rates.csv\n+++ b/rates.csv\n@@ -1 +1 @@\n-1\n+2\n",
    );
    dir.ok("select --diff data.diff --budget 1s");
    dir.run("select --diff data.diff --budget 0.5s").exits(1);
}
