//! `stats`, `explain`, the report and Markdown.

use std::collections::BTreeSet;

use ctsel::{CoverageBuilder, Filters, Index, Stats};
use serde_json::json;

use crate::common::{Dir, section};

const HOSTILE: &str = "</script><img src=x onerror=alert(1)>";

/// Every test runs ten lines of `core/`, and some of its own subject.
fn suite() -> Dir {
    let dir = Dir::new();
    for (test, file, last) in [
        ("cart", "shop/cart.c", 8),
        ("cart_twin", "shop/cart.c", 8),
        ("cart_part", "shop/cart.c", 3),
        ("mail", "mail/send.c", 40),
    ] {
        dir.write(
            &format!("cov/{test}.info"),
            section("core/boot.c", 1..=10) + &section(file, 1..=last),
        );
    }
    dir.write("times.csv", "cart,1\ncart_twin,2\ncart_part,3\nmail,4")
        .ok("index cov --results times.csv");
    dir
}

#[test]
fn stats_show_sharing_and_redundant_tests() {
    let dir = suite();
    let stats = dir.json("stats");
    assert_eq!(
        stats["sharing"],
        json!([{"at_most_tests": 1, "lines": 40}, {"at_most_tests": 3, "lines": 48}, {"at_most_tests": 4, "lines": 58}])
    );
    let contained = json!([{"name": "cart_part", "within": "cart", "share": 1.0}]);
    assert_eq!(
        stats["duplicates"],
        json!({"identical": [["cart", "cart_twin"]], "contained": contained, "exhaustive": true})
    );
    assert!(
        dir.ok("stats")
            .stdout
            .contains("--max-shared 3. 82.7% of lines are hit by at most 3 tests")
    );
    assert_eq!(
        dir.json("rank --max-shared auto"),
        dir.json("rank --max-shared 3")
    );
}

#[test]
fn contained_tests_are_those_that_all_pairs_would_give() {
    for seed in 0..200 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let lines = |_| {
            (rng.u32(1..8)..rng.u32(50..60))
                .filter(|_| rng.u8(..40) > 0)
                .collect()
        };
        let tests: Vec<BTreeSet<u32>> = (0..15)
            .map(lines)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect();
        let builder = CoverageBuilder::default();
        tests
            .iter()
            .enumerate()
            .for_each(|(test, lines)| builder.add(&format!("{test:02}"), [("a.c", lines.clone())]));
        let found = Stats::of(&Index::from(builder.finish()), &Filters::default())
            .unwrap()
            .duplicates;
        // With no times, a test can be within a broader one, or an equally broad one before it.
        let comes_first = |a: usize, b: usize| (tests[b].len(), a) < (tests[a].len(), b);
        let is_contained = |&test: &usize| {
            (0..tests.len()).any(|other| {
                comes_first(other, test)
                    && tests[test].difference(&tests[other]).count() * 20 <= tests[test].len()
            })
        };
        let names: BTreeSet<usize> = found
            .contained
            .iter()
            .map(|test| test.name.parse().unwrap())
            .collect();
        assert!(
            found.exhaustive && names == (0..tests.len()).filter(is_contained).collect(),
            "seed {seed}"
        );
    }
}

#[test]
fn filtering_shows_what_a_test_is_about() {
    let dir = suite();
    let cart = dir.json("explain --test cart");
    assert_eq!(
        [
            &cart["before"]["directories"][0]["path"],
            &cart["after"]["directories"][0]["path"]
        ],
        ["core", "shop"]
    );
    assert_eq!(
        cart["neighbours"],
        json!([{"name": "cart_twin", "lines": 8, "share": 1.0}, {"name": "cart_part", "lines": 3, "share": 0.375}])
    );
    assert_eq!(
        dir.json("explain --test mail")["own_lines"],
        json!(["mail/send.c:1-40"])
    );
    dir.refuses("explain --test cart_twins", &["did you mean `cart_twin`"]);
}

#[test]
fn a_plan_says_why_a_test_is_in_or_who_stands_in() {
    let dir = suite();
    dir.ok("select --budget 1s --format json -o plan.json");
    assert!(
        dir.ok("explain --test cart --plan plan.json")
            .stdout
            .contains("number 1 of the plan")
    );
    let left_out =
        json!({"stand_ins": [{"name": "cart", "lines": 10, "share": 0.2}], "uncovered_lines": 40});
    assert_eq!(
        dir.json("explain --test mail --plan plan.json")["plan"]["left_out"],
        left_out
    );
}

#[test]
fn lines_files_and_folders_name_their_tests_the_most_specific_first() {
    let dir = suite();
    assert_eq!(
        dir.names("explain --line core/boot.c:3"),
        "cart_part cart cart_twin mail"
    );
    assert_eq!(dir.names("explain --line cart.c:4-9"), "cart cart_twin");
    assert_eq!(
        dir.names("explain --line ./shop/"),
        "cart cart_twin cart_part"
    );
    assert_eq!(dir.names("explain --line shop/cart.c:99"), "");
    dir.refuses(
        "explain --line shop/carts.c:1",
        &["did you mean `shop/cart.c`"],
    );
    dir.refuses("explain --line shop/cart.c:9-1", &["names no lines"]);
}

fn hostile() -> Dir {
    let dir = Dir::new();
    dir.write(
        "a.info",
        format!(
            "TN:{HOSTILE}\n{}TN:a|b*_`c`\n{}",
            section(&format!("{HOSTILE}/a.c"), 1..=9),
            section("b.c", [1])
        ),
    );
    dir.write("1.csv", format!("{HOSTILE},9,flaky\n\"a|b*_`c`\",1,passed"))
        .ok("index a.info --results 1.csv");
    dir.write("2.csv", format!("{HOSTILE},8,passed"))
        .ok("index --update --results 2.csv");
    dir
}

#[test]
fn hostile_names_stay_text() {
    let dir = hostile();
    dir.ok("rank --format json -o plan.json");
    let summary = dir.ok("show plan.json --format markdown").stdout;
    assert!(
        summary.contains("| <code>a\\|b\\*\\_\\`c\\`</code> |")
            && summary.contains("&lt;/script&gt;&lt;img")
    );
    for command in [
        "rank --format markdown",
        "stats --format markdown",
        "explain --line . --format markdown",
        "report -o -",
    ] {
        assert!(!dir.ok(command).stdout.contains("<img"), "{command}");
    }
}

#[test]
fn the_report_of_5000_tests_is_small_and_the_same_on_any_threads() {
    let report = |threads| {
        Dir::new()
            .ok(&format!(
                "report @networkx/per-test.info.zst --results @networkx/durations.csv.zst -o - --threads {threads}"
            ))
            .stdout
    };
    let page = report(1);
    assert!(page.len() < 5_000_000 && page == report(3));
}

#[cfg(unix)]
#[test]
#[ignore = "needs Chromium and playwright-core"]
fn the_report_works_in_a_browser() {
    let dir = hostile();
    dir.ok("report -o hostile.html");
    dir.ok(
        "report @click/per-test.info.zst --results @click/durations.csv --shards 4 -o click.html",
    );
    dir.shell(&format!(
        "NODE_PATH=$CTSEL_TEST_TOOLS/node_modules node '{}'",
        crate::common::fixture("../tests/browser.cjs")
    ))
    .exits(0);
}
