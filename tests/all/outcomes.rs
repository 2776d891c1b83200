//! Which failures count, and outcomes that must never read as a pass.

use serde_json::{Value, json};

use crate::common::{Dir, section};

const FAILURE: &str = "<failure/>";

/// A folder with a plan that runs `kept` and leaves out `left`.
fn plan_without(kept: &str, left: &str) -> Dir {
    let dir = Dir::new();
    let both = format!(
        "TN:{kept}\n{}TN:{left}\n{}",
        section("a.c", [1, 2]),
        section("a.c", [1])
    );
    dir.write("all.info", both);
    dir.ok("select all.info --format json -o plan.json");
    dir
}

/// What an audit makes of the one failure in the results at `r`.
#[track_caller]
fn verdict(dir: &Dir) -> &'static str {
    let ran = dir.run("audit plan.json --results r --format json");
    let audit: Value = serde_json::from_str(&ran.stdout).expect(&ran.stderr);
    let verdict = ["missed", "flaky", "caught"]
        .into_iter()
        .find(|list| audit["runs"][0][list] != json!([]));
    assert_eq!(ran.status, i32::from(verdict == Some("missed")));
    verdict.unwrap_or("passed")
}

fn case(class: &str, name: &str, children: &str) -> String {
    format!("<testcase classname='{class}' name='{name}' time='1'>{children}</testcase>")
}

/// A suite in which one test comes up once for each of `tries`.
fn suite(attributes: &str, class: &str, name: &str, tries: &[&str]) -> String {
    let cases: String = tries.iter().map(|tried| case(class, name, tried)).collect();
    format!("<testsuite {attributes}>{cases}</testsuite>")
}

#[test]
fn a_pass_elsewhere_does_not_put_a_failure_right() {
    let of = |tried| suite("name='shop.CartTest'", "shop.CartTest", "b()", &[tried]);
    let dir = plan_without("shop.CartTest#a", "shop.CartTest#b");
    dir.write("r/1.xml", of(FAILURE)).write("r/2.xml", of(""));
    assert_eq!(verdict(&dir), "missed");
    assert_eq!(
        dir.json("stats all.info --results r")["flaky_tests"],
        json!([])
    );

    let two_suites = format!("<testsuites>{}{}</testsuites>", of(FAILURE), of(""));
    assert_eq!(verdict(dir.write("r/1.xml", two_suites)), "missed");

    let dir = plan_without("a", "b");
    dir.write(
        "r",
        "test,seconds,status,os\nb,1,failed,mac\nb,1,passed,linux\n",
    );
    assert_eq!(verdict(&dir), "missed");
}

#[test]
fn a_test_that_was_flaky_before_can_be_missed() {
    let dir = plan_without("a", "b");
    dir.write("old.csv", "a,1,passed\nb,1,flaky\n")
        .ok("select all.info --results old.csv --format json -o plan.json");
    assert_eq!(
        verdict(dir.write("r", "a,1,passed\nb,1,failed\n")),
        "missed"
    );
}

#[test]
fn retries_of_java_are_told_from_other_repeats() {
    let dir = plan_without("shop.CartTest#a", "shop.CartTest#b");
    let gradle = "name='shop.CartTest'";
    let surefire = "name='shop.CartTest' xsi:noNamespaceSchemaLocation='surefire-test-report.xsd'";
    for (attributes, tries, expected) in [
        (gradle, &[FAILURE, FAILURE, ""][..], "flaky"),
        (gradle, &["", FAILURE], "missed"),
        (gradle, &[FAILURE, "<skipped/>"], "missed"),
        (gradle, &[FAILURE, "", ""], "missed"),
        (surefire, &[FAILURE, ""], "missed"),
        (surefire, &["<flakyFailure/>"], "flaky"),
        (surefire, &["<failure/><rerunFailure/>"], "missed"),
    ] {
        dir.write("r", suite(attributes, "shop.CartTest", "b()", tries));
        assert_eq!(verdict(&dir), expected, "{attributes} {tries:?}");
    }
}

#[test]
fn two_titles_of_javascript_are_no_retry() {
    let dir = plan_without("a.test.js::x", "b.test.js::x");
    dir.write(
        "r",
        suite("name='b.test.js'", "b.test.js", "x", &[FAILURE, ""]),
    );
    assert_eq!(verdict(&dir), "missed");
}

#[test]
fn a_file_that_jest_cannot_load_has_failed() {
    let dir = plan_without("a.test.js", "b.test.js");
    dir.write(
        "r",
        suite("", "Test suite failed to run", "b.test.js", &["<error/>"]),
    );
    assert_eq!(verdict(&dir), "missed");
}

#[test]
fn reruns_of_pytest_are_cases_that_the_suite_does_not_count() {
    let dir = plan_without("t.py::TestA::test_a", "t.py::TestA::test_b");
    for (counted, tries, expected) in [
        (1, &["", "", FAILURE][..], "missed"),
        (1, &["", ""], "flaky"),
        (1, &["<rerun/>"], "flaky"),
        (2, &["", ""], "passed"),
        (2, &[FAILURE, ""], "missed"),
    ] {
        let attributes = format!("name='pytest' tests='{counted}'");
        dir.write("r", suite(&attributes, "t.TestA", "test_b@db", tries));
        assert_eq!(verdict(&dir), expected, "{counted} {tries:?}");
    }
}

#[test]
fn reruns_of_gotestsum_are_told_from_a_count() {
    let dir = plan_without("p/TestA", "p/TestB");
    for (cases, expected) in [
        ("!TestB TestA TestB", "flaky"),
        ("!TestB TestA TestA TestB", "missed"),
        ("!TestB/x !TestB TestA TestB/y TestB/x TestB", "flaky"),
        (
            "!TestB/x !TestB/y !TestB !TestB/y !TestB TestB/x TestB",
            "missed",
        ),
    ] {
        let mut report = "<testsuite name='p'><property name='go.version' value='1'/>".to_owned();
        for name in cases.split(' ') {
            report += &match name.strip_prefix('!') {
                Some(failed) => case("p", failed, FAILURE),
                None => case("p", name, ""),
            };
        }
        dir.write("r", report + "</testsuite>");
        assert_eq!(verdict(&dir), expected, "{cases}");
    }
}

/// Events from words like `pass:TestA`. One without a test is about the package.
fn go_events(package: &str, words: &str) -> String {
    let mut events = String::new();
    for word in words.split(' ') {
        let (action, test) = word.split_once(':').unzip();
        let event = json!({"Action": action.unwrap_or(word), "Package": package, "Test": test});
        events += &format!("{event}\n");
    }
    events
}

#[test]
fn a_package_of_go_is_retried_only_with_its_failures() {
    let dir = plan_without("p/TestA", "p/TestB");
    let first = "start pass:TestA fail:TestB fail";
    for (events, expected) in [
        (format!("{first} start pass:TestB pass"), "flaky"),
        (format!("{first} start fail:TestB fail"), "missed"),
        (
            format!("{first} start pass:TestA pass:TestB pass"),
            "missed",
        ),
        ("start fail:TestB pass:TestB fail".into(), "missed"),
        ("start run:TestB fail".into(), "missed"),
    ] {
        dir.write("r", go_events("p", &events));
        assert_eq!(verdict(&dir), expected, "{events}");
    }
}

#[test]
fn a_package_that_fails_outside_its_tests_is_a_failure() {
    let dir = plan_without("p/inner/TestA", "p/TestB");
    dir.write("r", go_events("p", "start run:TestB pass:TestB fail"));
    assert_eq!(verdict(&dir), "missed");

    let passed = case("p", "TestB", "");
    dir.write(
        "r",
        format!("<testsuite name='p'>{passed}<error/></testsuite>"),
    );
    assert_eq!(verdict(&dir), "missed");
}

#[test]
fn a_failure_is_read_under_any_title_or_spelling() {
    let dir = plan_without("a", "b");
    for report in [
        "test,seconds,state\na,1,passed\nb,1,failed\n",
        "test,seconds,status\na,1,skipped\nb,1,failed\nTotal,2,\n",
        "test;seconds;Ergebnis\na;1;OK\nb;1;Timed out\n",
        "test,seconds,linux,mac\na,1,pass,pass\nb,1,pass,fail\n",
        "test,seconds,status,result\na,1,ok,ok\nb,1,ok,error\nTotal,2,,\n",
        "<testsuite><testcase name='b' status='FAILED'/></testsuite>",
        "<testsuite><testcase name='b' status='run' result='fail'/></testsuite>",
        "<testsuite><testcase name='b' status='undefined'><failure/></testcase></testsuite>",
        "<testsuite><testcase name='b'><aborted/></testcase></testsuite>",
        "<j:testsuite><j:testcase name='b'><j:failure/></j:testcase></j:testsuite>",
    ] {
        assert_eq!(verdict(dir.write("r", report)), "missed", "{report}");
    }
    dir.write(
        "r",
        "test,seconds,status,before\na,1,ok,ok\nb,1,ok,failed\n",
    );
    assert_eq!(verdict(&dir), "passed");
}

#[test]
fn an_outcome_that_is_cut_off_or_unknown_is_refused() {
    let dir = plan_without("a", "b");
    let cut_go = go_events("p", "start");
    for (report, place, cause) in [
        ("test,seconds,status\na,1,passed\nb,12", "r:3", "no status"),
        ("test,seconds,status\na,1,passed\nb,12,", "r:3", "no status"),
        ("test,seconds,status\na,1,passed\nb,12,fa", "r:3", "`fa`"),
        ("test,seconds,state\nb,12,", "r:2", "no status"),
        ("a,1,passed\nb,12", "r:2", "no status"),
        ("test,seconds,state\na,1,passed\nb,12", "r:3", "no status"),
        (
            "test,seconds,passed\na,1,true\nb,1,false\n",
            "r:1",
            "`passed`",
        ),
        (
            "test,seconds,Exit code\na,1,0\nb,1,1\n",
            "r:1",
            "`Exit code`",
        ),
        (
            "<testsuite>\n<testcase name='b' status='red'/></testsuite>",
            "r:2",
            "`red`",
        ),
        (
            "<testsuite failures='1'><testcase name='b'/></testsuite>",
            "r:1",
            "counts 1 failure",
        ),
        (&cut_go, "r:1", "cut short"),
        (&cut_go.repeat(2), "r:2", "cut short"),
    ] {
        dir.write("r", report);
        dir.refuses("audit plan.json --results r", &[place, cause]);
        dir.refuses("rank all.info --results r", &[place, cause]);
    }
}

#[test]
fn an_audit_refuses_results_that_would_pass_any_plan() {
    let dir = plan_without("a", "b");
    dir.write("r", "test,seconds,Owner\na,1,ann\nb,1,bo\n")
        .refuses("audit plan.json --results r", &["r:1", "`status`"]);
    dir.ok("rank all.info --results r").says("further columns");
    dir.write("r", "test,seconds,status\n")
        .refuses("audit plan.json --results r", &["no test has a result"]);
}

#[test]
fn no_command_reads_a_column_of_unknown_verdicts_as_passes() {
    let dir = plan_without("a", "b");
    dir.ok("index all.info");
    for table in [
        "test,seconds,Ampel\na,1,gruen\nb,1,rot\n",
        "test,seconds,rc\na,1,0\nb,1,139\n",
        "test,seconds,\na,1,✓\nb,1,✗\n",
        "test,seconds,py312\na,1,3 of 3\nb,1,failed\n",
    ] {
        dir.write("r", table);
        for command in ["index --update", "select", "audit plan.json"] {
            dir.refuses(&format!("{command} --results r"), &["r:1", "`status`"]);
        }
    }
    dir.write(
        "r",
        "test,seconds,MB,where,Tags,OS\na,1,120,a.c,ui,linux\nb,1,9,b.c,db,mac\n",
    );
    dir.ok("select --results r").says("further columns");
}

#[test]
fn the_gate_takes_no_pass_for_a_failure_beside_it() {
    let dir = Dir::new();
    dir.write(
        "rules.toml",
        "[dimensions]\nos = ['mac']\n[[feature]]\nname = 'f'\ntests = ['*']\n[[feature.rule]]\ndimensions = ['os']",
    );
    let on_mac = |suites: &[String]| {
        let suites = suites.concat();
        format!("<testsuites><property name='os' value='mac'/>{suites}</testsuites>")
    };
    let of = |tries| suite("", "shop.CartTest", "b()", tries);
    let with_step =
        r#"{"test": "b", "os": "mac", "status": "failed", "steps": [{"status": "ok"}]}"#;
    for (runs, status) in [
        (on_mac(&[of(&[FAILURE, ""])]), 0),
        (on_mac(&[of(&[FAILURE]), of(&[""])]), 1),
        (with_step.into(), 1),
        ("test,os,status\nb,mac,passed\nb,mac".into(), 2),
    ] {
        dir.write("runs", runs)
            .run("matrix check --rules rules.toml runs")
            .exits(status);
    }
}

#[test]
fn without_coverage_the_likeliest_failure_for_its_time_comes_first() {
    let dir = Dir::new();
    for night in 0..20 {
        let status = |fails| if fails { "failed" } else { "passed" };
        let (often, once) = (status(night % 2 == 0), status(night == 0));
        let run =
            format!("often,1,{often}\nonce,1,{once}\nnever,1,passed\nclock,9{night},passed\n");
        dir.write("r.csv", run).ok("index --update --results r.csv");
    }
    dir.write(
        "r.csv",
        "young,1,passed\nquick,0.01,passed\nclock,9,passed\n",
    )
    .ok("index --update --results r.csv");
    assert_eq!(dir.names("rank"), "quick often young once never clock");
}
