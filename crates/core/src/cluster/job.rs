//! A job, and what every scheduler's definition of it is written from.

use std::path::PathBuf;

use ctsel_base::error::{Error, Result};
use ctsel_base::term::Term;
use ctsel_base::text::grouped;
use itertools::Itertools;

use super::quote;
use crate::plan::Plan;

/// Every job definition sets this variable to the shard's number.
pub(super) const SHARD: &str = "CTSEL_SHARD";
/// And this one to the count of its jobs, so that they can refuse a plan that needs more.
pub(super) const JOBS: &str = "CTSEL_JOBS";

/// What to run once for each shard.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Job {
    /// The program and its arguments.
    pub command: Vec<String>,
    /// The container image, for Kubernetes and GitLab.
    pub image: Option<String>,
    /// Slurm's `MaxArraySize`, if it is not the default of 1001.
    pub max_array_size: Option<usize>,
    /// Where the command expects the plan, if not at `plan.json`. GitHub's jobs fetch it to there.
    pub plan_file: Option<PathBuf>,
}

/// A job, and what the plan says about it.
pub(super) struct Definition<'a> {
    pub job: &'a Job,
    /// The count of the plan's shards. A definition that is committed has a job for each, since
    /// later plans may fill those that this one leaves empty.
    pub shards: usize,
    /// The count of jobs that this very plan needs.
    pub span: usize,
    /// The plan's digest.
    pub digest: String,
    /// The command for a POSIX shell.
    pub script: String,
}

impl<'a> Definition<'a> {
    pub fn new(plan: &Plan, job: &'a Job) -> Result<Self> {
        let has_nul = job.command.iter().any(|word| word.contains('\0'));
        if job.command.is_empty() || has_nul {
            let message = format!("give the command for each shard {}", Term::InJobCommand);
            return Err(Error::usage(message));
        }

        Ok(Self {
            job,
            shards: plan.shards,
            span: jobs_needed(plan),
            digest: plan.digest(),
            script: job.command.iter().map(|word| quote::shell(word)).join(" "),
        })
    }
}

/// How many jobs, numbered from the start, reach the last shard that has tests.
pub(super) fn jobs_needed(plan: &Plan) -> usize {
    plan.busy_shards().last().map_or(1, |last| last + 1)
}

/// Refuses more jobs than a scheduler takes.
pub(super) fn expect_at_most(
    jobs: usize,
    limit: usize,
    scheduler: &str,
    advice: &str,
) -> Result<()> {
    if jobs <= limit {
        return Ok(());
    }
    Err(Error::usage(format!(
        "{scheduler} takes {} jobs at most, and the plan needs {}; {advice}",
        grouped(limit as u64),
        grouped(jobs as u64)
    )))
}
