//! The user's `-run` and `-skip`.
//!
//! Go splits each at every `|` outside of brackets, and each alternative at every such `/`. An
//! alternative's first part is for top-level tests, and the others are for their subtests.

use std::collections::BTreeMap;

use ctsel_base::error::{Error, Result};
use itertools::Itertools;
use regex::Regex;

use super::invoke::Arguments;

pub(super) struct Filter {
    run: Vec<Alternative>,
    skip: Vec<Alternative>,
}

struct Alternative {
    top: Regex,
    /// The parts for subtests, from their first slash on.
    below: String,
}

impl Filter {
    pub fn of(arguments: &Arguments) -> Result<Self> {
        let run = arguments.value_of("run").unwrap_or_default();
        Self::new(run, arguments.value_of("skip").unwrap_or_default())
    }

    fn new(run: &str, skip: &str) -> Result<Self> {
        let run = alternatives(run)?;
        let skip = match skip {
            "" => Vec::new(),
            pattern => alternatives(pattern)?,
        };
        Ok(Self { run, skip })
    }

    /// Whether Go would start this top-level test.
    pub fn admits(&self, function: &str) -> bool {
        let matches = |alternative: &Alternative| alternative.top.is_match(function);
        let skip = self.skip.iter().find(|alternative| matches(alternative));
        let is_skipped = skip.is_some_and(|alternative| alternative.below.is_empty());
        !is_skipped && self.run.iter().any(matches)
    }

    /// The value of `-run` for exactly these top-level tests, with the subtests that the user wants.
    pub fn pattern_for<'a>(&self, functions: impl IntoIterator<Item = &'a str>) -> String {
        let mut by_subtests: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for function in functions {
            for alternative in self.run.iter().filter(|one| one.top.is_match(function)) {
                let functions = by_subtests.entry(&alternative.below).or_default();
                functions.push(function);
            }
        }
        by_subtests
            .iter()
            .map(|(below, functions)| format!("^({})${below}", functions.iter().dedup().join("|")))
            .join("|")
    }
}

fn alternatives(pattern: &str) -> Result<Vec<Alternative>> {
    let mut alternatives = Vec::new();
    for text in split_outside_brackets(pattern, '|') {
        let top = split_outside_brackets(text, '/')[0];
        let below = text[top.len()..].to_owned();
        let top = Regex::new(&without_literal_spans(top)).map_err(|cause| {
            Error::usage(format!("`{pattern}` is no pattern of tests: {cause}"))
        })?;
        alternatives.push(Alternative { top, below });
    }
    Ok(alternatives)
}

/// Escapes the text between `\Q` and `\E`, which Rust's expressions lack. Editors write those.
fn without_literal_spans(pattern: &str) -> String {
    let mut parts = pattern.split(r"\Q");
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (literal, rest) = part.split_once(r"\E").unwrap_or((part, ""));
        plain += &regex::escape(literal);
        plain += rest;
    }
    plain
}

fn split_outside_brackets(pattern: &str, separator: char) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut open_squares = 0;
    let mut open_rounds = 0;

    let mut letters = pattern.char_indices();
    while let Some((position, letter)) = letters.next() {
        match letter {
            '\\' => drop(letters.next()),
            '[' => open_squares += 1,
            ']' if open_squares > 0 => open_squares -= 1,
            _ if open_squares > 0 => {}
            '(' => open_rounds += 1,
            ')' => open_rounds -= 1,
            _ if letter == separator && open_rounds == 0 => {
                parts.push(&pattern[start..position]);
                start = position + 1;
            }
            _ => {}
        }
    }
    parts.push(&pattern[start..]);
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_skip_without_a_slash_keeps_a_whole_test_out() {
        let filter = Filter::new(r"(A|B)/x|^\QTestC\E$|[/|]", "B2|A/y").unwrap();
        let mut tests = vec!["TestA", "TestB1", "TestB2", "TestC", "TestCC"];
        tests.retain(|test| filter.admits(test));
        assert_eq!(tests, ["TestA", "TestB1", "TestC"]);
        assert_eq!(filter.pattern_for(tests), "^(TestC)$|^(TestA|TestB1)$/x");
    }
}
