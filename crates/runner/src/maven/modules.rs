//! The modules of a Maven project, and the sources in them.

use std::path::{Path, PathBuf};

use ctsel_base::error::Result;
use itertools::Itertools;
use walkdir::{DirEntry, WalkDir};

use crate::files::{children_of, files_in};
use crate::project::Project;

/// No module is looked for in folders with these names.
const SKIPPED_FOLDERS: &[&str] = &["src", "target", "node_modules", ".git"];
/// The folder of each language's sources, and the ending of its files.
const LANGUAGES: [(&str, &str); 4] = [
    ("java", "java"),
    ("kotlin", "kt"),
    ("groovy", "groovy"),
    ("scala", "scala"),
];
/// How many parts of a package's name a pattern keeps, so that there are few patterns.
const PATTERN_DEPTH: usize = 3;

/// The folders with a `pom.xml`.
pub(super) fn modules(project: &Project) -> Vec<PathBuf> {
    let walk = WalkDir::new(&project.folder).into_iter();
    let mut modules = Vec::new();
    for entry in walk.filter_entry(|entry| !is_skipped(entry)).flatten() {
        if entry.file_name() == "pom.xml"
            && let Some(folder) = entry.path().parent()
        {
            modules.push(folder.to_owned());
        }
    }
    modules
}

fn is_skipped(entry: &DirEntry) -> bool {
    entry.depth() > 0
        && SKIPPED_FOLDERS
            .iter()
            .any(|name| entry.file_name() == *name)
}

/// The source file of a test class, which may be a nested one.
pub(super) fn test_source(modules: &[PathBuf], class: &str) -> Option<PathBuf> {
    let outermost = class.split('$').next().unwrap_or_default();
    let path = outermost.replace('.', "/");
    let sources = LANGUAGES.map(|(folder, ending)| format!("src/test/{folder}/{path}.{ending}"));
    let places = modules.iter().cartesian_product(&sources);
    let mut candidates = places.map(|(module, source)| module.join(source));
    candidates.find(|file| file.is_file())
}

/// JaCoCo's patterns for the project's own classes. Maven runs under the agent too, and should not
/// be slowed.
pub(super) fn own_class_patterns(modules: &[PathBuf]) -> Result<String> {
    let mut patterns = Vec::new();
    for module in modules {
        for language in children_of(&module.join("src/main")) {
            if language.file_name() == "resources" {
                continue;
            }
            let sources = language.path();
            for file in files_in(&sources)? {
                patterns.push(pattern_for(file.strip_prefix(&sources).unwrap_or(&file)));
            }
        }
    }

    if patterns.is_empty() {
        return Ok("*".into());
    }
    Ok(patterns.iter().unique().join(":"))
}

/// The start of a source file's package, or its class if it is in no package, and then a star.
fn pattern_for(file: &Path) -> String {
    let class = file.with_extension("");
    let package_depth = class.iter().count().saturating_sub(1);
    let parts = class.iter().take(package_depth.clamp(1, PATTERN_DEPTH));
    parts.map(|part| part.to_string_lossy()).join(".") + "*"
}
