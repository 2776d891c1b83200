//! Takes the tests that load a file, and works out what an import does.

use bstr::ByteSlice;
use ctsel_lang::{Family, Form, Kind, Language, Loading, Part, Reach, Scope};
use roaring::RoaringBitmap;

use super::{Tracer, Visit};
use crate::change::chain::Link;
use crate::change::impact::{CauseId, Taken};
use crate::change::paths::{folder_of, is_below};
use crate::change::source::{Site, Source};
use crate::change::uses::{Found, may_mean};
use crate::index::inputs::Input;
use crate::plan::Reason;

impl<'a> Tracer<'a> {
    /// The tests that may load or link a file.
    pub(super) fn loaders(&self, path: &[u8]) -> RoaringBitmap {
        let unrecorded = &self.evidence.unrecorded;
        let mut tests = self.evidence.linkers(path);
        if !unrecorded.is_empty() {
            tests |= self
                .likely_loaders(path)
                .map_or(unrecorded.clone(), |own| own & unrecorded);
        }
        tests
    }

    /// The loaders as far as conventions show them, where they were not recorded.
    fn likely_loaders(&self, path: &[u8]) -> Option<RoaringBitmap> {
        let evidence = self.evidence;
        let language = Language::of(path);
        let hitters = || evidence.hitters(path);
        if language.family == Family::JavaScript
            && evidence.isolates_modules
            && !hitters().is_empty()
        {
            return Some(hitters() | evidence.tests_in(path));
        }
        if !evidence.test_code.matches(path) && evidence.paths.indexed_as(path).is_some() {
            return None;
        }
        if language.loading == Loading::WithFolder && evidence.test_code.holds_tests(path) {
            return Some(evidence.tests_beside(path)).filter(|tests| !tests.is_empty());
        }

        // A file of tests is loaded by its own, and by those of the files that name it.
        let mut tests = RoaringBitmap::new();
        let mut files = vec![path];
        let mut next = 0;
        while let Some(&file) = files.get(next) {
            next += 1;
            let own = evidence.tests_in(file);
            if own.is_empty() {
                return None;
            }
            tests |= own;
            let module = language.module_name(file).to_str().ok()?;
            for user in self.sources.mentioning(module) {
                let mut uses = user.outline().uses_of(module);
                let names_it =
                    uses.any(|own| own.form != Form::Bare || language.loading != Loading::Imported);
                if names_it && !files.contains(&&user.path[..]) {
                    files.push(&user.path);
                }
            }
        }
        Some(tests | hitters())
    }

    pub(super) fn take_loaders(&mut self, path: &[u8], cause: CauseId) {
        if !self.visit(Visit::Loaders(path.to_vec())) || self.is_never_loaded(path) {
            return;
        }
        let link = Link::Loads(path.as_bstr().to_string());
        if self.evidence.test_code.matches(path) {
            self.take(
                self.evidence.tests_in(path),
                cause,
                link.clone(),
                Reason::ChangedTest,
            );
        }
        self.take(self.loaders(path), cause, link, Reason::ChangedFile);
    }

    /// A script or an example that no test ran, and that nothing imports.
    fn is_never_loaded(&self, path: &[u8]) -> bool {
        let evidence = self.evidence;
        let language = Language::of(path);
        let is_known = evidence.is_source(path) || evidence.test_code.matches(path);
        if is_known || language.loading != Loading::Imported || language.rules_its_folder(path) {
            return false;
        }
        let module = language.module_name(path).to_str().unwrap_or_default();
        let users = self.sources.mentioning(module);
        users
            .iter()
            .all(|user| user.outline().uses_of(module).next().is_none())
    }

    /// Sees to it that one test loads a file, so that a file which no longer builds is noticed.
    pub(super) fn expect_loading(&mut self, path: &[u8], cause: CauseId) {
        if !self.visit(Visit::Loading(path.to_vec())) {
            return;
        }
        let mut tests = self.evidence.linkers(path);
        if tests.is_empty() {
            let mut groups = self.evidence.lines_of(path).stable.iter();
            if groups.any(|run| self.impact.groups.contains_key(&run.group)) {
                return;
            }
            tests = self.evidence.hitters(path);
        }
        if tests.is_empty() && self.evidence.is_source(path) {
            return self.take_loaders(path, cause);
        }
        let cause = self.then(cause, Link::ChecksLoading(path.as_bstr().to_string()));
        let reason = Reason::ChangedFile;
        self.impact.loaders.push(Taken {
            cause,
            reason,
            tests,
        });
    }

    /// The same for the package of a file of tests that is gone.
    pub(super) fn expect_loading_beside(&mut self, path: &[u8], cause: CauseId) {
        if Language::of(path).loading == Loading::WithFolder {
            let cause = self.then(
                cause,
                Link::ChecksLoading(folder_of(path).as_bstr().to_string()),
            );
            let tests = self.evidence.tests_beside(path);
            let reason = Reason::ChangedFile;
            self.impact.loaders.push(Taken {
                cause,
                reason,
                tests,
            });
        }
    }

    pub(super) fn take_tests_with_unseen_lines(&mut self, path: &[u8], cause: CauseId) {
        let mut tests = self.evidence.readers(&Input::UnseenLines);
        if !tests.is_empty() {
            tests &= self.evidence.linkers(path);
            self.take(tests, cause, Link::HasUnseenLines, Reason::ChangedFile);
        }
    }

    /// Takes those who may look up any name of a module.
    pub(super) fn take_module_readers(&mut self, module: &'a Source<'a>, cause: CauseId) {
        if !self.visit(Visit::Module(module.id())) {
            return;
        }
        for found in self.sources.module_escapes(module) {
            if !found.is_import() && self.evidence.may_meet(&module.path, &found.source.path) {
                let cause = self.then(cause, Link::ModuleHandedOn(found.holder().title()));
                self.take_use(found, cause);
            }
        }

        // What loads a module that no file imports, such as one of settings, reads its names too.
        let loaders = self.evidence.recorded_loaders(&module.path);
        let is_test_code = self.evidence.test_code.matches(&module.path);
        if !loaders.is_empty() && !is_test_code && self.sources.importers(module).is_empty() {
            let cause = self.then(cause, Link::NamesDoNotShow);
            self.take_loaders(&module.path, cause);
        }
    }

    /// Whether the new version of a file still declares the name of an old declaration.
    pub(super) fn is_still_declared(&self, site: Site<'a>) -> bool {
        let is_it = |own: Site| {
            let scope = own.declaration().scope;
            scope == site.declaration().scope && own.names().any(|name| name.text == site.name())
        };
        let versions = self.sources.versions_of(&site.source.path);
        versions.is_some_and(|both| both.new.sites().any(is_it))
    }

    /// A file that needs a removed name as it loads fails all its loaders.
    pub(super) fn take_tests_that_fail_to_load(&mut self, site: Site<'a>, cause: CauseId) {
        let runs_at_import = site.source.language.loading == Loading::Imported;
        let is_member = site.declaration().scope == Scope::Member;
        if !runs_at_import || is_member || self.is_still_declared(site) {
            return;
        }
        let mut files = self.sources.importers(site.source);
        files.push(site.source);
        for file in files {
            let source = self
                .sources
                .versions_of(&file.path)
                .map_or(file, |both| &both.new);
            let is_needed = site.names().any(|name| {
                let mut uses = source.outline().uses_of(name.text);
                uses.any(|usage| {
                    let is_code = usage.part == Part::Head && !matches!(usage.form, Form::Text(_));
                    is_code && may_mean(Found { source, usage }, name)
                })
            });
            if is_needed {
                let cause = self.then(cause, Link::StillImported(file.path.to_string()));
                self.take_loaders(&file.path, cause);
            }
        }
    }

    /// An import that comes or goes may change which modules have run.
    pub(super) fn take_effects_of_import(
        &mut self,
        site: Site<'a>,
        cause: CauseId,
        is_added: bool,
    ) {
        let path = &site.source.path;
        let (Some(import), Some(both)) =
            (&site.declaration().import, self.sources.versions_of(path))
        else {
            return;
        };
        if site.source.language.loading != Loading::Imported {
            return;
        }
        let other = if is_added { &both.old } else { &both.new };
        let mut others = other
            .sites()
            .filter_map(|own| own.declaration().import.as_ref());
        let is_loaded_by_both = others.any(|own| own.path == import.path);

        let mut names = Vec::from_iter(import.original.as_deref());
        if !is_loaded_by_both {
            names.push(&import.module);
        }
        for name in names {
            for module in self.modules_now(site.source, name) {
                if !self.is_loaded_anyway(module, path, is_added) && self.has_effects(module) {
                    let cause = self.then(cause, Link::ImportHasEffects(module.path.to_string()));
                    self.take_loaders(path, cause);
                }
            }
        }
    }

    /// The files of the project that `kin` may import by a name: new ones, and those that no test loaded.
    fn modules_now(&self, kin: &Source, name: &str) -> Vec<&'a Source<'a>> {
        let mut modules = self.sources.modules_named(name);
        modules.extend(self.sources.unloaded_modules_named(name));
        modules.retain(|own| own.language.family == kin.language.family && own.path != kin.path);
        modules
    }

    /// Whether all who load `importer` load `module` with or without that import.
    fn is_loaded_anyway(&self, module: &'a Source<'a>, importer: &[u8], is_added: bool) -> bool {
        let evidence = self.evidence;
        let tests = evidence.recorded_loaders(importer);
        let is_loaded_by_all =
            |file: &Source| tests.is_subset(&evidence.recorded_loaders(&file.path));
        if !evidence.unrecorded.is_empty() {
            return false;
        }
        if is_added {
            return is_loaded_by_all(module);
        }
        let mut others = self.sources.importers(module).into_iter();
        others
            .any(|other| self.sources.versions_of(&other.path).is_none() && is_loaded_by_all(other))
    }

    /// Whether loading a module, or one that it imports, does more than bind names.
    fn has_effects(&self, module: &'a Source<'a>) -> bool {
        let mut modules = vec![module];
        let mut next = 0;
        while let Some(&module) = modules.get(next) {
            next += 1;
            for site in module.sites() {
                let own = site.declaration();
                let is_call = own.kind == Kind::Value && own.reach == Reach::Loaders;
                if own.kind == Kind::Effect || own.is_registered || is_call || !own.bases.is_empty()
                {
                    return true;
                }
                let imported = own
                    .import
                    .iter()
                    .flat_map(|own| self.modules_now(module, &own.module));
                for other in imported {
                    if !modules.iter().any(|known| known.path == other.path) {
                        modules.push(other);
                    }
                }
            }
        }
        false
    }

    /// A new type may take the place of one that a star imported.
    pub(super) fn trace_new_names(&mut self, file: &'a Source<'a>, cause: CauseId) {
        if file.language.family == Family::Jvm {
            let types = file
                .sites()
                .filter(|own| own.declaration().parent.is_none());
            for name in types
                .filter(|own| own.declaration().kind == Kind::Type)
                .flat_map(Site::names)
            {
                self.enqueue(name, super::Follow::All, cause);
            }
        }
    }

    /// A new file may take the place of a module, or be loaded for all of its folder.
    pub(super) fn trace_new_module(&mut self, module: &'a Source<'a>, cause: CauseId) {
        if module.language.loading != Loading::Imported {
            return;
        }
        for importer in self.sources.importers(module) {
            let cause = self.then(cause, Link::MayShadow(importer.path.to_string()));
            self.take_loaders(&importer.path, cause);
        }
        if module.language.rules_its_folder(&module.path) {
            let folder = folder_of(&module.path);
            let tests = self.evidence.readers_of_any(
                |input| matches!(input, Input::Source(path) if is_below(path, folder)),
            );
            self.take(
                tests,
                cause,
                Link::Loads(module.path.to_string()),
                Reason::ChangedFile,
            );
        }
    }
}
