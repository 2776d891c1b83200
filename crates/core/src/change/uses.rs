//! The places that may mean a declaration. In doubt, a place does.

use bstr::ByteSlice;
use ctsel_lang::{Family, Form, Kind, Loading, Part, Scope, Use};
use itertools::Itertools;

use super::paths::folder_of;
use super::source::{Site, Source};
use super::sources::Sources;

/// A name as one file declares it, or passes it on.
#[derive(Clone, Copy)]
pub(super) struct Name<'a> {
    pub source: &'a Source<'a>,
    pub text: &'a str,
    pub scope: Scope,
}

/// A use in a source.
#[derive(Clone, Copy)]
pub(super) struct Found<'a> {
    pub source: &'a Source<'a>,
    pub usage: &'a Use,
}

impl<'a> Found<'a> {
    pub fn holder(self) -> Site<'a> {
        self.source.site(self.usage.holder)
    }

    /// Whether its statement imports a module by a string.
    fn is_beside_importer(self) -> bool {
        let importers = self.source.language.importers.iter();
        let mut uses = importers.flat_map(|name| self.source.outline().uses_of(name));
        uses.any(|own| own.statement == self.usage.statement)
    }

    /// Whether it is an import outside any function, which passes the name on.
    pub fn is_import(self) -> bool {
        self.holder().declaration().kind == Kind::Import
    }
}

impl<'a> Site<'a> {
    pub fn names(self) -> impl Iterator<Item = Name<'a>> {
        let own = self.declaration();
        own.names.iter().map(move |text| Name {
            source: self.source,
            text,
            scope: own.scope,
        })
    }
}

fn uses_in<'a>(source: &'a Source<'a>, name: &'a str) -> impl Iterator<Item = Found<'a>> {
    let uses = source.outline().uses_of(name);
    uses.map(move |usage| Found { source, usage })
}

impl<'a> Sources<'a> {
    /// The uses of a name in the files as they were recorded.
    pub fn uses_of(&'a self, name: Name<'a>) -> Vec<Found<'a>> {
        let own = self.recorded(name.source);
        let files = match name.scope {
            Scope::File => vec![own],
            Scope::Module if name.text == "*" => self.importers(own),
            _ => self.kin_mentioning(own, name.text),
        };
        let uses = files.into_iter().flat_map(|file| uses_in(file, name.text));
        let mut receivers = vec![own.module()];
        if name.scope == Scope::Module && name.text != "*" {
            // One file may give the module a name, and another import it by that.
            let importers = self.importers(own).into_iter();
            receivers.extend(importers.flat_map(|file| aliases_of(own, file)).unique());
        }
        uses.filter(|&found| may_mean(found, name, &receivers))
            .collect()
    }

    /// Every use of a word in the languages of `kin`.
    pub fn uses_of_word(&'a self, kin: &Source, word: &'a str) -> Vec<Found<'a>> {
        let files = self.kin_mentioning(kin, word).into_iter();
        files.flat_map(|file| uses_in(file, word)).collect()
    }

    /// The old version of a source that may be new.
    pub fn recorded(&'a self, source: &'a Source<'a>) -> &'a Source<'a> {
        self.versions_of(&source.path)
            .map_or(source, |both| &both.old)
    }

    /// The types of this name in the languages of `kin`. One in that very file hides the others.
    pub fn types_named(&'a self, kin: &'a Source<'a>, name: &str) -> Vec<Site<'a>> {
        let is_it = |site: &Site| site.declaration().kind == Kind::Type && site.name() == name;
        let own: Vec<Site> = self.recorded(kin).sites().filter(is_it).collect();
        if !own.is_empty() {
            return own;
        }
        let files = self.kin_mentioning(kin, name).into_iter();
        files.flat_map(Source::sites).filter(is_it).collect()
    }

    /// The files that may import a module.
    pub fn importers(&'a self, module: &'a Source<'a>) -> Vec<&'a Source<'a>> {
        let mut files = self.kin_mentioning(module, module.module());
        if module.language.stands_for_folder(&module.path) {
            files.extend(self.below(folder_of(&module.path)));
        }
        let imports_it = |file: &&'a Source<'a>| {
            let mut named = file.outline().uses_of(module.module());
            let mut imports = file
                .sites()
                .filter_map(|site| site.declaration().import.as_ref());
            named.any(|found| matches!(found.form, Form::Module | Form::Imported(_)))
                || imports.any(|import| names_module(&import.module, module))
        };
        files
            .into_iter()
            .unique_by(|file| file.id())
            .filter(imports_it)
            .collect()
    }

    /// The files that import all names of a module, and so pass them on.
    pub fn star_importers(&'a self, module: &'a Source<'a>) -> Vec<&'a Source<'a>> {
        let star = Name {
            source: module,
            text: "*",
            scope: Scope::Module,
        };
        self.uses_of(star)
            .iter()
            .map(|found| found.source)
            .collect()
    }

    /// The places where a module is a value, so that code may look up any of its names.
    pub fn module_escapes(&'a self, module: &'a Source<'a>) -> Vec<Found<'a>> {
        let mut escapes = Vec::new();
        for file in self.importers(module) {
            for alias in aliases_of(module, file) {
                let uses = uses_in(file, alias);
                escapes
                    .extend(uses.filter(|own| own.usage.form == Form::Bare && own.usage.escapes));
            }
        }

        let package = self.package_of(module);
        for found in self.uses_of_word(module, module.module()) {
            let is_escape = match &found.usage.form {
                Form::Member(receiver) => found.usage.escapes && Some(&**receiver) == package,
                Form::Text(_) if module.language.family == Family::JavaScript => true,
                Form::Text(qualifier) => {
                    // The name of a whole package stands in many strings, and mostly for the project.
                    let is_plain_word =
                        package.is_none() && module.language.stands_for_folder(&module.path);
                    let is_path =
                        found.usage.escapes && **qualifier == *package.unwrap_or_default();
                    is_path && (!is_plain_word || found.is_beside_importer())
                }
                Form::Module | Form::Imported(_) => found.usage.escapes,
                Form::Bare => false,
            };
            if is_escape && found.usage.part != Part::Notes {
                escapes.push(found);
            }
        }
        for importer in module.language.importers {
            let files = self.kin_mentioning(module, importer).into_iter();
            let lookups = files.flat_map(|file| uses_in(file, ""));
            escapes.extend(lookups.filter(|own| own.usage.form == Form::Module));
        }
        escapes.extend(uses_in(module, "").filter(|own| own.usage.form == Form::Bare));
        escapes
    }

    /// The name of the package that holds a module, if any does.
    pub fn package_of(&'a self, module: &'a Source<'a>) -> Option<&'a str> {
        let mut folder = folder_of(&module.path);
        if module.language.stands_for_folder(&module.path) {
            folder = folder_of(folder);
        }
        let name = folder.rsplit_str("/").next()?.to_str().ok()?;
        let packages = self.modules_named(name);
        let mut own = packages
            .iter()
            .filter(|file| folder_of(&file.path) == folder);
        own.any(|file| file.language.stands_for_folder(&file.path))
            .then_some(name)
    }

    fn kin_mentioning(&'a self, kin: &Source, word: &str) -> Vec<&'a Source<'a>> {
        let mut files = self.mentioning(word);
        files.retain(|file| file.language.family == kin.language.family);
        files
    }
}

/// Whether a use of a name's text may mean that name. `receivers` are the names of its module.
pub(super) fn may_mean(found: Found, name: Name, receivers: &[&str]) -> bool {
    let is_own_file = found.source.path == name.source.path;
    let usage = found.usage;
    match (name.scope, &usage.form) {
        (_, Form::Module) => false,
        (Scope::Global, _) => true,
        (Scope::File, form) => is_own_file && *form == Form::Bare,
        // A class's body names its members without a dot.
        (Scope::Member, Form::Bare) => is_own_file && usage.part != Part::Body,
        (Scope::Member, form) => !matches!(form, Form::Imported(_)),
        (Scope::Module, Form::Bare) => is_own_file,
        (Scope::Module, Form::Text(qualifier)) => {
            is_own_file || usage.part == Part::Notes || **qualifier == *name.source.module()
        }
        // Settings may give a path of JavaScript any meaning, and a module is any object.
        (Scope::Module, _) if name.source.language.family == Family::JavaScript => {
            usage.form != Form::Member("this".into())
        }
        (Scope::Module, Form::Imported(module)) => names_module(module, name.source),
        (Scope::Module, Form::Member(receiver)) => receivers.contains(&&**receiver),
    }
}

/// Whether the last name of an import's path may mean a file.
fn names_module(name: &str, module: &Source) -> bool {
    let is_folder = name.is_empty() && module.language.stands_for_folder(&module.path);
    module.language.loading == Loading::Imported && (is_folder || name == module.module())
}

/// The names under which a file holds a module.
pub(super) fn aliases_of<'a>(
    module: &'a Source,
    file: &'a Source,
) -> impl Iterator<Item = &'a str> {
    let declarations = file.outline().declarations.iter();
    declarations.filter_map(|own| {
        let import = own.import.as_ref()?;
        let is_it = match &import.original {
            Some(original) => original == module.module(),
            None => names_module(&import.module, module),
        };
        own.names.first().map(String::as_str).filter(|_| is_it)
    })
}
