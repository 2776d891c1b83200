//! The names under which an index knows the project's files.

use std::sync::OnceLock;

use bstr::ByteSlice;
use ctsel_base::path;
use ctsel_lang::Language;
use foldhash::HashMap;
use itertools::Itertools;

use crate::index::Index;

pub(super) struct Paths<'a> {
    index: &'a Index,
    /// The files of the index that have absolute paths, by each path from a folder that could be
    /// their project's root.
    absolute: OnceLock<HashMap<&'a [u8], Vec<&'a [u8]>>>,
}

impl<'a> Paths<'a> {
    pub fn new(index: &'a Index) -> Self {
        Self {
            index,
            absolute: OnceLock::new(),
        }
    }

    /// The name under which the index has lines of a file.
    pub fn indexed_as<'b>(&'b self, file: &'b [u8]) -> Option<&'b [u8]> {
        let folders = Language::of(file).source_folders.iter();
        let below_folder = folders.filter_map(|folder| Some(file.split_once_str(folder)?.1));
        let mut relative = std::iter::once(file).chain(below_folder);
        relative
            .find(|name| self.index.knows_file(name))
            .or_else(|| {
                let names = self.absolute.get_or_init(|| self.absolute_files());
                names.get(file)?.iter().copied().exactly_one().ok()
            })
    }

    fn absolute_files(&self) -> HashMap<&'a [u8], Vec<&'a [u8]>> {
        let files = self.index.coverage().files().iter();
        let mut names: HashMap<_, Vec<_>> = HashMap::default();
        for (root, files) in path::projects(files.map(|file| file.path().as_bytes())) {
            for file in files {
                let is_at_root = |tail: &&[u8]| file.len() - tail.len() <= root.len() + 1;
                for tail in path::tails(file).take_while(is_at_root) {
                    names.entry(tail).or_default().push(file);
                }
            }
        }
        names
    }
}

/// The folder that holds a file. The root is the empty one.
pub(super) fn folder_of(path: &[u8]) -> &[u8] {
    path.rsplit_once_str("/").map_or(b"", |(folder, _)| folder)
}

/// Whether a path lies in a folder, at whatever depth.
pub(super) fn is_below(path: &[u8], folder: &[u8]) -> bool {
    folder.is_empty() || path::below(path, folder).is_some()
}
