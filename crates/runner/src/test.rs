//! A test as its runner lists it.

use ctsel_core::index::Place;

/// A test that the runner has, whether or not an index or a plan knows it.
#[derive(Debug, Clone)]
pub(crate) struct Test {
    pub name: String,
    /// Its `runner` is filled in when it goes into an index.
    pub place: Place,
    /// The tests that must run with it, as far as the runner can tell while it lists.
    pub needs: Vec<String>,
    /// Those that it might ask for while it runs. They count unless the plan says what it needs.
    pub may_need: Vec<String>,
    /// Tests with a group in common share a machine.
    pub groups: Vec<String>,
    /// Whether its name may stand for another case of its family in the next listing.
    pub is_unsteady: bool,
}

impl Test {
    /// `selector` is what the runner needs to run the test. Each runner gives it its own meaning.
    pub fn new(name: String, selector: Vec<String>) -> Self {
        let place = Place {
            selector,
            ..Place::default()
        };
        Self {
            name,
            place,
            needs: Vec::new(),
            may_need: Vec::new(),
            groups: Vec::new(),
            is_unsteady: false,
        }
    }

    /// The tests that it needs or may need.
    pub fn possible_needs(&self) -> impl Iterator<Item = &String> {
        self.needs.iter().chain(&self.may_need)
    }

    /// Sets its source file, as the index names it.
    pub fn in_file(mut self, file: Option<String>) -> Self {
        self.place.file = file;
        self
    }

    /// Sets its class, module or package.
    pub fn in_class(mut self, class: Option<String>) -> Self {
        self.place.class = class;
        self
    }
}
