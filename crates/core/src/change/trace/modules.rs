//! Takes the tests that load a file, or that may look up any of its names.

use bstr::ByteSlice;
use ctsel_lang::{Family, Form, Kind, Language, Loading};
use roaring::RoaringBitmap;

use super::{Tracer, Visit};
use crate::change::chain::Link;
use crate::change::impact::{CauseId, Taken};
use crate::change::paths::{folder_of, is_below};
use crate::change::source::{Site, Source};
use crate::change::uses::aliases_of;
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
        if language.family == Family::JavaScript && evidence.isolates_modules {
            let hitters = evidence.hitters(path);
            if !hitters.is_empty() {
                return Some(hitters | evidence.tests_in(path));
            }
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
        Some(tests | evidence.hitters(path))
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

    /// These tests may no longer exist. A plan of which none does fails, so it gets one other.
    pub(super) fn doubt(&mut self, tests: RoaringBitmap, cause: CauseId) {
        let is_first = self.impact.doubtful.is_empty() && !tests.is_empty();
        self.impact.doubtful |= tests;
        if is_first {
            let cause = self.then(cause, Link::ChecksLoading("the suite".into()));
            let tests = self.evidence.all.clone();
            let reason = Reason::ChangedFile;
            self.impact.last_loaders = Some(Taken {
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

        // A file may pass the whole module on, under a name of its own.
        let importers = self.sources.importers(module);
        for &importer in &importers {
            let aliases: Vec<&str> = aliases_of(module, importer).collect();
            for site in importer.sites().filter(|own| aliases.contains(&own.name())) {
                self.follow(site, super::Follow::Escapes, cause);
            }
        }

        // What loads a module that no file imports, such as one of settings, reads its names too.
        let loaders = self.evidence.recorded_loaders(&module.path);
        let is_test_code = self.evidence.test_code.matches(&module.path);
        if !loaders.is_empty() && !is_test_code && importers.is_empty() {
            let cause = self.then(cause, Link::NamesDoNotShow);
            self.take_loaders(&module.path, cause);
        }
    }

    /// A new class of Java is seen by all of its package, where it may hide another of its name.
    pub(super) fn trace_new_class(&mut self, site: Site<'a>, cause: CauseId) {
        let own = site.declaration();
        if site.source.language.family == Family::Jvm
            && own.kind == Kind::Type
            && own.parent.is_none()
        {
            for name in site.names() {
                self.enqueue(name, super::Follow::All, cause);
            }
        }
    }

    /// A new file may take the place of a module, or be loaded for all of its folder.
    pub(super) fn trace_new_module(&mut self, module: &'a Source<'a>, cause: CauseId) {
        if module.language.loading != Loading::Imported {
            return;
        }
        let is_test_code = self.evidence.test_code.matches(&module.path);
        for site in module.sites() {
            if self.is_test(site) || is_test_code && site.declaration().kind == Kind::Effect {
                self.follow_state(None, Some(site), cause);
            }
        }
        // A plain `import json` does not mean a module inside a package.
        let is_in_package =
            module.language.family == Family::Python && self.sources.package_of(module).is_some();
        for importer in self.sources.importers(module) {
            let mut imports = importer
                .sites()
                .filter_map(|own| own.declaration().import.as_ref());
            if is_in_package && imports.any(|own| own.path == module.module()) {
                continue;
            }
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
