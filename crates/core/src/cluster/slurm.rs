//! A batch script for `sbatch`.

use ctsel_base::error::Result;
use itertools::Itertools;

use super::{Definition, SHARD, expect_at_most};

pub(super) fn write(definition: &Definition) -> Result<String> {
    let Definition {
        job,
        shards,
        digest,
        script,
    } = definition;
    let advice = "make fewer shards, or give your cluster's limit with --max-array-size";
    expect_at_most(
        definition.span(),
        job.max_array_size.unwrap_or(1001),
        "a Slurm array",
        advice,
    )?;
    let ranges = shards
        .chunk_by(|a, b| a + 1 == *b)
        .map(|run| [run[0], run[run.len() - 1]].iter().dedup().join("-"))
        .join(",");
    Ok(format!(
        "#!/bin/sh\n#SBATCH --job-name=ctsel-{digest}\n#SBATCH --array={ranges}\nexport {SHARD}=\"$SLURM_ARRAY_TASK_ID\"\nexec {script}\n"
    ))
}
