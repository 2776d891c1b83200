//! Works out what happens to a file's loading when an import or a name comes, goes or moves.

use ctsel_lang::{Family, Form, Import, Kind, Loading, Part, Reach, Scope};

use super::{Follow, Tracer};
use crate::change::chain::Link;
use crate::change::impact::CauseId;
use crate::change::source::{Site, Source};
use crate::change::uses::{Found, Name, may_mean};

impl<'a> Tracer<'a> {
    /// Whether the new version of a file still declares the name of an old declaration.
    fn is_still_declared(&self, site: Site<'a>) -> bool {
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
                    let runs = usage.part == Part::Head
                        || usage.part == Part::Notes && source.outline().runs_notes;
                    let is_code = runs && !matches!(usage.form, Form::Text(_));
                    is_code && may_mean(Found { source, usage }, name, &[name.source.module()])
                })
            });
            if is_needed {
                let cause = self.then(cause, Link::StillImported(file.path.to_string()));
                self.take_loaders(&file.path, cause);
            }
        }
    }

    /// A function or an import may now come after code that needs it, or act in another order.
    pub(super) fn trace_move(&mut self, site: Site<'a>, cause: CauseId) {
        if site.source.language.loading != Loading::Imported {
            return;
        }
        let mut uses = site.source.outline().uses_of(site.name());
        let is_needed = uses.any(|own| own.part == Part::Head && own.form == Form::Bare);
        let import = site.declaration().import.iter();
        let modules = import.flat_map(|own| self.modules_now(site.source, &own.module));
        let acts = modules
            .flat_map(|module| self.loaded_with(module))
            .any(has_effects);
        if is_needed || acts {
            let cause = self.then(cause, Link::StillImported(site.source.path.to_string()));
            self.take_loaders(&site.source.path, cause);
        }
    }

    /// An import that comes or goes may change which modules have run, and in what order.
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

        if is_added && !is_loaded_by_both && self.is_unheard_of(site, import) {
            let cause = self.then(cause, Link::ImportHasEffects(import.path.clone()));
            return self.take_loaders(path, cause);
        }

        let mut names = Vec::from_iter(import.original.as_deref());
        if !is_loaded_by_both {
            names.push(&import.module);
        }
        for name in names {
            for module in self.modules_now(site.source, name) {
                let loaded = self.loaded_with(module);
                // Whether a circle of imports fails depends on where a test enters it.
                let closes_circle = is_added && loaded.iter().any(|own| own.path == *path);
                let is_needless = self.is_loaded_anyway(module, path, is_added);
                if closes_circle || !is_needless && loaded.iter().any(|own| has_effects(own)) {
                    let cause = self.then(cause, Link::ImportHasEffects(module.path.to_string()));
                    self.take_loaders(path, cause);
                } else if !is_needless && !is_added {
                    // The import also made the module an attribute of its package.
                    let attribute = Name {
                        source: module,
                        text: module.module(),
                        scope: Scope::Member,
                    };
                    self.enqueue(attribute, Follow::All, cause);
                }
            }
        }
    }

    /// A module that is not the project's, and that no other file imports, may do anything or be absent.
    fn is_unheard_of(&self, site: Site<'a>, import: &Import) -> bool {
        let is_package =
            site.source.language.family == Family::JavaScript && !import.path.starts_with('.');
        let is_own =
            import.module.is_empty() || !self.modules_now(site.source, &import.module).is_empty();
        if import.is_inert || is_own && !is_package {
            return false;
        }
        let files = self.sources.mentioning(&import.module).into_iter();
        let mut others = files
            .flat_map(Source::sites)
            .filter_map(|own| own.declaration().import.as_ref());
        !others.any(|own| own.path == import.path)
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

    /// A module, and those of the project that it imports in turn.
    fn loaded_with(&self, module: &'a Source<'a>) -> Vec<&'a Source<'a>> {
        let mut modules = vec![module];
        let mut next = 0;
        while let Some(&module) = modules.get(next) {
            next += 1;
            for import in module
                .sites()
                .filter_map(|own| own.declaration().import.as_ref())
            {
                // `from package import name` may name a module.
                let submodules = import
                    .original
                    .iter()
                    .flat_map(|name| self.modules_now(module, name));
                for other in submodules.chain(self.modules_now(module, &import.module)) {
                    if !modules.iter().any(|known| known.path == other.path) {
                        modules.push(other);
                    }
                }
            }
        }
        modules
    }
}

/// Whether loading a module does more than bind names.
fn has_effects(module: &Source) -> bool {
    module.outline().declarations.iter().any(|own| {
        let is_call = own.kind == Kind::Value && own.reach == Reach::Loaders;
        own.kind == Kind::Effect || own.is_registered || is_call || !own.bases.is_empty()
    })
}
