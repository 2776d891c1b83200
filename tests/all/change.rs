//! Selection by diff, and audits.

use std::collections::BTreeSet;

use ctsel::{Change, Inputs, Micros, Options, Rules};
use serde_json::{Value, json};

use crate::common::{Dir, fixture, section};

const SOURCE: &str = "#include \"a.h\"
static int limit = 3;

int first(int x)
{
    if (x > limit)
        return f(x,
                 2);
    return 0;
}

int second(void)
{
    return 2;
}

int unused(void)
{
    return 3;
}
";

fn project() -> Dir {
    let dir = Dir::new();
    let lcov = |hit: &[u32]| {
        let records: String = [4, 6, 7, 9, 12, 14, 17, 19]
            .map(|line| format!("DA:{line},{}\n", u8::from(hit.contains(&line))))
            .concat();
        format!("SF:src/a.c\n{records}end_of_record\n")
    };
    dir.write("cov/big.info", lcov(&[4, 6, 7]))
        .write("cov/small.info", lcov(&[4, 6, 9]))
        .write("cov/two.info", lcov(&[12, 14]));
    dir.write("cov/far.info", section("src/b.c", [1]))
        .write("times.csv", "big,2\nsmall,1\ntwo,3\nfar,0.5");
    dir.write("src/a.c", SOURCE)
        .ok("index cov --results times.csv");
    dir
}

impl Dir {
    /// The plan for replacing some text of `src/a.c`.
    fn edit(&self, old: &str, new: &str, flags: &str) -> Value {
        let patch = diffy::DiffOptions::new()
            .set_original_filename("a/src/a.c")
            .set_modified_filename("b/src/a.c")
            .create_patch(SOURCE, &SOURCE.replacen(old, new, 1))
            .to_string();
        self.write("d.diff", patch)
            .json(&format!("select --diff d.diff {flags}"))
    }
}

pub fn names(plan: &Value) -> String {
    plan["tests"]
        .as_array()
        .unwrap()
        .iter()
        .map(|test| test["name"].as_str().unwrap())
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn each_kind_of_edit_selects_its_tests() {
    let dir = project();
    for (old, new, tests) in [
        ("return 0", "return 1", "small"),
        ("x > limit", "x < limit", "small big"),
        ("2);", "3);", "big"),
        ("    return 2;", "    g();\n    return 2;", "two"),
        ("    return 2;\n", "", "two"),
        ("return 3", "return 4", "small"),
        (
            "        return f(x,",
            "        x = 1;\n        return f(x,",
            "small big",
        ),
        ("int second", "// Two.\nint second", ""),
        // The source of `far` is not at hand, so it may use the name too.
        ("limit = 3", "limit = 4", "far big small"),
        ("a.h", "b.h", "small big two far"),
    ] {
        assert_eq!(
            names(&dir.edit(old, new, "--max-shared 1 --exclude src")),
            tests,
            "{new}"
        );
    }
}

#[test]
fn a_plan_says_why() {
    let dir = project();
    let test = &dir.edit("return 0", "return 1", "")["tests"][0];
    assert_eq!(
        [&test["reason"], &test["cause"]],
        ["changed_line", "src/a.c:9"]
    );
    assert_eq!(
        dir.edit("a.h", "b.h", "")["change"]["everything"],
        json!([
            "src/a.c:1: the code at src/a.c:1 is new; names do not show who depends on it; the test may load src/a.c"
        ])
    );
}

#[test]
fn a_gap_is_reported_and_can_fail() {
    let dir = project();
    assert_eq!(
        dir.edit("return 0", "return 1", "--fail-on-gaps")["change"]["gaps"],
        json!([])
    );
    assert_eq!(
        dir.edit("return 3", "return 4", "")["change"]["gaps"],
        json!(["src/a.c:19"])
    );
    dir.run("select --diff d.diff --fail-on-gaps")
        .exits(1)
        .says("src/a.c:19");
}

#[test]
fn a_budget_covers_the_changed_lines_first_and_names_the_cut() {
    let plan = project().edit(
        "static int limit = 3;\n\nint first(int x)\n{\n    if (x > limit)\n        return f(x,",
        "static int limit = 4;\n\nint first(int x)\n{\n    if (x > limit)\n        return g(x,",
        "--budget 2.5s",
    );
    assert_eq!(
        (names(&plan), &plan["change"]["cut"]),
        ("big far".into(), &json!(["small"]))
    );
}

#[test]
fn each_kind_of_file_is_accounted_for() {
    let dir = project();
    dir.write(
        "ctsel.toml",
        "[change]\nignore = [\"*.png\"]\ntests = { \"data/*.json\" = [\"tw*\"] }\n",
    );
    let edited = |path: &str| {
        format!("diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-a\n+b\n")
    };
    let all = 4;
    for (diff, tests) in [
        (edited("README.md"), 0),
        (edited("docs/guide.txt"), 0),
        (edited("data/a.json"), 1),
        (edited("tests/expected.md"), all),
        (edited("CMakeLists.txt"), all),
        (edited("src/a.h").replace('\n', "\r\n"), all),
        ("diff --git a/a.png b/a.png\nindex 1..2 100644\nBinary files a/a.png and b/a.png differ\n".into(), 0),
        ("diff --git a/a.bin b/a.bin\nindex 1..2 100644\nBinary files a/a.bin and b/a.bin differ\n".into(), all),
        ("diff --git a/src/a.c b/src/a.c\nold mode 100644\nnew mode 100755\n".into(), 3),
        ("diff --git a/src/a.c b/a.md\nsimilarity index 100%\nrename from src/a.c\nrename to a.md\n".into(), all),
        ("diff --git a/src/b.c b/src/b.c\ndeleted file mode 100644\n--- a/src/b.c\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n".into(), all),
        ("diff --git a/lib b/lib\nindex 1..2 160000\n--- a/lib\n+++ b/lib\n@@ -1 +1 @@\n-Subproject commit 1\n+Subproject commit 2\n".into(), all),
        ("diff --git \"a/caf\\303\\251.md\" \"b/caf\\303\\251.md\"\n--- \"a/caf\\303\\251.md\"\n+++ \"b/caf\\303\\251.md\"\n@@ -1 +1 @@\n-a\n+b\n".into(), 0),
        ("--- old/src/b.c\t2026-01-01\n+++ new/src/b.c\t2026-01-02\n@@ -1 +1 @@\n-  a\n+  b\n".into(), 1),
        ("--- old/a.md\n+++ new/a.md\n@@ -1 +1 @@\n-a\n+b\nOnly in new: data.bin\n".into(), all),
        (String::new(), 0),
    ] {
        assert_eq!(dir.write("d.diff", &diff).json("select --diff d.diff")["tests"].as_array().unwrap().len(), tests, "{diff}");
    }
}

#[test]
fn failed_changed_and_uncovered_tests_are_always_selected() {
    let dir = Dir::new();
    let tests = [
        "t/test_a.py::x",
        "t/test_a.py::y",
        "t/test_b.py::x",
        "t/test_b.py::y",
    ];
    dir.write(
        "a.info",
        tests
            .map(|test| format!("TN:{test}\n{}", section("a.py", [1])))
            .concat(),
    );
    dir.write(
        "r.csv",
        "t/test_b.py::x,9,failed\nt/test_b.py::new,1,passed",
    );
    dir.write("d.diff", "--- a/t/test_a.py\n+++ b/t/test_a.py\n@@ -1 +1 @@\n-a\n+b\n--- /dev/null\n+++ b/t/test_c.py\n@@ -0,0 +1 @@\n+c\n");
    let plan = dir.json("select a.info --results r.csv --diff d.diff");
    assert_eq!(
        (&plan["left_out"], &plan["tests"][3]["reason"]),
        (&json!(["t/test_b.py::y"]), &json!("no_coverage"))
    );
    assert_eq!(plan["change"]["new_test_files"], json!(["t/test_c.py"]));
}

#[test]
fn a_cut_diff_or_one_for_another_version_is_refused() {
    let dir = project();
    dir.edit("return 0", "return 1", "");
    let whole = dir.read("d.diff");
    for length in 1..whole.len() {
        dir.write("cut.diff", &whole[..length]);
        assert!(
            Change::from_diff(dir.path("cut.diff"), &Default::default(), None).is_err(),
            "{length}"
        );
    }
    dir.refuses("select --diff cut.diff", &["cut.diff:11:", "cut short"]);
    dir.write("src/a.c", format!("\n\n{SOURCE}")).refuses(
        "select --diff d.diff",
        &["d.diff:3:", "does not fit", "src/a.c"],
    );
}

#[test]
fn a_negated_pattern_takes_a_file_back_from_those_ignored() {
    let dir = project();
    dir.write(
        "ctsel.toml",
        "[change]\nignore = [\"*.json\", \"!prices.json\"]\n",
    );
    for (file, tests) in [("other.json", 0), ("prices.json", 4)] {
        dir.write(
            "d.diff",
            format!("--- a/{file}\n+++ b/{file}\n@@ -1 +1 @@\n-1\n+2\n"),
        );
        let plan = dir.json("select --diff d.diff");
        assert_eq!(plan["tests"].as_array().unwrap().len(), tests, "{file}");
    }
}

/// A fault that was seeded into a real project.
#[derive(serde::Deserialize)]
struct Mutant {
    id: String,
    diff: String,
    failing: BTreeSet<String>,
    import_time: bool,
    line_hit_at_import: bool,
}

fn mutants_of(project: &str) -> Vec<Mutant> {
    let file = std::fs::File::open(fixture(&format!("{project}/mutants.jsonl.zst"))).unwrap();
    let text = zstd::decode_all(file).unwrap();
    let mutants = serde_json::Deserializer::from_slice(&text).into_iter();
    mutants.map(Result::unwrap).collect()
}

/// Checks that no mutant of the project escapes. Returns the mean share of the suite's time that
/// is selected for a mutant that does not run at import.
fn mean_share_for_mutants(project: &str, times: &str) -> f64 {
    let inputs = Inputs::new([fixture(&format!("{project}/per-test.info.zst"))])
        .with_results(fixture(&format!("{project}/{times}")));
    let index = inputs.read(&()).unwrap().index;
    let whole_time: Micros = index.times().into_iter().flatten().sum();
    let mutants = mutants_of(project);
    assert_eq!(mutants.len(), 60);

    let dir = Dir::new();
    let mut shares = Vec::new();
    for mutant in mutants {
        dir.write("d.diff", &mutant.diff);
        let change = Change::from_diff(dir.path("d.diff"), &index, None).unwrap();
        let plan = ctsel::select_changed(
            &index,
            &change,
            &Rules::default(),
            None,
            &Options::default(),
        )
        .unwrap();

        let is_caught = plan
            .tests
            .iter()
            .any(|test| mutant.failing.contains(&test.name));
        assert!(is_caught || mutant.failing.is_empty(), "{}", mutant.id);
        if !mutant.import_time && !mutant.line_hit_at_import {
            shares.push(plan.time.0 as f64 / whole_time.0 as f64);
        }
    }
    shares.iter().sum::<f64>() / shares.len() as f64
}

#[test]
fn no_mutant_of_a_real_project_escapes_and_most_of_the_time_is_saved() {
    let click = mean_share_for_mutants("click", "durations.csv");
    let jinja2 = mean_share_for_mutants("jinja2", "durations.csv.zst");
    // docs/performance.md reports 23.9%.
    let mean = (click + jinja2) / 2.0;
    assert!(mean < 0.25, "click takes {click}, and jinja2 {jinja2}");
}

#[test]
fn an_audit_tells_misses_from_flaky_failures() {
    let dir = project();
    dir.write(
        "plan.json",
        dir.edit("x > limit", "x < limit", "").to_string(),
    );
    dir.write("ok.csv", "small,1,passed\nbig,2,failed\ntwo,7,flaky")
        .write("bad.csv", "small,1,passed\nbig,2,passed\ntwo,7,failed");
    let run = &dir.json("audit plan.json --results ok.csv")["runs"][0];
    assert_eq!(
        json!([
            run["caught"],
            run["flaky"],
            run["seconds_saved"],
            run["seconds_to_first_failure"]
        ]),
        json!([["big"], ["two"], 7.0, 3.0])
    );
    assert!(
        dir.run("audit plan.json --results bad.csv")
            .exits(1)
            .stdout
            .contains("missed: two")
    );
    let both = dir
        .run("audit plan.json plan.json --results ok.csv --results bad.csv --format json")
        .exits(1)
        .stdout;
    let caught = serde_json::from_str::<Value>(&both).unwrap()["by_budget"]
        .as_array()
        .unwrap()
        .iter()
        .map(|at| at["failures"].clone())
        .collect::<Value>();
    assert_eq!(caught, json!([0, 0, 0, 0, 0, 1, 1]));
}

/// The tests for an edit to a file of which test `one` hits the lines with `1` in their comment, and so on.
fn selected(file: &str, source: &str, old: &str, new: &str) -> String {
    let dir = Dir::new();
    for (test, mark) in [("one", '1'), ("two", '2')] {
        let is_hit = |line: &str| {
            line.rsplit_once("  hit ")
                .is_some_and(|(_, marks)| marks.contains(mark))
        };
        dir.write(
            &format!("cov/{test}.info"),
            section(
                file,
                source
                    .lines()
                    .zip(1..)
                    .filter(|(line, _)| is_hit(line))
                    .map(|(_, number)| number),
            ),
        );
    }
    let patch = diffy::DiffOptions::new()
        .set_original_filename(file.to_owned())
        .set_modified_filename(file.to_owned())
        .create_patch(source, &source.replacen(old, new, 1))
        .to_string();
    dir.write("cov/far.info", section("far.c", [1]))
        .write(file, source)
        .write("d.diff", patch);
    let mut tests: Vec<String> = dir
        .ok("select cov --diff d.diff")
        .stdout
        .lines()
        .map(String::from)
        .collect();
    tests.sort();
    tests.join(" ")
}

#[test]
fn an_edit_that_changes_who_reaches_a_line_selects_the_function() {
    let go = "func f(z int) int { //  hit 12\n\tswitch z { //  hit 12\n\tcase 2: //  hit 1\n\t\treturn 20 //  hit 1\n\t}\n\treturn 9 //  hit 2\n}\n";
    let rust = "fn f(z: u8) -> u8 { //  hit 12\n    match z { //  hit 12\n        2 => 20, //  hit 1\n        _ => 9, //  hit 2\n    }\n}\n";
    let python = "def f(xs):\n    for x in xs:  #  hit 12\n        if x:  #  hit 12\n            return x  #  hit 1\n    y = g()  #  hit 2\n";
    for (file, source, old, new, tests) in [
        ("src/a.go", go, "return 20", "return 21", "one"),
        ("src/a.go", go, "case 2", "case 2, 3", "one two"),
        ("src/a.rs", rust, "20,", "21,", "one"),
        ("src/a.rs", rust, "2 =>", "2 | 3 =>", "one two"),
        (
            "src/a.rs",
            &(rust.replace("fn f", "const fn f") + "const N: u8 = f(2);\nfn g() { N } //  hit 2\n"),
            "20,",
            "21,",
            "one two",
        ),
        ("src/a.py", python, "g()", "h()", "two"),
        ("src/a.py", python, "    y =", "        y =", "one two"),
        ("src/a.py", python, "y =", "g =", "one two"),
        ("src/a.py", python, "def f", "# Copyright\ndef f", ""),
    ] {
        assert_eq!(selected(file, source, old, new), tests, "{new}");
    }
}

#[test]
fn a_test_file_that_others_import_selects_their_tests() {
    let dir = Dir::new();
    dir.write(
        "a.info",
        ["base", "sub", "far"]
            .map(|file| format!("TN:t/test_{file}.py::x\n{}", section("a.py", [1])))
            .concat(),
    );
    dir.write("setup.py", "")
        .write("t/test_sub.py", "from .test_base import Base\n")
        .write("t/test_far.py", "def test_base(): pass\n");
    dir.write(
        "d.diff",
        "--- a/t/test_base.py\n+++ b/t/test_base.py\n@@ -1 +1 @@\n-a\n+b\n",
    );
    assert_eq!(
        dir.json("select a.info --diff d.diff")["left_out"],
        json!(["t/test_far.py::x"])
    );
}
