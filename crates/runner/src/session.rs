//! Many runs of chosen tests, each with its own environment.

use std::path::PathBuf;

use ctsel_base::error::{Error, Result};
use ctsel_base::process::is_interrupted;
use ctsel_base::term::Term;
use ctsel_core::index::Outcome;
use ctsel_core::read::results::Entry;
use foldhash::HashMap;
use itertools::Itertools;

use crate::files::discard;
use crate::kind::Kind;
use crate::project::Project;
use crate::test::Test;

/// A project whose tests are listed once and run many times. What the tests print is dropped, as it
/// may hold secrets.
pub struct Session {
    kind: Kind,
    project: Project,
    listed: Vec<Test>,
    /// Where each test is in `listed`.
    positions: HashMap<String, usize>,
}

impl Session {
    /// Lists the project's tests.
    pub fn new(kind: Kind, mut project: Project) -> Result<Self> {
        let listed = kind.runner().list(&project)?;
        let names = listed.iter().map(|test| test.name.clone());
        let positions = names.zip(0..).collect();

        project.is_silent = true;
        Ok(Self {
            kind,
            project,
            listed,
            positions,
        })
    }

    /// The names of the tests, in the runner's order.
    pub fn tests(&self) -> Vec<String> {
        self.listed.iter().map(|test| test.name.clone()).collect()
    }

    /// Whether the runner lists this test.
    pub fn has(&self, test: &str) -> bool {
        self.positions.contains_key(test)
    }

    /// Writes a file that only this user can read, and that goes with the session.
    pub fn private_file(&self, name: &str, content: &str) -> Result<PathBuf> {
        self.project.write(name, content)
    }

    /// Those of `tests` that fail, or keep the runner from getting to them, with these variables set
    /// or unset. The runner must list each of the tests.
    pub fn failing<'t>(
        &mut self,
        tests: &[&'t String],
        variables: Vec<(String, Option<String>)>,
    ) -> Result<Vec<&'t String>> {
        for (name, value) in &variables {
            check_variable(name, value.as_deref())?;
        }
        self.project.variables = variables;

        let outcomes = self.worst_outcomes(tests)?;
        let mut failing = tests.to_vec();
        failing.retain(|test| matches!(outcomes.get(*test), None | Some(Outcome::Failed)));
        Ok(failing)
    }

    /// Runs the tests, and gives the worst outcome of each one that ended.
    ///
    /// A runner may stop at the first failure, so the tests that it did not get to have another
    /// turn, until a turn ends none of them.
    fn worst_outcomes(&self, tests: &[&String]) -> Result<HashMap<String, Outcome>> {
        let mut outcomes = HashMap::default();
        let mut waiting = tests.to_vec();

        while !waiting.is_empty() {
            for entry in self.run_once(&waiting)? {
                let worst = outcomes.entry(entry.name).or_insert(entry.outcome);
                *worst = entry.outcome.max(*worst);
            }
            if is_interrupted() {
                return Err(Error::Runner("interrupted".into()));
            }

            let count_before = waiting.len();
            waiting.retain(|test| !outcomes.contains_key(*test));
            if waiting.len() == count_before {
                break;
            }
        }
        Ok(outcomes)
    }

    fn run_once(&self, tests: &[&String]) -> Result<Vec<Entry>> {
        // A runner that stops early writes no report, and that of the last run must not count.
        discard(&self.project.junit_report());

        let chosen = tests.iter().map(|test| &self.listed[self.positions[*test]]);
        let runner = self.kind.runner();
        let ran = runner.run(&self.project, &chosen.collect_vec(), &self.listed)?;
        Ok(ran.entries)
    }
}

fn check_variable(name: &str, value: Option<&str>) -> Result<()> {
    if name.contains(['=', '\0']) || value.is_some_and(|value| value.contains('\0')) {
        return Err(Error::usage(format!(
            "`{name}` or its value cannot stand in an environment; use {} file",
            Term::Inject
        )));
    }
    Ok(())
}
