//! An Indexed Job. Kubernetes allows as many indexes as a plan can have shards.
//!
//! A finished Job stays in the cluster, and one of the same name would not start. So the cluster
//! makes up the end of the name.

use itertools::Itertools;

use super::job::{Definition, JOBS, SHARD};
use super::quote;

pub(super) fn write(definition: &Definition) -> String {
    let Definition {
        job, span, digest, ..
    } = definition;
    let image = quote::yaml(job.image.as_deref().unwrap_or("tests"));
    let command = job.command.iter().map(|word| argument(word)).join(", ");

    format!(
        "# Start it with `kubectl create -f`.
apiVersion: batch/v1
kind: Job
metadata:
  generateName: ctsel-{digest}-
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
            - name: {JOBS}
              value: \"{span}\"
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
