//! Real suites, against figures from an independent greedy and from HiGHS.

use serde_json::Value;

use crate::common::{Dir, fixture, json_file};

fn indexed(project: &str, durations: &str) -> Dir {
    let dir = Dir::new();
    dir.ok(&format!(
        "index @{project}/per-test.info.zst --results @{project}/{durations}"
    ));
    dir
}

fn check(project: &str, durations: &str) {
    let dir = indexed(project, durations);
    let (stats, facts) = (
        dir.json("stats"),
        json_file(fixture(&format!("{project}/facts.json"))),
    );
    for (ours, theirs) in [
        ("tests", "tests"),
        ("files", "files_hit"),
        ("lines_hit", "distinct_lines_hit"),
        ("line_groups", "line_groups"),
        ("hits", "test_line_pairs"),
    ] {
        assert_eq!(stats[ours], facts[theirs], "{ours}");
    }
    let reference = json_file(fixture(&format!("{project}/reference.json")));
    let number = |value: &Value| value.as_f64().unwrap();
    let cover = dir.json("select --solver greedy");
    assert_eq!(
        [&cover["lines_total"], &cover["lines_covered"]],
        [&reference["lines_total"]; 2]
    );
    assert!(number(&cover["seconds"]) <= number(&reference["cover_seconds"]["greedy"]));
    let fewest = dir.json("select --solver greedy --minimize tests")["tests"]
        .as_array()
        .unwrap()
        .len();
    assert!(fewest as f64 <= number(&reference["cover_tests"]["greedy"]));
    for (minimize, optimum) in [
        ("time", &reference["cover_seconds"]["best"]),
        ("tests", &reference["cover_tests"]["best"]),
    ] {
        let plan = dir.json(&format!("select --minimize {minimize}"));
        assert!(plan["optimal"] == true && number(&plan["bound"]) == number(optimum));
    }
    for budget in reference["budgets"].as_array().unwrap() {
        let best = dir.json(&format!("select --budget {}s", budget["seconds"]));
        assert_eq!(
            [&best["lines_covered"], &best["bound"]],
            [&budget["best"]; 2]
        );
        assert!(number(&best["seconds"]) <= number(&budget["seconds"]));
        let plan = dir.json(&format!(
            "select --solver greedy --budget {}s",
            budget["seconds"]
        ));
        assert!(number(&plan["lines_covered"]) >= number(&budget["greedy"]));
        assert!(number(&plan["seconds"]) <= number(&budget["seconds"]));
    }
}

#[test]
fn click() {
    check("click", "durations.csv");
}

#[test]
fn jinja2() {
    check("jinja2", "durations.csv.zst");
}

#[test]
fn networkx() {
    check("networkx", "durations.csv.zst");
}

#[test]
fn the_thread_count_changes_no_byte() {
    let dir = indexed("click", "durations.csv");
    for command in [
        "select --budget 5% --shards 3",
        "select --cover 90%",
        "rank --shards 7",
    ] {
        let [one, many] = [1, 5].map(|threads| {
            dir.ok(&format!("{command} --format json --threads {threads}"))
                .stdout
        });
        assert!(one == many, "{command}");
    }
}
