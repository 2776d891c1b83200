//! `run`: a plan against the tests that the runner has now.

use ctsel_base::error::{Error, Result};
use ctsel_base::text::{counted, printable, some_of, suggestion};
use ctsel_core::plan::Plan;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use super::{Kind, Project, Ran, Test};

/// The shard that runs a test which the plan does not know: one of those that have tests, by a stable hash.
fn shard_for_new(name: &str, busy_shards: &[usize]) -> usize {
    busy_shards[(xxh3_64(name.as_bytes()) % busy_shards.len() as u64) as usize]
}

/// Runs the plan, or one shard of it. `tell` gets what the user should know before the tests start.
pub fn run(
    kind: Kind,
    project: &Project,
    plan: &Plan,
    shard: Option<usize>,
    tell: impl Fn(String),
) -> Result<Ran> {
    let is_here = |own: usize| shard.is_none_or(|shard| shard == own);
    let busy_shards = plan.busy_shards();
    if !busy_shards.iter().any(|&own| is_here(own)) {
        tell("nothing to run".into());
        return Ok(Ran::default());
    }
    let runner = kind.runner();
    let listed = runner
        .list(project)?
        .into_iter()
        .unique_by(|test| test.name.clone())
        .collect_vec();
    let by_name: HashMap<&str, &Test> = listed.iter().map(|test| (&*test.name, test)).collect();
    let known: HashSet<&str> = plan
        .tests
        .iter()
        .map(|test| &test.name)
        .chain(&plan.left_out)
        .map(String::as_str)
        .collect();
    if let (Some(example), false) = (
        plan.tests.first(),
        known.iter().any(|name| by_name.contains_key(name)),
    ) {
        // Every test would count as new, and everything would run.
        return Err(Error::usage(format!(
            "the runner lists {}, and none that the plan knows, such as `{}`{}\n  hint: run this in the folder, and with \
             the runner, that the coverage came from",
            counted(listed.len(), "test"),
            printable(&example.name),
            suggestion(&example.name, listed.iter().map(|test| &*test.name))
        )));
    }

    let planned = plan.tests.iter().filter(|test| is_here(test.shard));
    let (present, gone): (Vec<_>, Vec<_>) = planned
        .map(|test| by_name.get(&*test.name).copied().ok_or(&test.name))
        .partition_result();
    let new = listed
        .iter()
        .filter(|test| {
            !known.contains(&*test.name) && is_here(shard_for_new(&test.name, &busy_shards))
        })
        .collect_vec();
    if !gone.is_empty() {
        tell(format!(
            "{} dropped, as the runner no longer lists them: {}",
            counted(gone.len(), "planned test"),
            some_of(gone)
        ));
    }
    if !new.is_empty() {
        tell(format!(
            "{} added: {}",
            counted(new.len(), "new test"),
            some_of(new.iter().map(|test| &test.name))
        ));
    }
    let chosen = [new, present].concat();
    if chosen.is_empty() {
        tell("nothing to run".into());
        return Ok(Ran::default());
    }
    tell(format!(
        "running {} of {}",
        ctsel_base::text::grouped(chosen.len() as u64),
        counted(listed.len(), "test")
    ));
    let mut ran = runner.run(project, &chosen, &listed)?;
    let ended: HashSet<&str> = ran.entries.iter().map(|entry| &*entry.name).collect();
    let silent = chosen
        .iter()
        .map(|test| &test.name)
        .filter(|name| !ended.contains(name.as_str()))
        .collect_vec();
    if !silent.is_empty() {
        tell(format!(
            "error: {} did not run: {}",
            counted(silent.len(), "planned test"),
            some_of(silent)
        ));
        ran.failed = true;
    }
    Ok(ran)
}
