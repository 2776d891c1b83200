use serde_json::json;

use crate::common::{Dir, Ran, section};

fn suite() -> Dir {
    let dir = Dir::with_tests(&[
        ("broad", 1, 10, 4.0),
        ("twin", 1, 9, 4.0),
        ("tail", 9, 14, 4.0),
        ("start", 1, 2, 3.0),
    ]);
    dir.ok("index cov --results times.csv");
    dir
}

#[test]
fn the_greedy_sees_overlap_and_the_simple_solver_does_not() {
    let dir = suite();
    assert_eq!(
        dir.names("select --budget 8s --solver greedy"),
        "broad tail"
    );
    assert_eq!(
        dir.names("select --budget 8s --solver simple"),
        "broad twin"
    );
    assert_eq!(dir.names("rank --solver greedy"), "broad tail start twin");
}

#[test]
fn one_large_test_beats_a_greedy_start() {
    let dir = Dir::with_tests(&[("tiny", 1, 2, 1.0), ("large", 3, 12, 10.0)]);
    assert_eq!(
        dir.names("select cov --results times.csv --budget 10s --solver greedy"),
        "large"
    );
}

#[test]
fn a_cover_minimises_what_it_is_told_to_and_keeps_nothing_redundant() {
    let dir = Dir::with_tests(&[
        ("all", 1, 8, 9.0),
        ("left", 1, 4, 2.0),
        ("right", 5, 8, 2.0),
        ("bit", 1, 1, 0.1),
    ]);
    dir.ok("index cov --results times.csv");
    assert_eq!(dir.names("select --solver greedy"), "left right");
    assert_eq!(dir.names("select --minimize tests"), "all");
    assert_eq!(dir.json("select --cover 50%")["seconds"], 2.0);
}

#[test]
fn filters_set_lines_aside() {
    let dir = suite();
    dir.write("boot.info", section("src/a.c", 1..=3));
    for (filter, lines) in [
        ("--max-shared 2", 11),
        ("--max-shared 25%", 4),
        ("--baseline start", 12),
        ("--baseline boot.info", 11),
        ("--never tail", 10),
    ] {
        assert_eq!(
            dir.json(&format!("select {filter}"))["lines_total"],
            lines,
            "{filter}"
        );
    }
    dir.refuses("select --exclude src", &["--exclude"]);
    dir.refuses("select --include *.h", &["--include"]);
    dir.refuses("select --baseline strt", &["--baseline"]);
}

#[test]
fn test_code_is_recognised_below_the_root_only() {
    let dir = Dir::new();
    let files = [
        "/home/ci/tests/app/src/testing.py",
        "/home/ci/tests/app/tests/a.py",
        "/usr/include/a.h",
    ];
    dir.write("a.info", files.map(|file| section(file, [1])).concat());
    assert_eq!(dir.json("select a.info")["lines_total"], 2);
    dir.ok("select a.info")
        .says("1 line set aside as test code");
    assert_eq!(
        dir.json("select a.info --count-test-code")["lines_total"],
        3
    );
}

#[test]
fn always_and_never_are_obeyed() {
    let dir = suite();
    assert_eq!(
        dir.json("select --always tw* --never broad")["left_out"],
        json!(["broad", "start"])
    );
    assert_eq!(
        dir.json("rank --always start")["tests"][0]["reason"],
        "always"
    );
    dir.refuses("select --budget 5s --always t*", &["--always", "8.00s"]);
    dir.refuses("select --always twins", &["did you mean `twin`"]);
}

#[test]
fn spare_time_goes_first_to_tests_without_lines() {
    let dir = suite();
    dir.write("more.csv", "broad,4\nblank,3");
    let plan = dir.json("select ctsel.idx --results more.csv --budget 11s");
    assert_eq!(
        [&plan["tests"][2]["name"], &plan["tests"][2]["reason"]],
        ["blank", "spare_time"]
    );
    assert_eq!(plan["tests_without_lines"], json!(["blank"]));
}

#[test]
fn each_shard_gets_the_budget() {
    let plan = suite().json("select --budget 4s --shards 2");
    assert_eq!(
        (&plan["lines_covered"], &plan["shard_seconds"]),
        (&json!(14), &json!([4.0, 4.0]))
    );
}

#[test]
fn budgets_that_make_no_sense_are_refused() {
    let dir = suite();
    for budget in ["0s", "-1h", "60", "200%", "soon"] {
        dir.refuses(&format!("select --budget {budget}"), &["--budget", budget]);
    }
    dir.refuses("rank --shards 0", &["--shards"]);
}

#[test]
fn flags_win_over_the_config_file() {
    let dir = suite();
    dir.write(
        "ctsel.toml",
        "budget = \"4s\"\nnever = \"broad\"\nmax-shared = 3\n",
    );
    assert_eq!(dir.names("select"), "twin");
    assert_eq!(dir.names("select --cover 100% --never twin"), "broad tail");
    dir.write("ctsel.toml", "\nbugdet = \"4s\"\n")
        .refuses("select", &["ctsel.toml:2:", "bugdet"]);
}

#[test]
fn names_stay_text_in_every_format() {
    let dir = Dir::new();
    dir.write("a.info", format!("TN:=1+1, \"x\"\n{}", section("a.c", [1])));
    assert_eq!(
        dir.ok("rank a.info --format csv").stdout,
        "name,seconds,new_lines,shard,reason\n\"'=1+1, \"\"x\"\"\",0,1,0,coverage\n"
    );
    assert!(
        dir.ok("rank a.info --format table")
            .stdout
            .contains("\n=1+1, \"x\" ")
    );
    assert_eq!(dir.ok("rank a.info -o plan.txt").stdout, "");
    assert_eq!(dir.read("plan.txt"), b"=1+1, \"x\"\n");
}

#[test]
fn the_summary_and_the_json_say_how_good_a_plan_is() {
    let dir = Dir::with_tests(&[("a", 1, 7, 6.0), ("b", 11, 15, 5.0), ("c", 21, 25, 5.0)]);
    dir.ok("index cov --results times.csv");
    let plan = dir.json("select --budget 10s");
    assert_eq!(
        json!([
            plan["lines_covered"],
            plan["objective"],
            plan["bound"],
            plan["optimal"]
        ]),
        json!([10, "lines", 10, true])
    );
    dir.ok("select --budget 10s").says("\noptimal\n");
    // The bound pools the two machines, on which only two of the tests fit.
    dir.ok("select --budget 8s --shards 2")
        .says("within 41.67% of optimal: no such selection has more than 17 lines");
    let greedy = dir.json("select --budget 10s --solver greedy");
    assert_eq!(
        json!([greedy["lines_covered"], greedy["bound"], greedy["optimal"]]),
        json!([7, null, null])
    );
    dir.refuses("select --effort 0", &["--effort"]);
}

#[test]
fn depth_covers_lines_again_where_it_can() {
    let dir = suite();
    assert_eq!(dir.json("select")["left_out"], json!(["start", "twin"]));
    assert_eq!(dir.json("select --depth 2")["left_out"], json!(["start"]));
    assert_eq!(dir.json("select --depth 9")["left_out"], json!([]));
}

#[test]
fn a_ranking_values_a_second_hit() {
    let dir = Dir::with_tests(&[
        ("first", 1, 100, 1.0),
        ("again", 1, 99, 1.0),
        ("slow", 101, 101, 1.0),
    ]);
    assert_eq!(dir.names("rank cov"), "first again slow");
    assert_eq!(dir.names("rank cov --solver greedy"), "first slow again");
}

/// What `--verbose` added to stderr, without its prefix.
fn verbose_lines(stderr: &str) -> Vec<&str> {
    let lines = stderr.lines();
    lines
        .filter_map(|line| line.strip_prefix("verbose: "))
        .collect()
}

/// Checks that a command times these stages in this order. The libraries may time others between them.
#[track_caller]
fn assert_stages(dir: &Dir, command: &str, expected: &[&str]) {
    let ran = dir.ok(&format!("{command} --verbose"));
    let mut stages = Vec::new();
    for line in verbose_lines(&ran.stderr) {
        if let Some((stage, time)) = line.rsplit_once(" took ")
            && expected.contains(&stage)
        {
            assert!(time.starts_with(char::is_numeric), "{line}");
            stages.push(stage);
        }
    }
    assert_eq!(stages, expected, "{}", ran.stderr);
}

#[test]
fn verbose_tells_the_time_of_each_stage() {
    let dir = suite();
    dir.write("model.pict", "a: 1, 2\nb: 3, 4\n");
    assert_stages(
        &dir,
        "select --format json -o plan.json",
        &[
            "reading the inputs",
            "selecting",
            "writing",
            "the whole command",
        ],
    );
    assert_stages(&dir, "show plan.json", &["reading a plan", "writing"]);
    assert_stages(
        &dir,
        "index --update cov",
        &["reading the inputs", "updating", "writing"],
    );
    assert_stages(
        &dir,
        "matrix generate model.pict",
        &["reading the model", "generating", "writing"],
    );
}

#[test]
fn verbose_only_adds_lines_to_stderr() {
    let dir = suite();
    let plain = dir.ok("rank cov");
    let verbose = dir.ok("-v rank cov");
    assert_eq!(verbose.stdout, plain.stdout);

    let others: Vec<&str> = verbose
        .stderr
        .lines()
        .filter(|line| !line.starts_with("verbose: "))
        .collect();
    assert_eq!(others, Vec::from_iter(plain.stderr.lines()));
    dir.ok("rank cov -v --quiet").says("verbose: ranking took ");
}

#[test]
fn verbose_shows_a_started_command_on_one_line_that_cannot_steer_a_terminal() {
    let dir = Dir::new();
    let mut command = dir.command("matrix record -v --test t -- git --version");
    let ran = Ran::of(command.args(["two words", "red\x1b[31m\nline"])).exits(0);

    let lines = verbose_lines(&ran.stderr);
    let started = lines
        .iter()
        .find(|line| line.starts_with("starting git --version 'two words' "))
        .expect(&ran.stderr);
    assert!(started.ends_with("line'"), "{started}");
    assert!(!ran.stderr.contains('\x1b'));
}

#[test]
fn verbose_leaves_out_what_other_crates_log() {
    let dir = Dir::new();
    // The SQL parser logs each statement that it reads.
    dir.write("t.sql", "CREATE TABLE t (a INT DEFAULT 1, b BOOLEAN);");
    let ran = dir.ok("matrix model t.sql -v");

    let lines = verbose_lines(&ran.stderr);
    assert!(!lines.is_empty());
    assert!(
        lines.iter().all(|line| line.contains(" took ")),
        "{lines:?}"
    );
}

#[test]
fn values_have_aliases_and_take_any_letter_case() {
    let dir = suite();
    assert_eq!(
        dir.ok("rank --format MD").stdout,
        dir.ok("rank --format markdown").stdout
    );
    dir.refuses(
        "rank --format xml",
        &["[possible values: text, json, csv, table, markdown]"],
    );

    dir.ok("rank --format json -o plan.json");
    assert!(
        dir.ok("jobs plan.json --for K8s -- true")
            .stdout
            .contains("kind: Job")
    );
    dir.refuses("run cargo none.json", &["none.json"]);
}
