//! `matrix check`, `record` and `import`.

use itertools::Itertools;
use serde_json::Value;

use crate::common::Dir;

fn check(dir: &Dir, arguments: &str) -> Value {
    let ran = dir.run(&format!(
        "matrix check --rules rules.toml --effort 0 --format json {arguments}"
    ));
    let answer: Value = serde_json::from_str(&ran.stdout).expect(&ran.stderr);
    ran.exits(i32::from(answer["passes"] == false));
    answer
}

fn counts(status: &Value) -> [u64; 3] {
    ["passed", "failing", "untested"].map(|key| status[key].as_u64().unwrap())
}

/// One feature with every test, over `os` and `db`.
fn with_rule(top: &str, rule: &str) -> Dir {
    let dimensions = "[dimensions]\nos = ['linux', 'mac']\ndb = ['pg', 'lite']";
    let dir = Dir::new();
    dir.write(
        "rules.toml",
        format!(
            "{top}\n{dimensions}\n[[feature]]\nname = 'all'\ntests = '*'\n[[feature.rule]]\n{rule}"
        ),
    );
    dir
}

#[test]
fn each_feature_counts_its_own_runs() {
    let answer = check(&Dir::copy_of("matrix"), "runs.csv");
    let [checkout, search] = [0, 1].map(|at| &answer["features"][at]);
    assert_eq!(
        [0, 1].map(|rule| counts(&checkout["rules"][rule])),
        [[3, 1, 3], [9, 0, 3]]
    );
    assert_eq!(
        checkout["rules"][0]["failing_combinations"][0],
        "os=mac, browser=safari"
    );
    assert_eq!(
        checkout["rules"][0]["untested_combinations"][0],
        "os=mac, browser=chromium"
    );
    assert_eq!(
        (counts(search), &search["passes"], &checkout["passes"]),
        ([1, 0, 1], &true.into(), &false.into())
    );
}

#[test]
fn the_printed_runs_open_the_gate_and_a_new_value_shuts_it() {
    let dir = Dir::copy_of("matrix");
    for (runs, new_value) in [(5, "\"bsd\", "), (2, "")] {
        check(&dir, "runs.csv --github matrix.json");
        let matrix: Value = serde_json::from_slice(&dir.read("matrix.json")).unwrap();
        assert_eq!(
            matrix["include"].as_array().unwrap().len(),
            runs,
            "{matrix}"
        );
        let mut table = String::from_utf8(dir.read("runs.csv")).unwrap();
        for run in matrix["include"].as_array().unwrap() {
            let cells = ["os", "browser", "db"]
                .map(|key| run[key].as_str().unwrap())
                .join(",");
            run["features"]
                .as_str()
                .unwrap()
                .split('|')
                .for_each(|test| table += &format!("{test},passed,{cells}\n"));
        }
        assert_eq!(
            check(dir.write("runs.csv", table), "runs.csv")["runs"],
            serde_json::json!([])
        );
        dir.replace("dimensions.toml", "os = [", &format!("os = [{new_value}"));
    }
}

#[test]
fn a_failure_stands_until_the_same_test_passes_there() {
    let dir = with_rule("", "dimensions = 'os'\nwhere = { os = 'linux' }");
    for (runs, is_failing) in [
        ("a,pass,pg,\na,fail,pg,", true),
        ("a,fail,pg,\na,pass,pg,", false),
        ("a,fail,pg,\nb,pass,pg,", true),
        ("a,fail,pg,\na,pass,lite,", true),
        ("a,fail,pg,\na,skipped,pg,", true),
        ("a,fail,pg,2026-03-02\na,pass,pg,2026-03-01 9:00", true),
        ("a,pass,pg,14/3/2026\na,fail,pg,2.3.2026 10:00", false),
    ] {
        let rows = runs.lines().map(|row| format!("linux,{row}\n")).join("");
        let answer = check(
            dir.write("runs.csv", format!("os,test,status,db,timestamp\n{rows}")),
            "runs.csv",
        );
        assert_eq!(
            counts(&answer["features"][0]),
            [(!is_failing).into(), is_failing.into(), 0],
            "{runs}"
        );
    }
    dir.write("a.csv", "os,status\nlinux,failed")
        .write("b.csv", "os,status\nlinux,passed");
    assert_eq!(
        [check(&dir, "a.csv b.csv"), check(&dir, "b.csv a.csv")].map(|it| it["passes"].clone()),
        [false, false]
    );
    dir.write("c.csv", "os,status,date\nlinux,passed,3/4/2026")
        .refuses(
            "matrix check --rules rules.toml c.csv",
            &["c.csv:2", "day or with the month"],
        );
}

#[test]
fn every_format_gives_the_same_runs() {
    let dir = with_rule("", "dimensions = ['os', 'db']");
    dir.write(
        "a.csv",
        "Nightly\n\nStatus;OS;db\nPassed;Linux;pg|lite\npassed;;pg\nfailed;mac;pg\n",
    );
    dir.write("a.jsonl", r#"{"status":"passed","os":"linux","db":["pg","lite"]} {"status":"passed","os":null,"db":"pg"} {"status":"failed","with":{"os":"mac","db":"pg"}}"#);
    let property = |name, value| format!("<property name='{name}' value='{value}'/>");
    let (outer, inner) = (
        property("os", "linux") + &property("db", "pg") + &property("db", "lite"),
        property("os", "mac") + &property("db", "pg"),
    );
    dir.write("a.xml", format!("<testsuite><properties>{outer}</properties><testcase name='a'/><testcase name='b'><properties>{inner}</properties><failure/></testcase></testsuite>"));
    dir.ok("matrix import a.csv --store a.db");
    for file in ["a.csv", "a.jsonl", "a.xml", "a.db"] {
        assert_eq!(
            counts(&check(&dir, file)["features"][0]),
            [2, 1, 1],
            "{file}"
        );
    }
}

#[test]
fn a_gate_without_data_fails() {
    let dir = with_rule("threshold = '0.1%'", "dimensions = 'os'");
    dir.write("empty.csv", "")
        .write("header.csv", "status,os\n")
        .write("other.csv", "status,os\npassed,bsd");
    for runs in ["", "empty.csv", "header.csv", "other.csv"] {
        assert_eq!(check(&dir, runs)["passes"], false);
    }
    assert!(!dir.path("ctsel-runs.db").exists());
}

#[test]
fn old_runs_and_other_versions_do_not_count() {
    let dir = with_rule("expire = '30d'", "dimensions = 'os'");
    dir.write("old.csv", "status,os,timestamp\npassed,linux,2020-01-01")
        .write("undated.csv", "status,os\npassed,mac");
    assert_eq!(
        counts(&check(&dir, "old.csv undated.csv")["features"][0]),
        [0, 0, 2]
    );
    dir.ok("matrix import old.csv undated.csv --version 1");
    dir.ok("matrix import undated.csv --version 2 --set os=linux|mac");
    dir.refuses(
        "matrix check --rules rules.toml",
        &["several versions: 2, 1"],
    );
    assert_eq!(
        ["1", "2", "3"]
            .map(|version| counts(&check(&dir, &format!("--version {version}"))["features"][0])[0]),
        [1, 2, 0]
    );
}

#[test]
fn weights_decide_the_share() {
    let dir = with_rule("threshold = '75%'", "dimensions = 'os'");
    dir.replace(
        "rules.toml",
        "['linux', 'mac']",
        "{ values = ['linux', 'mac'], usage = { linux = 9, mac = 1 }, risk = { mac = 3 } }",
    );
    for (os, share, passes) in [("linux", "75.0%", true), ("mac", "25.0%", false)] {
        let answer = check(
            dir.write("runs.csv", format!("status,os\nok,{os}")),
            "runs.csv",
        );
        assert_eq!(
            (&answer["features"][0]["share"], &answer["passes"]),
            (&share.into(), &passes.into())
        );
    }
}

#[cfg(unix)]
#[test]
fn writers_at_once_lose_nothing() {
    let dir = with_rule("", "dimensions = 'os'");
    dir.replace(
        "rules.toml",
        "['linux', 'mac']",
        &format!("{:?}", (0..24).collect_vec()),
    );
    dir.shell(
        "for n in $(seq 0 23); do ctsel matrix record --set os=$n -- test $n != 7 & done; wait",
    )
    .exits(0);
    assert_eq!(counts(&check(&dir, "")["features"][0]), [23, 1, 0]);
    dir.run("matrix record --set os=7 -- false").exits(1);
    dir.refuses(
        "matrix record --rules rules.toml --set os=99 -- true",
        &["`99` is no value of `os`"],
    );
    dir.refuses(
        "matrix record --store rules.toml -- touch ran",
        &["rules.toml"],
    );
    assert!(!dir.path("ran").exists());
}

#[test]
fn a_store_of_the_first_format_opens() {
    let dir = Dir::copy_of("matrix");
    assert_eq!(
        check(&dir, "@stored/runs-1.db --version 2.4"),
        check(&dir, "runs.csv")
    );
}

#[test]
fn many_dimensions_need_no_product() {
    let dir = with_rule("", "dimensions = 'd*'\nstrength = 2");
    dir.replace(
        "rules.toml",
        "db = ['pg', 'lite']",
        &(0..1000).map(|at| format!("d{at} = [0, 1]")).join("\n"),
    );
    assert_eq!(counts(&check(&dir, "")["features"][0]), [0, 0, 1_998_000]);
    dir.replace("rules.toml", "strength = 2", "").refuses(
        "matrix check --rules rules.toml",
        &["rules.toml:1007", "`strength`"],
    );
}

#[test]
fn bad_rules_name_their_line() {
    for (rule, phrases) in [
        (
            "dimensions = ['os', 'dbs']",
            &["rules.toml:9", "did you mean `db`"][..],
        ),
        (
            "dimensions = 'os'\nwhere = { os = 'linus' }",
            &["rules.toml:10", "did you mean `linux`"],
        ),
        (
            "dimensions = 'os'\nstrength = 2",
            &["rules.toml:10", "from 1 to 1"],
        ),
        (
            "dimensions = 'os'\nstrenght = 1",
            &["rules.toml:10", "strenght"],
        ),
        (
            "dimensions = 'os'\nexclude = [{ db = '*' }]",
            &["rules.toml:8", "no row meets"],
        ),
    ] {
        with_rule("", rule).refuses("matrix check --rules rules.toml", phrases);
    }
}

#[test]
fn the_dashboard_keeps_names_as_text() {
    let dir = with_rule("", "dimensions = ['os', 'db']");
    check(
        dir.replace("rules.toml", "'mac'", "'<script>'"),
        "--html gate.html",
    );
    let page = String::from_utf8(dir.read("gate.html")).unwrap();
    assert!(
        page.contains("&lt;script&gt;")
            && !page.contains("<script>")
            && page.contains("<td class=\"untested\"")
    );
}

#[test]
fn no_failure_gets_lost() {
    let dir = with_rule("", "dimensions = ['os', 'db']");
    let passes = |time: &str| {
        let rows = ["linux,pg", "linux,lite", "mac,pg", "mac,lite"]
            .map(|it| format!("t,passed,{it},{time}\n"));
        format!("test,status,os,db,date\n{}", rows.concat())
    };
    let opens = |text: String| check(dir.write("runs.csv", text), "runs.csv")["passes"] == true;
    assert!(opens(passes("")));
    for failure in ["t,failed,,pg", "t,failed,,", "u,failed,mac"] {
        assert!(!opens(passes("") + failure), "{failure}");
    }
    assert!(!opens(passes("2099-01-01") + "t,failed,mac,pg,2026-01-02"));
    assert!(!opens(
        passes("2026-01-02T10:00:00Z") + "t,failed,mac,pg,2026-01-02"
    ));
    assert!(opens(
        passes("2026-01-02T10:00:00Z") + "t,failed,mac,pg,2026-01-01"
    ));

    dir.write("a.csv", "test,status,os,db\nt,failed,mac,pg")
        .write("b.csv", passes(""));
    dir.ok("matrix import a.csv b.csv --store both.db");
    assert_eq!(check(&dir, "both.db")["passes"], false);
    let yesterday = std::time::SystemTime::now() - std::time::Duration::from_secs(86_400);
    std::fs::File::options()
        .write(true)
        .open(dir.path("b.csv"))
        .unwrap()
        .set_modified(yesterday)
        .unwrap();
    ["b.csv", "a.csv", "b.csv"]
        .iter()
        .for_each(|file| _ = dir.ok(&format!("matrix import {file}")));
    assert_eq!(check(&dir, "")["passes"], false);
}

#[test]
fn no_failure_is_lost_to_the_form_of_its_table() {
    let dir = with_rule("", "dimensions = ['os']");
    dir.replace("rules.toml", "tests = '*'", "tests = 't*'");
    let passes = |table: &str| check(dir.write("runs.csv", table), "runs.csv")["passes"] == true;
    let passed = "t,passed,linux,2026-01-02\nt,passed,mac,2026-01-02\n";
    assert!(passes(&format!(
        "Test Name,Test Status,os,Time stamp\n{passed}"
    )));
    assert!(!passes(&format!(
        "test,status,os,time_stamp\nt,failed,mac,2026-03-02\n{passed}"
    )));
    assert!(!passes(&format!(
        "test,status,os,date\n{passed},failed,mac,2026-01-03"
    )));
    dir.write(
        "runs.csv",
        format!("test,status,os,Product version\n{passed}"),
    )
    .ok("matrix check --rules rules.toml runs.csv")
    .says("product version");
    dir.write(
        "runs.csv",
        "test,status,os,note\nt,passed,linux,\nt,passed,mac,\"slow\nt,failed,mac,\n",
    )
    .refuses(
        "matrix check --rules rules.toml runs.csv",
        &["runs.csv:3", "not closed"],
    );
}
