//! Follows an edited function to the readers of what it leaves behind.
//!
//! Tests may share a process. One that now leaves a global changed, and still passes, can fail a
//! later test that never runs the edited code.

use std::collections::BTreeSet;

use ctsel_lang::{Part, Scope};

use super::{Follow, Tracer, Visit};
use crate::change::chain::Link;
use crate::change::impact::CauseId;
use crate::change::source::Site;
use crate::change::uses::Name;

impl<'a> Tracer<'a> {
    pub(super) fn follow_state(&mut self, old: Site<'a>, new: Site<'a>, cause: CauseId) {
        let has_run = self
            .evidence
            .lines_of(&old.source.path)
            .has_run(&old.root().lines);
        let is_test_code = self.evidence.test_code.matches(&old.source.path);
        if !has_run && !is_test_code || !self.visit(Visit::State(old.source.id(), old.place)) {
            return;
        }

        let mut writers = vec![old, new];
        // A test sets up and cleans up through the product's functions.
        if is_test_code {
            for callee in calls_of(old).symmetric_difference(&calls_of(new)) {
                let files = self.sources.mentioning(callee).into_iter();
                writers.extend(
                    files
                        .flat_map(|file| file.sites())
                        .filter(|own| own.name() == *callee),
                );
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

/// The names that a function calls.
fn calls_of(function: Site<'_>) -> BTreeSet<&str> {
    let uses = function.source.outline().uses.iter();
    let own =
        uses.filter(|own| own.holder == function.place && own.part == Part::Body && own.is_call);
    own.map(|own| &*own.name).collect()
}
