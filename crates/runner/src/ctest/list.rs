//! Lists CTest's tests, each with its number and its needs.

use ctsel_base::error::Result;
use foldhash::HashSet;
use indexmap::IndexMap;

use super::build::Build;
use super::invoke::{Role, arguments};
use super::listing::Listing;
use super::needs::Needs;
use crate::project::Project;
use crate::test::Test;

/// For `-I`: from the first test to the last, in steps of one.
const ALL_NUMBERS: &str = "1,,1";

pub(super) struct Listed {
    /// The tests that pass the user's filters.
    pub tests: Vec<Test>,
    /// The names of the others too.
    pub all_names: Vec<String>,
}

pub(super) fn list(project: &Project) -> Result<Listed> {
    let build = Build::for_tests(project)?;
    build.make(project)?;
    let wanted = Listing::of(build.ctest(project))?;
    let needs = Needs::of(&wanted);

    // A run has only numbers for a filter, so they must be those that CTest gives with no other.
    let arguments = arguments(project);
    let numbered = if arguments.has(Role::Filter) || arguments.has(Role::Preset) {
        &Listing::of(build.ctest(project).with_numbers(ALL_NUMBERS))?
    } else {
        &wanted
    };
    Ok(Listed {
        tests: tests_of(&wanted, &needs, numbered),
        all_names: numbered.enabled().map(|test| test.name.clone()).collect(),
    })
}

/// The enabled tests of `wanted`. A test's selector is its name, and then its numbers in `numbered`.
pub(super) fn tests_of(wanted: &Listing, needs: &Needs, numbered: &Listing) -> Vec<Test> {
    let wanted: HashSet<_> = wanted.enabled().map(|test| test.identity()).collect();
    let mut tests: IndexMap<&str, Test> = IndexMap::new();
    for (declaration, number) in numbered.declarations.iter().zip(1_usize..) {
        if wanted.contains(&declaration.identity()) {
            let name = &declaration.name;
            let test = tests.entry(name).or_insert_with(|| test_named(name, needs));
            test.place.selector.push(number.to_string());
        }
    }
    tests.into_values().collect()
}

/// A test's numbers in the listing, from 1. It has several if its name was declared several times.
pub(super) fn numbers_of(test: &Test) -> Vec<usize> {
    let numbers = test.place.selector[1..].iter();
    numbers.filter_map(|number| number.parse().ok()).collect()
}

/// A test with no numbers yet. GoogleTest's names are `Suite.Case`, and the suite is its class.
fn test_named(name: &str, needs: &Needs) -> Test {
    let suite = name.split_once('.').map(|(suite, _)| suite.to_owned());
    let mut test = Test::new(name.to_owned(), vec![name.to_owned()]).in_class(suite);
    test.needs = needs.of_test(name).map(String::from).collect();
    test
}
