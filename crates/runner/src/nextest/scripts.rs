//! nextest's setup scripts, as set-ups of the tests that they run for.

use ctsel_base::error::Result;
use ctsel_core::index::Ties;
use ctsel_core::read::results::Entry;
use foldhash::HashSet;

use super::config::ScriptRule;
use crate::test::Test;

/// The report has a script as the test `NAME` of the class `@setup-script:NAME`.
const SCRIPT_CLASS: &str = "@setup-script:";

/// The set-ups that scripts are.
pub(super) struct Scripts {
    pub ties: Ties,
    /// The tests that any script ran for.
    pub served: HashSet<String>,
}

/// The set-ups for the scripts among a report's entries. `matching` lists the tests of a filterset.
pub(super) fn scripts_of(
    rules: &[ScriptRule],
    entries: &[Entry],
    matching: impl Fn(&str) -> Result<Vec<Test>>,
) -> Result<Scripts> {
    let mut ties = Ties::default();
    let mut served = HashSet::default();
    for rule in rules {
        let mut setups = Vec::new();
        for script in &rule.scripts {
            let reported_name = format!("{SCRIPT_CLASS}{script}::{script}");
            let entry = entries.iter().find(|entry| entry.name == reported_name);
            if let Some(time) = entry.and_then(|entry| entry.time) {
                let setup = format!("nextest script {script}");
                ties.time_setup(&setup, time);
                setups.push(setup);
            }
        }
        if setups.is_empty() {
            continue;
        }

        for test in matching(&rule.filter)? {
            for setup in &setups {
                ties.add_setup(&test.name, setup);
            }
            served.insert(test.name);
        }
    }
    Ok(Scripts { ties, served })
}
