//! An Indexed Job. Kubernetes allows as many indexes as a plan can have shards.

use itertools::Itertools;

use super::{Definition, SHARD, yaml};

pub(super) fn write(definition: &Definition) -> String {
    let (jobs, digest) = (definition.span(), &definition.digest);
    let image = yaml(definition.job.image.as_deref().unwrap_or("tests"));
    // Kubernetes expands `$(NAME)`, and turns `$$` into `$`.
    let command = definition
        .job
        .command
        .iter()
        .map(|word| {
            yaml(&if word.contains("$(") || word.contains("$$") {
                word.replace('$', "$$")
            } else {
                word.clone()
            })
        })
        .join(", ");
    format!(
        "apiVersion: batch/v1
kind: Job
metadata:
  name: ctsel-{digest}
spec:
  completionMode: Indexed
  completions: {jobs}
  parallelism: {jobs}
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
