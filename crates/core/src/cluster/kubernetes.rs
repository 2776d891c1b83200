//! An Indexed Job. Kubernetes allows as many indexes as a plan can have shards.

use itertools::Itertools;

use super::job::{Definition, SHARD};
use super::quote;

pub(super) fn write(definition: &Definition) -> String {
    let Definition {
        job, span, digest, ..
    } = definition;
    let image = quote::yaml(job.image.as_deref().unwrap_or("tests"));
    let command = job.command.iter().map(|word| argument(word)).join(", ");

    format!(
        "apiVersion: batch/v1
kind: Job
metadata:
  name: ctsel-{digest}
spec:
  completionMode: Indexed
  completions: {span}
  parallelism: {span}
  backoffLimitPerIndex: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: tests
          image: {image}
          command: [{command}]
          env:
            - name: {SHARD}
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
"
    )
}

/// One word of a container's command. Kubernetes expands `$(NAME)`, and turns `$$` into `$`.
fn argument(word: &str) -> String {
    if word.contains("$(") || word.contains("$$") {
        quote::yaml(&word.replace('$', "$$"))
    } else {
        quote::yaml(word)
    }
}
