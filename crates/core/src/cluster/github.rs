//! A reusable workflow for GitHub Actions.
//!
//! GitHub loads it only from a commit, so it holds nothing of the plan. The plan travels as an
//! artifact, and a first job makes the matrix from its count of shards.

use std::path::Path;

use ctsel_base::error::Result;

use super::job::{Definition, JOBS, SHARD, expect_at_most};
use super::quote;

const MOST_JOBS: usize = 256;

pub(super) fn write(definition: &Definition) -> Result<String> {
    let Definition { job, shards, .. } = definition;
    expect_at_most(*shards, MOST_JOBS, "a GitHub matrix", "make fewer shards")?;

    let plan = job.plan_file.as_deref().unwrap_or(Path::new("plan.json"));
    let download = download_step(plan);
    let count = quote::yaml(&format!(
        r#"jq -er '"shards=" + ([range(.shards)] | tojson)' < {} >> "$GITHUB_OUTPUT""#,
        quote::shell(&with_slashes(plan))
    ));
    let script = quote::yaml(&definition.script);

    Ok(format!(
        "# Runs each shard of the plan that the calling workflow uploads as the artifact `ctsel-plan`.
name: Test shards
on: workflow_call
jobs:
  count:
    runs-on: ubuntu-latest
    outputs:
      shards: ${{{{ steps.count.outputs.shards }}}}
    steps:
{download}
      - id: count
        shell: bash
        run: {count}
  shards:
    needs: count
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: ${{{{ fromJSON(needs.count.outputs.shards) }}}}
    env:
      {SHARD}: ${{{{ matrix.shard }}}}
      {JOBS}: ${{{{ strategy.job-total }}}}
    steps:
      - uses: actions/checkout@v4
{download}
      - shell: bash
        run: {script}
"
    ))
}

/// An artifact of one file has lost that file's folder, so the step names it.
fn download_step(plan: &Path) -> String {
    let mut step = "      - uses: actions/download-artifact@v4
        with:
          name: ctsel-plan"
        .to_owned();

    let folder = plan.parent().map(with_slashes).unwrap_or_default();
    if !folder.is_empty() {
        let as_text = folder.replace("${{", "${{ '${{' }}");
        step += &format!("\n          path: {}", quote::yaml(&as_text));
    }
    step
}

fn with_slashes(path: &Path) -> String {
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}
