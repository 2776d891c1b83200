//! Gives each difference between two versions of a file its rung.

use std::ops::Range;

use ctsel_base::text::place;
use ctsel_lang::{Calls, Kind, Reach, Scope};

use super::{Follow, Tracer, Visit};
use crate::change::chain::Link;
use crate::change::compare::{Difference, Spot, compare};
use crate::change::impact::CauseId;
use crate::change::source::Site;
use crate::change::sources::Versions;
use crate::plan::{Reason, Rung};
use crate::vcs::edits::FileChange;

impl<'a> Tracer<'a> {
    /// Returns whether the versions differ in more than comments and layout.
    pub(super) fn trace_edits(&mut self, change: &FileChange, versions: &'a Versions<'a>) -> bool {
        let differences = compare(versions.old.outline(), versions.new.outline());
        let mut first = None;
        for difference in &differences {
            let cause = self.trace_difference(change, versions, difference);
            first.get_or_insert(cause);
        }
        if let Some(cause) = first {
            self.take_tests_with_unseen_lines(&versions.old.path, cause);
            self.expect_loading(&versions.old.path, cause);
        }
        first.is_some()
    }

    fn trace_difference(
        &mut self,
        change: &FileChange,
        Versions { old, new }: &'a Versions<'a>,
        difference: &Difference,
    ) -> CauseId {
        let mut start = |lines: &Range<u32>, link| {
            let lines = change.edited_within(lines);
            self.impact.start(place(&old.path, lines), link)
        };
        match *difference {
            Difference::Added(added) => {
                let site = new.site(added);
                let lines = site.declaration().lines.clone();
                let cause = self
                    .impact
                    .start(place(&new.path, lines), Link::Added(site.title()));
                self.trace_added(site, cause);
                self.note_new_functions(site);
                cause
            }
            Difference::Removed(removed) => {
                let site = old.site(removed);
                let cause = start(&site.declaration().lines, Link::Removed(site.title()));
                self.trace_removed(site, cause);
                cause
            }
            Difference::Head(pair) => {
                let site = old.site(pair.old);
                let cause = start(&site.declaration().lines, Link::Changed(site.title()));
                self.trace_head(site, new.site(pair.new), cause);
                cause
            }
            Difference::Notes(pair) => {
                let site = old.site(pair.old);
                let cause = start(&site.declaration().lines, Link::NotesChanged(site.title()));
                self.trace_notes(site, cause);
                cause
            }
            Difference::Moved(pair) => {
                let site = old.site(pair.old);
                let cause = start(&site.declaration().lines, Link::Moved(site.title()));
                self.trace_move(new.site(pair.new), cause);
                cause
            }
            Difference::Unreadable(pair) => {
                let lines = &old.site(pair.old).declaration().lines;
                let cause = start(lines, Link::Unreadable(old.path.to_string()));
                self.take_loaders(&old.path, cause);
                cause
            }
            Difference::Body(pair, ref spot) => {
                let cause = self.trace_body(change, old.site(pair.old), spot);
                self.follow_state(Some(old.site(pair.old)), Some(new.site(pair.new)), cause);
                cause
            }
        }
    }

    fn trace_body(&mut self, change: &FileChange, site: Site<'a>, spot: &Spot) -> CauseId {
        let path = &site.source.path;
        let lines = &site.statement(spot.statement).lines;
        let (edited, link, rung) = if spot.is_insertion {
            let at = change.old_line_at(spot.new_lines.start);
            (at..at, Link::StatementAdded(site.title()), Rung::Place)
        } else {
            (
                change.edited_within(lines),
                Link::StatementChanged(site.title()),
                Rung::Lines,
            )
        };
        let cause = self.impact.start(place(path, edited.clone()), link);
        if self.is_test(site) {
            self.take_test(site, cause);
        }
        // A test may be a whole file.
        let whole = self.evidence.index.coverage().test_id(&path.to_string());
        let whole = whole.iter().map(|test| test.0).collect();
        self.take(whole, cause, Link::IsTheTest, Reason::ChangedTest);
        self.take_statement(site, spot.statement, cause, rung);
        self.stress(path, &edited);

        let known = self.evidence.lines_of(path);
        let is_missed = known.is_measured(lines) || !known.has_run(&site.root().lines);
        if !known.has_run(lines) && is_missed && !spot.new_lines.is_empty() {
            self.note_gap(site, spot.new_lines.clone());
        }
        cause
    }

    /// `site` is in the new version, so it has no lines in the index.
    fn trace_added(&mut self, site: Site<'a>, cause: CauseId) {
        let own = site.declaration();
        if own.has_error {
            let cause = self.then(cause, Link::Unreadable(site.source.path.to_string()));
            return self.take_loaders(&site.source.path, cause);
        }
        if own.kind == Kind::Effect || self.is_test(site) || own.is_registered {
            self.follow_state(None, Some(site), cause);
        }
        // A run of the plan adds a new test. It may also take the place of an inherited one.
        if self.is_test(site) {
            let heirs = self.evidence.tests_in(&site.source.path);
            let replaced = self.evidence.named(&heirs, site.name());
            return self.take(replaced, cause, Link::IsTheTest, Reason::ChangedTest);
        }
        // Old code has no value of a new type, and sees nothing of a new module of tests.
        let is_of_new_type = own
            .owner
            .as_ref()
            .is_some_and(|owner| self.is_new_type(site, owner));
        if is_of_new_type && !own.is_registered || own.is_test_code && own.kind == Kind::Group {
            return;
        }
        self.trace_new_class(site, cause);
        self.trace_presence(site, cause, true);
        for member in site.members() {
            let inner = member.declaration();
            // Nobody has a value of a new type, so only what its body does as it loads counts.
            if own.kind == Kind::Group || inner.is_registered || inner.kind == Kind::Effect {
                self.trace_added(member, cause);
            }
        }
    }

    fn trace_removed(&mut self, site: Site<'a>, cause: CauseId) {
        if self.is_test(site) {
            // It may have moved or be inherited now, so it is selected. But it proves no loading.
            let tests = self.evidence.tests_in(&site.source.path);
            self.follow_state(Some(site), None, cause);
            self.doubt(self.evidence.named(&tests, site.name()), cause);
        }
        if site.declaration().kind == Kind::Effect {
            self.follow_state(Some(site), None, cause);
        }
        self.reach(site, cause);
        self.trace_presence(site, cause, false);
        self.take_tests_that_fail_to_load(site, cause);
    }

    /// Takes those who may notice that a declaration has come or gone.
    fn trace_presence(&mut self, site: Site<'a>, cause: CauseId, is_added: bool) {
        self.follow(site, Follow::All, cause);
        self.take_implicit_users(site, cause);
        if site.declaration().kind == Kind::Import {
            self.take_effects_of_import(site, cause, is_added);
        }
    }

    fn trace_head(&mut self, old: Site<'a>, new: Site<'a>, cause: CauseId) {
        let own = old.declaration();
        self.reach(old, cause);
        if own.kind != Kind::Function {
            self.trace_presence(new, cause, true);
            return self.trace_presence(old, cause, false);
        }

        if !body_of(old).eq(body_of(new)) {
            self.follow_state(Some(old), Some(new), cause);
        }
        let calls = old.source.language.calls;
        for site in [old, new] {
            let own = site.declaration();
            let is_chosen_by_signature = calls != Calls::Dynamic && own.reach != Reach::Names;
            if own.is_registered || is_chosen_by_signature {
                self.take_implicit_users(site, cause);
            }
            // A call of a generator does not enter it.
            let is_lazy = own.bindings.iter().any(|binding| binding.name.is_none());
            match calls {
                _ if self.is_test(site) => {}
                Calls::Dynamic if own.scope == Scope::Member && !is_lazy => {
                    self.follow(site, Follow::Signature, cause);
                    for class in old.with_holders().skip(1) {
                        self.follow(class, Follow::Mocks, cause);
                    }
                }
                Calls::Dynamic | Calls::Overloaded => self.follow(site, Follow::All, cause),
                // The build shows whether each call still fits.
                Calls::Checked => {}
            }
        }
        let known = self.evidence.lines_of(&old.source.path);
        if !known.has_run(&old.root().lines) {
            self.note_new_functions(new);
        }
    }

    pub(super) fn trace_notes(&mut self, site: Site<'a>, cause: CauseId) {
        if !self.visit(Visit::Notes(site.source.id(), site.place)) {
            return;
        }
        let path = &site.source.path;
        let language = site.source.language;
        if site
            .with_holders()
            .any(|own| own.declaration().is_registered && !self.is_test(own))
        {
            let cause = self.then(cause, Link::NamesDoNotShow);
            self.take_loaders(path, cause);
        }
        if language.note_readers.is_empty() {
            return;
        }

        if self.is_test(site) {
            self.take_test(site, cause);
        }
        self.take_doctests(path, cause);
        for own in site.with_holders() {
            self.follow(own, Follow::Escapes, cause);
        }
        if self.visit(Visit::NoteReaders(language.family)) {
            for reader in language.note_readers {
                for found in self.sources.uses_of_word(site.source, reader) {
                    if !found.is_import() {
                        let cause = self.then(cause, Link::ReadsNotes(found.holder().title()));
                        self.take_use(found, cause);
                    }
                }
            }
        }
    }

    /// No recorded test can reach a new function.
    fn note_new_functions(&mut self, site: Site<'a>) {
        let own = site.declaration();
        if own.kind == Kind::Function && !site.root().blocks.is_empty() {
            self.note_gap(site, own.lines.clone());
        }
        if own.kind != Kind::Function {
            for member in site.members() {
                self.note_new_functions(member);
            }
        }
    }

    fn note_gap(&mut self, site: Site<'a>, new_lines: Range<u32>) {
        let path = &site.source.path;
        let is_of_tests = |own: Site| own.declaration().is_test || own.declaration().is_test_code;
        if !self.evidence.test_code.matches(path) && !site.with_holders().any(is_of_tests) {
            self.impact.gaps.push(place(path, new_lines));
        }
    }
}

/// The digests of a function's statements.
fn body_of(function: Site<'_>) -> impl Iterator<Item = u64> {
    let statements = function.root().blocks.iter().flatten();
    statements.map(move |&place| function.statement(place).whole)
}
