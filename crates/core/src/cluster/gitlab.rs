//! A job for GitLab CI, to include or to trigger as a child pipeline.

use ctsel_base::error::Result;

use super::job::{Definition, SHARD, expect_at_most};
use super::quote;

const MOST_JOBS: usize = 200;

pub(super) fn write(definition: &Definition) -> Result<String> {
    let Definition {
        job, span, digest, ..
    } = definition;
    expect_at_most(*span, MOST_JOBS, "GitLab's `parallel`", "make fewer shards")?;

    let image = match &job.image {
        Some(image) => format!("  image: {}\n", quote::yaml(image)),
        None => String::new(),
    };
    // GitLab numbers only parallel jobs.
    let numbering = if *span > 1 {
        format!("parallel: {span}")
    } else {
        "variables:\n    CI_NODE_INDEX: \"1\"".into()
    };
    let script = quote::yaml(&definition.script);

    Ok(format!(
        "# ctsel plan {digest}
ctsel-shards:
{image}  {numbering}
  script:
    - export {SHARD}=$((CI_NODE_INDEX - 1))
    - {script}
"
    ))
}
