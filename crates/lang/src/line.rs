//! What one line shows, for a diff whose source is not at hand or has no grammar.

use crate::words::words;

const DECLARING_WORDS: &[&str] = &[
    "const", "static", "final", "val", "type", "typedef", "using", "define", "enum", "public",
    "private",
];

/// How to judge the lines of one language.
pub struct LineRules {
    /// Whether a line can become another of the same indentation without changing which tests come
    /// to it, or what the lines around it mean.
    pub keeps_reach: fn(old: &[u8], new: &[u8]) -> bool,
    /// Whether a line suggests that the code near it runs once for many tests, or in the compiler.
    pub hints_at_hidden_runs: fn(line: &[u8]) -> bool,
    /// Whether a line may count as hit only if a closure on it ran.
    pub may_be_hit_in_part: fn(line: &[u8]) -> bool,
    /// Whether a line may declare something that code elsewhere uses.
    pub may_declare: fn(line: &[u8]) -> bool,
    /// Whether a line that is indented like one that ran is a statement too.
    pub has_no_short_members: bool,
}

impl LineRules {
    /// For the languages that look like C.
    pub(crate) const BRACES: Self = Self {
        keeps_reach: |old, new| keeps_shape(old, new) && label_of(old) == label_of(new),
        hints_at_hidden_runs: |line| {
            let is_constant_function = has_word(line, &["const"]) && has_word(line, &["fn"]);
            is_constant_function || has_word(line, &["constexpr", "consteval"])
        },
        may_be_hit_in_part: |_| false,
        may_declare: |line| {
            let target = before(line, " = ").map(<[u8]>::trim_ascii);
            let is_constant = target.is_some_and(|name| !name.iter().any(u8::is_ascii_lowercase));
            is_constant || has_word(line, DECLARING_WORDS)
        },
        has_no_short_members: false,
    };
}

/// How deep a line stands.
pub fn indent(line: &[u8]) -> usize {
    let blanks = line.iter().take_while(|byte| byte.is_ascii_whitespace());
    blanks.map(|&byte| if byte == b'\t' { 8 } else { 1 }).sum()
}

pub(crate) fn has_word(line: &[u8], wanted: &[&str]) -> bool {
    words(line).any(|word| wanted.iter().any(|wanted| wanted.as_bytes() == word))
}

/// The first word of a line, if it is one of these.
pub(crate) fn leading_word<'a>(line: &[u8], wanted: &[&'a str]) -> Option<&'a str> {
    let first = words(line).next()?;
    wanted.iter().copied().find(|word| word.as_bytes() == first)
}

/// The text before the first `mark`, if there is one.
pub(crate) fn before<'a>(line: &'a [u8], mark: &str) -> Option<&'a [u8]> {
    let mut windows = line.windows(mark.len());
    Some(&line[..windows.position(|window| window == mark.as_bytes())?])
}

fn count(line: &[u8], mark: u8) -> usize {
    line.iter().filter(|&&byte| byte == mark).count()
}

/// Whether both lines open, close and leave the same blocks.
pub(crate) fn keeps_shape(old: &[u8], new: &[u8]) -> bool {
    let jumps = |line| has_word(line, &["yield", "goto"]);
    let keeps_marks = b";{}"
        .iter()
        .all(|&mark| count(old, mark) == count(new, mark));
    keeps_marks && jumps(old) == jumps(new) && keyword_label_of(old) == keyword_label_of(new)
}

/// A label counts as hit only where it matched.
fn keyword_label_of(line: &[u8]) -> Option<&[u8]> {
    leading_word(line, &["case", "default", "catch", "else"]).map(|_| line)
}

/// So does a pattern.
fn label_of(line: &[u8]) -> Option<&[u8]> {
    let is_alternative = line.trim_ascii_start().starts_with(b"|");
    let pattern = before(line, "=>").or_else(|| before(line, " -> "));
    pattern.or(is_alternative.then_some(line))
}

/// Istanbul books a statement to its first line alone, and Go books nothing to the rest of a
/// statement after a closure.
pub(crate) fn borders_on_closure(line: &[u8]) -> bool {
    let has_closure = before(line, "=>").is_some() || has_word(line, &["function", "func"]);
    let ends_something =
        line.trim_ascii_start().starts_with(b"}") || count(line, b')') > count(line, b'(');
    has_closure || ends_something
}
