//! What needs a real repository: `--since`, and carrying coverage across commits.
#![cfg(unix)]

use serde_json::json;

use crate::change::names;
use crate::common::{Dir, fixture, json_file, section};

pub const COMMIT: &str =
    "git add -A; git -c user.name=ctsel -c user.email=ctsel@example.com commit -qm change";

fn source(values: [u8; 3]) -> String {
    ["a", "b", "c"]
        .iter()
        .zip(values)
        .map(|(name, value)| format!("def {name}():\n    return {value}\n\n\n"))
        .collect()
}

/// Test `a` hits line 2, `b` line 6 and `c` line 10. The branch `work` is checked out.
fn repository() -> Dir {
    let dir = Dir::new();
    dir.write("m \u{e9}.py", source([1, 1, 1]))
        .write(".gitignore", "cov\n*.idx\nclone\n");
    for (test, line) in [("a", 2), ("b", 6), ("c", 10)] {
        dir.write(&format!("cov/{test}.info"), section("m \u{e9}.py", [line]));
    }
    dir.shell(&format!(
        "git init -qb main; {COMMIT}; git checkout -qb work; ctsel index cov"
    ))
    .exits(0);
    dir
}

#[test]
fn commits_staged_and_unstaged_edits_and_untracked_files_all_count() {
    let dir = repository();
    assert_eq!(
        dir.shell("ctsel select --since main --format json > plan.json; ctsel select --since main")
            .exits(0)
            .stdout,
        ""
    );
    dir.write("m \u{e9}.py", source([2, 1, 1]))
        .shell(&format!("rm plan.json; {COMMIT}"))
        .exits(0);
    assert_eq!(dir.names("select --since main"), "a");
    dir.write("m \u{e9}.py", source([2, 2, 1]))
        .shell("git add -A")
        .exits(0);
    assert_eq!(dir.names("select --since main"), "a b");
    assert_eq!(
        dir.write("m \u{e9}.py", source([2, 2, 2]))
            .names("select --since main"),
        "a b c"
    );
    assert_eq!(
        dir.write("data.json", "{}").json("select --since main")["change"]["everything"],
        json!(["data.json is new; what the test reads was not recorded"])
    );
}

#[test]
fn lines_are_mapped_to_the_commit_of_the_coverage() {
    let dir = repository();
    let shifted = |values| source(values).replace("def b", "# one\n# two\n# three\n# four\ndef b");
    dir.write("m \u{e9}.py", shifted([2, 1, 1]))
        .shell(&format!("{COMMIT}; git branch -f main"))
        .exits(0);
    assert_eq!(
        dir.write("m \u{e9}.py", shifted([2, 2, 1]))
            .names("select --since main"),
        "a b"
    );
}

#[test]
fn coverage_from_the_branch_itself_still_sees_the_branch() {
    let dir = repository();
    dir.write("m \u{e9}.py", source([1, 2, 1]))
        .shell(&format!("{COMMIT}; ctsel index cov"))
        .exits(0);
    assert_eq!(dir.names("select --since main"), "b");
    dir.write("m \u{e9}.py", source([1, 2, 2]))
        .ok("index cov")
        .says("uncommitted");
    assert_eq!(
        dir.shell("git checkout -q .; ctsel select --since HEAD")
            .stdout,
        "a\nb\nc\n"
    );
}

#[test]
fn a_missing_commit_gets_the_command_that_fetches_it() {
    let dir = repository();
    dir.write("m \u{e9}.py", source([2, 1, 1]))
        .shell(&format!(
            "{COMMIT}; git clone -q --depth=1 \"file://$PWD\" clone"
        ))
        .exits(0);
    let select = "cd clone; ctsel select ../ctsel.idx --since HEAD";
    let told = dir.shell(select).exits(2).stderr;
    let fetch = told
        .split_once("shallow; run `")
        .unwrap()
        .1
        .split('`')
        .next()
        .unwrap();
    assert_eq!(
        dir.shell(&format!("(cd clone; {fetch}); {select}"))
            .exits(0)
            .stdout,
        "a\n"
    );
    dir.refuses("select --since=--output=x", &["no revision"]);
}

#[test]
fn an_update_carries_kept_tests_across_the_diff() {
    let dir = repository();
    dir.write("n.py", format!("import os\n{}", source([1, 1, 2])))
        .write("cov/a.info", section("n.py", [3]));
    dir.shell(&format!(
        "rm m*.py; {COMMIT}; ctsel index --update cov/a.info"
    ))
    .exits(0);
    let exported = dir.ok("export").stdout.replace("LF:1\nLH:1\n", "");
    assert_eq!(
        exported,
        format!(
            "TN:a\n{}TN:b\n{}TN:c\n",
            section("n.py", [3]),
            section("n.py", [7])
        )
    );
    let plan = dir.json("select --since HEAD");
    assert_eq!(
        (names(&plan), &plan["tests"][0]["reason"]),
        ("c".into(), &json!("stale"))
    );
}

#[test]
#[ignore = "needs git and pytest"]
fn no_hard_edit_escapes() {
    for collect in ["", "--second-order"] {
        let dir = Dir::copy_of("hard-edits");
        dir.shell(&format!(
            "git init -q; {COMMIT}; ctsel collect pytest {collect}"
        ))
        .exits(0);
        for edit in json_file(fixture("hard-edits/edits.json"))
            .as_array()
            .unwrap()
        {
            let [file, old, new, breaks] =
                ["file", "old", "new", "breaks"].map(|key| edit[key].as_str().unwrap());
            if old.is_empty() {
                dir.write(file, new)
            } else {
                dir.replace(file, old, new)
            };
            let selected = dir.ok("select --since HEAD").stdout;
            assert!(
                selected.contains(&format!("::{breaks}\n")),
                "{edit} {collect}: {selected}"
            );
            assert!(
                !["test_label", "test_greeting"].contains(&breaks) || selected.lines().count() == 1,
                "{selected}"
            );
            dir.shell("git checkout -q .; rm -f conftest.py").exits(0);
        }
    }
}

#[test]
fn new_coverage_does_not_pass_for_that_of_an_older_index() {
    let dir = repository();
    dir.write("m \u{e9}.py", source([2, 1, 1]))
        .shell(COMMIT)
        .exits(0);
    dir.refuses("index ctsel.idx cov/a.info", &["--update"]);
}

#[test]
fn an_update_carries_the_lines_that_no_test_hits() {
    let dir = repository();
    let code = |above: &str, value| {
        format!("{above}int d(int x) {{\n  if (x)\n    return {value};\n  return 1;\n}}\n")
    };
    dir.write("d.c", code("", 1)).write(
        "cov/d.info",
        "SF:d.c\nDA:2,1\nDA:3,0\nDA:4,1\nend_of_record\n",
    );
    dir.shell(&format!("{COMMIT}; ctsel index cov")).exits(0);
    dir.write("d.c", code("\n\n\n", 1))
        .shell(&format!("{COMMIT}; ctsel index --update cov/a.info"))
        .exits(0);
    assert_eq!(
        dir.write("d.c", code("\n\n\n", 2))
            .json("select --since HEAD")["change"]["gaps"],
        json!(["d.c:6"])
    );
}

#[test]
fn the_users_length_of_context_is_not_taken() {
    let dir = repository();
    let select = "GIT_DIFF_OPTS=-u0 ctsel select --since HEAD";
    assert_eq!(
        dir.write("m \u{e9}.py", source([1, 2, 1]))
            .shell(select)
            .exits(0)
            .stdout,
        "b\n"
    );
}

#[test]
fn the_library_stamps_a_run_and_refuses_one_of_two_commits() {
    let dir = repository();
    let root = dir.path("");
    let mut stamp = ctsel::Stamp::new(Some(&root));
    stamp.has_raw_coverage = true;
    let mut stored = ctsel::Index::open(dir.path("ctsel.idx")).unwrap();
    assert_eq!(stored.stamp(stamp).unwrap(), None);

    dir.write("m \u{e9}.py", source([2, 1, 1]))
        .shell(COMMIT)
        .exits(0);
    assert!(stored.stamp(stamp).is_err());

    dir.write("m \u{e9}.py", source([3, 1, 1]));
    let mut run = ctsel::Inputs::new([dir.path("cov")])
        .read(&())
        .unwrap()
        .index;
    assert_eq!(run.stamp(stamp).unwrap().unwrap().files, ["m \u{e9}.py"]);
    assert!(stored.merge(run).is_err());
}
