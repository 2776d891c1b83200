//! One `<testcase>`, and what its attributes and children say about how it ended.

use ctsel_base::amount::Micros;
use ctsel_base::error::Cause;
use ctsel_base::text::{excerpt, printable};
use ctsel_base::xml::Element;

use crate::index::Outcome;
use crate::read::entry::{Entry, outcome_named, time_if_run};

/// CTest fails a test with one of these messages, though its report has the test as skipped.
const COULD_NOT_RUN: [&str; 7] = [
    "Unable to find executable",
    "Required Files Missing",
    "Fixture dependency failed",
    "Missing Configuration",
    "Failed to start",
    "Failed to change working directory",
    "Invalid Test Properties",
];

/// pytest reports a module that it could not load as a case with one of these messages.
const MODULE_NOT_LOADED: [&str; 2] = ["collection skipped", "collection failure"];

/// The attributes in which runners write an outcome.
const OUTCOME_ATTRIBUTES: [&str; 4] = ["status", "result", "outcome", "state"];

/// A case that is being read.
pub(super) struct Case {
    entry: Entry,
    /// An attribute's word for the outcome that is not known.
    unknown_word: Option<String>,
    /// Whether it holds tries of the test whose times are not in its own.
    pub has_other_tries: bool,
}

impl Case {
    pub fn open(element: &Element, time: Option<Micros>) -> Result<Self, Cause> {
        let name = element.required("name")?.into_owned();
        let mut case = Self {
            entry: Entry::named(name, time, Outcome::Passed),
            unknown_word: None,
            has_other_tries: false,
        };
        for attribute in OUTCOME_ATTRIBUTES {
            if let Some(word) = element.get(attribute)? {
                case.note_word(word.trim());
            }
        }
        Ok(case)
    }

    fn note_word(&mut self, word: &str) {
        let outcome = match &*word.to_ascii_lowercase() {
            // CTest, GoogleTest and Bazel say only that the test ran.
            "" | "run" | "completed" => return,
            "suppressed" | "filtered" => Some(Outcome::Skipped),
            _ => outcome_named(word.as_bytes()),
        };
        match outcome {
            Some(outcome) => self.note(outcome),
            None => self.unknown_word = Some(word.to_owned()),
        }
    }

    /// Takes what a child, such as `<failure>`, says.
    pub fn add_child(&mut self, tag: &str, child: &Element) -> Result<(), Cause> {
        let message = child.get("message").ok().flatten().unwrap_or_default();
        let outcome = match tag {
            // A test that is expected to fail did run.
            "skipped" if child.get("type")?.as_deref() == Some("pytest.xfail") => return Ok(()),
            "skipped" if COULD_NOT_RUN.contains(&&*message) => Outcome::Failed,
            "flakyFailure" | "flakyError" | "rerun" => {
                self.has_other_tries = true;
                Outcome::Flaky
            }
            "rerunFailure" | "rerunError" => {
                self.has_other_tries = true;
                Outcome::Failed
            }
            other if let Some(outcome) = outcome_named(other.as_bytes()) => outcome,
            _ => return Ok(()),
        };
        self.note(outcome);
        self.entry.is_module |= MODULE_NOT_LOADED.contains(&&*message);
        Ok(())
    }

    /// A case has passed until something says otherwise, and then the worst counts.
    fn note(&mut self, outcome: Outcome) {
        let so_far = self.entry.outcome;
        self.entry.outcome = match (so_far, outcome) {
            (Outcome::Passed, said) | (said, Outcome::Passed) => said,
            _ => so_far.max(outcome),
        };
    }

    /// The entry, unless only an unknown word says how the case ended.
    pub fn close(self) -> Result<Entry, Cause> {
        let mut entry = self.entry;
        if let Some(word) = self.unknown_word
            && entry.outcome == Outcome::Passed
        {
            return Err(Cause::Unclear {
                words: format!(
                    "the case `{}` ended as {}, which is no known outcome",
                    printable(&entry.name),
                    excerpt(word.as_bytes())
                ),
                hint: "write passed, failed, flaky or skipped",
            });
        }
        entry.time = time_if_run(entry.time, entry.outcome);
        Ok(entry)
    }
}
