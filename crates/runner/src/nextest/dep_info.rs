//! rustc's dep-info files, which list all that went into a crate.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

/// Captures the name of a Rust file that is included as data.
static INCLUDED_AS_DATA: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"include_(?:str|bytes)!\s*[(\[{][^;]*?([^/\\"]+\.rs)""#).expect("it is valid")
});

pub(super) struct DepInfo {
    /// They lead through no link.
    pub files: Vec<PathBuf>,
    /// The names of the variables that the crate reads as it is compiled.
    variables: Vec<String>,
}

impl DepInfo {
    /// `working_folder` is the compiler's.
    pub fn read(file: &Path, working_folder: &Path) -> Option<Self> {
        let text = std::fs::read_to_string(file).ok()?;
        let mut files = Vec::new();
        let mut variables = Vec::new();
        for line in text.lines() {
            if let Some(variable) = line.strip_prefix("# env-dep:") {
                variables.extend(variable.split('=').next().map(String::from));
            } else if let Some(name) = line.strip_suffix(':') {
                // Each file has a rule of its own, which needs nothing.
                let path = working_folder.join(name.replace("\\ ", " "));
                files.push(path.canonicalize().unwrap_or(path));
            }
        }
        Some(Self { files, variables })
    }

    pub fn reads_variable(&self, start: &str) -> bool {
        self.variables.iter().any(|name| name.starts_with(start))
    }

    /// The files that are compiled as code, and not also included as data.
    pub fn sources(&self) -> Vec<&PathBuf> {
        let mut sources: Vec<&PathBuf> = self.files.iter().collect();
        sources.retain(|file| file.extension().is_some_and(|it| it == "rs"));

        let mut data = Vec::new();
        for file in &sources {
            let text = std::fs::read(file).unwrap_or_default();
            for found in INCLUDED_AS_DATA.captures_iter(&text) {
                data.push(found[1].to_str_lossy().into_owned());
            }
        }
        sources.retain(|file| !data.iter().any(|name| file.ends_with(name)));
        sources
    }
}
