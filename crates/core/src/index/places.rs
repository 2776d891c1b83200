//! The file and the class of a test. Its runner knows them best, and else its name tells.

use ctsel_lang::Language;

use super::ids::TestId;
use super::model::Index;
use super::origin::Place;

/// What stands between a class and a test in a name, from the surest sign to the weakest.
const CLASS_SEPARATORS: &[&str] = &["::", "#", "/", "."];

impl Index {
    /// The file that holds a test: as its runner said, or as the start of its name shows.
    pub(crate) fn file_of(&self, test: TestId) -> Option<&str> {
        let listed = self.place_of(test).and_then(|place| place.file.as_deref());
        listed.or_else(|| file_in_name(self.coverage.name(test)))
    }

    /// The class, module or package that holds a test: as its runner said, or its name less the
    /// last part.
    pub(crate) fn class_of(&self, test: TestId) -> Option<&str> {
        let listed = self.place_of(test).and_then(|place| place.class.as_deref());
        listed.or_else(|| class_in_name(self.coverage.name(test)))
    }

    fn place_of(&self, test: TestId) -> Option<&Place> {
        self.origin.places.get(self.coverage.name(test))
    }
}

/// The file, or else the class, that a test's name shows.
pub fn holder_in_name(name: &str) -> Option<&str> {
    file_in_name(name).or_else(|| class_in_name(name))
}

fn file_in_name(name: &str) -> Option<&str> {
    let start = name.split("::").next()?;
    Language::of(start.as_bytes())
        .names_tests_by_file
        .then_some(start)
}

fn class_in_name(name: &str) -> Option<&str> {
    // Parameters may hold any separator.
    let plain = name.split(['[', '(']).next()?;
    let (class, _) = CLASS_SEPARATORS
        .iter()
        .find_map(|separator| plain.rsplit_once(separator))?;
    Some(class)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_runner_knows_best_where_a_test_is_and_else_its_name_tells() {
        let mut index = Index::of(&[
            ("a.py::K::t[x.y]", &[]),
            ("b.K#t", &[]),
            ("c", &[]),
            ("d", &[]),
        ]);
        let place = Place {
            file: Some("d.rs".into()),
            class: Some("m".into()),
            ..Place::default()
        };
        index.origin.places.insert("d".into(), place);

        let tests = [0, 1, 2, 3].map(TestId::new);
        assert_eq!(
            tests.map(|test| index.file_of(test)),
            [Some("a.py"), None, None, Some("d.rs")]
        );
        assert_eq!(
            tests.map(|test| index.class_of(test)),
            [Some("a.py::K"), Some("b.K"), None, Some("m")]
        );
    }
}
