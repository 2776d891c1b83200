//! The project's source files as they were recorded. They are listed and read only if a name must
//! be followed.

use std::path::Path;
use std::sync::OnceLock;

use bstr::{BStr, BString, ByteSlice};
use ctsel_base::path::is_absolute;
use ctsel_lang::Language;
use foldhash::{HashMap, HashSet};
use ignore::{WalkBuilder, WalkState};
use itertools::Itertools;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::evidence::Evidence;
use super::model::Change;
use super::paths::is_below;
use super::source::{Source, Text};
use super::word_index::WordIndex;
use crate::index::relocate::bytes_of;
use crate::vcs::edits::FileChange;

/// A changed file whose whole text is known. A side on which it does not exist is empty.
pub(super) struct Versions<'a> {
    pub old: Source<'a>,
    pub new: Source<'a>,
}

impl Versions<'_> {
    fn of(change: &FileChange) -> Option<Self> {
        let new_path = change.new.as_ref().unwrap_or(change.path());
        if !Language::of(new_path).has_grammar() {
            return None;
        }
        let texts = change.texts()?;
        let versions = Self {
            old: Source::new(change.path().clone(), Text::Known(texts.old)),
            new: Source::new(new_path.clone(), Text::Known(texts.new)),
        };
        // Parsed here, while the files are side by side.
        versions.old.outline();
        versions.new.outline();
        Some(versions)
    }
}

pub(super) struct Sources<'a> {
    evidence: &'a Evidence<'a>,
    change: &'a Change,
    /// For each file of the change, and then each that it undoes.
    pub versions: Vec<Option<Versions<'a>>>,
    /// The places in `versions` by old path.
    changed: HashMap<&'a BStr, usize>,
    listing: OnceLock<Listing<'a>>,
    /// The places in the listing, by the names of their modules.
    modules: OnceLock<std::collections::HashMap<String, Vec<usize>>>,
    unloaded: OnceLock<Vec<Source<'a>>>,
}

struct Listing<'a> {
    /// Sorted by path.
    files: Vec<Source<'a>>,
    words: WordIndex,
    /// The files with lines in the index that are none of those, or cannot be read.
    absent: Vec<BString>,
}

impl<'a> Sources<'a> {
    pub fn new(evidence: &'a Evidence<'a>, change: &'a Change) -> Self {
        let all = change.files.par_iter().chain(&change.undone);
        // A file that is in both has the same old text in each.
        let mut changed = HashMap::default();
        for (place, file) in change.files.iter().chain(&change.undone).enumerate() {
            changed.entry(file.path().as_bstr()).or_insert(place);
        }
        Self {
            evidence,
            change,
            versions: all.map(Versions::of).collect(),
            changed,
            listing: OnceLock::new(),
            modules: OnceLock::new(),
            unloaded: OnceLock::new(),
        }
    }

    pub fn root(&self) -> Option<&'a Path> {
        self.change.root.as_deref()
    }

    /// Both versions of a file, if it changed and they are known.
    pub fn versions_of(&self, path: &[u8]) -> Option<&Versions<'a>> {
        self.versions[*self.changed.get(path.as_bstr())?].as_ref()
    }

    /// The files that may have a name, ready to be looked into.
    pub fn mentioning(&self, name: &str) -> Vec<&Source<'a>> {
        let listing = self.listing();
        let places = listing.words.files_with(name).into_par_iter();
        let found = places.map(|place| self.parsed(&listing.files[place]));
        found.collect()
    }

    /// How many of those there are.
    pub fn count_mentioning(&self, name: &str) -> usize {
        self.listing().words.files_with(name).len()
    }

    /// The files in a folder and below it.
    pub fn below(&self, folder: &[u8]) -> Vec<&Source<'a>> {
        let files = &self.listing().files;
        let from = &files[files.partition_point(|file| &file.path[..] < folder)..];
        let near = &from[..from.partition_point(|file| file.path.starts_with(folder))];
        let own = near.par_iter().filter(|file| is_below(&file.path, folder));
        own.map(|file| self.parsed(file)).collect()
    }

    /// The files that are imported by this name.
    pub fn modules_named(&self, name: &str) -> Vec<&Source<'a>> {
        let files = &self.listing().files;
        let places = self.modules.get_or_init(|| {
            let names = files.iter().map(|file| file.module().to_owned());
            names.zip(0..).into_group_map()
        });
        let named = places.get(name).into_iter().flatten();
        named.map(|&place| self.parsed(&files[place])).collect()
    }

    /// The files of this name that are new, or that no test loaded, as they are now.
    pub fn unloaded_modules_named(&self, name: &str) -> Vec<&Source<'a>> {
        let unloaded = self.unloaded.get_or_init(|| {
            let Some(root) = self.root() else {
                return Vec::new();
            };
            let paths = source_files_below(root).into_iter();
            let paths = paths.filter(|path| !self.evidence.is_source(path));
            paths
                .map(|path| Source::new(path, Text::OnDisk(root)))
                .collect()
        });
        let changed = self.versions.iter().flatten().map(|both| &both.new);
        let files = changed.chain(unloaded);
        files
            .filter(|file| file.module() == name && !self.evidence.is_source(&file.path))
            .collect()
    }

    /// The covered files whose text is not at hand, so that they may use any name.
    pub fn absent(&self) -> &[BString] {
        &self.listing().absent
    }

    /// Parses a file. One that changed is parsed already.
    fn parsed<'s>(&'s self, file: &'s Source<'a>) -> &'s Source<'a> {
        let source = self.versions_of(&file.path).map_or(file, |both| &both.old);
        source.outline();
        source
    }

    fn listing(&self) -> &Listing<'a> {
        self.listing.get_or_init(|| {
            let files: Vec<Source> = self
                .paths()
                .into_iter()
                .filter_map(|path| self.source(path))
                .collect();
            let words = WordIndex::new(&files);
            let absent = self.absent_from(&files, &words);
            Listing {
                files,
                words,
                absent,
            }
        })
    }

    fn source(&self, path: BString) -> Option<Source<'a>> {
        let text = match self.versions_of(&path) {
            Some(both) => Text::Known(both.old.text()?.into_owned()),
            None => Text::OnDisk(self.root()?),
        };
        Some(Source::new(path, text))
    }

    /// The files that tests load, sorted. Where that was not recorded, any source file may be one.
    fn paths(&self) -> Vec<BString> {
        let evidence = self.evidence;
        let recorded = evidence.recorded_sources(b"").chain(evidence.test_files());
        let mut paths: Vec<BString> = recorded.map(BString::from).collect();
        paths.extend(self.change.files.iter().filter_map(|file| file.old.clone()));
        paths.retain(|path| evidence.is_source(path));

        if let (false, Some(root)) = (evidence.unrecorded.is_empty(), self.root()) {
            let mut found = source_files_below(root);
            // Where the index knows what runs at import, it knows every file that is loaded.
            found.retain(|path| {
                let family = Language::of(path).family;
                !evidence.families_with_imports.contains(&family)
                    || evidence.is_source(path)
                    || evidence.test_code.matches(path)
            });
            paths.append(&mut found);
        }
        // Much of it is in order already, which this sort makes use of.
        paths.sort();
        paths.dedup();
        paths
    }

    fn absent_from(&self, files: &[Source], words: &WordIndex) -> Vec<BString> {
        let unreadable: HashSet<usize> = words.unreadable.iter().copied().collect();
        let read = (0..files.len()).filter(|place| !unreadable.contains(place));
        let names = read.filter_map(|place| self.evidence.paths.indexed_as(&files[place].path));
        let names: HashSet<&[u8]> = names.collect();

        let covered = self.evidence.index.coverage().files().iter();
        let paths = covered.map(|file| file.path().as_bytes());
        // A header of the system uses no name of the project.
        let absent = paths.filter(|path| !names.contains(path) && !is_absolute(path));
        absent.map(BString::from).collect()
    }
}

/// The files with a grammar that git would not ignore, sorted.
fn source_files_below(root: &Path) -> Vec<BString> {
    let found = Mutex::new(Vec::new());
    let walk = WalkBuilder::new(root).require_git(false).build_parallel();
    walk.run(|| {
        Box::new(|entry| {
            let path = entry
                .ok()
                .and_then(|entry| Some(bytes_of(entry.path().strip_prefix(root).ok()?)));
            if let Some(path) = path.filter(|path| Language::of(path).has_grammar()) {
                found.lock().push(path);
            }
            WalkState::Continue
        })
    });
    let mut paths = found.into_inner();
    paths.par_sort_unstable();
    paths
}
