//! What a change can affect, and why.

use std::collections::{BTreeMap, BTreeSet};

use bstr::BString;

use crate::index::{GroupId, TestId};

/// Stands for a changed place, such as `src/a.c:12`, which [`Impact::cause`] gives. Many tests and
/// groups share one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct CauseId(usize);

/// How a change bears on one line group.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct GroupImpact {
    /// How much of the change lies in the group. A changed line counts for more than a line near it.
    pub weight: u64,
    /// The first cause that reached the group.
    pub cause: CauseId,
}

/// A line group that one edit bears on.
pub struct Reach {
    pub cause: CauseId,
    pub group: GroupId,
}

/// What a change can affect, and why.
#[derive(Default)]
pub struct Impact {
    causes: Vec<String>,
    /// The line groups at or around changed lines.
    pub groups: BTreeMap<GroupId, GroupImpact>,
    /// Which edits bear on which of those.
    pub reaches: Vec<Reach>,
    /// The same as `groups` for the groups of lines that only some runs hit.
    pub unstable_groups: BTreeMap<GroupId, GroupImpact>,
    /// Tests whose own file changed.
    pub changed_tests: BTreeMap<TestId, CauseId>,
    /// Tests that a rule ties to a changed file.
    pub ruled_tests: BTreeMap<TestId, CauseId>,
    /// The covered files that changed, each with its changed lines.
    pub files: BTreeMap<BString, Vec<u32>>,
    /// Those of them with a gap. Some test must load each, to see that it still loads.
    pub files_with_gaps: BTreeSet<BString>,
    /// Why every test is affected, if it is.
    pub wide: Vec<String>,
    /// Changed code that no test reaches.
    pub gaps: Vec<String>,
    /// New files of tests, which the index cannot know.
    pub new_test_files: Vec<String>,
    /// Changed files that affect no test.
    pub ignored: Vec<String>,
}

impl Impact {
    /// The cause that an id stands for.
    pub fn cause(&self, id: CauseId) -> &str {
        &self.causes[id.0]
    }

    pub(super) fn add_cause(&mut self, cause: String) -> CauseId {
        self.causes.push(cause);
        CauseId(self.causes.len() - 1)
    }
}
