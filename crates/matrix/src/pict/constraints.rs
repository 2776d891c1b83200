//! The constraints of PICT's language.

use std::cmp::Ordering;

use ctsel_base::error::Result;
use ctsel_base::text::excerpt;
use itertools::Itertools;

use super::syntax::Syntax;
use crate::glob::{Case, Glob};
use crate::logic::Expr;
use crate::model::{Constraint, Model};

const DEEPEST: usize = 100;
const FORM: &str = "write a constraint like `IF [OS] = \"linux\" THEN [RAM] >= 4;`";
type Relation = fn(Ordering) -> bool;
const RELATIONS: [(&str, Relation); 6] = [
    ("<>", Ordering::is_ne),
    ("<=", Ordering::is_le),
    (">=", Ordering::is_ge),
    ("=", Ordering::is_eq),
    ("<", Ordering::is_lt),
    (">", Ordering::is_gt),
];

/// Whether a line opens a constraint, and is no parameter with an odd name.
pub(super) fn starts(line: &str) -> bool {
    let mut parser = Words(line);
    let is_conditional = parser.eat("IF");
    while parser.eat("NOT") || parser.eat("(") {}
    parser.eat("[")
        || is_conditional && parser.0.is_empty()
        || (parser.eat("IsNegative") || parser.eat("IsPositive")) && parser.eat("(")
}

pub(super) fn read(model: &mut Model, lines: &[(u64, &str)], syntax: Syntax) -> Result<()> {
    let text = lines.iter().map(|line| line.1).join("\n");
    let ends = lines
        .iter()
        .scan(0, |end, line| {
            Some(std::mem::replace(end, *end + line.1.len() + 1) + line.1.len())
        })
        .collect_vec();
    let line_of = |rest: &str| {
        lines[ends
            .partition_point(|&end| end < text.len() - rest.len())
            .min(lines.len() - 1)]
        .0
    };
    let mut parser = Parser {
        words: Words(&text),
        model,
        ids: model.ids(),
        unknown: None,
    };
    let (mut constraints, mut unknown) = (Vec::new(), Vec::new());
    while !parser.words.0.trim_start().is_empty() {
        let start = parser.words.0.trim_start();
        let expr = parser
            .constraint()
            .map_err(|cause| model.error(cause, FORM).at_line(line_of(parser.words.0)))?;
        let written = start[..start.len() - parser.words.0.len()].replace('\n', " ");
        match parser.unknown.take() {
            Some(name) => unknown.push((name, line_of(start))),
            None => constraints.push(Constraint {
                expr,
                source: Some((line_of(start), written)),
            }),
        }
    }
    model.constraints = constraints;
    unknown.iter().try_for_each(|(name, line)| {
        model
            .unknown_name(name, *line, syntax)
            .map_err(|problem| problem.at_line(model, *line))
    })
}

struct Words<'a>(&'a str);

impl Words<'_> {
    fn eat(&mut self, word: &str) -> bool {
        let parts = self.0.trim_start().split_at_checked(word.len());
        parts
            .filter(|(start, _)| start.eq_ignore_ascii_case(word))
            .map(|(_, rest)| self.0 = rest)
            .is_some()
    }

    fn expect(&mut self, word: &str) -> Result<(), String> {
        if self.eat(word) {
            Ok(())
        } else {
            Err(self.unexpected(&format!("`{word}`")))
        }
    }

    fn unexpected(&self, expected: &str) -> String {
        match self.0.trim_start().lines().next() {
            Some(found) => format!("expected {expected} before {}", excerpt(found.as_bytes())),
            None => format!("expected {expected} before the end of the file"),
        }
    }

    /// The text up to `end`, in which a backslash escapes a quote, a `]` or itself.
    fn until(&mut self, end: char) -> Result<String, String> {
        let (mut text, mut chars) = (String::new(), self.0.chars());
        loop {
            match chars.next() {
                Some(c) if c == end => break,
                Some('\\') => text.push(
                    chars
                        .next()
                        .filter(|c| "\"]\\".contains(*c))
                        .ok_or("a backslash must be written `\\\\`")?,
                ),
                Some(c) => text.push(c),
                None => return Err(format!("the closing `{end}` is missing")),
            }
        }
        self.0 = chars.as_str();
        Ok(text)
    }
}

#[derive(PartialEq, PartialOrd)]
enum Operand {
    Number(f64),
    Text(String),
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

struct Parser<'a> {
    words: Words<'a>,
    model: &'a Model,
    ids: foldhash::HashMap<String, usize>,
    /// A name in this constraint that is no parameter's.
    unknown: Option<String>,
}

impl Parser<'_> {
    fn constraint(&mut self) -> Result<Expr, String> {
        let is_conditional = self.words.eat("IF");
        let mut expr = self.any(0)?;
        if is_conditional {
            self.words.expect("THEN")?;
            let mut branches = vec![expr.clone().implies(self.any(0)?)];
            if self.words.eat("ELSE") {
                branches.push((!expr).implies(self.any(0)?));
            }
            expr = Expr::All(branches);
        }
        self.words.expect(";").map(|()| expr)
    }

    fn any(&mut self, depth: usize) -> Result<Expr, String> {
        let mut options = vec![vec![self.factor(depth)?]];
        loop {
            if self.words.eat("OR") {
                options.push(Vec::new());
            } else if !self.words.eat("AND") {
                let only_or = |mut parts: Vec<Expr>, join: fn(Vec<Expr>) -> Expr| {
                    if parts.len() == 1 {
                        parts.remove(0)
                    } else {
                        join(parts)
                    }
                };
                return Ok(only_or(
                    options
                        .into_iter()
                        .map(|all| only_or(all, Expr::All))
                        .collect(),
                    Expr::Any,
                ));
            }
            let factor = self.factor(depth)?;
            options
                .last_mut()
                .expect("there is one from the start")
                .push(factor);
        }
    }

    fn factor(&mut self, depth: usize) -> Result<Expr, String> {
        if depth > DEEPEST {
            return Err(format!(
                "the constraint nests deeper than the limit of {DEEPEST}"
            ));
        }
        if self.words.eat("NOT") {
            return Ok(!self.factor(depth + 1)?);
        }
        if self.words.eat("(") {
            let inner = self.any(depth + 1)?;
            return self.words.expect(")").map(|()| inner);
        }
        for (function, is_negative) in [("IsNegative", true), ("IsPositive", false)] {
            if self.words.eat(function) {
                self.words.expect("(")?;
                let name = self.words.until(')')?;
                let negative = match name.trim() {
                    "" => Expr::Any(self.model.negatives()),
                    name => self.parameter(name).map_or(Expr::All(Vec::new()), |id| {
                        self.model.such_that(id, |value| value.is_negative)
                    }),
                };
                return Ok(if is_negative { negative } else { !negative });
            }
        }
        self.words
            .eat("[")
            .then_some(())
            .ok_or_else(|| self.words.unexpected("a parameter in brackets"))?;
        let name = self.words.until(']')?;
        self.comparison(&name)
    }

    fn parameter(&mut self, name: &str) -> Option<usize> {
        let id = self.ids.get(&self.model.folded(name.trim())).copied();
        self.unknown = self
            .unknown
            .take()
            .or_else(|| id.is_none().then(|| name.into()));
        id
    }

    /// The values of a parameter, as numbers if they all are.
    fn operands(&self, parameter: Option<usize>) -> Vec<Operand> {
        let keys = || {
            parameter
                .iter()
                .flat_map(|&id| &self.model.parameters[id].values)
                .map(|value| &value.key)
        };
        let numbers: Option<Vec<Operand>> =
            keys().map(|key| number(key).map(Operand::Number)).collect();
        numbers.unwrap_or_else(|| {
            keys()
                .map(|key| Operand::Text(self.model.folded(key)))
                .collect()
        })
    }

    fn comparison(&mut self, name: &str) -> Result<Expr, String> {
        let id = self.parameter(name);
        let own = self.operands(id);
        let same_kind = |other: &Operand| match (own.first(), other) {
            (Some(Operand::Number(_)), Operand::Text(_)) => {
                Err(format!("`{name}` holds numbers, and is compared with text"))
            }
            (Some(Operand::Text(_)), Operand::Number(_)) => Err(format!(
                "`{name}` holds text, and is compared with a number"
            )),
            _ => Ok(()),
        };
        let such_that = |test: &dyn Fn(&Operand) -> bool| {
            Expr::In(id.unwrap_or(0), own.iter().map(test).collect())
        };
        let is_negated = self.words.eat("NOT");
        let expr = if self.words.eat("LIKE") {
            let pattern = self.literal()?;
            same_kind(&pattern)?;
            let Operand::Text(pattern) = pattern else {
                return Err("LIKE needs a pattern in quotes".into());
            };
            let pattern = Glob::new(&pattern, Case::Sensitive)?;
            such_that(&|value| matches!(value, Operand::Text(text) if pattern.matches(text)))
        } else if self.words.eat("IN") {
            self.words.expect("{")?;
            let mut set = vec![self.literal()?];
            while self.words.eat(",") {
                set.push(self.literal()?);
            }
            self.words.expect("}")?;
            set.iter().try_for_each(same_kind)?;
            such_that(&|value| set.contains(value))
        } else {
            let relation = RELATIONS
                .iter()
                .find(|(sign, _)| !is_negated && self.words.eat(sign));
            let (_, holds) =
                relation.ok_or_else(|| self.words.unexpected("=, <>, <, <=, >, >=, LIKE or IN"))?;
            let against = |other: &Operand| {
                same_kind(other)
                    .map(|()| such_that(&|value| value.partial_cmp(other).is_some_and(holds)))
            };
            if self.words.eat("[") {
                let other = self.words.until(']')?;
                let other = self.parameter(&other);
                if other.is_some() && other == id {
                    return Err(format!("`{name}` is compared with itself"));
                }
                let others = self.operands(other);
                let case = |(at, value)| {
                    Ok::<_, String>(
                        Expr::is(other.unwrap_or(0), others.len(), at).implies(against(value)?),
                    )
                };
                Expr::All(others.iter().enumerate().map(case).try_collect()?)
            } else {
                against(&self.literal()?)?
            }
        };
        Ok(if is_negated { !expr } else { expr })
    }

    fn literal(&mut self) -> Result<Operand, String> {
        if self.words.eat("\"") {
            return Ok(Operand::Text(self.model.folded(&self.words.until('"')?)));
        }
        let rest = self.words.0.trim_start();
        let length = rest
            .bytes()
            .take_while(|byte| b"0123456789+-.eE".contains(byte))
            .count();
        // The `e` may begin an ELSE.
        let found = [length, length.saturating_sub(1)]
            .into_iter()
            .find_map(|length| Some((number(&rest[..length])?, &rest[length..])));
        let (number, rest) =
            found.ok_or_else(|| self.words.unexpected("a number, or text in double quotes,"))?;
        self.words.0 = rest;
        Ok(Operand::Number(number))
    }
}
