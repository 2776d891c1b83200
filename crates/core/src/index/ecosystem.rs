//! How ecosystems and their packages are spelled.

use itertools::Itertools;

use super::inputs::Ecosystem;

const WORDS: &[(Ecosystem, &str)] = &[
    (Ecosystem::Toolchain, "toolchain"),
    (Ecosystem::Python, "python"),
    (Ecosystem::Npm, "npm"),
    (Ecosystem::Cargo, "cargo"),
    (Ecosystem::Go, "go"),
    (Ecosystem::Maven, "maven"),
];

impl Ecosystem {
    /// One spelling for all the names that the ecosystem takes for the same package.
    pub fn usual_spelling(self, name: &str) -> String {
        match self {
            Self::Python => {
                let words = name.split(['-', '_', '.']).filter(|word| !word.is_empty());
                words.map(str::to_ascii_lowercase).join("-")
            }
            Self::Cargo => name.replace('_', "-"),
            _ => name.to_owned(),
        }
    }

    /// Its name in a plan.
    pub(crate) fn word(self) -> &'static str {
        let found = WORDS.iter().find(|(ecosystem, _)| *ecosystem == self);
        found.expect("each ecosystem has a word").1
    }

    pub(crate) fn of_word(wanted: &str) -> Option<Self> {
        let found = WORDS.iter().find(|(_, word)| *word == wanted)?;
        Some(found.0)
    }
}
