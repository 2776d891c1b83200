//! What a change can affect, and why.

use std::collections::{BTreeMap, BTreeSet};

use bstr::BString;
use ctsel_base::error::Result;

use super::files::Files;
use super::{Change, Rules};
use crate::index::Index;

/// Causes are numbers into `causes`, which holds words such as `src/a.c:12`.
#[derive(Default)]
pub struct Impact {
    pub causes: Vec<String>,
    /// Those of them that are parameters.
    pub parameters: BTreeSet<usize>,
    /// The line groups at or around changed lines, with the number of such lines and the first cause.
    pub groups: BTreeMap<u32, (u64, usize)>,
    /// The same for the groups of lines that only some runs hit.
    pub unstable_groups: BTreeMap<u32, (u64, usize)>,
    /// Tests whose own file changed.
    pub changed_tests: BTreeMap<usize, usize>,
    /// Tests that a rule ties to a changed file.
    pub ruled_tests: BTreeMap<usize, usize>,
    /// The covered files that changed, each with its changed lines.
    pub files: BTreeMap<BString, Vec<u32>>,
    /// Those of them with a gap. Some test must load each, to see that it still loads.
    pub files_with_gaps: BTreeSet<BString>,
    /// Why every test is affected, if it is.
    pub wide: Vec<String>,
    /// Changed code that no test reaches.
    pub gaps: Vec<String>,
    pub new_test_files: Vec<String>,
    pub ignored: Vec<String>,
}

impl Impact {
    pub fn of(change: &Change, index: &Index, rules: &Rules) -> Result<Self> {
        let (mut impact, files) = (Self::default(), Files::new(index, rules, change)?);
        change
            .files
            .iter()
            .try_for_each(|file| files.account(file, &mut impact))?;
        // The gaps of an undone change would be in lines that no longer exist.
        let gaps = impact.gaps.len();
        change
            .undone
            .iter()
            .try_for_each(|file| files.account(file, &mut impact))?;
        impact.gaps.truncate(gaps);
        for words in [
            &mut impact.wide,
            &mut impact.gaps,
            &mut impact.new_test_files,
            &mut impact.ignored,
        ] {
            *words = itertools::Itertools::unique(words.drain(..)).collect();
        }
        Ok(impact)
    }

    pub fn parameter(&mut self, name: &str) -> usize {
        self.parameters.insert(self.causes.len());
        self.cause(name.to_owned())
    }

    pub(super) fn cause(&mut self, words: String) -> usize {
        self.causes.push(words);
        self.causes.len() - 1
    }
}
