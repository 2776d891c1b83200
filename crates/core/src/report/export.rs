//! Coverage back out as lcov.

use std::io::{self, Write};

use ctsel_base::error::{Error, Result};
use ctsel_base::text::printable;
use lcov::Record;
use rayon::prelude::*;

use crate::index::{Coverage, Index, Run, TestId};
use crate::plan::Plan;

/// Writes tests' coverage as an lcov tracefile, with one `TN:` for each and a count of 1 for each line that it hits.
pub struct Export<'a> {
    coverage: &'a Coverage,
    tests: Vec<TestId>,
}

impl<'a> Export<'a> {
    /// The tests of a plan, or all.
    pub fn new(index: &'a Index, plan: Option<&Plan>) -> Result<Self> {
        let coverage = index.coverage();
        let tests = match plan {
            Some(plan) => tests_of(plan, coverage)?,
            None => coverage.test_ids().collect(),
        };
        Ok(Self { coverage, tests })
    }

    /// Prints the tracefile.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        // A few tests at a time keep all threads busy, and the text of the others out of memory.
        for batch in self.tests.chunks(4 * rayon::current_num_threads()) {
            let texts: Vec<_> = batch.par_iter().map(|&test| self.text_of(test)).collect();
            for text in texts {
                out.write_all(&text?)?;
            }
        }
        Ok(())
    }

    fn text_of(&self, test: TestId) -> io::Result<Vec<u8>> {
        let mut text = Vec::new();
        let mut write = |record: Record| writeln!(text, "{record}");

        let name = printable(self.coverage.name(test)).into_owned();
        write(Record::TestName { name })?;
        for (path, runs) in self.coverage.lines_of(test) {
            let path = printable(&path.to_string()).into_owned().into();
            write(Record::SourceFile { path })?;

            let mut lines = 0;
            for line in runs.iter().flat_map(Run::lines) {
                lines += 1;
                write(Record::LineData {
                    line,
                    count: 1,
                    checksum: None,
                })?;
            }
            write(Record::LinesFound { found: lines })?;
            write(Record::LinesHit { hit: lines })?;
            write(Record::EndOfRecord)?;
        }
        Ok(text)
    }
}

fn tests_of(plan: &Plan, coverage: &Coverage) -> Result<Vec<TestId>> {
    let mut tests = Vec::new();
    for planned in &plan.tests {
        let Some(test) = coverage.test_id(&planned.name) else {
            return Err(Error::usage(format!(
                "the plan's test `{}` is not in the coverage; \
                 give the inputs that the plan was made from",
                printable(&planned.name)
            )));
        };
        tests.push(test);
    }
    Ok(tests)
}
