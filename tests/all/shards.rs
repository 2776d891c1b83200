//! Machines, `shard` and `jobs`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::common::{Dir, Ran};

pub fn planned(shards: usize) -> Dir {
    let dir = Dir::with_tests(&[("a", 1, 1, 3.0), ("b", 2, 2, 2.0), ("c", 3, 3, 1.0)]);
    dir.ok(&format!(
        "rank cov --results times.csv --shards {shards} --format json -o plan.json"
    ));
    dir
}

fn longest(plan: &Value) -> f64 {
    plan["shard_seconds"]
        .as_array()
        .unwrap()
        .iter()
        .map(|seconds| seconds.as_f64().unwrap())
        .fold(0.0, f64::max)
}

#[test]
fn every_scheduler_finds_its_shard() {
    let dir = planned(3);
    for (scheduler, variable, second) in [
        ("slurm", "SLURM_ARRAY_TASK_ID", 1),
        ("kubernetes", "JOB_COMPLETION_INDEX", 1),
        ("gitlab", "CI_NODE_INDEX", 2),
        ("circleci", "CIRCLE_NODE_INDEX", 1),
        ("buildkite", "BUILDKITE_PARALLEL_JOB", 1),
        ("github", "CTSEL_SHARD", 1),
    ] {
        let command = || dir.command(&format!("shard plan.json {scheduler}"));
        let with = |value: i32| Ran::of(command().env_clear().env(variable, value.to_string()));
        assert_eq!(with(second).exits(0).stdout, "b\n");
        [
            with(second + 2),
            with(second - 2),
            Ran::of(command().env_clear()),
        ]
        .into_iter()
        .for_each(|ran| ran.exits(2).says(variable));
    }
    Ran::of(
        dir.command("shard plan.json gitlab")
            .env("CI_NODE_INDEX", "1")
            .env("CI_NODE_TOTAL", "2"),
    )
    .exits(2)
    .says("never run");
    dir.refuses("shard plan.json 3", &["no shard 3"]);
}

#[test]
fn shards_share_a_digest_that_other_plans_lack() {
    let digest = |dir: &Dir, shard| {
        dir.ok(&format!("shard plan.json {shard}"))
            .stderr
            .split(',')
            .next()
            .unwrap()
            .to_owned()
    };
    let dir = planned(5);
    assert_eq!(digest(&dir, 0), digest(&dir, 4));
    assert_ne!(digest(&dir, 0), digest(&planned(2), 0));
    assert_eq!(dir.ok("shard plan.json 4").stdout, "");
}

#[test]
fn jobs_leave_empty_shards_out_and_mind_the_limits() {
    assert!(
        planned(9)
            .ok("jobs plan.json --for slurm -- true")
            .stdout
            .contains("--array=0-2\n")
    );
    let dir = Dir::new();
    dir.ok("rank --results @networkx/durations.csv.zst --shards 1002 --format json -o plan.json");
    for (scheduler, limit) in [("slurm", "1,001"), ("github", "256"), ("gitlab", "200")] {
        dir.refuses(
            &format!("jobs plan.json --for {scheduler} -- true"),
            &[limit],
        );
    }
    dir.ok("jobs plan.json --for slurm --max-array-size 2000 -- true");
    dir.write("plan.json", "a\nb\n")
        .refuses("shard plan.json 0", &["plan.json", "--format json"]);
}

#[test]
fn a_definition_with_too_few_jobs_for_the_plan_fails() {
    let dir = planned(3);
    for (choice, jobs, status) in [
        ("github", "2", 2),
        ("0", "2", 2),
        ("0", "x", 2),
        ("github", "3", 0),
    ] {
        let mut command = dir.command(&format!("shard plan.json {choice}"));
        Ran::of(command.env("CTSEL_SHARD", "0").env("CTSEL_JOBS", jobs)).exits(status);
    }
}

#[test]
fn a_definition_that_is_committed_has_a_job_for_every_shard() {
    let definition = |shards, scheduler| {
        let command = format!("jobs plan.json --for {scheduler} -- true");
        planned(shards).ok(&command).stdout
    };
    assert_eq!(definition(2, "github"), definition(9, "github"));
    assert!(definition(9, "gitlab").contains("parallel: 9\n"));
    planned(9).refuses("jobs plan.json --for circleci -- true", &["parallelism: 9"]);
}

#[cfg(unix)]
#[test]
fn another_program_named_parallel_is_an_error() {
    let dir = planned(2);
    dir.write("parallel", "#!/bin/sh\n")
        .ok("jobs plan.json --for parallel -o jobs.sh -- true");
    dir.shell("chmod +x parallel; PATH=$PWD:$PATH sh jobs.sh")
        .exits(2)
        .says("GNU parallel");
}

#[test]
fn real_suites_split_evenly() {
    for times in [
        "click/durations.csv",
        "jinja2/durations.csv.zst",
        "networkx/durations.csv.zst",
    ] {
        for shards in [2, 3, 8, 17, 64] {
            let plan = Dir::new().json(&format!("rank --results @{times} --shards {shards}"));
            let slowest = plan["tests"]
                .as_array()
                .unwrap()
                .iter()
                .map(|test| test["seconds"].as_f64().unwrap())
                .fold(0.0, f64::max);
            assert!(
                longest(&plan)
                    <= 1.001 * slowest.max(plan["seconds"].as_f64().unwrap() / f64::from(shards)),
                "{times} {shards}"
            );
        }
    }
}

#[test]
fn faster_machines_take_more() {
    let dir = planned(1);
    assert_eq!(
        dir.json("rank --results times.csv --speeds 1,5")["shard_seconds"],
        json!([1.0, 1.0])
    );
    assert_eq!(
        dir.json("select cov --results times.csv --budget 1s --speeds 1,2")["left_out"],
        json!(["a"])
    );
    dir.refuses("rank cov --speeds 1,0", &["--speeds"]);
}

#[test]
fn the_fewest_machines_finish_in_time() {
    let dir = planned(1);
    let shards = |wall| {
        dir.json(&format!(
            "rank --results times.csv --shards auto --wall {wall}"
        ))["shards"]
            .clone()
    };
    assert_eq!([shards("6s"), shards("5s"), shards("3s")], [1, 2, 2]);
    dir.refuses("rank --results times.csv --shards auto --wall 2s", &["3s"]);
}

#[test]
fn a_group_stays_together_and_pays_its_setup_once() {
    let dir = Dir::new();
    dir.ok("index @click/per-test.info.zst --results @click/durations.csv");
    for command in ["rank", "select --budget 0.06s"] {
        let plan = dir.json(&format!(
            "{command} --shards 3 --keep-together file --setup-time 0.01s"
        ));
        let (mut shard_of, mut last) = (BTreeMap::new(), "");
        for test in plan["tests"].as_array().unwrap() {
            let file = test["name"].as_str().unwrap().split("::").next().unwrap();
            assert_eq!(
                shard_of.insert(file, &test["shard"]),
                (std::mem::replace(&mut last, file) == file).then_some(&test["shard"])
            );
        }
        let paid: f64 = plan["shard_seconds"]
            .as_array()
            .unwrap()
            .iter()
            .map(|seconds| seconds.as_f64().unwrap())
            .sum();
        assert!(
            (paid - plan["seconds"].as_f64().unwrap() - 0.01 * shard_of.len() as f64).abs() < 1e-9
        );
        assert!(command == "rank" || longest(&plan) <= 0.06);
    }
}
