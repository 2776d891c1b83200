//! Changes of configuration.

use serde_json::{Value, json};

use crate::change::names;
use crate::common::{Dir, section};

fn mapped() -> Dir {
    let dir = Dir::new();
    dir.write(
        "map.json",
        json!({"db.url": ["url", "both"], "db.port": ["port", "both"], "tmp": ["tmp"], "cache": ["cache"]}).to_string(),
    );
    dir.write("times.csv", "url,1\nport,2\nboth,2.5\ntmp,1\ncache,1");
    dir
}

impl Dir {
    fn config_plan(&self, flags: &str) -> Value {
        self.json(&format!(
            "config select --params map.json --results times.csv {flags}"
        ))
    }
}

#[test]
fn every_format_gives_the_same_parameters() {
    let dir = mapped();
    dir.write("old.tsv", "db.url\ta=b&c\twhere it is\ndb.port\t1\n");
    for (file, text) in [
        (
            "a.xml",
            "<configuration><property><name> db.url </name><value>a=b&amp;<![CDATA[c]]></value></property><property name='db.port' value='2'/></configuration>",
        ),
        (
            "a.cfg",
            "# comment\r\ndb.url = a=b\\\r\n  &c\r\ndb.port: 2\r\n",
        ),
        (
            "a.yaml",
            "base: &base {url: a=b&c}\ndb:\n  <<: *base\n  port: 2\n",
        ),
        ("a.toml", "[db]\nurl = 'a=b&c'\nport = 2\n"),
        (
            "a.json",
            "\u{feff}{\"db\": {\"url\": \"a=b&c\"}, \"db.port\": 2}",
        ),
        ("old-mac.env", "db.url='a=b&c'\rdb.port=2\r"),
        (".env", "export db.url=\"a=b&c\"\ndb.port=2 # comment\n"),
    ] {
        assert_eq!(
            names(
                &dir.write(file, text)
                    .config_plan(&format!("--defaults old.tsv --new {file}"))
            ),
            "port both",
            "{file}"
        );
    }
}

#[test]
fn a_malformed_file_is_refused_with_its_line_and_without_its_values() {
    let dir = mapped();
    for (file, text) in [
        (
            "a.xml",
            "<configuration>\n<property><name>a</name><value>hunter2",
        ),
        (
            "a.xml",
            "<configuration>\n<name>hunter2</name></configuration>",
        ),
        ("a.properties", "a=1\nb=hunter2\\u00zz"),
        ("a.properties", "a=1\n<<<<<<< hunter2"),
        ("a.yaml", "a: 1\nb: hunter2: c"),
        ("a.toml", "a = 1\nb = hunter2"),
        ("a.json", "{\n\"b\": hunter2}"),
        ("a.env", "A=1\nB=\"hunter2"),
    ] {
        let ran = dir
            .write(file, text)
            .run(&format!("config select --params map.json --new {file}"))
            .exits(2);
        ran.says(&format!("{file}:2:"));
        assert!(!ran.stderr.contains("hunter2"), "{}", ran.stderr);
    }
}

#[test]
fn removals_references_aliases_and_dependencies_count() {
    let dir = mapped();
    dir.write("defaults.cfg", "cache=${tmp}/cache\ntmp=/tmp\ndb.port=1")
        .write("old.cfg", "db.port=2\ndb.url=x");
    dir.write("aliases", "url\tdb.url\n")
        .write("pairs", "db.url\tcache\n");
    for (new, flags, changed, tests) in [
        ("db.port=2\nurl=x\ntmp=/tmp", "", json!({}), ""),
        ("db.url=x", "", json!({"db.port": "removed"}), "port both"),
        (
            "db.port=2\ndb.url=x\ntmp=/var",
            "",
            json!({"tmp": "changed", "cache": "refers to tmp"}),
            "cache tmp",
        ),
        (
            "db.port=2\nurl=y",
            "--dependencies pairs",
            json!({"db.url": "changed"}),
            "cache url both",
        ),
    ] {
        let plan = dir.write("new.cfg", new).config_plan(&format!(
            "--old old.cfg --new new.cfg --defaults defaults.cfg --aliases aliases {flags}"
        ));
        assert_eq!(
            (&plan["config"]["changed"], &*names(&plan)),
            (&changed, tests),
            "{new}"
        );
    }
}

#[test]
fn a_budget_covers_the_parameters_and_untested_ones_can_fail() {
    let dir = mapped();
    let plan = dir
        .write("new.cfg", "db.url=hunter2\ndb.port=2\nother=3")
        .config_plan("--new new.cfg --budget 2.5s");
    assert_eq!(
        (names(&plan), &plan["tests"][0]["parameters"]),
        ("both".into(), &json!(["db.port", "db.url"]))
    );
    assert!(!plan.to_string().contains("hunter2"));
    dir.run("config select --params map.json --new new.cfg --fail-on-untested")
        .exits(1)
        .says("no test reads 1 changed parameter: other");
}

#[test]
fn code_and_configuration_give_one_plan() {
    let dir = mapped();
    ["url", "port", "both", "tmp", "cache"]
        .iter()
        .zip(1..)
        .for_each(|(test, line)| {
            _ = dir.write(&format!("cov/{test}.info"), section("a.c", [line]))
        });
    dir.write("new.cfg", "tmp=/var").write("d.diff", "--- a/a.c\n+++ b/a.c\n@@ -2 +2 @@\n-  a();\n+  b();\n--- a/new.cfg\n+++ b/new.cfg\n@@ -1 +1 @@\n-tmp=/\n+tmp=/var\n");
    let plan = dir.config_plan("cov --new new.cfg --diff d.diff");
    assert_eq!(
        (
            names(&plan),
            [&plan["tests"][0]["reason"], &plan["tests"][1]["reason"]]
        ),
        (
            "tmp port".into(),
            [&json!("parameter"), &json!("changed_line")]
        )
    );
}

#[cfg(unix)]
#[test]
fn any_language_works_through_the_log_and_an_overlay_file() {
    let dir = Dir::new();
    dir.write(
        "ctsel.toml",
        "list-command = 'printf \"pair\\\\nown\\\\n\"'\nrun-command = 'sh test.sh'\n",
    );
    dir.write(
        "test.sh",
        "for name in a b; do printf 'get\\t%s\\t%s\\n' $CTSEL_TEST $name >> ${CTSEL_CONFIG_LOG:-/dev/null}; done\n\
         [ $CTSEL_TEST = pair ] || printf 'set\\town\\ta\\n' >> ${CTSEL_CONFIG_LOG:-/dev/null}\n\
         [ -z \"$CTSEL_CONFIG_FILE\" ] || { cat $CTSEL_CONFIG_FILE; [ $(grep -c hunter2 $CTSEL_CONFIG_FILE) != 2 ]; }\n",
    );
    dir.ok("config collect command");
    assert_eq!(
        crate::common::json_file(dir.path("params.json")),
        json!({"a": ["pair"], "b": ["own", "pair"]})
    );
    dir.write("new.toml", "a = 'hunter2'\nb = 'hunter2'")
        .ok("config select --params params.json --new new.toml --format json -o plan.json");
    let ran = dir
        .run("config run command plan.json --new new.toml --inject file --format csv")
        .exits(1);
    assert_eq!(
        ran.stdout,
        "test,cause,parameters\npair,combination,\"a, b\"\n"
    );
    assert!(!ran.stderr.contains("hunter2"));
}

/// The paper's three cases: a hard-coded assumption, a valid value that wakes a bug, and a bad value.
#[cfg(unix)]
fn end_to_end(
    dir: &Dir,
    runner: &str,
    hooks: [&str; 2],
    args: &str,
    [holds, assumes, store]: [&str; 3],
) {
    dir.ok(&format!("config collect {runner} {} {args}", hooks[0]));
    let tests_of = |parameter: &str| {
        crate::common::json_file(dir.path("params.json"))[parameter]
            .as_array()
            .unwrap()
            .iter()
            .map(|test| test.as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    assert!(
        tests_of("PAGE_SIZE").contains(&assumes.to_owned())
            && !tests_of("PAGE_SIZE")
                .iter()
                .any(|test| test.to_lowercase().contains("own"))
    );
    assert_eq!(tests_of("compress"), [store]);

    let trial = format!("{} {args}", hooks[1]);
    dir.write("valid.json", "{\"PAGE_SIZE\": [20]}")
        .ok(&format!("config validate {runner} --params params.json --values valid.json -o params.json {trial}"))
        .says(assumes);
    assert!(
        tests_of("PAGE_SIZE").contains(&holds.to_owned())
            && !tests_of("PAGE_SIZE").contains(&assumes.to_owned())
    );

    dir.write("old.env", "PAGE_SIZE=10\ncompress=false\n");
    for (new, test, parameter) in [
        ("PAGE_SIZE=20\ncompress=true", store, "compress"),
        ("PAGE_SIZE=hunter2\ncompress=false", holds, "PAGE_SIZE"),
    ] {
        dir.write("new.env", new)
            .ok("config select --params params.json --old old.env --new new.env --format json -o plan.json");
        let ran = dir
            .run(&format!(
                "config run {runner} plan.json --old old.env --new new.env --format json {trial}"
            ))
            .exits(1);
        let failures = serde_json::from_str::<Value>(&ran.stdout).unwrap()["failures"].clone();
        assert!(
            failures
                .as_array()
                .unwrap()
                .contains(&json!({"test": test, "cause": "parameter", "parameters": [parameter]})),
            "{failures}"
        );
        assert!(!ran.stdout.contains("hunter2") && !ran.stderr.contains("hunter2"));
    }
    assert_eq!(dir.shell("grep -rl hunter2 .").stdout, "./new.env\n");
}

#[cfg(unix)]
#[test]
#[ignore = "needs pytest"]
fn python() {
    let (dir, settings) = (
        Dir::copy_of("toys/config-python"),
        "--settings shop:settings",
    );
    let tests = ["pages_hold_everything", "assumes_ten", "store"]
        .map(|test| format!("tests/test_shop.py::test_{test}"));
    end_to_end(
        &dir,
        "pytest",
        [settings; 2],
        "",
        tests.each_ref().map(String::as_str),
    );

    dir.write("new.env", "BANNER=hi")
        .ok("config select --params params.json --new new.env --format json -o plan.json");
    assert!(
        dir.ok("config run pytest plan.json --new new.env")
            .stdout
            .contains("fails_on_old_too")
    );
    dir.write("old.env", "PAGE_SIZE=10\nBANNER=hello\ncompress=false");
    let findings = dir.json(&format!(
        "config inject pytest --params params.json --defaults old.env {settings}"
    ));
    let unnoticed = findings["probes"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|probe| probe["caught_by"] == json!([]) && probe["parameter"] != "BANNER");
    assert_eq!(
        Vec::from_iter(unnoticed.map(|probe| &probe["bad_value"])),
        ["above the range"]
    );
    assert_eq!(findings["unguarded"], json!(["BANNER", "PAGE_SIZE"]));
}

#[cfg(unix)]
#[test]
#[ignore = "needs Maven, and Debian's JUnit, ASM and Maven plugins"]
fn java() {
    let args = format!(
        "-- --offline -Dmaven.repo.local={}",
        crate::runners::tools("maven-repo")
    );
    let tests = [
        "shop.ShopTest#pagesHoldEverything",
        "shop.ShopTest#assumesTen",
        "shop.ShopTest#store",
    ];
    end_to_end(
        &Dir::copy_of("toys/config-java"),
        "maven",
        ["--getter shop.Shop#setting", ""],
        &args,
        tests,
    );
}

#[test]
fn a_log_may_have_any_line_ends_and_stray_spaces() {
    let dir = Dir::new();
    dir.write("log", "get\ta\tone \rGET \tb\tone\t\r\nget\tb\ttwo")
        .ok("config collect --log log -o map.json");
    assert_eq!(
        crate::common::json_file(dir.path("map.json")),
        json!({"one": ["a", "b"], "two": ["b"]})
    );
}
