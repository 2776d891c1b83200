//! Runs a plan against the tests that the runner has, which may differ from those that it knows.

use ctsel_base::error::Result;
use ctsel_core::index::Outcome;
use ctsel_core::plan::Plan;
use foldhash::{HashMap, HashSet};

use crate::chooser::Chooser;
use crate::environment::Differences;
use crate::kind::Kind;
use crate::project::Project;
use crate::reported_names::with_runners_names;
use crate::results::Ran;
use crate::run_note::RunNote;
use crate::share::Share;
use crate::test::Test;

/// Runs the plan, or one shard of it. `tell` gets each note as soon as it is known.
pub fn run(
    kind: Kind,
    project: &Project,
    plan: &Plan,
    shard: Option<usize>,
    tell: impl Fn(RunNote),
) -> Result<Ran> {
    let renamed = with_runners_names(plan, kind, &project.folder);
    let share = Share::new(&renamed, shard);
    if share.is_empty() {
        tell(RunNote::NothingToRun);
        return Ok(Ran::default());
    }

    let find_differences = || Differences::find(kind.runner(), project, plan);
    let chooser = Chooser::new(&share, &project.settings, &find_differences, &tell);
    let mut ran = kind.runner().list_and_run(project, &chooser)?;
    // A runner that failed by itself may have listed only some of its tests, or none.
    if !ran.failed {
        chooser.close_listing()?;
    }

    let mut faults = Vec::new();
    if !ran.failed && chooser.is_all_gone() {
        faults.push(RunNote::AllGone);
    }
    let chosen = chooser.into_chosen();
    let unrun = without_result(&chosen, &ran);
    if !unrun.is_empty() {
        faults.push(RunNote::DidNotRun(unrun));
    }
    let unmet = skipped_for_want(&share, &chosen, &ran);
    if !unmet.is_empty() {
        faults.push(RunNote::Unmet(unmet));
    }

    for fault in faults {
        tell(fault);
        ran.failed = true;
    }
    Ok(ran)
}

fn without_result(chosen: &[Test], ran: &Ran) -> Vec<String> {
    let ended: HashSet<&String> = ran.entries.iter().map(|entry| &entry.name).collect();
    let unrun = chosen.iter().filter(|test| !ended.contains(&test.name));
    unrun.map(|test| test.name.clone()).collect()
}

/// The tests that were skipped for want of another, where that comes as a surprise.
///
/// It is none for a planned test that was skipped when recorded. Nothing is on record for any other
/// test, so there it is none if what the test needs was skipped too, as in a plain run.
fn skipped_for_want(share: &Share, chosen: &[Test], ran: &Ran) -> Vec<String> {
    let entries = ran.entries.iter();
    let outcomes: HashMap<&String, Outcome> =
        entries.map(|entry| (&entry.name, entry.outcome)).collect();
    let is_skipped = |test: &String| outcomes.get(test) == Some(&Outcome::Skipped);
    let unmet: HashSet<&String> = ran.unmet.iter().collect();

    let mut surprises = Vec::new();
    for test in chosen.iter().filter(|test| unmet.contains(&test.name)) {
        let is_expected = match share.planned(&test.name) {
            Some(planned) => planned.skipped_last,
            None => share.needs_of(test).into_iter().any(is_skipped),
        };
        if !is_expected {
            surprises.push(test.name.clone());
        }
    }
    surprises
}
