//! Follows a changed declaration to its uses, and on from the declarations that hold those.

use bstr::BStr;
use ctsel_lang::{Calls, Form, Kind, Loading, Part, Reach, Scope};

use super::{Follow, Task, Tracer, Visit};
use crate::change::chain::Link;
use crate::change::impact::CauseId;
use crate::change::source::Site;
use crate::change::uses::{Found, Name};
use crate::plan::{Reason, Rung};

impl<'a> Tracer<'a> {
    /// Takes those who may notice that an old declaration has another meaning.
    pub(super) fn reach(&mut self, site: Site<'a>, cause: CauseId) {
        if !self.visit(Visit::Declaration(site.source.id(), site.place)) {
            return;
        }
        let own = site.declaration();
        let path = &site.source.path;
        self.expect_loading(path, cause);

        if own.kind == Kind::Function {
            self.take_function(site, cause);
            if own.is_registered {
                self.take_implicit_users(site, cause);
            }
            // A name in its head may decide which overload a call means.
            if site.source.language.calls == Calls::Overloaded {
                self.follow(site, Follow::All, cause);
            }
            return;
        }
        // The owner of an `impl` is not changed by another type that its head names.
        if own.kind != Kind::Group || own.reach == Reach::Loaders {
            self.take_implicit_users(site, cause);
        }
        self.follow(site, Follow::All, cause);
        self.take_contents(site, cause);
        if own.kind == Kind::Value && self.may_be_pasted(site) {
            let cause = self.then(cause, Link::NamesDoNotShow);
            self.take_loaders(path, cause);
        }
    }

    /// A variable that nothing names is there for a macro that puts its name together.
    fn may_be_pasted(&self, site: Site<'a>) -> bool {
        let is_unused = |name: Name<'a>| self.sources.uses_of(name).is_empty();
        site.source.language.pastes_names && site.names().any(is_unused)
    }

    /// Takes the tests that run code inside a type, a group or a value.
    fn take_contents(&mut self, site: Site<'a>, cause: CauseId) {
        let own = site.declaration();
        // Where an import runs a file, all who load it hit these lines.
        if site.source.language.loading != Loading::Imported {
            let link = Link::Runs {
                title: site.title(),
                rung: Rung::Function,
            };
            self.take_lines(&site.source.path, &own.lines, cause, link);
        }
        for member in site.members() {
            match member.declaration().kind {
                Kind::Function => self.take_function(member, cause),
                _ if own.kind == Kind::Group => self.reach(member, cause),
                _ => self.take_contents(member, cause),
            }
        }
    }

    /// Queues the names of a declaration.
    pub(super) fn follow(&mut self, site: Site<'a>, follow: Follow, cause: CauseId) {
        let own = site.declaration();
        // All who use it load its file, and those are taken. Only a constant may be copied elsewhere.
        let is_copied = own.kind == Kind::Value && site.source.language.copies_constants;
        if follow == Follow::All
            && own.reach == Reach::Loaders
            && own.kind != Kind::Function
            && !is_copied
        {
            return;
        }
        for name in site.names() {
            self.enqueue(name, follow, cause);
        }
    }

    pub(super) fn enqueue(&mut self, name: Name<'a>, follow: Follow, cause: CauseId) {
        let source = self.sources.recorded(name.source);
        if !self.visit(Visit::Name(source.id(), name.text, name.scope, follow)) {
            return;
        }
        let name = Name { source, ..name };
        let task = Task {
            name,
            follow,
            cause,
        };
        match follow {
            Follow::Once => self.once_queue.push_back(task),
            _ => self.queue.push_back(task),
        }
    }

    /// Finds the uses of a name, and takes each that matters.
    pub(super) fn run(
        &mut self,
        Task {
            name,
            follow,
            cause,
        }: Task<'a>,
    ) {
        let uses = self.sources.uses_of(name);
        let by_file = uses.chunk_by(|a, b| a.source.id() == b.source.id());
        let evidence = self.evidence;
        let linked =
            by_file.filter(|uses| evidence.may_meet(&name.source.path, &uses[0].source.path));
        for &found in linked.flatten() {
            if found.is_import() {
                self.pass_on(found, follow, cause);
            } else if matches!(follow, Follow::CompileTime | Follow::Once) {
                self.climb(found, follow, cause);
            } else if self.matters(found, follow) {
                let cause = self.then(cause, Link::UsedBy(found.holder().title()));
                self.take_use(found, cause);
            }
        }

        if name.scope == Scope::Module {
            for source in self.sources.star_importers(name.source) {
                self.enqueue(Name { source, ..name }, follow, cause);
            }
        }
        if matches!(follow, Follow::All | Follow::CompileTime) {
            self.take_unreadable_users(name, cause);
        }
        if follow == Follow::All && name.scope == Scope::Module && name.text != "*" {
            self.take_module_readers(name.source, cause);
        }
    }

    /// An import gives the name to another file.
    fn pass_on(&mut self, found: Found<'a>, follow: Follow, cause: CauseId) {
        let import = found.holder();
        if &*found.usage.name == "*" || import.name() == "default" && follow == Follow::All {
            return self.take_loaders(&found.source.path, cause);
        }
        for name in import.names() {
            self.enqueue(name, follow, cause);
        }
    }

    fn matters(&self, found: Found, follow: Follow) -> bool {
        let usage = found.usage;
        let is_test_code = || self.evidence.test_code.matches(&found.source.path);
        match follow {
            Follow::Signature => !usage.is_call || is_test_code(),
            Follow::Mocks => usage.escapes && usage.part != Part::Notes && is_test_code(),
            Follow::State => usage.part == Part::Body,
            Follow::Escapes => {
                let is_text = matches!(usage.form, Form::Text(_));
                usage.escapes && usage.part != Part::Notes && !is_text
            }
            _ => true,
        }
    }

    /// Takes the tests that depend on the place of a use.
    pub(super) fn take_use(&mut self, found: Found<'a>, cause: CauseId) {
        let holder = found.holder();
        let path = &found.source.path;
        match found.usage.part {
            Part::Body => {
                self.take_tests_with_unseen_lines(path, cause);
                self.take_statement(holder, found.usage.statement, cause, Rung::Uses);
            }
            Part::Head => self.reach(holder, cause),
            Part::Notes if matches!(found.usage.form, Form::Text(_)) => {
                self.take_doctests(path, cause)
            }
            Part::Notes => self.trace_notes(holder, cause),
        }
    }

    /// Takes the tests that stand in a file of the product, as the examples in docstrings do.
    pub(super) fn take_doctests(&mut self, path: &[u8], cause: CauseId) {
        let has_none = self.evidence.test_code.holds_tests(path)
            || ctsel_lang::Language::of(path).note_readers.is_empty();
        if !has_none {
            let link = Link::Mentions(BStr::new(path).to_string());
            self.take(
                self.evidence.tests_in(path),
                cause,
                link,
                Reason::ChangedTest,
            );
        }
    }

    /// Takes the tests of the files that may use a name, and cannot be parsed to see where.
    fn take_unreadable_users(&mut self, name: Name<'a>, cause: CauseId) {
        if name.scope == Scope::File {
            return;
        }
        for file in self.sources.mentioning(name.text) {
            if !file.language.has_grammar() && self.evidence.may_meet(&name.source.path, &file.path)
            {
                self.take_whole_file(&file.path, cause);
            }
        }
        let family = name.source.language.family;
        if self.visit(Visit::AbsentFiles(family)) {
            for path in self.sources.absent() {
                if ctsel_lang::Language::of(path).family == family {
                    self.take_whole_file(path, cause);
                }
            }
        }
    }

    fn take_whole_file(&mut self, path: &[u8], cause: CauseId) {
        let title = BStr::new(path).to_string();
        let tests = self.evidence.tests_in(path) | self.evidence.recorded_loaders(path);
        self.take(
            tests,
            cause,
            Link::Mentions(title.clone()),
            Reason::ChangedFile,
        );
        let rung = Rung::Uses;
        self.take_lines(path, &(0..u32::MAX), cause, Link::Runs { title, rung });
    }
}
