//! A job for GitLab CI, to include or to trigger as a child pipeline.
//!
//! A job gets the artifacts of earlier stages by itself. Those of a parent pipeline take `needs`,
//! which fails in any other pipeline and which no rule can add. So there are two jobs, and rules
//! that start one of them. Without rules, a job would be left out of merge request pipelines.

use ctsel_base::error::Result;

use super::job::{Definition, JOBS, SHARD, expect_at_most};
use super::quote;

const MOST_JOBS: usize = 200;

/// Whether the pipeline is a child whose plan is in its parent.
const PLAN_IS_IN_PARENT: &str =
    r#"$CI_PIPELINE_SOURCE == "parent_pipeline" && $PARENT_PIPELINE_ID"#;

pub(super) fn write(definition: &Definition) -> Result<String> {
    let Definition { job, shards, .. } = definition;
    expect_at_most(
        *shards,
        MOST_JOBS,
        "GitLab's `parallel`",
        "make fewer shards",
    )?;

    let image = match &job.image {
        Some(image) => format!("  image: {}\n", quote::yaml(image)),
        None => String::new(),
    };
    // GitLab numbers only parallel jobs.
    let numbering = if *shards > 1 {
        format!("parallel: {shards}")
    } else {
        "variables:\n    CI_NODE_INDEX: \"1\"".into()
    };
    let script = quote::yaml(&definition.script);

    Ok(format!(
        "# Runs in every pipeline, a merge request's too. The plan is an artifact of an earlier stage.
ctsel-shards:
{image}  {numbering}
  rules:
    - if: {PLAN_IS_IN_PARENT}
      when: never
    - when: on_success
  script:
    - export {SHARD}=$((CI_NODE_INDEX - 1)) {JOBS}={shards}
    - {script}

# Runs instead in a child pipeline whose trigger sets PARENT_PIPELINE_ID to $CI_PIPELINE_ID.
ctsel-child-shards:
  extends: ctsel-shards
  rules:
    - if: {PLAN_IS_IN_PARENT}
  needs:
    - pipeline: $PARENT_PIPELINE_ID
      job: ctsel-plan
"
    ))
}
