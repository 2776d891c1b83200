//! A shell script that starts GNU parallel.

use itertools::Itertools;

use super::{Definition, SHARD, quoted};

pub(super) fn write(
    Definition {
        shards,
        digest,
        script,
        ..
    }: &Definition,
) -> String {
    // In a variable, the command is safe from parallel's own `{}` and `:::`.
    format!(
        "#!/bin/sh\n# ctsel plan {digest}\nCTSEL_COMMAND={} parallel 'env {SHARD}={{}} sh -c \"$CTSEL_COMMAND\"' ::: {}\n",
        quoted(&format!("exec {script}")),
        shards.iter().join(" ")
    )
}
