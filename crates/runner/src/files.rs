//! Finds, reads and removes the files that runners leave.

use std::fs::DirEntry;
use std::path::{Path, PathBuf};

use ctsel_base::error::{IoContext, Result};
use ctsel_base::json;
use serde::de::DeserializeOwned;
use walkdir::WalkDir;

/// The regular files in and below a folder, sorted. A folder that nothing wrote to may be absent.
pub(crate) fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    walk(folder, |entry| entry.file_type().is_file())
}

/// The files and links with this extension in and below a folder, sorted.
pub(crate) fn files_with_extension(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    walk(folder, |entry| {
        !entry.file_type().is_dir() && entry.path().extension() == Some(extension.as_ref())
    })
}

fn walk(folder: &Path, is_wanted: impl Fn(&walkdir::DirEntry) -> bool) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    if !folder.exists() {
        return Ok(paths);
    }
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let entry = entry.map_err(std::io::Error::from).in_file(folder)?;
        if is_wanted(&entry) {
            paths.push(entry.into_path());
        }
    }
    Ok(paths)
}

/// What can be read of the entries directly in a folder, which may be absent.
pub(crate) fn children_of(folder: &Path) -> Vec<DirEntry> {
    match std::fs::read_dir(folder) {
        Ok(entries) => entries.flatten().collect(),
        Err(_) => Vec::new(),
    }
}

/// A path without links, even if its end is not there.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    match (path.canonicalize(), path.parent(), path.file_name()) {
        (Ok(real), ..) => real,
        (_, Some(folder), Some(name)) => real_path(folder).join(name),
        _ => path.to_owned(),
    }
}

/// Whether a file exists and holds anything.
pub(crate) fn has_content(file: &Path) -> bool {
    file.metadata().is_ok_and(|metadata| metadata.len() > 0)
}

/// Reads a JSON file as `what`, such as "list of tests".
pub(crate) fn read_json<T: DeserializeOwned>(file: &Path, what: &str) -> Result<T> {
    let bytes = std::fs::read(file).in_file(file)?;
    json::parse(file, what, &bytes)
}

/// Removes a file or a folder to free the disk early. The scratch folder goes in the end anyway, so
/// a failure does not matter.
pub(crate) fn discard(path: &Path) {
    if std::fs::remove_file(path).is_err() {
        let _ = std::fs::remove_dir_all(path);
    }
}
