//! Coverage back out as lcov.

use std::io::{self, Write};

use ctsel_base::error::{Error, Result};
use ctsel_base::text::printable;
use lcov::Record;
use rayon::prelude::*;

use crate::index::{Coverage, Index, TestId};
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
        let Some(plan) = plan else {
            return Ok(Self {
                coverage,
                tests: coverage.test_ids().collect(),
            });
        };
        let unknown = |name: &str| {
            Error::usage(format!(
                "the plan's test `{}` is not in the coverage; give the inputs that the plan was made from",
                printable(name)
            ))
        };
        let tests = plan.tests.iter().map(|test| {
            coverage
                .test_id(&test.name)
                .ok_or_else(|| unknown(&test.name))
        });
        Ok(Self {
            coverage,
            tests: tests.collect::<Result<_>>()?,
        })
    }

    /// Prints the tracefile.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        for batch in self.tests.chunks(4 * rayon::current_num_threads()) {
            let texts: Vec<_> = batch
                .par_iter()
                .map(|&test| self.text_of(test))
                .collect::<io::Result<_>>()?;
            texts.iter().try_for_each(|text| out.write_all(text))?;
        }
        Ok(())
    }

    fn text_of(&self, test: TestId) -> io::Result<Vec<u8>> {
        let mut text = Vec::new();
        let mut write = |record: Record| writeln!(text, "{record}");
        write(Record::TestName {
            name: printable(self.coverage.name(test)).into_owned(),
        })?;
        for (path, runs) in self.coverage.lines_of(test) {
            write(Record::SourceFile {
                path: printable(&path.to_string()).into_owned().into(),
            })?;
            let mut lines = runs.iter().flat_map(|run| run.start..run.end);
            let count = lines.clone().count() as u32;
            lines.try_for_each(|line| {
                write(Record::LineData {
                    line,
                    count: 1,
                    checksum: None,
                })
            })?;
            [
                Record::LinesFound { found: count },
                Record::LinesHit { hit: count },
                Record::EndOfRecord,
            ]
            .into_iter()
            .try_for_each(&mut write)?;
        }
        Ok(text)
    }
}
