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

#[derive(Debug, Clone, Default)]
pub struct Relocation {
    root: Option<PathBuf>,
    /// Folders, and what replaces them.
    prefixes: foldhash::HashMap<BString, BString>,
    stripped: Vec<String>,
    /// The other checkouts that paths were found in.
    checkouts: Arc<Mutex<BTreeSet<String>>>,
}

pub fn bytes_of(path: &Path) -> BString {
    fold(path.as_os_str().as_encoded_bytes())
}

impl Relocation {
    pub fn new(root: Option<&Path>, stripped: &[String]) -> Self {
        let mut relocation = Self {
            root: root.map(Path::to_owned),
            stripped: stripped.to_vec(),
            ..Self::default()
        };
        let spellings = root
            .into_iter()
            .flat_map(|root| [std::path::absolute(root), root.canonicalize()])
            .flatten();
        for prefix in spellings
            .map(|root| bytes_of(&root))
            .chain(stripped.iter().map(|prefix| fold(prefix.as_bytes())))
        {
            relocation.replace(&prefix, b"");
        }
        // Go names files by import path.
        let go_mod = root
            .and_then(|root| std::fs::read(root.join("go.mod")).ok())
            .unwrap_or_default();
        if let Some(module) = go_mod
            .lines()
            .find_map(|line| line.strip_prefix(b"module ")?.fields().next())
        {
            relocation.replace(module, b"");
        }
        relocation
    }

    /// The paths in an index were relocated when it was built, so only what the user strips applies again.
    pub fn for_indexes(&self) -> Option<Self> {
        (!self.stripped.is_empty()).then(|| Self::new(None, &self.stripped))
    }

    pub fn checkouts(&self) -> BTreeSet<String> {
        self.checkouts.lock().clone()
    }

    /// Whether the project has this file.
    pub fn holds(&self, relative: &[u8]) -> bool {
        self.root
            .as_ref()
            .zip(relative.to_path().ok())
            .is_some_and(|(root, file)| root.join(file).is_file())
    }

    pub fn replace(&mut self, prefix: &[u8], with: &[u8]) {
        self.prefixes.insert(prefix.into(), with.into());
    }

    pub fn apply(&self, raw: &[u8]) -> BString {
        let path = fold(raw);
        let longest_first = memchr::memrchr_iter(b'/', &path);
        let replaced = longest_first.into_iter().find_map(|slash| {
            Some(
                [
                    b"./",
                    &self.prefixes.get(path[..slash.max(1)].as_bstr())?[..],
                    &path[slash..],
                ]
                .concat(),
            )
        });
        replaced
            .map(|path| fold(&path))
            .or_else(|| self.in_other_checkout(&path).map(BString::from))
            .unwrap_or(path)
    }

    /// The longest end of an absolute path that is a file of this project.
    fn in_other_checkout<'a>(&self, path: &'a [u8]) -> Option<&'a [u8]> {
        let root = self.root.as_ref().filter(|_| is_absolute(path))?;
        let tail = tails(path).skip(1).find(|tail| self.holds(tail))?;
        let checkout = &path[..path.len() - tail.len()];
        // A file of this machine that lies outside the project is another file, unless it lies in a copy of the project.
        let is_copy =
            || path.to_path().is_ok_and(|path| !path.exists()) || shares_layout(root, checkout);
        if FOREIGN.iter().any(|folder| checkout.contains_str(folder)) || !is_copy() {
            return None;
        }
        self.checkouts.lock().extend(
            checkout
                .to_str()
                .ok()
                .filter(|checkout| checkout.len() > 1)
                .map(|checkout| checkout.trim_end_matches('/').to_owned()),
        );
        Some(tail)
    }
}

/// Whether most of what stands at the top of `checkout` stands in `root` too.
fn shares_layout(root: &Path, checkout: &[u8]) -> bool {
    let entries = checkout
        .to_path()
        .into_iter()
        .flat_map(std::fs::read_dir)
        .flatten()
        .flatten();
    entries
        .map(|entry| {
            if root.join(entry.file_name()).exists() {
                1
            } else {
                -1
            }
        })
        .sum::<i64>()
        > 0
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
        let [copy, other] =
            ["copy/a.c", "other/a.c"].map(|file| bytes_of(&folder.path().join(file)));
        assert_eq!(
            [relocation.apply(&copy), relocation.apply(&other)],
            ["a.c".into(), other]
        );
    }
}
