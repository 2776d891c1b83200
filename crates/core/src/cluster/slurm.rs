//! A batch script for `sbatch`.

use ctsel_base::error::Result;
use ctsel_base::term::Term;

use super::job::{Definition, JOBS, SHARD, expect_at_most};

/// Slurm's default for `MaxArraySize`.
const DEFAULT_ARRAY_SIZE: usize = 1001;

pub(super) fn write(definition: &Definition) -> Result<String> {
    let Definition {
        span,
        digest,
        script,
        ..
    } = definition;
    let limit = definition.job.max_array_size.unwrap_or(DEFAULT_ARRAY_SIZE);
    let advice = format!(
        "make fewer shards, or give your cluster's limit with {}",
        Term::MaxArraySize
    );
    expect_at_most(*span, limit, "a Slurm array", &advice)?;

    let last = span - 1;
    Ok(format!(
        r#"#!/bin/sh
#SBATCH --job-name=ctsel-{digest}
#SBATCH --array=0-{last}
export {SHARD}="$SLURM_ARRAY_TASK_ID" {JOBS}={span}
exec {script}
"#
    ))
}
