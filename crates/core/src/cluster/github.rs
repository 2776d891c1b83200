//! A workflow for GitHub Actions. The matrix holds only numbers, and the plan travels as an
//! artifact.

use ctsel_base::error::Result;

use super::job::{Definition, SHARD, expect_at_most};
use super::quote;

const MOST_JOBS: usize = 256;

pub(super) fn write(definition: &Definition) -> Result<String> {
    let Definition { shards, digest, .. } = definition;
    expect_at_most(
        shards.len(),
        MOST_JOBS,
        "a GitHub matrix",
        "make fewer shards",
    )?;

    let script = quote::yaml(&definition.script);
    Ok(format!(
        "# ctsel plan {digest}
name: Test shards
on: workflow_call
jobs:
  shards:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: {shards:?}
    env:
      {SHARD}: ${{{{ matrix.shard }}}}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: ctsel-plan
      - shell: bash
        run: {script}
"
    ))
}
