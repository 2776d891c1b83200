//! A shell script that starts GNU parallel.

use itertools::Itertools;

use super::job::{Definition, SHARD};
use super::quote;

pub(super) fn write(definition: &Definition) -> String {
    let digest = &definition.digest;
    let command = quote::shell(&format!("exec {}", definition.script));
    let shards = definition.shards.iter().join(" ");

    // In a variable, the command is safe from parallel's own `{}` and `:::`.
    format!(
        r#"#!/bin/sh
# ctsel plan {digest}
CTSEL_COMMAND={command} parallel 'env {SHARD}={{}} sh -c "$CTSEL_COMMAND"' ::: {shards}
"#
    )
}
