//! Follows an edited function to the readers of what it leaves behind.
//!
//! Tests may share a process. One that now leaves a global changed, and still passes, can fail a
//! later test that never runs the edited code.

use std::collections::BTreeSet;

use ctsel_lang::Scope;

use super::{Follow, Tracer, Visit};
use crate::change::chain::Link;
use crate::change::impact::CauseId;
use crate::change::source::Site;
use crate::change::uses::Name;

/// A name that more files have is taken for the language's or a library's, and not looked up.
const MOST_FILES_OF_A_CALLEE: usize = 1000;

/// A function's name, and the digest of a statement that calls it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Call<'a> {
    name: &'a str,
    statement: u64,
    /// How many equal calls come before it.
    repeats: usize,
}

impl<'a> Tracer<'a> {
    /// Follows what either version of a function stores, itself or through a call that differs.
    pub(super) fn follow_state(
        &mut self,
        old: Option<Site<'a>>,
        new: Option<Site<'a>>,
        cause: CauseId,
    ) {
        let Some(site) = old.or(new) else { return };
        let path = &site.source.path;
        let has_run = |old: Site| self.evidence.lines_of(path).has_run(&old.root().lines);
        let may_run = old.is_none_or(has_run) || self.evidence.test_code.matches(path);
        if !may_run || !self.visit(Visit::State(site.source.id(), site.place)) {
            return;
        }

        let mut writers: Vec<Site> = old.into_iter().chain(new).collect();
        let (before, after) = (calls_of(old), calls_of(new));
        let callees: BTreeSet<&str> = before
            .symmetric_difference(&after)
            .map(|call| call.name)
            .collect();
        for callee in callees {
            if self.sources.count_mentioning(callee) <= MOST_FILES_OF_A_CALLEE {
                let sites = self
                    .sources
                    .mentioning(callee)
                    .into_iter()
                    .flat_map(|file| file.sites());
                writers.extend(sites.filter(|own| own.name() == callee));
            }
        }

        for writer in writers {
            for text in &writer.declaration().stores {
                let cause = self.then(cause, Link::Stores(text.clone()));
                let name = Name {
                    source: writer.source,
                    text,
                    scope: Scope::Global,
                };
                self.enqueue(name, Follow::State, cause);
            }
        }
    }
}

fn calls_of(function: Option<Site<'_>>) -> BTreeSet<Call<'_>> {
    let mut calls = BTreeSet::new();
    let Some(function) = function else {
        return calls;
    };
    for found in &function.declaration().calls {
        let mut call = Call {
            name: &found.name,
            statement: function.statement(found.statement).own,
            repeats: 0,
        };
        while calls.contains(&call) {
            call.repeats += 1;
        }
        calls.insert(call);
    }
    calls
}
