//! The packages that a plan's left-out tests were recorded with, for a run to hold against those
//! that are installed.

use std::collections::BTreeMap;

use foldhash::HashMap;
use itertools::Itertools;
use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};

use crate::index::inputs::{Ecosystem, Input, Inputs, Package};

/// What the tests that a plan leaves out were recorded with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Environment {
    /// Whether a run adds the tests of a package that differs. If not, it only says so.
    pub adds_tests: bool,
    groups: Vec<Group>,
}

/// Packages that have the same tests.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "WrittenGroup", into = "WrittenGroup")]
struct Group {
    packages: Vec<Package>,
    /// Places in the plan's `left_out`.
    tests: RoaringBitmap,
}

impl Environment {
    /// That of the tests in `left_out` that `may_run`, if any of them has packages.
    pub(crate) fn new(
        inputs: &Inputs,
        left_out: &[String],
        may_run: impl Fn(usize) -> bool,
    ) -> Option<Self> {
        if inputs.is_empty() {
            return None;
        }
        let mut places = places_of(left_out);
        places.retain(|_, place| may_run(*place as usize));
        let moved = moves(inputs.tests(), &places);

        // Most packages have the same tests as many others, so each set of tests is moved once.
        let mut alike: BTreeMap<Vec<u32>, Vec<Package>> = BTreeMap::new();
        for (input, readers) in inputs.readers() {
            if let Input::Package(package) = input {
                let packages = alike.entry(readers.iter().collect()).or_default();
                packages.push(package.clone());
            }
        }
        let groups = alike.into_iter().map(|(readers, packages)| Group {
            packages,
            tests: RoaringBitmap::from_iter(readers),
        });
        Self::of_moved(groups, &moved, false)
    }

    /// The same for another list of left-out tests, which holds those of `old`.
    pub(super) fn moved(&self, old: &[String], new: &[String]) -> Option<Self> {
        let moved = moves(old, &places_of(new));
        Self::of_moved(self.groups.iter().cloned(), &moved, self.adds_tests)
    }

    /// Gives the tests of some groups their new places, and joins the groups that are then alike.
    fn of_moved(
        groups: impl Iterator<Item = Group>,
        moved: &[Option<u32>],
        adds_tests: bool,
    ) -> Option<Self> {
        let mut alike: BTreeMap<Vec<u32>, Vec<Package>> = BTreeMap::new();
        for group in groups {
            let places = group.tests.iter();
            let places = places.filter_map(|place| *moved.get(place as usize)?);
            let packages = alike.entry(places.sorted().collect()).or_default();
            packages.extend(group.packages);
        }
        alike.remove(&Vec::new());

        let mut groups = Vec::new();
        for (places, mut packages) in alike {
            packages.sort();
            let tests = RoaringBitmap::from_iter(places);
            groups.push(Group { packages, tests });
        }
        (!groups.is_empty()).then_some(Self { adds_tests, groups })
    }

    /// Every package, in the version that it was recorded with.
    pub fn packages(&self) -> impl Iterator<Item = &Package> {
        self.groups.iter().flat_map(|group| &group.packages)
    }

    /// For each set of packages, the places in the plan's `left_out` of the tests that depend on it.
    pub fn groups(&self) -> impl Iterator<Item = (&[Package], impl Iterator<Item = usize>)> {
        self.groups.iter().map(|group| {
            let places = group.tests.iter().map(|place| place as usize);
            (&group.packages[..], places)
        })
    }

    /// Whether it names only places in a list of this length.
    pub(super) fn fits(&self, length: usize) -> bool {
        let mut lasts = self.groups.iter().filter_map(|group| group.tests.max());
        lasts.all(|last| (last as usize) < length)
    }
}

fn places_of(tests: &[String]) -> HashMap<&String, u32> {
    tests.iter().zip(0..).collect()
}

/// The new place of each test, if it has one.
fn moves(tests: &[String], places: &HashMap<&String, u32>) -> Vec<Option<u32>> {
    tests.iter().map(|test| places.get(test).copied()).collect()
}

/// A group in JSON.
#[derive(Serialize, Deserialize)]
struct WrittenGroup {
    /// Each as `python:flask=3.0`.
    packages: Vec<String>,
    /// As `0-41,45`.
    left_out: String,
}

impl From<Group> for WrittenGroup {
    fn from(group: Group) -> Self {
        let packages = group.packages.iter().map(|package| {
            let ecosystem = package.ecosystem.word();
            format!("{ecosystem}:{}={}", package.name, package.version)
        });

        let mut ranges = Vec::new();
        let mut places = group.tests.iter();
        while let Some(range) = places.next_range() {
            ranges.push(match range.into_inner() {
                (first, last) if first == last => first.to_string(),
                (first, last) => format!("{first}-{last}"),
            });
        }
        Self {
            packages: packages.collect(),
            left_out: ranges.join(","),
        }
    }
}

impl TryFrom<WrittenGroup> for Group {
    type Error = &'static str;

    fn try_from(written: WrittenGroup) -> Result<Self, Self::Error> {
        let packages = written.packages.iter().map(|text| read_package(text));
        let packages: Option<Vec<Package>> = packages.collect();
        Ok(Self {
            packages: packages.ok_or("a package must be written as in `python:flask=3.0`")?,
            tests: read_places(&written.left_out)
                .ok_or("places must be written as in `0-41,45`")?,
        })
    }
}

fn read_package(text: &str) -> Option<Package> {
    let (ecosystem, rest) = text.split_once(':')?;
    let (name, version) = rest.split_once('=')?;
    Some(Package {
        ecosystem: Ecosystem::of_word(ecosystem)?,
        name: name.to_owned(),
        version: version.to_owned(),
    })
}

fn read_places(text: &str) -> Option<RoaringBitmap> {
    let mut places = RoaringBitmap::new();
    for range in text.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (first, last): (u32, u32) = (first.parse().ok()?, last.parse().ok()?);
        if first > last {
            return None;
        }
        places.insert_range(first..=last);
    }
    Some(places)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::index::inputs::Step;

    fn names(text: &str) -> Vec<String> {
        text.split(' ').map(String::from).collect()
    }

    fn recorded() -> Inputs {
        let step = |tests: &str, package: &str| Step {
            tests: names(tests),
            inputs: vec![Input::Package(read_package(package).unwrap())],
        };
        Inputs::of_steps(vec![
            step("a b c d e f", "toolchain:python=3.12"),
            step("b c d e f", "maven:x:y=1"),
            step("a", "python:planned=1"),
            step("d", "python:absent="),
        ])
    }

    #[test]
    fn packages_with_the_same_left_out_tests_are_written_together() {
        let is_free = |place| place != 3;
        let environment = Environment::new(&recorded(), &names("b c d e f"), is_free).unwrap();
        let written = json!({"adds_tests": false, "groups": [
            {"packages": ["toolchain:python=3.12", "maven:x:y=1"], "left_out": "0-2,4"},
            {"packages": ["python:absent="], "left_out": "2"},
        ]});
        assert_eq!(json!(environment), written);
        assert_eq!(serde_json::from_value(written).ok(), Some(environment));
        assert_eq!(Environment::new(&recorded(), &[], is_free), None);
    }

    #[test]
    fn places_follow_their_tests_into_a_longer_list() {
        let environment = Environment::new(&recorded(), &names("d"), |_| true).unwrap();
        let moved = environment.moved(&names("d"), &names("b c d")).unwrap();
        assert_eq!(json!(moved)["groups"][0]["left_out"], "2");
        assert!(moved.fits(3) && !moved.fits(2));
    }
}
