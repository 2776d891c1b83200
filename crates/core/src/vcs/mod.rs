//! What version control knows: commits, and the edits between them.

pub(crate) mod diff;
pub mod git;

use std::path::Path;

use ctsel_base::error::Result;
use diff::FileChange;
use git::Git;

/// The changes from a commit to another, or to the working files.
pub(crate) fn between(git: &Git, from: &str, to: Option<&str>) -> Result<Vec<FileChange>> {
    let mut files = diff::parse(Path::new("git diff"), &git.diff(from, to)?)?;
    for file in &mut files {
        file.is_whole = true;
        for path in [&mut file.old, &mut file.new].into_iter().flatten() {
            *path = git.seen_from_root(path);
        }
    }
    Ok(files)
}
