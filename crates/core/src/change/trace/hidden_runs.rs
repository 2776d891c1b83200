//! Follows a changed function to the places where it runs without leaving lines in a test.
//!
//! The compiler may run it. And where tests share a process and their inputs were not recorded, it
//! may run as a module loads, or once to fill a cache. Either way, the search climbs from the function
//! through its callers, until it comes to a place whose result lasts.

use std::mem::take;

use ctsel_lang::{Family, Kind, Part};
use roaring::RoaringBitmap;

use super::{Follow, Tracer};
use crate::change::chain::Link;
use crate::change::evidence::groups_in;
use crate::change::impact::CauseId;
use crate::change::source::Site;
use crate::change::uses::Found;

impl<'a> Tracer<'a> {
    pub(super) fn follow_hidden_runs(&mut self, site: Site<'a>, cause: CauseId) {
        let own = site.declaration();
        if own.runs_at_compile_time {
            self.follow(site, Follow::CompileTime, cause);
            // An operator is called without its name.
            if ctsel_lang::words(site.name().as_bytes()).all(|word| word != site.name().as_bytes())
            {
                let cause = self.then(cause, Link::NamesDoNotShow);
                self.take_loaders(&site.source.path, cause);
            }
        }
        if !self.may_run_once(site) {
            return;
        }
        if own.kind != Kind::Function {
            return self.reach(site, cause);
        }
        self.climb_from(site, cause);
    }

    /// A runner that records inputs also records what runs once.
    fn may_run_once(&self, site: Site) -> bool {
        let language = site.source.language;
        let evidence = self.evidence;
        if evidence.unrecorded.is_empty() || self.is_test(site) {
            return false;
        }
        let is_isolated = language.family == Family::JavaScript && evidence.isolates_modules;
        language.shares_process && !is_isolated
    }

    fn climb_from(&mut self, function: Site<'a>, cause: CauseId) {
        let own = function.declaration();
        if own.is_memoised || !own.stores.is_empty() {
            self.keepers.push((function, cause));
        }
        self.follow(function, Follow::Once, cause);

        // A call of a class runs its constructor.
        let is_constructor = function
            .source
            .language
            .constructors
            .contains(&function.name());
        if let (true, Some(class)) = (is_constructor, own.parent) {
            self.follow(function.source.site(class), Follow::Once, cause);
        }
    }

    /// Takes one step up, from a function to a place that uses it.
    pub(super) fn climb(&mut self, found: Found<'a>, follow: Follow, cause: CauseId) {
        let holder = found.holder();
        let own = holder.declaration();
        let usage = found.usage;
        let is_in_function = usage.part == Part::Body && own.kind == Kind::Function;
        if usage.part == Part::Notes {
            return;
        }

        if follow == Follow::CompileTime {
            let is_constant = usage.is_constant || usage.part == Part::Head;
            if is_constant || own.runs_at_compile_time {
                let cause = self.then(cause, Link::CalledBy(holder.title()));
                if is_constant {
                    self.take_use(found, cause);
                }
                self.follow_hidden_runs(holder, cause);
            }
            return;
        }

        // Where the index knows what runs at import, a place that never ran is no caller.
        let family = found.source.language.family;
        let knows_imports = self.evidence.families_with_imports.contains(&family);
        if is_in_function {
            let known = self.evidence.lines_of(&found.source.path);
            if !self.is_test(holder) && (!knows_imports || known.has_run(&holder.root().lines)) {
                let cause = self.then(cause, Link::CalledBy(holder.title()));
                self.climb_from(holder, cause);
            }
        } else if !knows_imports && (usage.is_call || own.kind == Kind::Value) {
            let cause = self.then(cause, Link::CalledBy(holder.title()));
            self.reach(holder, cause);
        }
    }

    /// Takes all who call a function that may have kept a changed result. Returns whether any waited.
    pub(super) fn take_users_of_keepers(&mut self) -> bool {
        let keepers = take(&mut self.keepers);
        if keepers.is_empty() {
            return false;
        }
        let changed = self.impact.groups.keys().map(|group| group.0).collect();
        let fillers = self.evidence.tests_of_groups(&changed);
        let coverage = self.evidence.index.coverage();

        for (function, cause) in keepers {
            let known = self.evidence.lines_of(&function.source.path);
            let groups: RoaringBitmap = groups_in(known.stable, &function.root().lines).collect();
            let ran_it = |test: u32| !coverage.groups_of[test as usize].is_disjoint(&groups);
            let is_new = self.visit(super::Visit::Keeper(function.source.id(), function.place));
            if is_new && fillers.iter().any(ran_it) {
                let cause = self.then(cause, Link::KeepsResult(function.title()));
                self.take_function(function, cause);
                self.follow(function, Follow::All, cause);
            }
        }
        true
    }
}
