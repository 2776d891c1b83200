//! What the JVMs of one run of Maven have logged.

use std::path::PathBuf;

use ctsel_base::error::Result;
use ctsel_base::process::is_interrupted;
use ctsel_core::index::Ties;
use ctsel_core::read::results::Entry;

use super::event::Event;
use super::outcomes::Outcomes;
use super::times::Times;
use crate::event::HookedCommand;
use crate::results::{entry, one_for_each_test};

pub(super) struct Log {
    pub jvms: Vec<Vec<Event>>,
}

impl Log {
    pub fn read(hooked: &HookedCommand) -> Result<Self> {
        let jvms = hooked.logs()?;
        Ok(Self { jvms })
    }

    /// The tests that Surefire would run, some of them more than once.
    pub fn listed(&self) -> impl Iterator<Item = &String> {
        self.jvms.iter().flatten().filter_map(|event| match event {
            Event::Listed { test, .. } => Some(test),
            _ => None,
        })
    }

    /// The tests that Surefire leaves out.
    pub fn deselected(&self) -> impl Iterator<Item = &String> {
        self.jvms.iter().flatten().filter_map(|event| match event {
            Event::Deselected { test } => Some(test),
            _ => None,
        })
    }

    /// Each file of coverage, after the name of its test.
    pub fn coverage_files(&self) -> impl Iterator<Item = (&String, &PathBuf)> {
        self.jvms.iter().flatten().filter_map(|event| match event {
            Event::Ended { node, coverage, .. } => node.test.as_ref().zip(coverage.as_ref()),
            _ => None,
        })
    }

    /// One entry for each test that has a result. Only within one JVM is a second run a retry.
    pub fn entries(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        for events in &self.jvms {
            let times = Times::of(events);
            for result in Outcomes::of(events).results() {
                // A test that brings its JVM down has failed, unless the user stopped it.
                if !(result.is_cut_short && is_interrupted()) {
                    entries.push(entry(result.test, times.of_test(result.id), result.outcome));
                }
            }
        }
        one_for_each_test(entries)
    }

    /// The set-up of each class, and the tests that share it.
    pub fn ties(&self) -> Ties {
        let mut ties = Ties::default();
        for events in &self.jvms {
            Times::of(events).add_setups(&mut ties);
        }
        ties
    }
}
