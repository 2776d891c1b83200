//! Where the functions of a source file are, going by indentation. Where that cannot be told, it says so.

use std::collections::BTreeMap;
use std::ops::Range;

use bstr::{BString, ByteSlice};
use foldhash::HashSet;
use itertools::Itertools;

/// The first word of a block that holds declarations, not statements.
const CONTAINERS: &[&str] = &[
    "class",
    "struct",
    "union",
    "enum",
    "namespace",
    "interface",
    "record",
    "impl",
    "trait",
    "mod",
    "module",
    "object",
    "type",
    "typedef",
    "import",
    "use",
    "macro_rules",
];
/// The first word of data that is set up before any test, in the compiled languages.
const DATA: &[&str] = &["var", "const", "thread_local", "lazy_static"];
const MODIFIERS: &[&str] = &[
    "pub",
    "crate",
    "super",
    "public",
    "private",
    "protected",
    "export",
    "default",
    "abstract",
    "final",
    "sealed",
    "static",
    "unsafe",
    "data",
];
/// In a decorator, these mean that a function's body runs once and its result is kept.
const MEMOISERS: &[&str] = &["cache", "memo", "once", "lazy", "singleton"];

/// What holds a place in a file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Holder {
    /// The body of the outermost function around it, as far as that is known.
    Function(Range<u32>),
    /// No function's body.
    TopLevel,
    /// Too few lines are known to tell.
    Unknown,
}

pub(super) struct Outline<'a> {
    lines: &'a BTreeMap<u32, BString>,
    pub is_python: bool,
    is_script: bool,
    is_go: bool,
    pub is_for_jvm: bool,
    is_whole: bool,
    /// The lines that begin inside a string. They are known only for Python, and only if the whole file is.
    quoted: Option<HashSet<u32>>,
}

pub(super) fn indent(line: &[u8]) -> usize {
    line.iter()
        .take_while(|byte| byte.is_ascii_whitespace())
        .map(|&byte| if byte == b'\t' { 8 } else { 1 })
        .sum()
}

fn words(line: &[u8]) -> impl Iterator<Item = &str> {
    line.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_')
        .filter(|word| !word.is_empty())
        .filter_map(|word| word.to_str().ok())
}

pub(super) fn has_extension(path: &[u8], extensions: &[&str]) -> bool {
    path.rsplit_once_str(".").is_some_and(|(_, own)| {
        extensions
            .iter()
            .any(|extension| own == extension.as_bytes())
    })
}

impl<'a> Outline<'a> {
    pub fn new(path: &[u8], lines: &'a BTreeMap<u32, BString>, is_whole: bool) -> Self {
        let is_python = has_extension(path, &["py", "pyw", "pyx"]);
        let is_script = has_extension(
            path,
            &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"],
        );
        let is_go = has_extension(path, &["go"]);
        let is_for_jvm = has_extension(path, &["java", "kt", "scala", "groovy"]);
        Self {
            lines,
            is_python,
            is_script,
            is_go,
            is_for_jvm,
            is_whole,
            quoted: (is_whole && is_python).then(|| python_strings(lines)),
        }
    }

    /// Whether a line has anything but white space and a comment.
    pub fn is_code(&self, line: &[u8]) -> bool {
        let line = line.trim_ascii_start();
        let is_comment = if self.is_python {
            line.starts_with(b"#")
        } else {
            line.starts_with(b"//")
                || line.starts_with(b"/*") && !line.contains_str("*/")
                || line.starts_with(b"* ")
                || line == b"*"
                || line == b"*/"
        };
        !line.is_empty() && !is_comment
    }

    /// Whether a line is known to begin inside a string.
    pub fn is_quoted(&self, line: u32) -> bool {
        self.quoted
            .as_ref()
            .is_some_and(|quoted| quoted.contains(&line))
    }

    /// Whether these blank lines and comments surely do nothing before the line `at`.
    pub fn are_idle<'b>(&self, at: u32, mut lines: impl Iterator<Item = &'b BString>) -> bool {
        let continues = |line: &[u8]| line.ends_with(b"\\");
        if !self.is_whole
            || self.is_quoted(at)
            || self
                .lines
                .get(&(at - 1))
                .is_some_and(|before| continues(before))
        {
            return false;
        }
        if self.is_python {
            return lines
                .all(|line| at > 2 || !line.starts_with(b"#!") && !line.contains_str("coding"));
        }
        let before = || {
            self.lines
                .range(..at)
                .map(|(_, line)| line)
                .filter(|line| self.is_code(line))
        };
        let is_closed = |quote: &str| {
            before()
                .map(|line| {
                    line.replace("\\\\", "")
                        .replace(format!("\\{quote}"), "")
                        .replace(format!("'{quote}'"), "")
                        .find_iter(quote)
                        .count()
                })
                .sum::<usize>()
                % 2
                == 0
        };
        // A doc comment on anything but a function may feed a derive macro.
        let next = self
            .lines
            .range(at..)
            .map(|(_, line)| line)
            .find(|line| self.is_code(line));
        let is_plain = |line: &BString| match line.trim_ascii_start() {
            [b'/', b'/', b'/', ..] => next.is_some_and(|next| words(next).any(|word| word == "fn")),
            [b'/', b'/', b' ', rest @ ..] => {
                !continues(rest)
                    && !rest.starts_with(b"+build")
                    && !rest.starts_with(b"@")
                    && !rest.starts_with(b"#")
            }
            other => other.is_empty() || other == b"//",
        };
        is_closed("\"")
            && is_closed("`")
            && lines.all(is_plain)
            && !self
                .lines
                .values()
                .any(|line| line.contains_str("import \"C\""))
    }

    /// Whether a line can become another without changing which tests come to it, or what the lines around it mean.
    pub fn keeps_its_reach(&self, old: &[u8], new: &[u8]) -> bool {
        let first = |line| words(line).next().unwrap_or_default();
        let count =
            |line: &[u8], marks: &[u8]| line.iter().filter(|byte| marks.contains(byte)).count();
        if indent(old) != indent(new)
            || ["yield", "goto"]
                .iter()
                .any(|word| words(old).contains(word) != words(new).contains(word))
        {
            return false;
        }
        if self.is_python {
            // A name that is bound anywhere in a function is local in all of it.
            let bound = |line| match first(line) {
                "import" | "from" | "global" | "nonlocal" | "del" | "with" | "def" | "class" => {
                    Some(line)
                }
                "for" => line.split_str(" in ").next(),
                _ => line.split_once_str(" = ").map(|(target, _)| target),
            };
            // These decide who comes to their own line.
            let lead = |line| {
                Some(first(line)).filter(|word| {
                    [
                        "and", "or", "if", "elif", "else", "except", "finally", "case",
                    ]
                    .contains(word)
                })
            };
            return lead(old) == lead(new) && (bound(old) == bound(new) || bound(new).is_none());
        }
        // A label or a pattern counts as hit only where it matched.
        let is_label = |line| {
            ["case", "default", "catch", "else"].contains(&first(line))
                || !self.is_script
                    && (line.contains_str("=>")
                        || line.contains_str(" -> ")
                        || line.trim_ascii_start().starts_with(b"|"))
        };
        let label = |line: &'_ [u8]| {
            ["=>", " -> "]
                .iter()
                .find_map(|arrow| line.find(arrow))
                .map_or(line.to_vec(), |end| line[..end].to_vec())
        };
        (!is_label(old) && !is_label(new) || label(old) == label(new))
            && [b";", b"{", b"}"]
                .iter()
                .all(|mark| count(old, *mark) == count(new, *mark))
    }

    /// Whether a line may count as hit only if a closure or a branch on it ran. Istanbul books a statement to its first
    /// line alone, and Go books nothing to the rest of a statement after a closure.
    pub fn may_be_hit_in_part(&self, line: &[u8]) -> bool {
        let count = |mark: u8| line.iter().filter(|&&byte| byte == mark).count();
        let has_closure =
            line.contains_str("=>") || words(line).any(|word| word == "function" || word == "func");
        let ends_something = line.trim_ascii_start().starts_with(b"}") || count(b')') > count(b'(');
        (self.is_script || self.is_go) && (ends_something || has_closure && indent(line) > 0)
    }

    /// Whether the compiler may run a function, which no test's coverage shows.
    pub fn runs_at_compile_time(&self, body: &Range<u32>) -> bool {
        let is_constant = |header: &BString| {
            words(header).tuple_windows().any(|pair| {
                matches!(
                    pair,
                    ("const", "fn" | "unsafe") | ("constexpr" | "consteval", _)
                )
            })
        };
        !self.is_python && self.lines.get(&body.start).is_some_and(is_constant)
    }

    /// The known code lines from `start` on or back, up to the first unknown line. Lines that say nothing of nesting are
    /// passed over.
    fn structure(&self, numbers: impl Iterator<Item = u32>) -> impl Iterator<Item = (u32, &[u8])> {
        let known = numbers.map_while(|number| Some((number, &self.lines.get(&number)?[..])));
        known.filter(|(number, line)| {
            self.is_code(line) && !line.starts_with(b"#") && !self.is_quoted(*number)
        })
    }

    pub fn is_function_start(&self, line: &[u8]) -> bool {
        let first = words(line)
            .find(|word| !MODIFIERS.contains(word))
            .unwrap_or_default();
        if self.is_python {
            return ["def ", "async def "]
                .iter()
                .any(|start| line.trim_ascii_start().starts_with(start.as_bytes()));
        }
        let before_parenthesis = line.split_once_str("(").map(|(before, _)| before);
        let is_data = DATA.contains(&first) && !words(line).any(|word| word == "fn")
            || before_parenthesis.is_none_or(|before| before.contains(&b'='));
        !CONTAINERS.contains(&first)
            && if self.is_script {
                before_parenthesis.is_some() || line.contains_str("=>")
            } else {
                !is_data
            }
    }

    /// What holds code that is indented by `depth` and stands before the line `at`, or is that line.
    pub fn holder(&self, at: u32, mut depth: usize) -> Holder {
        if self.is_quoted(at) {
            depth = self
                .structure((1..at).rev())
                .next()
                .map_or(0, |(_, line)| indent(line));
        }
        let (mut function, mut header_end) = (None, None);
        let mut above = self.structure((1..at).rev());
        while depth > 0 || header_end.is_some() {
            let Some((number, line)) = above.next() else {
                break;
            };
            if indent(line) < depth + usize::from(header_end.is_some()) {
                depth = indent(line);
                // The end of a header that takes several lines stands as deep as its start.
                let rest = line.trim_ascii_start();
                if rest.starts_with(b")") || rest.starts_with(b"{") || rest == b"where" {
                    header_end = header_end.or(Some(number));
                } else if let (end, true) = (header_end.take(), self.is_function_start(line)) {
                    function = Some((number, end, depth));
                }
            }
        }
        let Some((start, header_end, own_depth)) = function else {
            return if depth == 0
                || self.lines.contains_key(&1) && self.lines.range(..at).count() + 1 == at as usize
            {
                Holder::TopLevel
            } else {
                Holder::Unknown
            };
        };
        let opens_body = |line: &[u8]| {
            line.split_str(if self.is_python { "  #" } else { " //" })
                .next()
                .is_some_and(|code| {
                    if self.is_python {
                        code.trim_ascii_end().ends_with(b":")
                    } else {
                        code.contains(&b'{')
                    }
                })
        };
        let Some(header_end) = header_end.or_else(|| {
            self.structure(start..at)
                .find(|(_, line)| opens_body(line))
                .map(|(number, _)| number)
        }) else {
            return Holder::TopLevel;
        };
        let mut below = self.structure(at.max(header_end + 1)..);
        let end = below
            .find(|(_, line)| indent(line) <= own_depth)
            .map(|(number, _)| number);
        let first_unknown = || {
            (at..)
                .find(|number| !self.lines.contains_key(number))
                .unwrap_or(at)
        };
        Holder::Function(
            if self.is_python {
                header_end + 1
            } else {
                start
            }..end.unwrap_or_else(first_unknown),
        )
    }

    /// Whether a Python function keeps its result, by a decorator or in a global, so that only its first caller ran it.
    pub fn runs_once(&self, body: &Range<u32>) -> bool {
        let header = self
            .structure((1..body.start).rev())
            .skip_while(|(_, line)| !self.is_function_start(line))
            .skip(1);
        let mut decorators = header
            .take_while(|(_, line)| line.trim_ascii_start().starts_with(b"@"))
            .map(|(_, line)| line.to_ascii_lowercase());
        self.is_python
            && (decorators.any(|line| {
                MEMOISERS.iter().any(|word| line.contains_str(word))
                    && !line.contains_str("cached_property")
            }) || self
                .structure(body.clone())
                .any(|(_, line)| line.trim_ascii_start().starts_with(b"global ")))
    }
}

/// The lines that begin inside a Python string.
fn python_strings(lines: &BTreeMap<u32, BString>) -> HashSet<u32> {
    let (mut quoted, mut open): (_, &[u8]) = (HashSet::default(), b"");
    for (&number, line) in lines {
        quoted.extend((!open.is_empty()).then_some(number));
        let mut rest = &line[..];
        while let Some(&first) = rest.first() {
            let mut step = 1;
            if open.is_empty() && first == b'#' {
                break;
            } else if open.is_empty() {
                open = [&b"\"\"\""[..], b"'''", b"\"", b"'"]
                    .into_iter()
                    .find(|quote| rest.starts_with(quote))
                    .unwrap_or_default();
                step = open.len().max(1);
            } else if first == b'\\' {
                step = 2;
            } else if rest.starts_with(open) {
                (step, open) = (open.len(), b"");
            }
            rest = rest.get(step..).unwrap_or_default();
        }
        if open.len() == 1 && !line.ends_with(b"\\") {
            open = b"";
        }
    }
    quoted
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holders(path: &str, source: &str, first: u32) -> Vec<Holder> {
        let lines: BTreeMap<u32, BString> =
            (first..).zip(source.lines().map(BString::from)).collect();
        let outline = Outline::new(path.as_bytes(), &lines, first == 1);
        lines
            .iter()
            .map(|(&number, line)| outline.holder(number, indent(line)))
            .collect()
    }

    #[test]
    fn python_bodies_are_told_from_signatures_and_classes() {
        let source = "class A:\n    x = 1\n    def f(\n        a=1,\n    ):\n        s = '''\ntext\n        '''\n        return s\nB = 2";
        let (top, body) = (Holder::TopLevel, Holder::Function(6..10));
        assert_eq!(
            holders("a.py", source, 1),
            [vec![top.clone(); 5], vec![body; 4], vec![top]].concat()
        );
        assert_eq!(
            holders("a.py", "        x = 1\n        y = 2", 40),
            [Holder::Unknown, Holder::Unknown]
        );
    }

    #[test]
    fn braced_bodies_are_told_from_data() {
        let source = "static int table[] = {\n    f(1),\n};\nint f(int a)\n{\n    if (a)\n        return 1;\n}";
        let found = holders("a.c", source, 1);
        assert_eq!(
            [&found[1], &found[6]],
            [&Holder::TopLevel, &Holder::Function(4..8)]
        );
    }
}
