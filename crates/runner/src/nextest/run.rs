//! Runs chosen tests with nextest, through a filter in ctsel's own profile.

use std::collections::BTreeMap;

use ctsel_base::error::Result;
use ctsel_base::process::Call;
use ctsel_base::trace::Stage;

use super::invoke::{INSTALL, Profile, reported, run_command};
use super::list::{binary_id_of, case_of};
use crate::project::Project;
use crate::results::Ran;
use crate::stage;
use crate::test::Test;

pub(super) fn run(project: &Project, chosen: &[&Test], listed: &[Test]) -> Result<Ran> {
    let _stage = Stage::start(stage::RUNNING);
    let mut profile = Profile::default();
    if chosen.len() < listed.len() {
        profile.filter = Some(filter_for(chosen));
    }

    let mut command = run_command(project, profile)?;
    command.args(&project.settings.args);
    let status = Call::new(&mut command, INSTALL).show()?;
    Ok(Ran::new(status, reported(project)?))
}

/// The expression that matches exactly these tests, with one term for each program.
fn filter_for(tests: &[&Test]) -> String {
    let mut by_binary: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for test in tests {
        let cases = by_binary.entry(binary_id_of(test)).or_default();
        cases.push(exactly("test", case_of(test)));
    }

    let mut terms = Vec::new();
    for (binary_id, cases) in by_binary {
        let binary = exactly("binary_id", binary_id);
        terms.push(format!("({binary} & {})", any_of(&cases)));
    }
    any_of(&terms)
}

/// The union of one or more terms. It is balanced, since nextest's parser recurses.
fn any_of(terms: &[String]) -> String {
    if let [only] = terms {
        return only.clone();
    }
    let (left, right) = terms.split_at(terms.len() / 2);
    format!("({} | {})", any_of(left), any_of(right))
}

/// A predicate that matches only this name.
fn exactly(predicate: &str, name: &str) -> String {
    let mut escaped = String::new();
    for character in name.chars() {
        if character.is_ascii_alphanumeric() || "_:-".contains(character) {
            escaped.push(character);
        } else {
            escaped.extend(character.escape_unicode());
        }
    }
    format!("{predicate}(={escaped})")
}
