//! What the name of a context says: its test, and whether fixtures were running.

use foldhash::HashMap;
use itertools::Itertools;
use roaring::{MultiOps, RoaringBitmap};

use crate::read::xdist;

/// Whose hits a context holds.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    /// Empty at import time.
    pub test: &'a str,
    pub phase: Phase<'a>,
}

/// What a context's lines say beyond its test.
#[derive(Clone, Copy)]
pub(super) enum Phase<'a> {
    /// Nothing.
    Own,
    /// Fixtures ran them, and some of those may serve other tests too.
    Fixtures(FixtureScope<'a>),
}

/// The set-up, or the teardown, of the tests of one class or file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct FixtureScope<'a> {
    class_or_file: &'a str,
    step: &'a str,
}

impl<'a> Context<'a> {
    pub const IMPORT: Self = Self {
        test: "",
        phase: Phase::Own,
    };

    /// The context with this name, to which pytest-cov adds the phase after a bar.
    pub fn named(name: &'a str) -> Self {
        // A test's own name may hold bars too.
        let suffixes = ["|setup", "|run", "|teardown"];
        let test = suffixes.iter().find_map(|suffix| name.strip_suffix(suffix));

        let phase = fixture_scope(name).map_or(Phase::Own, Phase::Fixtures);
        Self {
            test: xdist::without_group(test.unwrap_or(name)),
            phase,
        }
    }

    /// That of a database which is all one test, whose fixtures have no others to serve.
    pub fn of_only_test(test: &'a str) -> Self {
        let phase = Phase::Own;
        Self { test, phase }
    }
}

fn fixture_scope(context: &str) -> Option<FixtureScope<'_>> {
    let (test, step) = context.rsplit_once('|')?;
    if step != "setup" && step != "teardown" {
        return None;
    }
    let without_parameters = test.split('[').next()?;
    let (class_or_file, _function) = without_parameters.rsplit_once("::")?;
    Some(FixtureScope {
        class_or_file,
        step,
    })
}

/// The lines of one source file that the fixtures of one test ran.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct FixtureRun<'a> {
    pub scope: FixtureScope<'a>,
    pub lines: Vec<u32>,
}

/// Of the lines that fixtures ran in one source file, those that may serve several tests from one
/// run.
///
/// A fixture that each test gets afresh runs again for the next test of the same class or file. So
/// the answer is the lines that no scope ran twice.
pub(super) fn lines_run_once(runs: Vec<FixtureRun>) -> RoaringBitmap {
    let mut seen_by_scope: HashMap<FixtureScope, RoaringBitmap> = HashMap::default();
    let mut repeated = RoaringBitmap::new();

    // Most runs of a fixture are alike, so equal ones are counted, and handled once.
    for (run, times) in runs.into_iter().counts() {
        let lines = RoaringBitmap::from_iter(run.lines);
        let seen = seen_by_scope.entry(run.scope).or_default();
        if times > 1 {
            repeated |= &lines;
        } else {
            repeated |= &*seen & &lines;
        }
        *seen |= lines;
    }
    seen_by_scope.into_values().union() - repeated
}
