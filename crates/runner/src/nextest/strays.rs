//! The profiles that a program writes in its working folder when its environment was cleared.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use cargo_metadata::Metadata;
use ctsel_base::error::{IoContext, Result};

use super::profiles::is_profile;
use crate::files::{children_of, discard};
use crate::watch::Seen;

fn is_stray(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default();
    is_profile(file) && name.as_encoded_bytes().starts_with(b"default_")
}

/// Moves those that a test was seen to write to its folder of profiles. Tells whether all were still there.
pub(super) fn gather(seen: &Seen, folder: &Path) -> Result<bool> {
    let mut are_all_found = true;
    for file in seen.written.iter().filter(|file| is_stray(file)) {
        std::fs::create_dir_all(folder).in_file(folder)?;
        let name = file.file_name().unwrap_or_default();
        are_all_found &= std::fs::copy(file, folder.join(name)).is_ok();
        discard(file);
    }
    Ok(are_all_found)
}

/// Those in the folders in which tests start, whoever wrote them.
pub(super) fn in_packages(workspace: &Metadata) -> BTreeSet<PathBuf> {
    let members = workspace.packages.iter();
    let folders = members.filter_map(|member| member.manifest_path.parent());
    let entries = folders.flat_map(|folder| children_of(folder.as_std_path()));
    let files = entries.map(|entry| entry.path());
    files.filter(|file| is_stray(file)).collect()
}
