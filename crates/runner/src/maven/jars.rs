//! Finds libraries in the user's Maven repository, or the system's.

use std::path::{Path, PathBuf};

use ctsel_base::error::Result;
use ctsel_base::process;

use crate::files::children_of;
use crate::project::Project;

const INSTALL_ASM: &str = "run `mvn dependency:get -Dartifact=org.ow2.asm:asm:9.8`";
const INSTALL_JACOCO: &str = "run `mvn dependency:get \
    -Dartifact=org.jacoco:org.jacoco.agent:0.8.13`, and the same for \
    org.jacoco:org.jacoco.core:0.8.13";

// Each artifact is given as its folder in a repository.
const ASM: &str = "org/ow2/asm/asm";
const ASM_ANALYSIS: &str = "org/ow2/asm/asm-analysis";
const JACOCO: &[&str] = &[
    "org/jacoco/org.jacoco.agent",
    "org/jacoco/org.jacoco.core",
    ASM,
    "org/ow2/asm/asm-commons",
    "org/ow2/asm/asm-tree",
];

/// The library with which ctsel's agents rewrite classes.
pub(super) fn asm(project: &Project) -> Result<PathBuf> {
    let jar = find(project, &[ASM]).and_then(|mut jars| jars.pop());
    jar.ok_or_else(|| process::missing("ASM", INSTALL_ASM))
}

/// The jars of JaCoCo and what it needs.
pub(super) fn jacoco(project: &Project) -> Result<Vec<PathBuf>> {
    let mut jars =
        find(project, JACOCO).ok_or_else(|| process::missing("JaCoCo", INSTALL_JACOCO))?;
    // Only older versions of ASM need this one.
    if let Some(analysis) = find(project, &[ASM_ANALYSIS]) {
        jars.extend(analysis);
    }
    Ok(jars)
}

/// The newest jar of each artifact, from the first repository that has them all.
fn find(project: &Project, artifacts: &[&str]) -> Option<Vec<PathBuf>> {
    repositories(project).iter().find_map(|repository| {
        let folders = artifacts.iter().map(|artifact| repository.join(artifact));
        folders.map(|folder| newest_jar(&folder)).collect()
    })
}

/// Those that the user's arguments name, then the user's own, then the system's.
fn repositories(project: &Project) -> Vec<PathBuf> {
    let mut repositories = Vec::new();
    for arg in &project.settings.args {
        if let Some(folder) = arg.strip_prefix("-Dmaven.repo.local=") {
            repositories.push(project.folder.join(folder));
        }
    }
    if let Some(home) = std::env::home_dir() {
        repositories.push(home.join(".m2/repository"));
    }
    repositories.push("/usr/share/maven-repo".into());
    repositories
}

/// One version of an artifact. Later versions are greater.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Release {
    numbers: Vec<u32>,
    jar: PathBuf,
}

/// The jar of the highest version in an artifact's folder.
fn newest_jar(artifact_folder: &Path) -> Option<PathBuf> {
    let artifact = artifact_folder.file_name()?.to_str()?;
    let versions = children_of(artifact_folder).into_iter();
    let releases = versions.filter_map(|version| release_in(&version.path(), artifact));
    Some(releases.max()?.jar)
}

/// The release in a folder that is named for its version, if its jar was downloaded.
fn release_in(folder: &Path, artifact: &str) -> Option<Release> {
    let version = folder.file_name()?.to_str()?;
    let jar = folder.join(format!("{artifact}-{version}.jar"));
    if !jar.is_file() {
        return None;
    }
    let numbers = version.split('.').map_while(|part| part.parse().ok());
    Some(Release {
        numbers: numbers.collect(),
        jar,
    })
}
