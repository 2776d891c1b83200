//! Each test's inputs: what it was seen to read, and what its programs were built from.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use ctsel_core::index::SharedRun;
use ctsel_core::index::inputs::{Input, Step};

use super::graph::Graph;
use super::profiles::{Tools, is_profile};
use super::wrapper::LISTING;
use crate::collection::Collection;
use crate::watch::{End, Labels, Process, Seen};

/// One test that has run.
pub(super) struct TestRun<'a> {
    pub name: &'a str,
    /// The program that holds it.
    pub binary: &'a Path,
    /// `None` if it was not watched.
    pub seen: Option<&'a Seen>,
    /// What the setup scripts did, if any ran for it.
    pub scripts: Option<&'a Seen>,
    /// Whether profiles that it should have left are missing.
    pub has_lost_profiles: bool,
}

/// Gathers the tests of each unit.
pub(super) struct Dependents<'a> {
    graph: &'a Graph<'a>,
    /// The workspace's programs that hold no tests.
    programs: &'a [PathBuf],
    /// For each unit, the tests that run it as a program or load it.
    starters: BTreeMap<&'a str, Vec<String>>,
    tests: Vec<String>,
}

impl<'a> Dependents<'a> {
    pub fn new(graph: &'a Graph<'a>, programs: &'a [PathBuf]) -> Self {
        Self {
            graph,
            programs,
            starters: BTreeMap::new(),
            tests: Vec::new(),
        }
    }

    /// Gives a test the inputs of its own run.
    pub fn add(&mut self, collection: &Collection, test: &TestRun) {
        let graph = self.graph;
        let own = graph.units_of(test.binary);
        let mut units: BTreeSet<&str> = own.iter().copied().collect();
        let mut inputs = Vec::new();
        let mut has_unseen_lines = test.has_lost_profiles;
        let mut watched = test.seen.into_iter().chain(test.scripts);
        if own.is_empty() || watched.any(|seen| self.runs_unknown_program(seen)) {
            inputs.push(Input::Anything);
        }

        if let Some(seen) = test.seen {
            inputs.extend(graph.inputs_in(seen));
            units.extend(self.units_in(seen));
            has_unseen_lines |= self.has_unseen_lines(seen);
        } else {
            inputs.push(Input::UnseenReads);
            units.extend(self.programs.iter().flat_map(|it| graph.units_of(it)));
            has_unseen_lines |= own.iter().any(|unit| graph.names_a_program(unit));
        }
        if let Some(scripts) = test.scripts {
            inputs.extend(graph.inputs_in(scripts));
            let started = self.units_in(scripts);
            has_unseen_lines |= !started.is_empty();
            units.extend(started);
        }

        if has_unseen_lines {
            inputs.push(Input::UnseenLines);
        }
        let tests = vec![test.name.to_owned()];
        for unit in units {
            self.starters.entry(unit).or_default().extend(tests.clone());
        }
        self.tests.extend(tests.clone());
        collection.depend(Step { tests, inputs });
    }

    /// Gives the tests the inputs of the build, and the lines that ran in it.
    pub fn finish(self, collection: &Collection, tools: &Tools, common: Vec<Input>) {
        let mut users: BTreeMap<&str, BTreeSet<&String>> = BTreeMap::new();
        for (started, tests) in &self.starters {
            for unit in self.graph.closure(started) {
                users.entry(unit).or_default().extend(tests);
            }
        }

        for (unit, tests) in users {
            let tests: Vec<String> = tests.into_iter().cloned().collect();
            let mut inputs = self.graph.inputs_of(unit);
            match self.graph.lines_run_by(unit, tools) {
                Ok(lines) => collection.share(SharedRun {
                    lines,
                    users: tests.clone(),
                }),
                Err(_) => inputs.push(Input::UnseenLines),
            }
            collection.depend(Step { tests, inputs });
        }
        collection.depend(Step {
            tests: self.tests,
            inputs: common,
        });
    }

    /// A program that a test builds for itself is known, by what the build reads.
    fn runs_unknown_program(&self, seen: &Seen) -> bool {
        let builds = seen.processes.iter().any(Process::is_build_tool);
        let mut programs = seen.processes.iter().map(|process| &process.program);
        !builds && programs.any(|it| self.graph.is_of_other_build(it) && !seen.written.contains(it))
    }

    /// The units that were run, loaded or copied.
    fn units_in(&self, seen: &Seen) -> BTreeSet<&'a str> {
        let programs = seen.processes.iter().map(|process| &process.program);
        let files: BTreeSet<&PathBuf> = programs.chain(&seen.read).collect();
        let graph = self.graph;
        files.iter().flat_map(|file| graph.units_of(file)).collect()
    }

    /// Whether the workspace's code ran in a process that left no profile, or outside its own program.
    fn has_unseen_lines(&self, seen: &Seen) -> bool {
        let mut run = BTreeSet::new();
        for process in &seen.processes {
            let units = self.graph.units_of(&process.program);
            if !units.is_empty() && !has_left_profile(process) {
                return true;
            }
            run.extend(units);
        }
        run != self.units_in(seen)
    }
}

fn has_left_profile(process: &Process) -> bool {
    process.end == End::Exited && process.written.iter().any(|file| is_profile(file))
}

/// What all setup scripts did. They have no label, and start after the tests have been listed.
pub(super) fn seen_of_scripts(labels: &Labels, ctsel: &Path) -> Seen {
    let listing = labels.get(LISTING).and_then(|seen| seen.processes.first());
    let first = listing.map_or(0, |process| process.id);

    let mut seen = Seen::default();
    for process in labels.get("").iter().flat_map(|seen| &seen.processes) {
        let starts_a_test = process.program == ctsel || process.name() == "cargo-nextest";
        if process.id > first && !starts_a_test {
            seen.add(process.clone());
        }
    }
    seen
}
