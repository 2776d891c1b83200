//! Takes the tests of lines, statements and functions.

use std::collections::BTreeMap;
use std::mem::take;
use std::ops::Range;

use bstr::BStr;
use ctsel_lang::Kind;
use roaring::RoaringBitmap;

use super::{Follow, Tracer, Visit};
use crate::change::chain::Link;
use crate::change::evidence::groups_in;
use crate::change::impact::{CauseId, GroupImpact, Taken};
use crate::change::source::Site;
use crate::index::{Coverage, GroupId};
use crate::plan::{Reason, Rung};

/// A changed line counts for so many of the lines around it.
const OWN_LINE: u64 = 8;

impl<'a> Tracer<'a> {
    /// Takes the tests that reach a statement. If its lines do not show them, those of the statement
    /// around it do.
    pub(super) fn take_statement(
        &mut self,
        site: Site<'a>,
        mut place: usize,
        cause: CauseId,
        rung: Rung,
    ) {
        let known = self.evidence.lines_of(&site.source.path);
        let loses_lines = site.source.language.loses_lines;
        while let Some(parent) = site.statement(place).parent {
            let own = site.statement(place);
            if !own.is_hoisted && !loses_lines && known.has_run(&own.lines) {
                let title = site.title();
                self.take_lines(
                    &site.source.path,
                    &own.lines,
                    cause,
                    Link::Runs { title, rung },
                );
                return self.follow_hidden_runs(site, cause);
            }
            place = parent;
        }
        if site.declaration().kind == Kind::Function {
            self.take_function(site, cause);
        } else {
            self.reach(site, cause);
        }
    }

    /// Takes the tests that enter a function.
    pub(super) fn take_function(&mut self, site: Site<'a>, cause: CauseId) {
        let own = site.declaration();
        let path = &site.source.path;
        let lines = &site.root().lines;
        let link = Link::Runs {
            title: site.title(),
            rung: Rung::Function,
        };
        self.take_lines(path, lines, cause, link);
        if !self.visit(Visit::Statement(site.source.id(), own.root)) {
            return;
        }
        self.follow_hidden_runs(site, cause);

        let known = self.evidence.lines_of(path);
        if self.is_test(site) {
            self.take_test(site, cause);
        }
        // It may run unseen: its file was not measured, it has no statement, or a decorator compiles it.
        let is_blind = !known.is_measured(lines) || site.root().blocks.is_empty();
        // One that stands in a branch which no import took was never there.
        let exists = known.at_import.is_empty() || known.has_run(&own.lines);
        if exists && !known.has_run(lines) && (is_blind || own.is_registered) {
            self.follow(site, Follow::All, cause);
            if is_blind {
                self.take_implicit_users(site, cause);
            }
        }
    }

    /// A function of the product may be named like a test.
    pub(super) fn is_test(&self, site: Site) -> bool {
        let own = site.declaration();
        let path = &site.source.path;
        let evidence = self.evidence;
        own.is_test
            && (own.is_test_code
                || evidence.test_code.matches(path)
                || !evidence.tests_in(path).is_empty())
    }

    /// Takes the test that a function is, with all its cases.
    pub(super) fn take_test(&mut self, site: Site<'a>, cause: CauseId) {
        let path = &site.source.path;
        let mut tests = self.evidence.tests_in(path);
        // A class hands its tests down to its heirs.
        if site.declaration().parent.is_some() || tests.is_empty() {
            tests = self.loaders(path);
        }
        let named = self.evidence.named(&tests, site.name());
        let known = self.evidence.lines_of(path);
        let lines = &site.root().lines;
        if named.is_empty() && !known.has_run(lines) && !known.is_measured(lines) {
            return self.take_loaders(path, cause);
        }
        self.take(named, cause, Link::IsTheTest, Reason::ChangedTest);
    }

    /// Takes the tests that hit some lines, or that use the result of a run of them.
    pub(super) fn take_lines(
        &mut self,
        path: &[u8],
        lines: &Range<u32>,
        cause: CauseId,
        link: Link,
    ) {
        let known = self.evidence.lines_of(path);
        if !known.has_run(lines) {
            return;
        }
        if self.evidence.index.origin.edited.contains(BStr::new(path)) {
            let cause = self.then(cause, Link::EditedWhenRecorded(BStr::new(path).to_string()));
            return self.take_loaders(path, cause);
        }

        let hit = self.then(cause, link);
        let edit = self.impact.edit(cause);
        for group in groups_in(known.stable, lines).map(GroupId) {
            let first = GroupImpact {
                weight: 0,
                cause: hit,
            };
            self.impact.groups.entry(group).or_insert(first).weight += 1;
            self.impact.reaches.insert((edit, group));
        }
        for group in groups_in(known.unstable, lines) {
            self.unstable.entry(group).or_insert(hit);
        }
        let mut has_borrowers = false;
        for group in groups_in(known.borrowed, lines) {
            has_borrowers = true;
            self.borrowed.entry(group).or_insert(hit);
        }

        if known.once.meets(lines) {
            let cause = self.then(cause, Link::RunsOnce);
            self.take_everything(cause);
        } else if known.at_import.meets(lines)
            && !(has_borrowers && self.evidence.unrecorded.is_empty())
        {
            let cause = self.then(cause, Link::RunsAtImport);
            self.take_loaders(path, cause);
        }
    }

    /// Lets the tests of some changed lines, which are taken already, come first.
    pub(super) fn stress(&mut self, path: &[u8], lines: &Range<u32>) {
        for group in groups_in(self.evidence.lines_of(path).stable, lines) {
            if let Some(taken) = self.impact.groups.get_mut(&GroupId(group)) {
                taken.weight += OWN_LINE;
            }
        }
    }

    /// Turns the groups of unstable and of borrowed lines into their tests.
    pub(super) fn take_indirect_groups(&mut self) {
        let index = self.evidence.index;
        let unstable = take(&mut self.unstable);
        for (cause, tests) in self.tests_by_cause(&index.unstable, &unstable) {
            let reason = Reason::ChangedLine;
            self.impact.taken.push(Taken {
                cause,
                reason,
                tests,
            });
        }
        let borrowed = take(&mut self.borrowed);
        for (hit, tests) in self.tests_by_cause(&index.borrowed, &borrowed) {
            let cause = self.then(self.impact.shortened(hit), Link::Borrows);
            let reason = Reason::ChangedLine;
            self.impact.taken.push(Taken {
                cause,
                reason,
                tests,
            });
        }
    }

    fn tests_by_cause(
        &self,
        coverage: &Coverage,
        causes: &BTreeMap<u32, CauseId>,
    ) -> BTreeMap<CauseId, RoaringBitmap> {
        let mut tests: BTreeMap<CauseId, RoaringBitmap> = BTreeMap::new();
        if causes.is_empty() {
            return tests;
        }
        let groups: RoaringBitmap = causes.keys().collect();
        for test in coverage.test_ids() {
            let Some(id) = self.evidence.index.coverage().test_id(coverage.name(test)) else {
                continue;
            };
            for group in coverage.groups_of(test).bitmap() & &groups {
                tests.entry(causes[&group]).or_default().insert(id.0);
            }
        }
        tests
    }
}
