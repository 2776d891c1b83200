//! Job definitions for schedulers, and the variables through which they tell a job its shard.

mod github;
mod gitlab;
mod kubernetes;
mod parallel;
mod slurm;

use clap::ValueEnum;
use ctsel_base::error::{Error, Result};
use ctsel_base::text::{counted, grouped, printable};
use itertools::Itertools;

use crate::plan::Plan;

/// Every job definition sets this variable to the shard's number.
const SHARD: &str = "CTSEL_SHARD";

/// What distributes the shards.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Scheduler {
    /// A job array.
    Slurm,
    /// An Indexed Job.
    #[value(alias = "k8s")]
    Kubernetes,
    /// GitHub Actions, with a matrix.
    #[value(alias = "github-actions")]
    Github,
    /// GitLab CI, with `parallel`.
    Gitlab,
    /// GNU parallel.
    #[value(alias = "gnu-parallel")]
    Parallel,
    /// CircleCI; for `shard` only.
    Circleci,
    /// Buildkite; for `shard` only.
    Buildkite,
}

/// What to run once for each shard.
#[derive(Debug, Clone, Default)]
pub struct Job {
    /// The program and its arguments.
    pub command: Vec<String>,
    /// The container image, for Kubernetes and GitLab.
    pub image: Option<String>,
    /// Slurm's `MaxArraySize`, if it is not the default of 1001.
    pub max_array_size: Option<usize>,
}

/// A job, and what the plan says about it.
struct Definition<'a> {
    job: &'a Job,
    /// The shards to start, in rising order.
    shards: Vec<usize>,
    digest: String,
    /// The command for a POSIX shell.
    script: String,
}

impl Definition<'_> {
    /// The count for a scheduler that can only number its jobs from the start.
    fn span(&self) -> usize {
        self.shards.last().map_or(1, |last| last + 1)
    }
}

impl Scheduler {
    /// The variable with a job's number, the first number, and the variable with the count of jobs.
    fn variables(self) -> (&'static str, usize, Option<&'static str>) {
        match self {
            // Submitting part of an array again changes its count and its minimum, so neither is looked at.
            Self::Slurm => ("SLURM_ARRAY_TASK_ID", 0, None),
            Self::Kubernetes => ("JOB_COMPLETION_INDEX", 0, None),
            Self::Github | Self::Parallel => (SHARD, 0, None),
            Self::Gitlab => ("CI_NODE_INDEX", 1, Some("CI_NODE_TOTAL")),
            Self::Circleci => ("CIRCLE_NODE_INDEX", 0, Some("CIRCLE_NODE_TOTAL")),
            Self::Buildkite => (
                "BUILDKITE_PARALLEL_JOB",
                0,
                Some("BUILDKITE_PARALLEL_JOB_COUNT"),
            ),
        }
    }

    /// The shard of the job that this process runs in.
    pub fn shard(self, plan: &Plan) -> Result<usize> {
        let (variable, first, total) = self.variables();
        let value = std::env::var(variable).map_err(|_| {
            Error::usage(format!(
                "{variable} is not set, so this is no parallel job of that scheduler"
            ))
        })?;
        let shard = value
            .trim()
            .parse::<usize>()
            .ok()
            .and_then(|number| number.checked_sub(first))
            .filter(|&shard| shard < plan.shards);
        let range = format!(
            "the plan's shards are {first} to {}",
            first + plan.shards - 1
        );
        let shard = shard.ok_or_else(|| {
            Error::usage(format!(
                "{variable} is `{}`, and {range}",
                printable(&value)
            ))
        })?;
        let needed = plan.busy_shards().last().map_or(1, |last| last + 1);
        match total.and_then(|total| {
            Some((
                total,
                std::env::var(total).ok()?.trim().parse::<usize>().ok()?,
            ))
        }) {
            Some((total, jobs)) if jobs < needed => Err(Error::usage(format!(
                "{total} is {jobs}, and the plan needs {}; some tests would never run",
                counted(needed, "job")
            ))),
            _ => Ok(shard),
        }
    }

    /// The job definition that runs `job` for each shard that has tests, and for shard 0.
    pub fn definition(self, plan: &Plan, job: &Job) -> Result<String> {
        if job.command.is_empty() || job.command.iter().any(|word| word.contains('\0')) {
            return Err(Error::usage("give the command for each shard after `--`"));
        }
        let shards = [0].into_iter().chain(plan.busy_shards()).dedup().collect();
        let script = job.command.iter().map(|word| quoted(word)).join(" ");
        let definition = Definition {
            job,
            shards,
            digest: plan.digest(),
            script,
        };
        match self {
            Self::Slurm => slurm::write(&definition),
            Self::Kubernetes => Ok(kubernetes::write(&definition)),
            Self::Github => github::write(&definition),
            Self::Gitlab => gitlab::write(&definition),
            Self::Parallel => Ok(parallel::write(&definition)),
            Self::Circleci | Self::Buildkite => Err(Error::usage(format!(
                "this scheduler needs no definition: set `parallelism: {}`, and give its name to `ctsel shard` or `--shard`",
                definition.span()
            ))),
        }
    }
}

/// One word for a POSIX shell. No scheduler sees a `${{` or a DOS line end in it.
fn quoted(word: &str) -> String {
    if !word.is_empty()
        && word
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-./:,+@".contains(c))
    {
        return word.to_owned();
    }
    format!(
        "'{}'",
        word.replace('\'', r"'\''")
            .replace("${{", "$''{{")
            .replace("$[[", "$''[[")
            .replace("\r\n", "\r''\n")
    )
}

/// A YAML string: JSON's form, with the characters escaped that only YAML minds.
fn yaml(text: &str) -> String {
    let is_special = |c: char| {
        c.is_control() || ['\u{2028}', '\u{2029}', '\u{feff}', '\u{fffe}', '\u{ffff}'].contains(&c)
    };
    serde_json::Value::from(text)
        .to_string()
        .chars()
        .map(|c| {
            if is_special(c) {
                format!("\\u{:04x}", c as u32)
            } else {
                c.into()
            }
        })
        .collect()
}

fn expect_at_most(jobs: usize, limit: usize, scheduler: &str, advice: &str) -> Result<()> {
    let too_many = || {
        Error::usage(format!(
            "{scheduler} takes {} jobs at most, and the plan needs {}; {advice}",
            grouped(limit as u64),
            grouped(jobs as u64)
        ))
    };
    if jobs <= limit {
        Ok(())
    } else {
        Err(too_many())
    }
}
