//! Where coverage came from, and where its tests are.

use std::collections::{BTreeMap, BTreeSet};

use bstr::BString;

/// Where an index's coverage came from, and how far each test's can be trusted.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Origin {
    /// The commit that the coverage's line numbers belong to.
    pub commit: Option<String>,
    /// The covered files that differed from that commit.
    pub edited: BTreeSet<BString>,
    /// Where the runner said that each test is.
    pub places: BTreeMap<String, Place>,
    /// The tests that ran to their end on that very commit. Only their coverage can be compared
    /// with a repeat's.
    pub confirmed: BTreeSet<String>,
    /// The tests whose coverage is incomplete, or of code that has changed since.
    pub stale: BTreeSet<String>,
    /// The tests that only results name. A test that was recorded and hit nothing is not among them.
    pub unrecorded: BTreeSet<String>,
    /// Once the index has been updated: the timestamp of the run that each test's coverage came from.
    pub recorded_at: BTreeMap<String, u64>,
    /// The digests of the latest runs that were folded in.
    pub applied: Vec<u64>,
}

/// Where a test is, in its runner's terms.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// The runner that listed it.
    pub runner: String,
    /// What the runner needs to run it.
    pub selector: Vec<String>,
    /// Its source file, from the project's root.
    pub file: Option<String>,
    /// Its class, module or package.
    pub class: Option<String>,
}

impl Origin {
    /// Takes in all but `unrecorded`, which depends on the coverage of both sides.
    pub(super) fn merge(&mut self, other: Self) {
        if self.commit.is_none() {
            self.commit = other.commit;
        }
        self.edited.extend(other.edited);
        self.places.extend(other.places);
        self.confirmed.extend(other.confirmed);
        self.stale.extend(other.stale);
        self.recorded_at.extend(other.recorded_at);

        self.applied.extend(other.applied);
        self.applied.sort_unstable();
        self.applied.dedup();
    }

    /// Forgets all about the tests that are not kept.
    pub(super) fn retain_tests(&mut self, is_kept: impl Fn(&str) -> bool) {
        self.places.retain(|test, _| is_kept(test));
        self.confirmed.retain(|test| is_kept(test));
        self.stale.retain(|test| is_kept(test));
        self.unrecorded.retain(|test| is_kept(test));
        self.recorded_at.retain(|test, _| is_kept(test));
    }
}
