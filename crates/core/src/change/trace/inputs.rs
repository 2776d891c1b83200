//! Takes the tests that read, list or look for a changed file, or load a package that it names.

use std::path::Path;

use bstr::{BStr, ByteSlice};
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;

use super::Tracer;
use crate::change::chain::Link;
use crate::change::impact::CauseId;
use crate::change::manifests::{self, PackageName};
use crate::change::model::Change;
use crate::change::paths::{folder_of, is_below};
use crate::index::inputs::Input;
use crate::index::relocate::bytes_of;
use crate::plan::Reason;
use crate::vcs::edits::FileChange;

/// Tells which folders come or go with a change.
pub(super) struct Folders<'a> {
    root: Option<&'a Path>,
    /// The paths that are on one side of the change only.
    passing: HashSet<&'a BStr>,
    lasting: Mutex<HashMap<Vec<u8>, bool>>,
}

impl<'a> Folders<'a> {
    pub fn new(change: &'a Change) -> Self {
        let files = change.files.iter().chain(&change.undone);
        let moved = files.filter(|file| file.old != file.new);
        Self {
            root: change.root.as_deref(),
            passing: moved
                .flat_map(FileChange::paths)
                .map(|path| path.as_bstr())
                .collect(),
            lasting: Mutex::default(),
        }
    }

    /// Whether a folder is there on both sides, as it is if it holds a file that is.
    fn lasts(&self, folder: &[u8]) -> bool {
        let Some(root) = self.root else { return false };
        let holds_lasting_file = || {
            let entries = ignore::WalkBuilder::new(root.join(folder.to_path_lossy())).build();
            entries.flatten().any(|entry| {
                let path = entry
                    .path()
                    .strip_prefix(root)
                    .map(bytes_of)
                    .unwrap_or_default();
                entry.path().is_file() && !self.passing.contains(path.as_bstr())
            })
        };
        *self
            .lasting
            .lock()
            .entry(folder.to_vec())
            .or_insert_with(holds_lasting_file)
    }
}

impl Tracer<'_> {
    fn take_readers(&mut self, input: Input, cause: CauseId, link: Link) {
        self.take(self.evidence.readers(&input), cause, link, Reason::Input);
    }

    pub(super) fn trace_reads(&mut self, change: &FileChange, cause: CauseId) {
        for path in change.paths() {
            self.take_readers(Input::Read(path.clone()), cause, Link::Reads);
        }
    }

    /// Takes those who see a file come or go, and those of whom nothing is known.
    pub(super) fn trace_presence_of_file(
        &mut self,
        change: &FileChange,
        folders: &Folders,
        cause: CauseId,
    ) {
        self.take_readers(Input::Anything, cause, Link::HasUnseenProcess);
        if change.changes_mode {
            self.take_readers(Input::Sought(change.path().clone()), cause, Link::Seeks);
        }
        if change.old == change.new || self.evidence.index.inputs.is_empty() {
            return;
        }

        for path in change.paths() {
            if let Some((stem, _)) = path.rsplit_once_str(".")
                && ctsel_lang::Language::of(path).has_grammar()
            {
                self.take_readers(Input::Sought(stem.into()), cause, Link::Seeks);
            }
            let mut entry = &path[..];
            loop {
                let folder = folder_of(entry);
                self.take_readers(Input::Sought(entry.into()), cause, Link::Seeks);
                let shown = if folder.is_empty() { b"." } else { folder };
                let link = Link::Lists(shown.as_bstr().to_string());
                self.take_readers(Input::Listed(folder.into()), cause, link);
                if folder.is_empty() || folders.lasts(folder) {
                    break;
                }
                entry = folder;
            }
        }
    }

    /// Takes all who depend on anything in a folder whose files the change does not show.
    pub(super) fn trace_whole_folder(&mut self, folder: &[u8], cause: CauseId) {
        let is_inside = |path: &[u8]| path == folder || is_below(path, folder);
        let tests = self
            .evidence
            .readers_of_any(|input| input.path().is_some_and(|path| is_inside(path)));
        self.take(tests, cause, Link::Reads, Reason::Input);
    }

    /// Takes those whose runner or build reads a file. Returns whether it is a manifest.
    pub(super) fn trace_settings(&mut self, change: &FileChange, cause: CauseId) -> bool {
        let path = change.path();
        let is_renamed = change.new.as_ref().is_some_and(|new| new != path);
        if !change.paths().any(|path| manifests::is_manifest(path)) {
            for path in change.paths() {
                self.take_readers(Input::Settings(path.clone()), cause, Link::HasSettings);
            }
            return false;
        }

        let texts = change.texts().filter(|_| !is_renamed);
        let Some(mut meaning) =
            texts.and_then(|both| manifests::compare(path, &both.old, &both.new))
        else {
            let cause = self.then(cause, Link::HasSettings);
            self.take_everything(cause);
            return true;
        };
        let root = self.sources.root();
        meaning.widen_unless_locked(
            path,
            |file: &[u8]| root.is_some_and(|root| root.join(file.to_path_lossy()).exists()),
            |name: &PackageName| !self.loaders_of_package(name).is_empty(),
        );

        let unrecorded = &self.evidence.unrecorded;
        for key in meaning.settings {
            let file = path.to_string();
            let cause = self.impact.start(file.clone(), Link::Setting { file, key });
            let tests = self.evidence.readers(&Input::Settings(path.clone())) | unrecorded;
            self.take(tests, cause, Link::HasSettings, Reason::Input);
        }
        for name in meaning.packages.union(&meaning.tools) {
            let mut tests = self.loaders_of_package(name);
            if meaning.packages.contains(name) {
                tests |= unrecorded;
            }
            let cause = self
                .impact
                .start(path.to_string(), Link::Package(name.name.clone()));
            self.take(tests, cause, Link::LoadsPackage, Reason::Input);
        }
        true
    }

    fn loaders_of_package(&self, name: &PackageName) -> roaring::RoaringBitmap {
        self.evidence
            .readers_of_any(|input| matches!(input, Input::Package(package) if name.names(package)))
    }
}
