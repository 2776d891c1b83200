//! Makes source paths relative to the project's root, whichever checkout or machine they come from.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::{BString, ByteSlice};
use ctsel_base::path::{fold, is_absolute, tails};
use parking_lot::Mutex;

/// A file in one of these is somebody else's, even if the project has a file of the same name.
const FOREIGN: &[&str] = &[
    "/usr/include/",
    "/usr/lib/",
    "/usr/local/include/",
    "/usr/local/lib/",
    "/rustc/",
    "/.rustup/",
    "/registry/src/",
    "/git/checkouts/",
    "/pkg/mod/",
    "/node_modules/",
    "/site-packages/",
    "/dist-packages/",
    "/third_party/",
    "/vendor/",
    "/_deps/",
];

/// Turns the paths of an input into those of the index.
///
/// A path loses the longest known prefix: the root, the Go module, or one that the user gave. If it
/// has none and is absolute, it may lie in another checkout, and is looked for in this one.
#[derive(Debug, Clone, Default)]
pub struct Relocation {
    root: Option<PathBuf>,
    /// Folders, and what replaces them.
    prefixes: foldhash::HashMap<BString, BString>,
    /// The prefixes that the user gave.
    stripped: Vec<String>,
    /// The other checkouts that paths were found in. Clones share them.
    checkouts: Arc<Mutex<BTreeSet<String>>>,
}

/// A path of this machine, as an index spells it.
pub fn bytes_of(path: &Path) -> BString {
    fold(path.as_os_str().as_encoded_bytes())
}

impl Relocation {
    /// For the project at `root`, with further prefixes to strip.
    pub fn new(root: Option<&Path>, stripped: &[String]) -> Self {
        let mut relocation = Self {
            root: root.map(Path::to_owned),
            stripped: stripped.to_vec(),
            ..Self::default()
        };
        for prefix in stripped {
            relocation.replace(&fold(prefix.as_bytes()), b"");
        }

        if let Some(root) = root {
            let spellings = [std::path::absolute(root), root.canonicalize()];
            for spelling in spellings.into_iter().flatten() {
                relocation.replace(&bytes_of(&spelling), b"");
            }
            // Go names files by import path.
            if let Some(module) = go_module(root) {
                relocation.replace(&module, b"");
            }
        }
        relocation
    }

    /// The paths in an index were relocated when it was built, so only what the user strips applies again.
    pub fn for_indexes(&self) -> Option<Self> {
        if self.stripped.is_empty() {
            return None;
        }
        Some(Self::new(None, &self.stripped))
    }

    /// The other checkouts that paths were found in so far.
    pub fn checkouts(&self) -> BTreeSet<String> {
        self.checkouts.lock().clone()
    }

    /// Whether the project has this file.
    pub fn holds(&self, relative: &[u8]) -> bool {
        match (&self.root, relative.to_path()) {
            (Some(root), Ok(file)) => root.join(file).is_file(),
            _ => false,
        }
    }

    /// Says that paths in the folder `prefix` lie in the project's folder `with`.
    pub fn replace(&mut self, prefix: &[u8], with: &[u8]) {
        self.prefixes.insert(prefix.into(), with.into());
    }

    /// The index's path for one that an input names.
    pub fn apply(&self, raw: &[u8]) -> BString {
        let path = fold(raw);
        if let Some(replaced) = self.with_prefix_replaced(&path) {
            return replaced;
        }
        match self.in_other_checkout(&path) {
            Some(tail) => tail.into(),
            None => path,
        }
    }

    fn with_prefix_replaced(&self, path: &[u8]) -> Option<BString> {
        // The longest folder comes first. That of `/a.c` is `/`.
        for slash in memchr::memrchr_iter(b'/', path) {
            let folder = &path[..slash.max(1)];
            if let Some(replacement) = self.prefixes.get(folder.as_bstr()) {
                return Some(fold(&[b"./", &replacement[..], &path[slash..]].concat()));
            }
        }
        None
    }

    /// The longest end of an absolute path that is a file of this project.
    fn in_other_checkout<'a>(&self, path: &'a [u8]) -> Option<&'a [u8]> {
        let root = self.root.as_ref()?;
        if !is_absolute(path) {
            return None;
        }
        let tail = tails(path).skip(1).find(|tail| self.holds(tail))?;
        let checkout = &path[..path.len() - tail.len()];
        if FOREIGN.iter().any(|folder| checkout.contains_str(folder)) {
            return None;
        }

        // A file of this machine that lies outside the project is another file, unless it lies in
        // a copy of the project.
        let is_of_other_machine = path.to_path().is_ok_and(|path| !path.exists());
        if !is_of_other_machine && !shares_layout(root, checkout) {
            return None;
        }

        if let Ok(checkout) = checkout.to_str()
            && checkout.len() > 1
        {
            let checkout = checkout.trim_end_matches('/').to_owned();
            self.checkouts.lock().insert(checkout);
        }
        Some(tail)
    }
}

fn go_module(root: &Path) -> Option<Vec<u8>> {
    let go_mod = std::fs::read(root.join("go.mod")).ok()?;
    let module = go_mod
        .lines()
        .find_map(|line| line.strip_prefix(b"module ")?.fields().next())?;
    Some(module.to_vec())
}

/// Whether most of what stands at the top of `checkout` stands in `root` too.
fn shares_layout(root: &Path, checkout: &[u8]) -> bool {
    let Ok(Ok(entries)) = checkout.to_path().map(std::fs::read_dir) else {
        return false;
    };
    let mut shared = 0;
    let mut others = 0;
    for entry in entries.flatten() {
        if root.join(entry.file_name()).exists() {
            shared += 1;
        } else {
            others += 1;
        }
    }
    shared > others
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A folder with these files, and the relocation for its folder `project`.
    fn project(files: &[&str]) -> (tempfile::TempDir, Relocation) {
        let folder = tempfile::tempdir().unwrap();
        for file in files.iter().map(|file| folder.path().join(file)) {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "module example.com/m\n").unwrap();
        }
        let relocation = Relocation::new(Some(&folder.path().join("project")), &["/build/".into()]);
        (folder, relocation)
    }

    #[test]
    fn paths_of_other_machines_find_their_file() {
        let (_folder, relocation) = project(&["project/src/a.c", "project/a.c", "project/go.mod"]);
        for (raw, relocated) in [
            ("/ci/1/src/a.c", "src/a.c"),
            ("/src/a.c", "src/a.c"),
            ("D:\\work\\a.c", "a.c"),
            ("/build/new.c", "new.c"),
            ("example.com/m/new.go", "new.go"),
            ("/ci/1/vendor/src/a.c", "/ci/1/vendor/src/a.c"),
            ("/ci/1/new.c", "/ci/1/new.c"),
            ("lib/a.c", "lib/a.c"),
        ] {
            assert_eq!(relocation.apply(raw.as_bytes()), relocated);
        }
        assert_eq!(Vec::from_iter(relocation.checkouts()), ["/ci/1", "D:/work"]);
        let again = relocation.for_indexes().unwrap();
        assert_eq!(
            [b"/build/a.c", b"/ci/12/a.c"].map(|path| again.apply(path)),
            ["a.c", "/ci/12/a.c"]
        );
        assert!(Relocation::default().for_indexes().is_none());
    }

    #[test]
    fn a_file_of_this_machine_is_the_projects_only_in_a_copy_of_it() {
        let files = [
            "project/a.c",
            "project/b.c",
            "copy/a.c",
            "copy/b.c",
            "copy/log",
            "other/a.c",
            "other/x.c",
        ];
        let (folder, relocation) = project(&files);
        let copy = bytes_of(&folder.path().join("copy/a.c"));
        let other = bytes_of(&folder.path().join("other/a.c"));
        assert_eq!(
            [relocation.apply(&copy), relocation.apply(&other)],
            ["a.c".into(), other]
        );
    }
}
