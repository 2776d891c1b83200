//! Follows the links in a path, as the kernel is about to.

use std::path::{Component, Path, PathBuf};

use foldhash::HashSet;

/// The kernel's own limit.
const MOST_LINKS: usize = 40;

/// Where a path leads.
#[derive(Default)]
pub(super) struct Resolved {
    /// It need not exist.
    pub path: PathBuf,
    /// The links on the way.
    pub links: Vec<PathBuf>,
}

#[derive(Default)]
pub(super) struct Resolver {
    /// Paths that are known to be folders, and no links.
    folders: HashSet<std::ffi::OsString>,
}

impl Resolver {
    pub fn resolve(&mut self, absolute: &Path) -> Resolved {
        let mut resolved = Resolved::default();
        self.walk(absolute, &mut resolved);
        resolved
    }

    /// Something new is about to be put at this path.
    pub fn expect_new(&mut self, path: &Path) {
        if self.folders.contains(path.as_os_str()) {
            self.folders.clear();
        }
    }

    fn walk(&mut self, path: &Path, so_far: &mut Resolved) {
        for part in path.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => {
                    so_far.path.pop();
                }
                _ => {
                    so_far.path.push(part);
                    self.follow_last(so_far);
                }
            }
        }
    }

    fn follow_last(&mut self, so_far: &mut Resolved) {
        let path = &so_far.path;
        if self.folders.contains(path.as_os_str()) || so_far.links.len() >= MOST_LINKS {
            return;
        }
        let Ok(metadata) = path.symlink_metadata() else {
            return;
        };
        if metadata.is_dir() {
            self.folders.insert(path.clone().into());
        } else if metadata.is_symlink()
            && let Ok(target) = path.read_link()
        {
            so_far.links.push(path.clone());
            so_far.path.pop();
            self.walk(&target, so_far);
        }
    }
}
