//! What a change can affect, and why.

use std::collections::{BTreeMap, BTreeSet};

use bstr::BString;
use itertools::Itertools;
use roaring::RoaringBitmap;

use super::chain::Link;
use crate::index::GroupId;
use crate::plan::{Reason, Rung};

/// Stands for a changed place, such as `src/a.c:12`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct EditId(usize);

/// Stands for a chain of steps from an edit. Many tests share one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct CauseId(usize);

/// The last step of a chain.
struct Cause {
    edit: EditId,
    before: Option<CauseId>,
    link: Link,
}

/// How a change bears on one line group.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct GroupImpact {
    /// How much of the change lies in the group. A changed line counts for more than a line near it.
    pub weight: u64,
    /// The first cause that reached the group.
    pub cause: CauseId,
}

/// Tests that a cause selects, other than by their lines.
pub struct Taken {
    pub cause: CauseId,
    pub reason: Reason,
    /// Their ids.
    pub tests: RoaringBitmap,
}

/// What a change can affect, and why.
#[derive(Default)]
pub struct Impact {
    places: Vec<String>,
    causes: Vec<Cause>,
    /// The line groups whose tests are affected.
    pub groups: BTreeMap<GroupId, GroupImpact>,
    /// Which edits bear on which of those.
    pub reaches: BTreeSet<(EditId, GroupId)>,
    /// The other affected tests.
    pub taken: Vec<Taken>,
    /// One of each of these sets must run, to show that a changed file still loads.
    pub loaders: Vec<Taken>,
    /// The same, once those have been seen to.
    pub last_loaders: Option<Taken>,
    /// The ids of the tests whose names start with a path that is gone.
    pub gone: RoaringBitmap,
    /// Those of the tests whose code is gone from where it was. They may no longer exist.
    pub doubtful: RoaringBitmap,
    /// The covered files that changed, each with its changed lines.
    pub files: BTreeMap<BString, Vec<u32>>,
    /// Why every test is affected, if it is.
    pub wide: Vec<CauseId>,
    /// Changed code that no test reaches.
    pub gaps: Vec<String>,
    /// New files of tests, which the index cannot know.
    pub new_test_files: Vec<String>,
    /// Changed files that affect no test.
    pub ignored: Vec<String>,
}

impl Impact {
    /// Starts a chain at a changed place.
    pub(super) fn start(&mut self, place: String, link: Link) -> CauseId {
        self.places.push(place);
        let edit = EditId(self.places.len() - 1);
        self.add(edit, None, link)
    }

    /// A chain that is one step longer.
    pub(super) fn extend(&mut self, cause: CauseId, link: Link) -> CauseId {
        self.add(self.edit(cause), Some(cause), link)
    }

    fn add(&mut self, edit: EditId, before: Option<CauseId>, link: Link) -> CauseId {
        self.causes.push(Cause { edit, before, link });
        CauseId(self.causes.len() - 1)
    }

    /// The edit that a chain starts from.
    pub fn edit(&self, cause: CauseId) -> EditId {
        self.causes[cause.0].edit
    }

    /// Where an edit is.
    pub fn place(&self, edit: EditId) -> &str {
        &self.places[edit.0]
    }

    /// The chain without its last step.
    pub(super) fn shortened(&self, cause: CauseId) -> CauseId {
        self.causes[cause.0].before.unwrap_or(cause)
    }

    /// A chain in words.
    pub fn chain(&self, cause: CauseId) -> String {
        self.links(cause).iter().rev().dedup().join("; ")
    }

    /// The rung of a chain's widest step.
    pub fn rung(&self, cause: CauseId) -> Rung {
        let rungs = self.links(cause).into_iter().map(Link::rung);
        rungs.max().unwrap_or(Rung::Lines)
    }

    /// Each reason why every test is affected, with its place.
    pub fn wide_causes(&self) -> Vec<String> {
        let causes = self
            .wide
            .iter()
            .unique_by(|&&cause| self.place(self.edit(cause)));
        let words = causes.map(|&cause| {
            let place = self.place(self.edit(cause));
            let chain = self.chain(cause);
            if chain.starts_with(place) {
                chain
            } else {
                format!("{place}: {chain}")
            }
        });
        words.collect()
    }

    /// The steps of a chain, the last first.
    fn links(&self, cause: CauseId) -> Vec<&Link> {
        let steps = std::iter::successors(Some(cause), |step| self.causes[step.0].before);
        steps.map(|step| &self.causes[step.0].link).collect()
    }
}
