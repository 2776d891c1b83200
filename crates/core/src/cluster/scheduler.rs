//! The list of schedulers, and how each numbers its jobs.

use ctsel_base::error::{Error, Result};
use ctsel_base::term::Term;
use ctsel_base::text::{counted, printable};

use super::job::{Definition, JOBS, Job, SHARD, jobs_needed};
use super::{github, gitlab, kubernetes, parallel, slurm};
use crate::plan::Plan;

/// What distributes the shards.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scheduler {
    /// A job array.
    Slurm,
    /// An Indexed Job.
    Kubernetes,
    /// GitHub Actions, with a matrix.
    Github,
    /// GitLab CI, with `parallel`.
    Gitlab,
    /// GNU parallel.
    Parallel,
    /// CircleCI, which numbers its jobs and needs no definition.
    Circleci,
    /// Buildkite, which numbers its jobs and needs no definition.
    Buildkite,
}

impl Scheduler {
    /// The shard of the job that this process runs in.
    pub fn shard(self, plan: &Plan) -> Result<usize> {
        let numbering = self.numbering();
        let shard = numbering.shard(plan)?;
        if let Some(variable) = numbering.count_variable {
            expect_enough_jobs(variable, plan)?;
        }
        Self::expect_definition_fits(plan)?;
        Ok(shard)
    }

    /// Fails if this process runs in a job of a definition that has too few jobs for the plan.
    pub fn expect_definition_fits(plan: &Plan) -> Result<()> {
        expect_enough_jobs(JOBS, plan)
    }

    /// The job definition that runs `job` for each shard. Those that are submitted and not
    /// committed leave out the empty shards at the end.
    pub fn definition(self, plan: &Plan, job: &Job) -> Result<String> {
        let definition = Definition::new(plan, job)?;
        match self {
            Self::Slurm => slurm::write(&definition),
            Self::Kubernetes => Ok(kubernetes::write(&definition)),
            Self::Github => github::write(&definition),
            Self::Gitlab => gitlab::write(&definition),
            Self::Parallel => Ok(parallel::write(&definition)),
            Self::Circleci | Self::Buildkite => Err(Error::usage(format!(
                "this scheduler needs no definition: set `parallelism: {}`, \
                 and give its name to {} or {}",
                definition.shards,
                Term::TakeShard,
                Term::Shard
            ))),
        }
    }

    fn numbering(self) -> Numbering {
        match self {
            // Submitting part of an array again changes its count and its minimum, so neither is
            // looked at.
            Self::Slurm => Numbering::from_zero("SLURM_ARRAY_TASK_ID"),
            Self::Kubernetes => Numbering::from_zero("JOB_COMPLETION_INDEX"),
            Self::Github | Self::Parallel => Numbering::from_zero(SHARD),
            Self::Gitlab => Numbering {
                variable: "CI_NODE_INDEX",
                first: 1,
                count_variable: Some("CI_NODE_TOTAL"),
            },
            Self::Circleci => Numbering {
                variable: "CIRCLE_NODE_INDEX",
                first: 0,
                count_variable: Some("CIRCLE_NODE_TOTAL"),
            },
            Self::Buildkite => Numbering {
                variable: "BUILDKITE_PARALLEL_JOB",
                first: 0,
                count_variable: Some("BUILDKITE_PARALLEL_JOB_COUNT"),
            },
        }
    }
}

/// How a scheduler tells a job which one it is.
struct Numbering {
    /// The environment variable with the job's number.
    variable: &'static str,
    /// The number of the first job.
    first: usize,
    /// The environment variable with the count of jobs.
    count_variable: Option<&'static str>,
}

impl Numbering {
    fn from_zero(variable: &'static str) -> Self {
        Self {
            variable,
            first: 0,
            count_variable: None,
        }
    }

    fn shard(&self, plan: &Plan) -> Result<usize> {
        let Self {
            variable, first, ..
        } = *self;
        let Ok(value) = std::env::var(variable) else {
            return Err(Error::usage(format!(
                "{variable} is not set, so this is no parallel job of that scheduler"
            )));
        };

        let last = first + plan.shards - 1;
        match value.trim().parse::<usize>() {
            Ok(number) if (first..=last).contains(&number) => Ok(number - first),
            _ => Err(Error::usage(format!(
                "{variable} is `{}`, and the plan's shards are {first} to {last}",
                printable(&value)
            ))),
        }
    }
}

/// Holds the count of jobs in `variable`, if it is set, against the plan. With too few jobs, each
/// would pass, and nothing would tell of the shards that none ran.
fn expect_enough_jobs(variable: &str, plan: &Plan) -> Result<()> {
    let value = std::env::var(variable).unwrap_or_default();
    if value.is_empty() {
        return Ok(());
    }
    let Ok(jobs) = value.trim().parse::<usize>() else {
        return Err(Error::usage(format!(
            "{variable} is `{}`, which is no count of jobs",
            printable(&value)
        )));
    };

    let needed = jobs_needed(plan);
    if jobs < needed {
        return Err(Error::usage(format!(
            "{variable} is {jobs}, and the plan needs {}; some tests would never run. \
             Start a job for each shard, or make fewer shards",
            counted(needed, "job")
        )));
    }
    Ok(())
}
