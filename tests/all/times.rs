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
        assert_eq!([&plan["tests"][0]["seconds"], &plan["tests"][1]["seconds"]], [1.5, 2.0], "{table}");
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
    dir.write("t.csv", "test,seconds\nx,1\n").refuses("rank cov --results t.csv", &["t.csv", "`x`"]);
}

#[test]
fn the_median_counts_across_reports_and_for_tests_without_a_time() {
    let dir = Dir::with_tests(&[("a", 1, 1, 0.0), ("b", 2, 2, 0.0), ("c", 3, 3, 0.0)]);
    dir.write("r/1.csv", "a,1\nb,7").write("r/2.csv", "a,50").write("r/3.csv", "a,2");
    assert_eq!(dir.json("rank cov --results r")["seconds"], 2.0 + 7.0 + 2.0);
    dir.ok("rank cov --results r").says("1 test with no time");
}

#[test]
fn without_times_only_a_budget_in_time_is_refused() {
    let dir = two_tests();
    assert_eq!(dir.names("select cov --budget 50%"), "a");
    dir.refuses("select cov --budget 1h", &["--results"]);
}
