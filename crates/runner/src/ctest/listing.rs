//! What `ctest --show-only` prints: the tests that would run, with their properties.

use std::path::Path;

use bstr::ByteSlice;
use ctsel_base::error::Result;
use ctsel_base::json;
use ctsel_base::process::Call;
use ctsel_base::trace::Stage;
use serde::Deserialize;
use serde_json::Value;

use super::invoke::{Ctest, INSTALL};
use crate::stage;

#[derive(Deserialize)]
pub(super) struct Listing {
    #[serde(rename = "tests")]
    pub declarations: Vec<Declaration>,
}

/// One `add_test` of the project. Several folders may declare the same name.
#[derive(Deserialize)]
pub(super) struct Declaration {
    pub name: String,
    #[serde(default)]
    properties: Vec<Property>,
}

#[derive(Deserialize)]
struct Property {
    name: String,
    value: Value,
}

impl Listing {
    pub fn of(mut ctest: Ctest) -> Result<Self> {
        let _stage = Stage::start(stage::LISTING);
        ctest.command.arg("--show-only=json-v1");
        let output = Call::new(&mut ctest.finish(), INSTALL).output("listing the tests")?;

        // CTest may print a line of text before the JSON.
        let json = &output[output.find_byte(b'{').unwrap_or(0)..];
        json::parse(Path::new("ctest --show-only"), "list of tests", json)
    }

    /// The declarations that are not disabled.
    pub fn enabled(&self) -> impl Iterator<Item = &Declaration> {
        let all = self.declarations.iter();
        all.filter(|test| test.property("DISABLED") != Some(&Value::Bool(true)))
    }
}

impl Declaration {
    /// What tells it from the others, in any listing.
    pub fn identity(&self) -> [Option<&str>; 2] {
        let folder = self.property("WORKING_DIRECTORY").and_then(Value::as_str);
        [Some(&self.name), folder]
    }

    /// The variables that the project sets for the test, each as `NAME=VALUE`.
    pub fn environment(&self) -> impl Iterator<Item = &str> {
        self.items_of("ENVIRONMENT")
    }

    /// The tests that it waits for. CTest includes those that it waits for because of a fixture.
    pub fn depends(&self) -> impl Iterator<Item = &str> {
        self.items_of("DEPENDS")
    }

    pub fn sets_up(&self) -> impl Iterator<Item = &str> {
        self.items_of("FIXTURES_SETUP")
    }

    pub fn cleans_up(&self) -> impl Iterator<Item = &str> {
        self.items_of("FIXTURES_CLEANUP")
    }

    pub fn requires(&self) -> impl Iterator<Item = &str> {
        self.items_of("FIXTURES_REQUIRED")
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
