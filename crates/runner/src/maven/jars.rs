//! Finds libraries in the user's Maven repository, or the system's.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use ctsel_base::error::{Error, Result};
use ctsel_base::process;

use crate::Project;

pub(super) const ASM: (&str, &str) = ("org/ow2/asm", "asm");
const JACOCO: [(&str, &str); 5] = [
    ("org/jacoco", "org.jacoco.agent"),
    ("org/jacoco", "org.jacoco.core"),
    ASM,
    (ASM.0, "asm-commons"),
    (ASM.0, "asm-tree"),
];
const INSTALL_JACOCO: &str = "run `mvn dependency:get -Dartifact=org.jacoco:org.jacoco.agent:0.8.13`, and the same for \
                              org.jacoco:org.jacoco.core:0.8.13";

fn newest(repository: &Path, (group, artifact): (&str, &str)) -> Option<PathBuf> {
    let versions = std::fs::read_dir(repository.join(group).join(artifact))
        .ok()?
        .flatten()
        .map(|entry| entry.path());
    let jars = versions.filter_map(|folder| {
        let version = folder.file_name()?.to_str()?;
        let numbers: Vec<u32> = version
            .split('.')
            .map_while(|part| part.parse().ok())
            .collect();
        Some((numbers, folder.join(format!("{artifact}-{version}.jar"))))
            .filter(|(_, jar)| jar.is_file())
    });
    jars.max().map(|(_, jar)| jar)
}

/// The newest of each artifact, from the first repository that has them all.
pub(super) fn find(project: &Project, artifacts: &[(&str, &str)]) -> Option<Vec<PathBuf>> {
    let given = project
        .settings
        .args
        .iter()
        .filter_map(|arg| arg.strip_prefix("-Dmaven.repo.local="))
        .map(PathBuf::from);
    let mut repositories = given
        .chain(std::env::home_dir().map(|home| home.join(".m2/repository")))
        .chain(["/usr/share/maven-repo".into()]);
    repositories.find_map(|repository| {
        artifacts
            .iter()
            .map(|&artifact| newest(&repository, artifact))
            .collect()
    })
}

pub(super) fn jacoco_class_path(project: &Project) -> Result<OsString> {
    let jars = find(project, &JACOCO).ok_or_else(|| process::missing("JaCoCo", INSTALL_JACOCO))?;
    // Only older versions of ASM need this one.
    let more = find(project, &[(ASM.0, "asm-analysis")]).unwrap_or_default();
    std::env::join_paths(jars.into_iter().chain(more))
        .map_err(|cause| Error::usage(format!("the path of JaCoCo: {cause}")))
}
