//! Which of the project's files git keeps, and so which are made by a build.

use std::collections::BTreeSet;

use bstr::{BString, ByteSlice};
use ctsel_base::process::{self, Call};

use crate::project::Project;

/// Outside a checkout, git neither tracks nor ignores any file. Paths are from the project's root.
pub(crate) struct Checkout {
    tracked: BTreeSet<BString>,
    /// Files, and folders with a closing slash.
    ignored: BTreeSet<BString>,
}

impl Checkout {
    pub fn of(project: &Project) -> Self {
        let ignored = ["--others", "--ignored", "--exclude-standard", "--directory"];
        Self {
            tracked: listed_by_git(project, &["--recurse-submodules"]),
            ignored: listed_by_git(project, &ignored),
        }
    }

    /// The tracked files in and below a folder. The root is the empty path.
    pub fn files_in(&self, folder: &[u8]) -> impl Iterator<Item = &BString> {
        let mut prefix = BString::from(folder);
        if !prefix.is_empty() {
            prefix.push(b'/');
        }
        let later = self.tracked.range(prefix.clone()..);
        later.take_while(move |file| file.starts_with(&prefix))
    }

    /// Whether git ignores a file. No change will name it, but one may name what it is made from.
    pub fn ignores(&self, file: &[u8]) -> bool {
        let mut folders = file.find_iter("/").map(|slash| &file[..=slash]);
        let is_ignored = |path: &[u8]| self.ignored.contains(path.as_bstr());
        is_ignored(file) || folders.any(is_ignored)
    }
}

fn listed_by_git(project: &Project, options: &[&str]) -> BTreeSet<BString> {
    let mut command = process::command(&["git", "ls-files", "-z"]);
    command.args(options).current_dir(&project.root);
    let listing = Call::new(&mut command, "install git").output("listing the project's files");
    let listing = listing.unwrap_or_default();
    let paths = listing.split_str("\0").filter(|path| !path.is_empty());
    paths.map(BString::from).collect()
}
