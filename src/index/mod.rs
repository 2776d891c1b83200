//! Everything that is known about a suite: its coverage as line groups, and its history.

mod builder;
mod coverage;
pub(crate) mod history;
pub(crate) mod marks;
mod merge;
mod partition;
pub(crate) mod path;
mod regroup;
pub(crate) mod relocate;
pub(crate) mod store;
pub(crate) mod words;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use bstr::BString;
use itertools::{EitherOrBoth, Itertools};
use serde::{Deserialize, Serialize};

pub(crate) use builder::Writer;
pub use builder::{CoverageBuilder, LAST_LINE};
pub use coverage::{Coverage, Run, SourceFile};
pub use history::Outcome;
use history::{History, Observation};
use marks::Marks;
pub(crate) use partition::{Word, ones};

use crate::amount::Micros;
use crate::error::{IoContext, Result};
use crate::output::write_atomically;

/// Where the coverage came from.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// The commit that the coverage was recorded on.
    pub commit: Option<String>,
    /// Where the runner said that each test is.
    pub places: BTreeMap<String, Place>,
}

/// Where a test is, in its runner's terms.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Place {
    /// What the runner needs to run it.
    pub selector: Vec<String>,
    /// Its source file, from the project's root.
    pub file: Option<String>,
    /// Its class, module or package.
    pub class: Option<String>,
}

/// A suite's coverage, times and outcomes.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Index {
    pub(crate) coverage: Coverage,
    pub(crate) history: History,
    pub(crate) marks: Marks,
    pub(crate) origin: Origin,
}

impl From<Coverage> for Index {
    fn from(coverage: Coverage) -> Self {
        Self { coverage, ..Self::default() }
    }
}

impl Index {
    /// Reads an index that [`Index::save`] wrote.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        store::read(path, &std::fs::read(path).in_file(path)?)
    }

    /// Writes the index. If that fails, a file that was there stays whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        write_atomically(path.as_ref(), |out| store::write(self, out))
    }

    /// Whether `path` is a plain file that starts as an index does.
    pub(crate) fn is_at(path: &Path) -> bool {
        let mut start = [0; 8];
        path.is_file()
            && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && start == *store::MAGIC
    }

    /// The line groups, and the names of all tests.
    pub fn coverage(&self) -> &Coverage {
        &self.coverage
    }

    /// Each test's time, where one is known.
    pub fn times(&self) -> Vec<Option<Micros>> {
        self.observations().map(History::time).collect()
    }

    /// Each test's history.
    pub(crate) fn observations(&self) -> impl Iterator<Item = &[Observation]> {
        let joined = self.coverage.tests.iter().merge_join_by(&self.history.tests, |a, b| a.cmp(&b.0));
        joined.filter_map(|test| match test {
            EitherOrBoth::Both(_, (_, seen)) => Some(&seen[..]),
            EitherOrBoth::Left(_) => Some(&[]),
            EitherOrBoth::Right(_) => None,
        })
    }

    /// What both know. It answers as an index of all their inputs would.
    pub fn merge(mut self, other: Self) -> Self {
        self.coverage = self.coverage.merge(other.coverage);
        self.history.merge(other.history);
        self.marks.merge(other.marks);
        self.origin.commit = self.origin.commit.into_iter().chain(other.origin.commit).min();
        self.origin.places.extend(other.origin.places);
        self
    }

    pub(crate) fn rename_files(&mut self, rename: impl Fn(&[u8]) -> BString) {
        self.coverage = std::mem::take(&mut self.coverage).with_renamed_files(&rename);
        self.marks.rename_files(&rename);
    }

    pub(crate) fn add_history(&mut self, history: History) {
        self.coverage.add_tests(history.tests.keys());
        self.history.merge(history);
    }
}
