//! What each test depends on besides its lines: files, folders and packages.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use bstr::BString;
use roaring::RoaringBitmap;

/// One thing that a test depends on, itself or through an import or a build step. Paths are from
/// the project's root, which is itself the empty path.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Input {
    /// Code that is loaded, or compiled into the test's program. Its syntax says what an edit means.
    Source(BString),
    /// A file whose bytes are read. Any edit counts, even that of a comment.
    Read(BString),
    /// A folder that is listed. It counts when an entry comes or goes.
    Listed(BString),
    /// A path that is looked for. It counts when it comes or goes, with any extension of source code.
    Sought(BString),
    /// Settings of the runner or the build, there or not. A manifest is compared by its meaning.
    Settings(BString),
    /// A package from outside the project, or a part of the toolchain.
    Package(Package),
    /// Some of the test's code ran without leaving lines, so any edit to its sources counts.
    UnseenLines,
    /// What the test reads as it runs was not watched.
    UnseenReads,
    /// It starts a process of which nothing is known, so any change counts.
    Anything,
}

impl Input {
    /// The file or folder, if it is one.
    pub fn path(&self) -> Option<&BString> {
        match self {
            Self::Source(path)
            | Self::Read(path)
            | Self::Listed(path)
            | Self::Sought(path)
            | Self::Settings(path) => Some(path),
            _ => None,
        }
    }
}

/// Where a package comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Ecosystem {
    /// An interpreter, a compiler or a runner.
    Toolchain,
    /// A Python distribution.
    Python,
    /// A package of Node.js.
    Npm,
    /// A Rust crate.
    Cargo,
    /// A Go module.
    Go,
    /// A Maven artifact, named `group:artifact`.
    Maven,
}

/// A package in the version that a test was recorded with.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Package {
    /// Where it comes from.
    pub ecosystem: Ecosystem,
    /// Its name there.
    pub name: String,
    /// Empty if a test looked for it and it was not installed.
    pub version: String,
}

/// The inputs of the tests for which they were recorded. Such a test depends on nothing else.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Inputs {
    /// Those tests, sorted.
    pub(super) tests: Vec<String>,
    /// For each input, the places in `tests` of those that depend on it.
    pub(super) readers: BTreeMap<Input, RoaringBitmap>,
}

/// Some inputs, and the tests that depend on them all.
#[derive(Debug, Clone, Default)]
pub struct Step {
    /// The tests.
    pub tests: Vec<String>,
    /// What they depend on.
    pub inputs: Vec<Input>,
}

impl Inputs {
    /// Each test that a step names gets the inputs of all its steps.
    pub fn of_steps(steps: Vec<Step>) -> Self {
        let names: BTreeSet<&String> = steps.iter().flat_map(|step| &step.tests).collect();
        let mut all = Self {
            tests: names.into_iter().cloned().collect(),
            readers: BTreeMap::new(),
        };
        for step in steps {
            let places = step.tests.iter().filter_map(|test| all.place_of(test));
            let places: RoaringBitmap = places.collect();
            if places.is_empty() {
                continue;
            }
            for input in step.inputs {
                *all.readers.entry(input).or_default() |= &places;
            }
        }
        all
    }

    /// Whether no test has its inputs recorded.
    pub fn is_empty(&self) -> bool {
        self.tests.is_empty()
    }

    /// The tests whose inputs were recorded, sorted.
    pub fn tests(&self) -> &[String] {
        &self.tests
    }

    /// Every input, with the places in [`Self::tests`] of the tests that depend on it.
    pub fn readers(&self) -> &BTreeMap<Input, RoaringBitmap> {
        &self.readers
    }

    /// The inputs of one test.
    pub fn of(&self, test: &str) -> impl Iterator<Item = &Input> {
        let place = self.place_of(test);
        self.readers
            .iter()
            .filter_map(move |(input, readers)| readers.contains(place?).then_some(input))
    }

    /// Whether a test's inputs were recorded.
    pub fn has(&self, test: &str) -> bool {
        self.place_of(test).is_some()
    }

    fn place_of(&self, test: &str) -> Option<u32> {
        let found = self.tests.binary_search_by(|own| own.as_str().cmp(test));
        Some(found.ok()? as u32)
    }

    /// A test that both know gets the inputs of both.
    pub(super) fn merge(&mut self, mut other: Self) {
        let names: BTreeSet<&String> = self.tests.iter().chain(&other.tests).collect();
        let names: Vec<String> = names.into_iter().cloned().collect();
        other.set_tests(names.clone());
        self.set_tests(names);
        for (input, readers) in other.readers {
            *self.readers.entry(input).or_default() |= readers;
        }
    }

    /// Forgets the inputs of the tests that are not kept.
    pub fn retain_tests(&mut self, is_kept: impl Fn(&str) -> bool) {
        let kept = self.tests.iter().filter(|test| is_kept(test));
        self.set_tests(kept.cloned().collect());
    }

    /// Lets a test depend on the inputs of another too.
    pub(super) fn pass_on(&mut self, from: &str, to: &str) {
        let (Some(from), Some(to)) = (self.place_of(from), self.place_of(to)) else {
            return;
        };
        for readers in self.readers.values_mut() {
            if readers.contains(from) {
                readers.insert(to);
            }
        }
    }

    pub(super) fn rename_files(&mut self, rename: impl Fn(&[u8]) -> BString) {
        for (mut input, readers) in take(&mut self.readers) {
            if let Input::Source(path)
            | Input::Read(path)
            | Input::Listed(path)
            | Input::Sought(path)
            | Input::Settings(path) = &mut input
            {
                *path = rename(path);
            }
            *self.readers.entry(input).or_default() |= readers;
        }
    }

    /// Replaces the list of tests, and moves each reader to its place in the new one.
    fn set_tests(&mut self, tests: Vec<String>) {
        if tests == self.tests {
            return;
        }
        let old = std::mem::replace(&mut self.tests, tests);
        let moved: Vec<Option<u32>> = old.iter().map(|test| self.place_of(test)).collect();
        self.readers.retain(|_, readers| {
            let places = readers.iter().filter_map(|place| moved[place as usize]);
            *readers = places.collect();
            !readers.is_empty()
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reading(pairs: &[(&str, &str)]) -> Inputs {
        let steps = pairs.iter().map(|&(test, file)| Step {
            tests: vec![test.into()],
            inputs: vec![Input::Read(file.into())],
        });
        Inputs::of_steps(steps.collect())
    }

    #[test]
    fn a_merge_gives_each_test_the_inputs_of_both_sides() {
        let mut inputs = reading(&[("b", "x"), ("d", "y")]);
        inputs.merge(reading(&[("a", "y"), ("b", "z")]));
        let expected = reading(&[("a", "y"), ("b", "x"), ("b", "z"), ("d", "y")]);
        assert_eq!(inputs, expected);
    }

    #[test]
    fn an_input_goes_with_its_last_reader() {
        let mut inputs = reading(&[("a", "x"), ("b", "y"), ("c", "y")]);
        inputs.retain_tests(|test| test == "c");
        assert_eq!(inputs, reading(&[("c", "y")]));
    }

    #[test]
    fn a_test_depends_on_the_inputs_of_one_whose_result_it_uses() {
        let mut inputs = reading(&[("check", "x"), ("write", "y")]);
        inputs.pass_on("write", "check");
        let expected = reading(&[("check", "x"), ("check", "y"), ("write", "y")]);
        assert_eq!(inputs, expected);
    }
}
