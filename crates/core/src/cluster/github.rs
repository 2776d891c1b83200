//! A workflow for GitHub Actions. The matrix holds only numbers, and the plan travels as an artifact.

use ctsel_base::error::Result;

use super::{Definition, SHARD, expect_at_most, yaml};

pub(super) fn write(
    Definition {
        shards,
        digest,
        script,
        ..
    }: &Definition,
) -> Result<String> {
    expect_at_most(shards.len(), 256, "a GitHub matrix", "make fewer shards")?;
    let script = yaml(script);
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
