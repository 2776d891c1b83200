//! Runs tests with injected values: to check a new configuration, a mapping, or the tests' guard against bad values.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use ctsel_base::error::Result;
use ctsel_core::plan::Plan;
use ctsel_runner::Session;
use itertools::Itertools;
use serde::{Serialize, Serializer};

use super::file::Syntax;
use super::{Difference, Mapping};

/// How values reach the tests. None of these touches the user's files or a command line.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Injection {
    /// As environment variables.
    Env,
    /// As Java's system properties.
    Property,
    /// In a private file of the configuration's format, whose path is in a variable.
    File,
}

/// Parameters and their values; none for one that is unset.
type Values<'a> = BTreeMap<&'a str, Option<String>>;

/// A test runner, and the way to give it values.
pub struct Trials {
    /// The runner and its tests.
    pub session: Session,
    /// How values reach the tests.
    pub injection: Injection,
    /// The format of the overlay file.
    pub syntax: Syntax,
    /// The variable that holds the overlay file's path.
    pub file_variable: String,
}

/// A test that fails with the new configuration.
#[derive(Serialize)]
pub struct Failure {
    /// The test's name.
    pub test: String,
    /// The parameters whose new value alone makes it fail, or else all that it was given.
    pub parameters: Vec<String>,
    /// Why it fails.
    pub cause: Cause,
}

/// Why a test fails with the new configuration. JSON holds the word that it displays as.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// The new value of one parameter is enough.
    Parameter,
    /// It takes the new values of several parameters.
    Combination,
    /// It fails with the old values too.
    FailsOnOldToo,
    /// It did not fail again.
    Flaky,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Parameter => "parameter",
            Self::Combination => "combination",
            Self::FailsOnOldToo => "fails_on_old_too",
            Self::Flaky => "flaky",
        })
    }
}

impl Serialize for Cause {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// One bad value of a parameter, and the tests that notice it.
#[derive(Serialize)]
pub struct Probe {
    /// The parameter's name.
    pub parameter: String,
    /// What is wrong with the value.
    pub bad_value: &'static str,
    /// The tests that fail with it.
    pub caught_by: Vec<String>,
}

impl Trials {
    /// Those of `tests` that fail with these values.
    fn failing<'t>(&mut self, tests: &[&'t String], values: &Values) -> Result<Vec<&'t String>> {
        if tests.is_empty() {
            return Ok(Vec::new());
        }
        let set: BTreeMap<&str, &str> = values
            .iter()
            .filter_map(|(name, value)| Some((*name, value.as_deref()?)))
            .collect();
        // ctsel's hooks set the attributes of a settings object from this.
        let mut variables = vec![(
            "CTSEL_CONFIG_VALUES".to_owned(),
            Some(serde_json::json!(set).to_string()),
        )];
        match self.injection {
            Injection::Env => variables.extend(
                values
                    .iter()
                    .map(|(name, value)| (name.to_string(), value.clone())),
            ),
            Injection::Property => variables.push((
                "CTSEL_CONFIG_PROPERTIES".into(),
                Some(Syntax::Properties.write(&set).0),
            )),
            Injection::File => {
                let (text, extension) = self.syntax.write(&set);
                let file = self
                    .session
                    .private_file(&format!("overlay.{extension}"), &text)?;
                variables.push((
                    self.file_variable.clone(),
                    Some(file.to_string_lossy().into_owned()),
                ));
            }
        }
        self.session.failing(tests, variables)
    }

    /// Runs each group of tests with the new values of its own parameters, and narrows each failure down.
    /// Returns the number of tests too.
    pub fn check(&mut self, plan: &Plan, difference: &Difference) -> Result<(usize, Vec<Failure>)> {
        let mut groups: indexmap::IndexMap<&[String], Vec<&String>> = Default::default();
        let present = plan
            .tests
            .iter()
            .filter(|test| self.session.has(&test.name))
            .collect_vec();
        present
            .iter()
            .for_each(|test| groups.entry(&test.parameters).or_default().push(&test.name));
        let mut failures = Vec::new();
        for (parameters, tests) in groups {
            let with_new = |new: &[String]| -> Values {
                parameters
                    .iter()
                    .map(|name| {
                        (
                            &**name,
                            if new.contains(name) {
                                difference.new_value(name)
                            } else {
                                difference.old_value(name)
                            },
                        )
                    })
                    .collect()
            };
            let failed = self.failing(&tests, &with_new(parameters))?;
            let on_old = self.failing(&failed, &with_new(&[]))?;
            let suspects = failed
                .iter()
                .copied()
                .filter(|test| !on_old.contains(test))
                .collect_vec();
            let mut causes: BTreeMap<&String, Vec<String>> = BTreeMap::new();
            for parameter in parameters {
                self.failing(&suspects, &with_new(std::slice::from_ref(parameter)))?
                    .into_iter()
                    .for_each(|test| causes.entry(test).or_default().push(parameter.clone()));
            }
            let unexplained = suspects
                .iter()
                .copied()
                .filter(|test| !causes.contains_key(test) && parameters.len() > 1)
                .collect_vec();
            let together = self.failing(&unexplained, &with_new(parameters))?;
            failures.extend(failed.into_iter().map(|test| {
                let (cause, parameters) = match causes.remove(test) {
                    _ if on_old.contains(&test) => (Cause::FailsOnOldToo, Vec::new()),
                    Some(causes) => (Cause::Parameter, causes),
                    None if together.contains(&test) => (Cause::Combination, parameters.to_vec()),
                    None => (Cause::Flaky, parameters.to_vec()),
                };
                Failure {
                    test: test.clone(),
                    parameters,
                    cause,
                }
            }));
        }
        Ok((present.len(), failures))
    }

    /// The tests of the mapping that exist and pass with nothing injected. Only they can speak about a value.
    fn sound_tests<'m>(&mut self, mapping: &'m Mapping) -> Result<BTreeSet<&'m String>> {
        let tests = mapping
            .0
            .values()
            .flatten()
            .filter(|test| self.session.has(test))
            .sorted()
            .dedup()
            .collect_vec();
        let broken = self.failing(&tests, &Values::new())?;
        Ok(tests
            .into_iter()
            .filter(|test| !broken.contains(test))
            .collect())
    }

    /// Drops each test from a parameter for which it fails on a valid value. Returns the pairs that were dropped.
    pub fn validate(
        &mut self,
        mapping: &mut Mapping,
        valid: &BTreeMap<String, Vec<String>>,
    ) -> Result<Vec<(String, String)>> {
        let (sound, mut dropped) = (self.sound_tests(mapping)?, Vec::new());
        for (parameter, tests) in &mapping.0 {
            let mut tests = tests
                .iter()
                .filter(|test| sound.contains(test))
                .collect_vec();
            for value in valid.get(parameter).into_iter().flatten() {
                let failed =
                    self.failing(&tests, &Values::from([(&**parameter, Some(value.clone()))]))?;
                tests.retain(|test| !failed.contains(test));
                dropped.extend(
                    failed
                        .into_iter()
                        .map(|test| (parameter.clone(), test.clone())),
                );
            }
        }
        for (parameter, test) in &dropped {
            mapping
                .0
                .entry(parameter.clone())
                .or_default()
                .retain(|other| other != test);
        }
        Ok(dropped)
    }

    /// Tries the bad values that suit each parameter's type, going by its value in `known`.
    pub fn probe(&mut self, mapping: &Mapping, known: &Difference) -> Result<Vec<Probe>> {
        let (sound, mut probes) = (self.sound_tests(mapping)?, Vec::new());
        for parameter in mapping
            .0
            .keys()
            .map(String::as_str)
            .chain(known.changed())
            .sorted()
            .dedup()
        {
            let tests = mapping
                .0
                .get(parameter)
                .into_iter()
                .flatten()
                .filter(|test| sound.contains(test))
                .collect_vec();
            let Some(usual) = known.new_value(parameter) else {
                continue;
            };
            for &(bad_value, value) in bad_values(&usual) {
                let caught_by =
                    self.failing(&tests, &Values::from([(parameter, Some(value.to_owned()))]))?;
                probes.push(Probe {
                    parameter: parameter.to_owned(),
                    bad_value,
                    caught_by: caught_by.into_iter().cloned().collect(),
                });
            }
        }
        Ok(probes)
    }
}

/// Bad values of the type of `usual`, each with what is wrong with it.
fn bad_values(usual: &str) -> &'static [(&'static str, &'static str)] {
    let usual = usual.trim().to_lowercase();
    match () {
        () if usual.parse::<f64>().is_ok() => &[
            ("below the range", "-1"),
            ("above the range", "99999999999999999999"),
            ("wrong type", "many"),
        ],
        () if usual.parse::<bool>().is_ok() => &[("wrong type", "perhaps")],
        () if usual.contains("://") => &[("malformed address", "://")],
        // Nothing can be made below a device, so no test creates this path either.
        () if usual.contains(['/', '\\']) => &[("missing path", "/dev/null/missing")],
        () => &[("empty", ""), ("unknown word", "ctsel-unknown")],
    }
}

/// Other valid values, where the type shows some: the other truth value, or half and twice a number.
pub fn likely_valid(usual: &str) -> Vec<String> {
    let usual = usual.trim().to_lowercase();
    match (usual.parse::<bool>(), usual.parse::<u32>()) {
        (Ok(truth), _) => vec![(!truth).to_string()],
        (_, Ok(number @ 2..)) => vec![
            (number / 2).to_string(),
            (u64::from(number) * 2).to_string(),
        ],
        _ => Vec::new(),
    }
}
