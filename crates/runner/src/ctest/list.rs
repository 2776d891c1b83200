//! Lists CTest's tests, with their properties.

use std::path::Path;

use bstr::ByteSlice;
use ctsel_base::error::Result;
use ctsel_base::json;
use ctsel_base::process::Call;
use ctsel_base::trace::Stage;
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use super::build::build_for_tests;
use super::invoke::{INSTALL, ctest};
use crate::project::Project;
use crate::stage;
use crate::test::Test;

pub(super) fn list(project: &Project) -> Result<Vec<Test>> {
    let build = build_for_tests(project)?;
    // The numbers are for `-I`, which does not count the tests that are only added for a fixture.
    let listing = Listing::of(project, &build, &["--fixture-exclude-any", ".*"])?;
    Ok(listing.tests())
}

/// A test's numbers in the listing, from 1. It has several if its name was declared several times.
pub(super) fn numbers_of(test: &Test) -> &[String] {
    &test.place.selector[1..]
}

/// What `ctest --show-only` prints.
#[derive(Deserialize)]
pub(super) struct Listing {
    #[serde(rename = "tests")]
    declarations: Vec<Declaration>,
}

/// One `add_test` of the project.
#[derive(Deserialize)]
pub(super) struct Declaration {
    name: String,
    #[serde(default)]
    properties: Vec<Property>,
}

#[derive(Deserialize)]
struct Property {
    name: String,
    value: Value,
}

impl Listing {
    /// Asks CTest, with `flags` after the user's arguments.
    pub fn of(project: &Project, build: &Path, flags: &[&str]) -> Result<Self> {
        let _stage = Stage::start(stage::LISTING);
        let mut command = ctest(project, build);
        command.arg("--show-only=json-v1").args(flags);
        let output = Call::new(&mut command, INSTALL).output("listing the tests")?;

        // CTest may print a line of text before the JSON.
        let json = &output[output.find_byte(b'{').unwrap_or(0)..];
        json::parse(Path::new("ctest --show-only"), "list of tests", json)
    }

    /// The tests that are not disabled. A test's selector is its name, and then its numbers.
    pub fn tests(&self) -> Vec<Test> {
        let mut tests: IndexMap<&str, Test> = IndexMap::new();
        for (declaration, number) in self.declarations.iter().zip(1_usize..) {
            if !declaration.is_disabled() {
                let name = &declaration.name;
                let test = tests.entry(name).or_insert_with(|| test_named(name));
                test.place.selector.push(number.to_string());
            }
        }
        tests.into_values().collect()
    }

    /// The first declaration of one of this listing's tests.
    pub fn declaration_of(&self, test: &Test) -> &Declaration {
        let number: usize = numbers_of(test)[0].parse().unwrap_or(1);
        &self.declarations[number - 1]
    }

    /// The tests that CTest runs this one for, since it sets up or cleans up a fixture that they
    /// need. Such a test may provide a fixture in its turn, so the search goes on from each.
    pub fn served_by(&self, test: &Test) -> IndexSet<&String> {
        let mut served = IndexSet::new();
        let mut waiting = vec![self.declaration_of(test)];

        while let Some(provider) = waiting.pop() {
            for fixture in provider.provided_fixtures() {
                for user in &self.declarations {
                    if user.requires(fixture) && served.insert(&user.name) {
                        waiting.push(user);
                    }
                }
            }
        }
        served
    }
}

/// A test with no numbers yet. GoogleTest's names are `Suite.Case`, and the suite is its class.
fn test_named(name: &str) -> Test {
    let suite = name.split_once('.').map(|(suite, _)| suite.to_owned());
    Test::new(name.to_owned(), vec![name.to_owned()]).in_class(suite)
}

impl Declaration {
    /// The variables that the project sets for the test, each as `NAME=VALUE`.
    pub fn environment(&self) -> impl Iterator<Item = &str> {
        self.items_of("ENVIRONMENT")
    }

    fn is_disabled(&self) -> bool {
        self.property("DISABLED") == Some(&Value::Bool(true))
    }

    fn provided_fixtures(&self) -> impl Iterator<Item = &str> {
        let set_up = self.items_of("FIXTURES_SETUP");
        set_up.chain(self.items_of("FIXTURES_CLEANUP"))
    }

    fn requires(&self, fixture: &str) -> bool {
        self.items_of("FIXTURES_REQUIRED").contains(&fixture)
    }

    fn property(&self, name: &str) -> Option<&Value> {
        let mut properties = self.properties.iter();
        let property = properties.find(|property| property.name == name)?;
        Some(&property.value)
    }

    /// The items of a property that is a list.
    fn items_of(&self, property: &str) -> impl Iterator<Item = &str> {
        let list = self.property(property).and_then(Value::as_array);
        list.into_iter().flatten().filter_map(Value::as_str)
    }
}
