//! A batch script for `sbatch`.

use ctsel_base::error::Result;
use ctsel_base::term::Term;
use itertools::Itertools;

use super::job::{Definition, SHARD, expect_at_most};

/// Slurm's default for `MaxArraySize`.
const DEFAULT_ARRAY_SIZE: usize = 1001;

pub(super) fn write(definition: &Definition) -> Result<String> {
    let Definition { digest, script, .. } = definition;
    let limit = definition.job.max_array_size.unwrap_or(DEFAULT_ARRAY_SIZE);
    let advice = format!(
        "make fewer shards, or give your cluster's limit with {}",
        Term::MaxArraySize
    );
    expect_at_most(definition.span, limit, "a Slurm array", &advice)?;

    let ranges = as_ranges(&definition.shards);
    Ok(format!(
        r#"#!/bin/sh
#SBATCH --job-name=ctsel-{digest}
#SBATCH --array={ranges}
export {SHARD}="$SLURM_ARRAY_TASK_ID"
exec {script}
"#
    ))
}

/// Rising numbers in the form `0-2,5`.
fn as_ranges(numbers: &[usize]) -> String {
    let consecutive = numbers.chunk_by(|number, next| number + 1 == *next);
    let mut ranges = consecutive.map(|range| match range {
        [first, .., last] => format!("{first}-{last}"),
        _ => range[0].to_string(),
    });
    ranges.join(",")
}
