//! A job for GitLab CI, to include or to trigger as a child pipeline.

use ctsel_base::error::Result;

use super::{Definition, SHARD, expect_at_most, yaml};

pub(super) fn write(definition: &Definition) -> Result<String> {
    let (jobs, digest) = (definition.span(), &definition.digest);
    expect_at_most(jobs, 200, "GitLab's `parallel`", "make fewer shards")?;
    // GitLab numbers only parallel jobs.
    let numbering = if jobs > 1 {
        format!("parallel: {jobs}")
    } else {
        "variables:\n    CI_NODE_INDEX: \"1\"".into()
    };
    let image = definition
        .job
        .image
        .as_ref()
        .map(|image| format!("  image: {}\n", yaml(image)))
        .unwrap_or_default();
    Ok(format!(
        "# ctsel plan {digest}\nctsel-shards:\n{image}  {numbering}\n  script:\n    - export {SHARD}=$((CI_NODE_INDEX - 1))\n    - {}\n",
        yaml(&definition.script)
    ))
}
