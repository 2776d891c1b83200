//! Reads what the Python processes of a run have logged through `ctsel_work.py`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use ctsel_base::error::Result;
use foldhash::HashMap;
use serde::Deserialize;

use crate::event::read_events;
use crate::files::files_in;

/// The lines that ran, by the path that Python has for their file.
pub(super) type LinesByPath = BTreeMap<PathBuf, Vec<u32>>;

/// One line of a log.
#[derive(Deserialize)]
struct Entry {
    /// Each has the name of a piece of work, and a value.
    facts: Vec<(String, Fact, String)>,
    runs: Vec<Run>,
}

/// What a log says of a piece of work.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Fact {
    /// It is the test with this name.
    Test,
    /// It is all that pytest does outside files and tests.
    Session,
    /// It uses the result of this other work.
    Uses,
    /// It serves only tests that also use this other work, or another with this fact.
    Within,
    Source,
    Read,
    Listed,
    Sought,
    Settings,
    /// It loaded or read this file of an installed distribution.
    Installed,
    /// It needs this distribution, or looked in vain for this module.
    Package,
    /// It started a Python that may have loaded any distribution.
    AnyPackage,
    /// It imported a top-level module of this name.
    Name,
    /// It loaded something that may have been built from the project's files.
    Built,
    /// It started a program that does not record itself.
    Spawned,
    UnseenLines,
    /// This folder of the project was on Python's path.
    Path,
    /// Python or pytest read or listed this path for their own ends.
    Tooling,
}

/// Some lines of one piece of work.
#[derive(Deserialize)]
pub(super) struct Run {
    work: String,
    /// The test that was running, or empty if none was. `None` if a compiler took the lines.
    pub owner: Option<String>,
    pub lines: LinesByPath,
}

/// A test, or something that runs once for many.
#[derive(Default)]
pub(super) struct Work {
    pub facts: BTreeSet<(Fact, String)>,
    pub runs: Vec<Run>,
}

impl Work {
    pub fn values(&self, wanted: Fact) -> impl Iterator<Item = &str> {
        let from_wanted = self.facts.range((wanted, String::new())..);
        from_wanted.map_while(move |(fact, value)| (*fact == wanted).then_some(value.as_str()))
    }

    pub fn has(&self, fact: Fact) -> bool {
        self.values(fact).next().is_some()
    }
}

/// All work, by name.
#[derive(Default)]
pub(super) struct Evidence {
    pub works: HashMap<String, Work>,
}

impl Evidence {
    pub fn read(folder: &Path) -> Result<Self> {
        let mut works: HashMap<String, Work> = HashMap::default();
        for file in files_in(folder)? {
            for entry in read_events::<Entry>(&file)? {
                for (work, fact, value) in entry.facts {
                    works.entry(work).or_default().facts.insert((fact, value));
                }
                for run in entry.runs {
                    works.entry(run.work.clone()).or_default().runs.push(run);
                }
            }
        }
        Ok(Self { works })
    }

    /// The values that any work has for a fact.
    pub fn values(&self, fact: Fact) -> BTreeSet<&str> {
        let works = self.works.values();
        works.flat_map(|work| work.values(fact)).collect()
    }
}
