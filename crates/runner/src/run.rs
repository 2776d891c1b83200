//! Runs a plan against the tests that the runner has, which may differ from those that it knows.

use std::fmt;

use ctsel_base::error::{Error, Result};
use ctsel_base::text::{counted, grouped, printable, some_of, suggestion};
use ctsel_core::plan::Plan;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use crate::kind::Kind;
use crate::project::Project;
use crate::results::Ran;
use crate::test::Test;

/// What the user should know about a run.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum RunNote {
    /// No test falls to this run.
    NothingToRun,
    /// These tests are planned, and the runner does not list them.
    Dropped(Vec<String>),
    /// These tests run because the plan does not know them.
    Added(Vec<String>),
    /// The tests are about to start.
    Starting {
        /// How many will run.
        chosen: usize,
        /// How many the runner has.
        listed: usize,
    },
    /// These tests were chosen, and have no result. That fails the run.
    DidNotRun(Vec<String>),
}

impl fmt::Display for RunNote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NothingToRun => f.write_str("nothing to run"),
            Self::Dropped(tests) => write!(
                f,
                "{} dropped, as the runner no longer lists them: {}",
                counted(tests.len(), "planned test"),
                some_of(tests)
            ),
            Self::Added(tests) => write!(
                f,
                "{} added: {}",
                counted(tests.len(), "new test"),
                some_of(tests)
            ),
            Self::Starting { chosen, listed } => write!(
                f,
                "running {} of {}",
                grouped(*chosen as u64),
                counted(*listed, "test")
            ),
            Self::DidNotRun(tests) => write!(
                f,
                "error: {} did not run: {}",
                counted(tests.len(), "planned test"),
                some_of(tests)
            ),
        }
    }
}

/// Runs the plan, or one shard of it. `tell` gets each note as soon as it is known.
pub fn run(
    kind: Kind,
    project: &Project,
    plan: &Plan,
    shard: Option<usize>,
    tell: impl Fn(RunNote),
) -> Result<Ran> {
    let share = PlanShare::new(plan, shard);
    if share.is_empty() {
        tell(RunNote::NothingToRun);
        return Ok(Ran::default());
    }

    let runner = kind.runner();
    let listed = runner.list(project)?.into_iter();
    let listed = listed.unique_by(|test| test.name.clone()).collect_vec();

    let Choice { new, planned, gone } = share.choose_from(&listed)?;
    if !gone.is_empty() {
        tell(RunNote::Dropped(gone));
    }
    if !new.is_empty() {
        let names = new.iter().map(|test| test.name.clone());
        tell(RunNote::Added(names.collect()));
    }

    let chosen = [new, planned].concat();
    if chosen.is_empty() {
        tell(RunNote::NothingToRun);
        return Ok(Ran::default());
    }
    tell(RunNote::Starting {
        chosen: chosen.len(),
        listed: listed.len(),
    });
    let mut ran = runner.run(project, &chosen, &listed)?;

    let unrun = without_result(&chosen, &ran);
    if !unrun.is_empty() {
        tell(RunNote::DidNotRun(unrun));
        ran.failed = true;
    }
    Ok(ran)
}

/// The part of a plan that falls to this run: one shard, or all of them.
struct PlanShare<'a> {
    plan: &'a Plan,
    shard: Option<usize>,
    /// The plan's shards that have tests.
    busy_shards: Vec<usize>,
}

/// A share of a plan, held against the tests that the runner lists.
#[derive(Default)]
struct Choice<'a> {
    /// Listed, and unknown to the plan. In the runner's order.
    new: Vec<&'a Test>,
    /// Listed and planned. In the plan's order.
    planned: Vec<&'a Test>,
    /// Planned, and not listed.
    gone: Vec<String>,
}

impl<'a> PlanShare<'a> {
    fn new(plan: &'a Plan, shard: Option<usize>) -> Self {
        Self {
            plan,
            shard,
            busy_shards: plan.busy_shards(),
        }
    }

    fn includes(&self, shard: usize) -> bool {
        self.shard.is_none_or(|own| own == shard)
    }

    fn is_empty(&self) -> bool {
        !self.busy_shards.iter().any(|&shard| self.includes(shard))
    }

    /// The shard that runs a test which the plan does not know. It is one of those that have tests,
    /// by a stable hash, so that all machines agree without talking to each other.
    fn shard_for_new(&self, test: &str) -> usize {
        let position = xxh3_64(test.as_bytes()) % self.busy_shards.len() as u64;
        self.busy_shards[position as usize]
    }

    fn choose_from<'t>(&self, listed: &'t [Test]) -> Result<Choice<'t>> {
        let plan = self.plan;
        let by_name: HashMap<&str, &Test> = listed.iter().map(|test| (&*test.name, test)).collect();
        let mut known: HashSet<&str> = plan.tests.iter().map(|test| &*test.name).collect();
        known.extend(plan.left_out.iter().map(String::as_str));

        // Otherwise every test would count as new, and everything would run.
        if let Some(example) = plan.tests.first()
            && !known.iter().any(|name| by_name.contains_key(name))
        {
            return Err(foreign_plan(&example.name, listed));
        }

        let mut choice = Choice::default();
        for planned in plan.tests.iter().filter(|test| self.includes(test.shard)) {
            match by_name.get(&*planned.name) {
                Some(test) => choice.planned.push(test),
                None => choice.gone.push(planned.name.clone()),
            }
        }
        for test in listed {
            if !known.contains(&*test.name) && self.includes(self.shard_for_new(&test.name)) {
                choice.new.push(test);
            }
        }
        Ok(choice)
    }
}

/// The error for a plan that shares no test with the runner. `example` is one of the plan's tests.
fn foreign_plan(example: &str, listed: &[Test]) -> Error {
    Error::usage(format!(
        "the runner lists {}, and none that the plan knows, such as `{}`{}\n  hint: run this in \
         the folder, and with the runner, that the coverage came from",
        counted(listed.len(), "test"),
        printable(example),
        suggestion(example, listed.iter().map(|test| &*test.name))
    ))
}

fn without_result(chosen: &[&Test], ran: &Ran) -> Vec<String> {
    let ended: HashSet<&String> = ran.entries.iter().map(|entry| &entry.name).collect();
    let unrun = chosen.iter().filter(|test| !ended.contains(&test.name));
    unrun.map(|test| test.name.clone()).collect()
}
