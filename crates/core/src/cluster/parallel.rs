//! A shell script that starts GNU parallel.

use itertools::Itertools;

use super::job::{Definition, JOBS, SHARD};
use super::quote;

pub(super) fn write(definition: &Definition) -> String {
    let Definition { span, digest, .. } = definition;
    let command = quote::shell(&format!("exec {}", definition.script));
    let shards = (0..*span).join(" ");

    // The `parallel` of moreutils would run nothing, and exit with 0.
    // In a variable, the command is safe from parallel's own `{}` and `:::`.
    format!(
        r#"#!/bin/sh
# ctsel plan {digest}
case $(parallel --version 2>/dev/null </dev/null) in
*'GNU parallel'*) ;;
*)
    echo 'error: `parallel` is missing or is another program; put GNU parallel first on the PATH' >&2
    exit 2
    ;;
esac
export {JOBS}={span}
CTSEL_COMMAND={command} parallel 'env {SHARD}={{}} sh -c "$CTSEL_COMMAND"' ::: {shards}
"#
    )
}
