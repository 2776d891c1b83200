//! Regular languages. Terms hold them as patterns that must match a whole text.

use itertools::Itertools;
use regex_syntax::hir::{Class, Hir, HirKind};

use super::literal::literal;

/// The highest character of SMT-LIB.
const LAST: char = '\u{2ffff}';

pub(super) fn parse(pattern: &str) -> Hir {
    regex_syntax::parse(&format!("(?s){pattern}")).expect("patterns are built from escaped text")
}

/// The language of a LIKE pattern.
pub(super) fn like(pattern: &str, ignores_case: bool, escape: Option<char>) -> String {
    let (mut language, mut chars) = (
        String::from(if ignores_case { "(?i)" } else { "" }),
        pattern.chars(),
    );
    while let Some(c) = chars.next() {
        language += &match if Some(c) == escape {
            Err(chars.next().unwrap_or(c))
        } else {
            Ok(c)
        } {
            Ok('%') => ".*".into(),
            Ok('_') => ".".into(),
            Ok(c) | Err(c) => regex_syntax::escape(&c.to_string()),
        };
    }
    language
}

pub(super) fn ranges(class: &Class) -> Vec<(char, char)> {
    let Class::Unicode(class) = class else {
        return Vec::new();
    };
    class
        .iter()
        .filter(|range| range.start() <= LAST)
        .map(|range| (range.start(), range.end().min(LAST)))
        .collect()
}

pub(super) fn smt_lib(language: &Hir) -> String {
    let all = |parts: &[Hir]| parts.iter().map(smt_lib).join(" ");
    match language.kind() {
        HirKind::Empty | HirKind::Look(_) => r#"(str.to_re "")"#.into(),
        HirKind::Literal(text) => {
            format!("(str.to_re {})", literal(&String::from_utf8_lossy(&text.0)))
        }
        HirKind::Class(class) if ranges(class) == [('\0', LAST)] => "re.allchar".into(),
        HirKind::Class(class) => {
            let range = |(first, last): (char, char)| {
                format!(
                    "(re.range {} {})",
                    literal(&first.to_string()),
                    literal(&last.to_string())
                )
            };
            format!(
                "(re.union re.none {})",
                ranges(class).into_iter().map(range).join(" ")
            )
        }
        HirKind::Repetition(it) => match (it.min, it.max, smt_lib(&it.sub)) {
            (least, Some(most), inner) => format!("((_ re.loop {least} {most}) {inner})"),
            (0, None, inner) => format!("(re.* {inner})"),
            (least, None, inner) => {
                format!("(re.++ ((_ re.loop {least} {least}) {inner}) (re.* {inner}))")
            }
        },
        HirKind::Capture(group) => smt_lib(&group.sub),
        HirKind::Concat(parts) => format!("(re.++ {})", all(parts)),
        HirKind::Alternation(parts) => format!("(re.union {})", all(parts)),
    }
}
