//! From the paths that a user gives to the files behind them, each with the test name that its
//! place implies.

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

/// Files and folders that are never input.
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
    /// Where it is.
    pub path: PathBuf,
    /// The name of the test, unless the content names one.
    pub test: String,
    /// Its bytes, as stored.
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
        match uncompressed(&name).rsplit_once('.') {
            Some((_, extension)) => extension.to_owned(),
            None => String::new(),
        }
    }
}

/// Every file in or below `paths`, sorted, except an `unwanted` one that merely lies in a folder.
pub fn discover(paths: &[PathBuf], unwanted: &[PathBuf]) -> Result<Vec<InputFile>> {
    let unwanted: Vec<PathBuf> = unwanted
        .iter()
        .filter_map(|path| fs::canonicalize(path).ok())
        .collect();

    let mut files = Vec::new();
    for given in paths {
        let metadata = fs::metadata(given).in_file(given)?;
        if metadata.is_dir() {
            files.extend(files_below(given, &unwanted)?);
        } else {
            files.push(InputFile {
                path: given.clone(),
                test: test_name(given, given.parent().unwrap_or(given)),
                size: metadata.len(),
                in_folder: false,
                is_one_test: false,
            });
        }
    }

    files.sort_by(|a, b| (a.path.as_os_str(), &a.test).cmp(&(b.path.as_os_str(), &b.test)));
    files.dedup_by(|a, b| a.path == b.path);
    Ok(files)
}

/// The files in and below a folder, which must hold some.
fn files_below(folder: &Path, unwanted: &[PathBuf]) -> Result<Vec<InputFile>> {
    let mut files = Vec::new();
    let walk = WalkDir::new(folder).follow_links(true).into_iter();
    for entry in walk.filter_entry(|entry| !is_clutter(entry)) {
        let entry = entry.map_err(|error| walk_error(folder, error))?;
        if !entry.file_type().is_file() || is_among(entry.path(), unwanted) {
            continue;
        }

        let metadata = entry
            .metadata()
            .map_err(|error| walk_error(folder, error))?;
        files.push(InputFile {
            test: test_name(entry.path(), folder),
            path: entry.into_path(),
            size: metadata.len(),
            in_folder: true,
            is_one_test: false,
        });
    }

    if files.is_empty() {
        return Err(Error::input(
            folder,
            "the folder holds no files",
            "check the path, and that the tests wrote there",
        ));
    }
    Ok(files)
}

/// Whether `path` leads to one of these canonical paths.
fn is_among(path: &Path, canonical: &[PathBuf]) -> bool {
    // The names are compared first, to spare most files a call to the system.
    canonical.iter().any(|other| {
        other.file_name() == path.file_name()
            && fs::canonicalize(path).is_ok_and(|real| real == *other)
    })
}

/// Whether an entry is something that tools leave lying about. The folder that was given is not.
fn is_clutter(entry: &DirEntry) -> bool {
    if entry.depth() == 0 {
        return false;
    }
    let name = entry.file_name().to_string_lossy();
    SKIPPED.contains(&&*name) || name.starts_with(UNFINISHED_PREFIX) || name.starts_with("._")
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

/// A file's name without the extension of its compression.
fn uncompressed(name: &str) -> &str {
    if let Some((rest, extension)) = name.rsplit_once('.')
        && (extension.eq_ignore_ascii_case("gz") || extension.eq_ignore_ascii_case("zst"))
    {
        return rest;
    }
    name
}

/// A file's name without its extension. A dot at the start begins no extension.
fn stem(name: &str) -> &str {
    match name.rsplit_once('.') {
        Some((stem, _)) if !stem.is_empty() => stem,
        _ => name,
    }
}

/// The test that a file's place names: its path below `folder`, less the extension. A name that
/// tools give to every report is left out.
fn test_name(path: &Path, folder: &Path) -> String {
    let below = path.strip_prefix(folder).unwrap_or(path);
    let between = below.parent().unwrap_or(Path::new(""));
    let folders = between
        .iter()
        .map(|part| text::from_bytes(part.as_encoded_bytes()))
        .join("/");

    let full_name = name_of(path);
    let name = uncompressed(&full_name);
    let is_fixed = FIXED_NAMES
        .iter()
        .any(|fixed| fixed.eq_ignore_ascii_case(name));

    if is_fixed && !folders.is_empty() {
        folders
    } else if is_fixed && folder.file_name().is_some() {
        name_of(folder)
    } else if folders.is_empty() {
        stem(name).to_owned()
    } else {
        format!("{folders}/{}", stem(name))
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
