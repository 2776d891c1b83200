//! Job definitions, on real schedulers or against their published rules.
#![cfg(unix)]

use crate::common::{Dir, Ran, section};
use crate::shards::planned;

const ODD_WORD: &str = "it's \"$HOME\" $(id) ${{ x }} {} ::: `x`;\n\\ \u{e9}";

/// Each node runs its shard's tests and indexes what they wrote, and the nodes' indexes are merged.
fn run_a_night(scheduler: &str, submit: &str) {
    let dir = Dir::with_tests(&[
        ("a", 1, 5, 3.0),
        ("b", 4, 9, 2.0),
        ("c", 8, 12, 1.0),
        ("d", 1, 1, 1.0),
    ]);
    dir.ok("rank cov --results times.csv --shards 3 --format json -o plan.json");
    dir.write(
        "ctsel.toml",
        "list-command = 'cat names'\nrun-command = 'sh test.sh {test}'\n",
    )
    .write("names", "a\nb\nc\nd\nnew\n");
    dir.write("cov/new.info", section("src/b.c", [1])).write(
        "test.sh",
        "echo $1 >> ran; cp cov/$1.info node-$CTSEL_SHARD/",
    );
    dir.write(
        "node.sh",
        format!("set -e; printf %s \"$1\" > word-$CTSEL_SHARD; mkdir node-$CTSEL_SHARD\nctsel run command plan.json --shard {scheduler} --save-results $CTSEL_SHARD.csv\nctsel index node-$CTSEL_SHARD --results $CTSEL_SHARD.csv -o $CTSEL_SHARD.idx"),
    );
    Ran::of(
        dir.command(&format!(
            "jobs plan.json --for {scheduler} -o job.sh -- sh node.sh"
        ))
        .arg(ODD_WORD),
    )
    .exits(0);
    assert_eq!(
        dir.shell(&format!(
            "{submit} job.sh >&2; ctsel index 0.idx 1.idx 2.idx; sort ran"
        ))
        .exits(0)
        .stdout,
        "a\nb\nc\nd\nnew\n"
    );
    assert_eq!(dir.ok("export").stdout, dir.ok("export cov").stdout);
    assert_eq!(dir.json("stats")["tests_with_time"], 5);
    assert_eq!(dir.read("word-2"), ODD_WORD.as_bytes());
}

#[test]
#[ignore = "needs a Slurm cluster"]
fn slurm() {
    run_a_night("slurm", "sbatch --wait");
}

#[test]
#[ignore = "needs GNU parallel"]
fn gnu_parallel() {
    run_a_night("parallel", "sh");
}

fn definition(scheduler: &str, shards: usize) -> Dir {
    let dir = planned(shards);
    Ran::of(
        dir.command(&format!(
            "jobs plan.json --for {scheduler} --image tests -o job.yml -- printf %s"
        ))
        .arg(ODD_WORD),
    )
    .exits(0);
    dir
}

/// What a Python expression gives for the parsed definition `job`.
fn lookup(dir: &Dir, expression: &str) -> String {
    dir.write(
        "lookup.py",
        format!("import yaml\njob = yaml.safe_load(open('job.yml'))\nprint({expression}, end='')"),
    )
    .shell("python3 lookup.py")
    .exits(0)
    .stdout
}

#[test]
#[ignore = "needs actionlint, jq and PyYAML"]
fn github() {
    let dir = definition("github", 5);
    // The odd word is meant to keep its `$`, which shellcheck would remark on.
    dir.shell("actionlint -shellcheck= job.yml").exits(0);
    let count = lookup(&dir, "job['jobs']['count']['steps'][-1]['run']");
    planned(7)
        .shell(&format!(
            "GITHUB_OUTPUT=out\n{count}\ngrep -Fx 'shards=[0,1,2,3,4,5,6]' out"
        ))
        .exits(0);
    assert_eq!(
        dir.shell(&lookup(&dir, "job['jobs']['shards']['steps'][-1]['run']"))
            .stdout,
        ODD_WORD
    );
}

#[test]
#[ignore = "needs check-jsonschema and PyYAML"]
fn gitlab() {
    for shards in [1, 3] {
        let dir = definition("gitlab", shards);
        dir.shell("check-jsonschema --builtin-schema vendor.gitlab-ci job.yml")
            .exits(0);
        assert_eq!(
            lookup(&dir, "job['ctsel-child-shards']['needs']"),
            "[{'pipeline': '$PARENT_PIPELINE_ID', 'job': 'ctsel-plan'}]"
        );
        let script = lookup(&dir, "'\\n'.join(job['ctsel-shards']['script'])");
        assert_eq!(
            dir.shell(&format!("CI_NODE_INDEX=3\n{script}\nprintenv CTSEL_SHARD"))
                .stdout,
            format!("{ODD_WORD}2\n")
        );
    }
}

#[test]
#[ignore = "needs kubernetes-validate"]
fn kubernetes() {
    let dir = definition("kubernetes", 3);
    // The validator needs the name that the cluster would make.
    dir.shell("sed 's/generateName: .*/&\\n  name: ctsel-abcde/' job.yml > named.yml")
        .exits(0);
    assert!(
        dir.shell("kubernetes-validate --strict named.yml 2>&1")
            .exits(0)
            .stdout
            .contains("passed for resource job/")
    );
    assert_eq!(lookup(&dir, "list(job['metadata'])"), "['generateName']");
    assert_eq!(lookup(&dir, "job['spec']['completions']"), "3");
    assert_eq!(
        lookup(
            &dir,
            "job['spec']['template']['spec']['containers'][0]['command'][2].replace('$$', '$')"
        ),
        ODD_WORD
    );
}
