//! Takes those who depend on a declaration without naming it.

use ctsel_lang::{Kind, Reach, Scope};

use super::Tracer;
use crate::change::chain::Link;
use crate::change::impact::CauseId;
use crate::change::source::Site;
use crate::change::uses::Name;

/// A family of classes that is larger than this is taken to be open.
const LARGEST_FAMILY: usize = 100;

/// A class with all that it derives from.
struct Ancestry<'a> {
    classes: Vec<Site<'a>>,
    /// Code that is not in sight may hold the class, or call any of its members.
    is_open: bool,
}

impl<'a> Tracer<'a> {
    pub(super) fn take_implicit_users(&mut self, site: Site<'a>, cause: CauseId) {
        // Only the runner calls a test unnamed.
        if self.is_test(site) {
            return;
        }
        let own = site.declaration();
        let is_open_type = own.kind == Kind::Type && self.is_open(site);
        if own.reach == Reach::Loaders || own.is_registered || is_open_type {
            let cause = self.then(cause, Link::NamesDoNotShow);
            return self.take_loaders(&site.source.path, cause);
        }

        let Some(owner) = &own.owner else { return };
        if own.reach == Reach::Names && own.scope != Scope::Member {
            return;
        }
        let types = self.sources.types_named(site.source, owner);
        if types.is_empty() && !self.is_new_type(site, owner) {
            let cause = self.then(cause, Link::NamesDoNotShow);
            return self.take_loaders(&site.source.path, cause);
        }
        for owner in types {
            if own.reach == Reach::Owner || self.may_call_private_members(owner) {
                let cause = self.then(cause, Link::MemberOf(owner.title()));
                self.reach(owner, cause);
            }
        }
    }

    /// Whether the change brings the first type of this name.
    pub(super) fn is_new_type(&self, kin: Site<'a>, name: &str) -> bool {
        let changed = self.sources.versions.iter().flatten();
        let mut sites = changed.flat_map(|both| both.new.sites());
        sites.any(|site| site.declaration().kind == Kind::Type && site.name() == name)
            && self.sources.types_named(kin.source, name).is_empty()
    }

    /// Whether a type may be used by code that never names it. A runner finds a class of tests itself.
    fn is_open(&self, class: Site<'a>) -> bool {
        let path = &class.source.path;
        let is_found_by_runner = class.declaration().scope == Scope::Module
            && self.evidence.test_code.holds_tests(path)
            && self.sources.recorded(class.source).id() == class.source.id();
        is_found_by_runner || self.ancestry(class).is_open
    }

    /// A library may call a private method of its class's heirs, and a family its own by a built name.
    fn may_call_private_members(&self, class: Site<'a>) -> bool {
        let ancestry = self.ancestry(class);
        let reflects = |class: &Site| {
            let mut lookups = class.source.outline().uses_of("");
            lookups.any(|own| own.form == ctsel_lang::Form::Member("self".into()))
        };
        ancestry.is_open || ancestry.classes.iter().any(reflects)
    }

    fn ancestry(&self, class: Site<'a>) -> Ancestry<'a> {
        let mut ancestry = Ancestry {
            classes: vec![class],
            is_open: false,
        };
        let mut next = 0;
        while let Some(&class) = ancestry.classes.get(next) {
            next += 1;
            ancestry.is_open |= class.declaration().is_registered || next > LARGEST_FAMILY;
            for base in &class.declaration().bases {
                let found = self.bases_named(class, base);
                ancestry.is_open |= found.is_empty();
                ancestry.classes.extend(found);
            }
            if ancestry.is_open {
                return ancestry;
            }
        }
        ancestry.is_open = ancestry
            .classes
            .iter()
            .any(|&class| self.lists_its_heirs(class));
        ancestry
    }

    /// The classes that a base may be. It may have been imported under another name.
    fn bases_named(&self, class: Site<'a>, base: &str) -> Vec<Site<'a>> {
        let mut sites = class.source.sites();
        let import = sites.find_map(|own| {
            own.declaration()
                .import
                .as_ref()
                .filter(|_| own.name() == base)
        });
        let Some(import) = import else {
            let mut found = self.sources.types_named(class.source, base);
            found.retain(|own| own.source.path != class.source.path || own.name() != class.name());
            return found;
        };

        // A class of the project may share its name with one of a library.
        let original = import.original.as_deref().unwrap_or(base);
        let package = import.path.split('.').next().unwrap_or_default();
        if !package.is_empty() && self.sources.modules_named(package).is_empty() {
            return Vec::new();
        }
        let files = self.sources.mentioning(original).into_iter();
        let others = files.filter(|file| file.path != class.source.path);
        let sites = others.flat_map(|file| file.sites());
        sites
            .filter(|own| own.declaration().kind == Kind::Type && own.name() == original)
            .collect()
    }

    fn lists_its_heirs(&self, class: Site<'a>) -> bool {
        let Some(text) = class.source.language.heir_reader else {
            return false;
        };
        let name = Name {
            source: class.source,
            text,
            scope: Scope::Member,
        };
        !self.sources.uses_of(name).is_empty()
    }
}
