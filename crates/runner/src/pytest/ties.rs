//! Reads the set-ups, needs and groups that the plugin has logged.

use ctsel_base::error::Result;
use ctsel_core::index::Ties;
use ctsel_core::read::results::time_of;
use serde::Deserialize;

use crate::event::{HookedCommand, Notice};

/// What any line of the log says about ties.
#[derive(Default, Deserialize)]
#[serde(default)]
struct TieEvent {
    /// A test's name, or with [`Notice::Setup`] a set-up's.
    test: String,
    notice: Option<Notice>,
    seconds: f64,
    setups: Vec<String>,
    needs: Vec<String>,
    groups: Vec<String>,
}

pub(super) fn logged_ties(hooked: &HookedCommand) -> Result<Ties> {
    let mut ties = Ties::default();
    for event in hooked.logs::<TieEvent>()?.into_iter().flatten() {
        let name = &event.test;
        // A fixture is logged after its set-up and again after its teardown, with the sum.
        if event.notice == Some(Notice::Setup) {
            ties.time_setup(name, time_of(event.seconds).unwrap_or_default());
        }
        for setup in &event.setups {
            ties.add_setup(name, setup);
        }
        for needed in &event.needs {
            ties.add_need(name, needed);
        }
        for group in &event.groups {
            ties.add_group(name, group);
        }
    }
    Ok(ties)
}
