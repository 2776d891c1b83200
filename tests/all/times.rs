//! Tables of times, as people and spreadsheets save them.

use crate::common::Dir;

fn two_tests() -> Dir {
    Dir::with_tests(&[("a", 1, 2, 1.0), ("b", 3, 4, 1.0)])
}

#[test]
fn tables_read_alike_however_they_are_saved() {
    let dir = two_tests();
    for table in [
        "test,seconds\na,1.5\nb,2\n",
        "\u{feff}Test;Seconds\r\na;1,5\r\n;\r\nb;2\r\n",
        "Nightly times\n\nseconds\ttest\tstatus\n1.5\ta\tPASSED\n2\tb\tOk",
        "\"test\" , \"seconds\"\n a , 1.5 \n\"b\",\"2,0\"\n",
        "a,1.5\nb,2\n",
        "test,seconds\na,1.5\nb,2\nTotal,3.5\n",
        "test,seconds\na,1\nb,2\ntest,seconds\na,0.5\n",
    ] {
        let plan = dir.write("t.csv", table).json("rank cov --results t.csv");
        assert_eq!(
            [&plan["tests"][0]["seconds"], &plan["tests"][1]["seconds"]],
            [1.5, 2.0],
            "{table}"
        );
        assert_eq!(plan["seconds"], 3.5, "{table}");
    }
}

#[test]
fn bad_rows_are_refused_with_their_line() {
    let dir = two_tests();
    for (row, cause) in [
        ("b,-1", "negative"),
        ("b,NaN", "not a number"),
        ("b,1,5", "3 cells"),
        ("b,\"1,500\"", "decimal comma"),
        ("b,1e30", "more than a year"),
        ("b", "1 cell"),
    ] {
        dir.write("t.csv", format!("test,seconds\r\na,1\r\n\r\n{row}\r\n"))
            .refuses("rank cov --results t.csv", &["t.csv:4:", cause]);
    }
    dir.write("t.csv", "test,seconds\nx,1\n")
        .refuses("rank cov --results t.csv", &["t.csv", "`x`"]);
}

#[test]
fn the_median_counts_across_reports_and_for_tests_without_a_time() {
    let dir = Dir::with_tests(&[("a", 1, 1, 0.0), ("b", 2, 2, 0.0), ("c", 3, 3, 0.0)]);
    dir.write("r/1.csv", "a,1\nb,7")
        .write("r/2.csv", "a,50")
        .write("r/3.csv", "a,2");
    assert_eq!(dir.json("rank cov --results r")["seconds"], 2.0 + 7.0 + 2.0);
    dir.ok("rank cov --results r").says("1 test with no time");
}

#[test]
fn without_times_only_a_budget_in_time_is_refused() {
    let dir = two_tests();
    assert_eq!(dir.names("select cov --budget 50%"), "a");
    dir.refuses("select cov --budget 1h", &["--results"]);
}

#[test]
fn what_may_be_misread_is_refused() {
    for (table, phrases) in [
        (
            "test,seconds,note\na,1,\"slow\nb,2,\n",
            ["t.csv:2", "not closed"],
        ),
        (
            "test,seconds,note\na,1,\"slow\nb,2,\"quick\n",
            ["t.csv:2", "not closed"],
        ),
        ("test;seconds\na;3,25\nb;1.500\n", ["t.csv:3", "thousands"]),
    ] {
        two_tests()
            .write("t.csv", table)
            .refuses("rank cov --results t.csv", &phrases);
    }
    let closed = "test,seconds,note\na,1,\"two \"\"\r\nlines\"\nb,2,5\" disk";
    assert_eq!(
        two_tests()
            .write("t.csv", closed)
            .json("rank cov --results t.csv")["seconds"],
        3.0
    );
}

#[test]
fn a_name_with_outer_spaces_gets_its_own_time() {
    let dir = Dir::with_tests(&[(" a ", 1, 2, 5.0), ("b", 3, 4, 1.0)]);
    assert_eq!(dir.json("rank cov --results times.csv")["seconds"], 6.0);
}

/// CTest's report of a run in which `b` did not run.
fn not_run(why: &str) -> String {
    let skipped =
        format!("<testcase name='b' status='notrun'><skipped message='{why}'/></testcase>");
    format!("<testsuite><testcase name='a'/>{skipped}</testsuite>")
}

#[test]
fn an_audit_sees_a_failure_however_it_is_reported() {
    let dir = Dir::with_tests(&[("a", 1, 2, 1.0), ("b", 1, 1, 1.0)]);
    dir.ok("select cov --format json -o plan.json");
    for (report, status) in [
        ("test,seconds,Test Status\na,1,passed\nb,1,failed".into(), 1),
        ("test,seconds,Pass/Fail\na,1,pass\nb,1,fail".into(), 1),
        (not_run("Unable to find executable"), 1),
        (not_run("SKIP_RETURN_CODE=77"), 0),
    ] {
        dir.write("report", report)
            .run("audit plan.json --results report")
            .exits(status);
    }
}
