//! Patterns in which `*` is any text, `?` is any one character, and nothing else is special.
//!
//! globset matches bytes, has more special characters, and knows about paths. So patterns and texts
//! are both respelt before it sees them: an ASCII letter or digit stays, and any other character
//! becomes a mark and six digits of its own. Neither the mark nor those digits are letters or
//! digits of ASCII, so no part of a pattern can match half of a character.

use globset::GlobSet;
use itertools::Itertools;

/// Starts a respelt character.
const MARK: char = '~';
/// The digits of a respelt character are the 16 control characters from this one on.
const FIRST_DIGIT: u8 = 0x10;
/// What `?` becomes.
const ANY_CHARACTER: &str = "{[0-9A-Za-z],~??????}";

/// Whether letter case counts.
#[derive(Clone, Copy)]
pub(super) enum Case {
    Sensitive,
    Insensitive,
}

/// A pattern that must match a whole text.
pub(super) struct Glob {
    matcher: GlobSet,
    case: Case,
    /// The pieces between the wildcards, which every match has. None where case is ignored.
    pieces: Vec<String>,
}

impl Glob {
    /// Fails only for a pattern that is too long to compile.
    pub fn new(pattern: &str, case: Case) -> Result<Self, String> {
        let mut respelt = String::new();
        // To globset, `**` means something else.
        for character in pattern.chars().dedup_by(|&a, &b| a == '*' && b == '*') {
            match character {
                '*' => respelt.push('*'),
                '?' => respelt.push_str(ANY_CHARACTER),
                _ => respell(character, case, &mut respelt),
            }
        }

        let matcher = globset::Glob::new(&respelt)
            .and_then(|glob| GlobSet::builder().add(glob).build())
            .map_err(|_| "the pattern is too long")?;
        let pieces = match case {
            Case::Sensitive => pattern.split(['*', '?']).map(String::from).collect(),
            Case::Insensitive => Vec::new(),
        };
        Ok(Self {
            matcher,
            case,
            pieces,
        })
    }

    pub fn matches(&self, text: &str) -> bool {
        // The gate tries every test on every feature. Most fail here, before they are respelt.
        if !self.has_pieces(text) {
            return false;
        }

        let mut respelt = String::with_capacity(2 * text.len());
        for character in text.chars() {
            respell(character, self.case, &mut respelt);
        }
        self.matcher.is_match(respelt)
    }

    fn has_pieces(&self, text: &str) -> bool {
        let Some((first, later)) = self.pieces.split_first() else {
            return true;
        };
        text.starts_with(first) && later.iter().all(|piece| text.contains(piece))
    }
}

fn respell(character: char, case: Case, into: &mut String) {
    let character = match case {
        Case::Sensitive => character,
        // A letter whose lower case is several characters equals only itself.
        Case::Insensitive => character.to_lowercase().exactly_one().unwrap_or(character),
    };
    if character.is_ascii_alphanumeric() {
        into.push(character);
        return;
    }

    into.push(MARK);
    let [_, bytes @ ..] = u32::from(character).to_be_bytes();
    for byte in bytes {
        into.push(char::from(FIRST_DIGIT + byte / 16));
        into.push(char::from(FIRST_DIGIT + byte % 16));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(pattern: &str, text: &str, case: Case) -> bool {
        Glob::new(pattern, case).unwrap().matches(text)
    }

    /// The meaning of a pattern, written as plainly as it can be.
    fn matches_by_definition(pattern: &[char], text: &[char]) -> bool {
        match pattern {
            [] => text.is_empty(),
            ['*', rest @ ..] => (0..=text.len()).any(|at| matches_by_definition(rest, &text[at..])),
            [first, rest @ ..] => {
                text.first()
                    .is_some_and(|own| *first == '?' || first == own)
                    && matches_by_definition(rest, &text[1..])
            }
        }
    }

    #[test]
    fn a_star_crosses_slashes_and_line_ends() {
        assert!(matches("a*z", "a/b\n\\z", Case::Sensitive));
        assert!(!matches("**/a", "a", Case::Sensitive));
    }

    #[test]
    fn a_question_mark_is_one_character_of_any_width() {
        for text in ["a", "/", "\n", "é", "語", "\u{20BB7}"] {
            assert!(matches("?", text, Case::Sensitive), "{text}");
            assert!(!matches("??", text, Case::Sensitive), "{text}");
        }
    }

    #[test]
    fn brackets_braces_and_backslashes_mean_themselves() {
        for pattern in ["[a]", "{a,b}", "\\a", "[", "a\\"] {
            assert!(matches(pattern, pattern, Case::Sensitive), "{pattern}");
            assert!(!matches(pattern, "a", Case::Sensitive), "{pattern}");
        }
    }

    #[test]
    fn letter_case_is_ignored_in_every_script_if_asked() {
        assert!(matches("Éσ*K", "éΣ k", Case::Insensitive));
        assert!(matches("?", "İ", Case::Insensitive));
        assert!(!matches("É", "é", Case::Sensitive));
        assert!(!matches("a", "A", Case::Sensitive));
    }

    #[test]
    fn seeded_patterns_match_as_they_are_defined_to() {
        let alphabet = "**??a0./~\u{10}é".chars().collect_vec();
        let mut random = fastrand::Rng::with_seed(1);
        let mut words = std::iter::repeat_with(|| {
            let length = random.usize(..5);
            (0..length)
                .map(|_| alphabet[random.usize(..alphabet.len())])
                .collect_vec()
        });

        for _ in 0..300 {
            let pattern = words.next().unwrap();
            let glob = Glob::new(&String::from_iter(&pattern), Case::Sensitive).unwrap();
            for text in words.by_ref().take(100) {
                assert_eq!(
                    glob.matches(&String::from_iter(&text)),
                    matches_by_definition(&pattern, &text),
                    "{pattern:?} on {text:?}"
                );
            }
        }
    }
}
