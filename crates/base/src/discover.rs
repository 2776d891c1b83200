//! From the paths that a user gives to the files behind them, each with the test name that its place implies.

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use walkdir::{DirEntry, WalkDir};

use crate::error::{Error, IoContext, Result};
use crate::output::UNFINISHED_PREFIX;
use crate::text;

/// Names that tools give to every report, so that only the folder tells tests apart.
const FIXED_NAMES: &[&str] = &[
    "lcov.info",
    "lcov.dat",
    "coverage.dat",
    "coverage.info",
    "coverage.lcov",
    "coverage-final.json",
    "coverage.json",
    "coverage.xml",
    "cobertura.xml",
    "cobertura-coverage.xml",
    "coverage.cobertura.xml",
    "jacoco.xml",
    "cover.out",
    "coverage.out",
    ".coverage",
];
const SKIPPED: &[&str] = &[
    ".git",
    "lcov-report",
    ".DS_Store",
    "Thumbs.db",
    ".gitignore",
    ".gitkeep",
];

/// One file to read.
#[derive(Debug, Clone)]
pub struct InputFile {
    pub path: PathBuf,
    /// The name of the test, unless the content names one.
    pub test: String,
    pub size: u64,
    /// Whether it was found in a folder, where unrelated files may lie too.
    pub in_folder: bool,
    /// Whether all its hits belong to `test`, whatever names it holds.
    pub is_one_test: bool,
}

impl InputFile {
    /// The extension in lower case, less that of any compression.
    pub fn extension(&self) -> String {
        let name = name_of(&self.path).to_lowercase();
        uncompressed(&name)
            .rsplit_once('.')
            .map(|(_, extension)| extension.to_owned())
            .unwrap_or_default()
    }
}

/// Every file in or below `paths`, sorted, except an `unwanted` one that merely lies in a folder.
pub fn discover(paths: &[PathBuf], unwanted: &[PathBuf]) -> Result<Vec<InputFile>> {
    let unwanted: Vec<PathBuf> = unwanted
        .iter()
        .filter_map(|path| fs::canonicalize(path).ok())
        .collect();
    let is_unwanted = |path: &Path| {
        let mut namesakes = unwanted
            .iter()
            .filter(|other| other.file_name() == path.file_name());
        namesakes.any(|other| fs::canonicalize(path).is_ok_and(|real| real == *other))
    };
    let mut files = Vec::new();
    for given in paths {
        let metadata = fs::metadata(given).in_file(given)?;
        if !metadata.is_dir() {
            let test = test_name(given, given.parent().unwrap_or(given));
            files.push(InputFile {
                path: given.clone(),
                test,
                size: metadata.len(),
                in_folder: false,
                is_one_test: false,
            });
            continue;
        }
        let before = files.len();
        for entry in WalkDir::new(given)
            .follow_links(true)
            .into_iter()
            .filter_entry(is_wanted)
        {
            let entry = entry.map_err(|error| walk_error(given, error))?;
            if entry.file_type().is_file() && !is_unwanted(entry.path()) {
                let size = entry
                    .metadata()
                    .map_err(|error| walk_error(given, error))?
                    .len();
                let test = test_name(entry.path(), given);
                files.push(InputFile {
                    path: entry.into_path(),
                    test,
                    size,
                    in_folder: true,
                    is_one_test: false,
                });
            }
        }
        if files.len() == before {
            return Err(Error::input(
                given,
                "the folder holds no files",
                "check the path, and that the tests wrote there",
            ));
        }
    }
    files.sort_by(|a, b| (a.path.as_os_str(), &a.test).cmp(&(b.path.as_os_str(), &b.test)));
    files.dedup_by(|a, b| a.path == b.path);
    Ok(files)
}

fn is_wanted(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    entry.depth() == 0
        || !(SKIPPED.contains(&&*name)
            || name.starts_with(UNFINISHED_PREFIX)
            || name.starts_with("._"))
}

fn walk_error(folder: &Path, error: walkdir::Error) -> Error {
    let path = error.path().unwrap_or(folder).to_owned();
    match error.into_io_error() {
        Some(cause) => Error::Io { path, cause },
        None => Error::input(
            &path,
            "this link leads back to a folder above it",
            "remove the link",
        ),
    }
}

fn name_of(path: &Path) -> String {
    text::from_bytes(path.file_name().unwrap_or_default().as_encoded_bytes())
}

fn uncompressed(name: &str) -> &str {
    match name.rsplit_once('.') {
        Some((rest, last))
            if ["gz", "zst"]
                .iter()
                .any(|known| last.eq_ignore_ascii_case(known)) =>
        {
            rest
        }
        _ => name,
    }
}

fn test_name(path: &Path, folder: &Path) -> String {
    let below = path
        .strip_prefix(folder)
        .unwrap_or(path)
        .parent()
        .unwrap_or(Path::new(""));
    let folders = below
        .iter()
        .map(|part| text::from_bytes(part.as_encoded_bytes()))
        .join("/");
    let full_name = name_of(path);
    let name = uncompressed(&full_name);
    let stem = name
        .rsplit_once('.')
        .map(|(stem, _)| stem)
        .filter(|stem| !stem.is_empty())
        .unwrap_or(name);
    match (
        FIXED_NAMES
            .iter()
            .any(|fixed| fixed.eq_ignore_ascii_case(name)),
        folders.is_empty(),
    ) {
        (true, false) => folders,
        (true, true) if folder.file_name().is_some() => name_of(folder),
        (_, true) => stem.to_owned(),
        (false, false) => format!("{folders}/{stem}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_names_a_test() {
        for (path, name) in [
            ("cov/a.b.info", "a.b"),
            ("cov/unit/a.info.zst", "unit/a"),
            ("cov/unit/a/lcov.info", "unit/a"),
            ("cov/lcov.info", "cov"),
            ("cov/plain", "plain"),
        ] {
            assert_eq!(test_name(Path::new(path), Path::new("cov")), name);
        }
    }
}
