//! Runs chosen tests with nextest, through a filter in a copy of its settings.

use std::collections::BTreeMap;

use ctsel_base::error::Result;
use ctsel_base::process::Call;
use ctsel_base::trace::Stage;
use foldhash::HashSet;
use itertools::Itertools;

use super::config::Config;
use super::flags::{Role, arguments};
use super::invoke::{INSTALL, reported, run_command};
use super::list::{binary_id_of, case_of};
use crate::project::Project;
use crate::results::Ran;
use crate::stage;
use crate::test::Test;

/// nextest's priorities go from this down to its negative.
const TOP_PRIORITY: i64 = 100;

pub(super) fn run(project: &Project, chosen: &[&Test], listed: &[Test]) -> Result<Ran> {
    let _stage = Stage::start(stage::RUNNING);
    let mut config = Config::read(project)?;
    let users_report = config.users_report();
    set_order(project, &mut config, chosen);

    // The listing has applied the user's filters. A partition would now divide only the chosen.
    let mut replaced = vec![Role::ConfigFile];
    if chosen.len() < listed.len() {
        config.set_default_filter(filter_for(chosen));
        replaced.extend([Role::Filter, Role::Partition]);
    }

    let mut command = run_command(project, &config.write(project)?)?;
    command.args(arguments(project).words_without(&replaced));
    let status = Call::new(&mut command, INSTALL).show()?;
    if let Some(file) = users_report {
        project.copy_junit_report(&file)?;
    }

    let names: HashSet<&String> = chosen.iter().map(|test| &test.name).collect();
    let mut entries = reported(project)?;
    entries.retain(|entry| names.contains(&entry.name));
    Ok(Ran::new(status, entries))
}

/// Gives the modules, or for the exact order the tests, falling priorities. Where there are too few
/// priorities, neighbours share one.
fn set_order(project: &Project, config: &mut Config, chosen: &[&Test]) {
    let blocks = if project.settings.exact_order {
        chosen.chunks(1).collect_vec()
    } else if config.has_priorities() {
        return;
    } else {
        let modules = chosen.chunk_by(|one, next| one.place.class == next.place.class);
        modules.collect_vec()
    };
    if blocks.len() < 2 {
        return;
    }

    let priorities = (-TOP_PRIORITY..=TOP_PRIORITY).rev().collect_vec();
    let sharing = blocks.len().div_ceil(priorities.len());
    for (blocks, priority) in blocks.chunks(sharing).zip(priorities) {
        config.set_priority(filter_for(&blocks.concat()), priority);
    }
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
