//! Many runs of chosen tests, each with its own environment. What the tests print is dropped, as it may hold secrets.

use std::collections::BTreeMap;
use std::path::PathBuf;

use ctsel_base::error::{Error, Result};
use ctsel_base::process::is_interrupted;
use ctsel_core::index::Outcome;
use foldhash::HashMap;
use itertools::Itertools;

use super::command::discard;
use super::{Kind, Project, Test};

pub struct Session {
    kind: Kind,
    project: Project,
    listed: Vec<Test>,
    by_name: HashMap<String, usize>,
}

impl Session {
    pub fn new(kind: Kind, mut project: Project) -> Result<Self> {
        let listed = kind.runner().list(&project)?;
        project.is_silent = true;
        Ok(Self {
            kind,
            project,
            by_name: listed
                .iter()
                .map(|test| test.name.clone())
                .zip(0..)
                .collect(),
            listed,
        })
    }

    pub fn tests(&self) -> Vec<String> {
        self.listed.iter().map(|test| test.name.clone()).collect()
    }

    pub fn has(&self, test: &str) -> bool {
        self.by_name.contains_key(test)
    }

    /// Writes a file that only this user can read, and that goes with the session.
    pub fn private_file(&self, name: &str, content: &str) -> Result<PathBuf> {
        self.project.write(name, content)
    }

    /// Those of `tests` that fail, or keep the runner from getting to them, with these variables set or unset.
    pub fn failing<'t>(
        &mut self,
        tests: &[&'t String],
        variables: Vec<(String, Option<String>)>,
    ) -> Result<Vec<&'t String>> {
        if let Some((name, _)) = variables.iter().find(|(name, value)| {
            name.contains(['=', '\0']) || value.as_ref().is_some_and(|value| value.contains('\0'))
        }) {
            return Err(Error::usage(format!(
                "`{name}` or its value cannot stand in an environment; use --inject file"
            )));
        }
        self.project.variables = variables;
        let (mut waiting, mut outcomes) = (tests.to_vec(), BTreeMap::new());
        // A runner may stop at the first failure, so the tests that it did not get to have another turn.
        while !waiting.is_empty() {
            discard(&self.project.scratch("junit.xml"));
            let chosen = waiting
                .iter()
                .map(|test| &self.listed[self.by_name[*test]])
                .collect_vec();
            for entry in self
                .kind
                .runner()
                .run(&self.project, &chosen, &self.listed)?
                .entries
            {
                outcomes
                    .entry(entry.name)
                    .and_modify(|worst: &mut Outcome| *worst = entry.outcome.max(*worst))
                    .or_insert(entry.outcome);
            }
            if is_interrupted() {
                return Err(Error::Runner("interrupted".into()));
            }
            if waiting
                .extract_if(.., |test| outcomes.contains_key(*test))
                .count()
                == 0
            {
                break;
            }
        }
        Ok(tests
            .iter()
            .copied()
            .filter(|test| {
                outcomes
                    .get(*test)
                    .is_none_or(|outcome| *outcome == Outcome::Failed)
            })
            .collect())
    }
}
