//! Splitting and parsing text.
//!
//! Z3 is slow on both. So a text that is split has variables for its fields, and one that is parsed has a variable for
//! its value. If nothing else reads the text, it is put together from them afterwards, and Z3 never sees it.

use itertools::Itertools;

use super::calendar;
use super::formula::{Formula, Rank, Series};
use super::reading::{Link, MOST_FIELDS, Reading, Shape};
use super::terms::{FALSE, Node, Sort, TRUE, Term};
use crate::kind::Kind;

/// The digits after the point of a fraction that is read from text.
pub(super) const SCALE: u32 = 2;
const DIGITS: &str = "[0-9]{1,9}";
const DATE: &str = "[12][0-9]{3}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])";
const TIME: &str = " ([01][0-9]|2[0-3])(:[0-5][0-9]){2}";
/// Texts that no number or date is written as. What lies between them and digits is avoided.
const NO_VALUE: &str = "[^0-9einEIN]*|.*[j-mq-su-w!-*,;].*";

impl Formula<'_> {
    /// The number of fields, and then the fields.
    pub fn split(&mut self, text: Term, separator: &str) -> Vec<Term> {
        self.read(text, &Shape::Split(separator.into()))
    }

    /// Whether a text is a valid value of a kind, and the value.
    pub fn parsed(&mut self, text: Term, kind: &Kind) -> (Term, Term) {
        let parts = self.read(text, &Shape::Parsed(kind.clone()));
        (parts[0], parts[1])
    }

    fn read(&mut self, subject: Term, shape: &Shape) -> Vec<Term> {
        if let Some(known) = self
            .readings
            .iter()
            .find(|it| it.subject == subject && it.shape == *shape)
        {
            return known.parts.clone();
        }
        let (parts, link) = match (self.terms.node(subject).clone(), shape) {
            (Node::Apply(name, args), _) if name == "ite" => {
                let (then, otherwise) = (self.read(args[1], shape), self.read(args[2], shape));
                return then
                    .into_iter()
                    .zip(otherwise)
                    .map(|(then, otherwise)| self.terms.choice(args[0], then, otherwise))
                    .collect();
            }
            (Node::Text(text), Shape::Split(separator)) => {
                let fields = text.split(separator).collect_vec();
                let count = self.terms.int(fields.len() as u64);
                return [count]
                    .into_iter()
                    .chain(
                        (0..self.fields.between(separator))
                            .map(|at| self.terms.text(fields.get(at).unwrap_or(&""))),
                    )
                    .collect();
            }
            (Node::Text(text), Shape::Parsed(kind)) => {
                let scaled = || {
                    Some(
                        (text.trim().parse::<f64>().ok()?
                            * if *kind == Kind::Real {
                                10f64.powi(SCALE as i32)
                            } else {
                                1.0
                            })
                        .round() as i128,
                    )
                };
                let value = if kind.is_moment() {
                    calendar::parse(&text, kind)
                } else {
                    scaled()
                };
                return vec![
                    if value.is_some() { TRUE } else { FALSE },
                    self.terms.int(value.unwrap_or(0)),
                ];
            }
            (_, Shape::Split(separator)) => self.fields_of(subject, separator),
            (_, Shape::Parsed(kind)) => self.value_of(subject, kind),
        };
        self.readings.push(Reading {
            subject,
            shape: shape.clone(),
            parts: parts.clone(),
            link,
        });
        parts
    }

    /// The separators that a variable cannot hold, as it is a field between them.
    fn separators_around(&self, field: Term) -> Vec<String> {
        let Some(Reading {
            subject,
            shape: Shape::Split(separator),
            ..
        }) = self.readings.iter().find(|it| it.parts.contains(&field))
        else {
            return Vec::new();
        };
        [self.separators_around(*subject), vec![separator.clone()]].concat()
    }

    fn fields_of(&mut self, subject: Term, separator: &str) -> (Vec<Term>, Link) {
        let (count, separators) = (
            self.length(1, MOST_FIELDS.into()),
            [self.separators_around(subject), vec![separator.into()]].concat(),
        );
        let holds_one = format!(
            ".*({}).*",
            separators
                .iter()
                .map(|it| regex_syntax::escape(it))
                .format("|")
        );
        let known = self.fields.between(separator);
        let mut fields = (0..=known)
            .map(|_| {
                self.unknown(Series::Text {
                    prefix: "f".into(),
                    length: usize::MAX,
                })
            })
            .collect_vec();
        let (mut whole, between, nothing) = (
            fields.pop().expect("one stands for the rest"),
            self.terms.text(separator),
            self.terms.text(""),
        );
        for (at, &field) in fields.iter().enumerate().rev() {
            let (is_torn, is_last) = (
                self.terms.matches(field, &holds_one),
                self.terms.is(count, "<=", at as u64 + 1),
            );
            let (is_field, more) = (
                self.terms.not(is_torn),
                self.terms.apply("str.++", Sort::String, &[between, whole]),
            );
            let rest = self.terms.choice(is_last, nothing, more);
            whole = self.terms.apply("str.++", Sort::String, &[field, rest]);
            self.attach(field, is_field);
            self.wish(Some(count), Rank::Short, is_last);
        }
        let link = Link {
            tie: self.terms.equal(subject, whole),
            is_exact: self.terms.is(count, "<=", known as u64),
        };
        ([count].into_iter().chain(fields).collect(), link)
    }

    fn value_of(&mut self, subject: Term, kind: &Kind) -> (Vec<Term>, Link) {
        let (start, step) = match kind {
            Kind::Date => (calendar::USUAL_DAY, 1),
            Kind::Timestamp => (calendar::USUAL_DAY * calendar::DAY, calendar::USUAL_STEP),
            Kind::Real => (0, 125),
            _ => (1, 1),
        };
        let (is_valid, value) = (
            self.terms.variable(Sort::Bool),
            self.unknown(Series::Number {
                start,
                step,
                greatest: i128::MAX,
            }),
        );
        self.wish(Some(is_valid), Rank::Plain, is_valid);
        if *kind == Kind::Timestamp {
            self.wish_round(value, calendar::SECOND);
        }
        let (is_plain, is_read) = if kind.is_moment() {
            self.moment_in(subject, value, kind)
        } else {
            let whole = self.terms.apply("str.to_int", Sort::Int, &[subject]);
            let read = self.terms.by(
                whole,
                "*",
                if *kind == Kind::Real {
                    10i128.pow(SCALE)
                } else {
                    1
                },
            );
            (
                self.terms.matches(subject, DIGITS),
                self.terms.equal(value, read),
            )
        };
        let terms = &mut self.terms;
        let (is_no_value, is_invalid) = (terms.matches(subject, NO_VALUE), terms.not(is_valid));
        let if_plain = terms.all([is_valid, is_read]);
        let link = [
            terms.implies(is_plain, if_plain),
            terms.implies(is_no_value, is_invalid),
        ];
        (
            vec![is_valid, value],
            Link {
                tie: terms.all(link),
                is_exact: terms.any([is_plain, is_no_value]),
            },
        )
    }

    /// Whether a text has the form of ISO 8601, and whether it then stands for `value`.
    fn moment_in(&mut self, text: Term, value: Term, kind: &Kind) -> (Term, Term) {
        let (pattern, units) = if *kind == Kind::Date {
            (DATE.into(), 3)
        } else {
            (format!("{DATE}{TIME}"), 6)
        };
        let moment = self.terms.by(
            value,
            "*",
            if *kind == Kind::Date {
                calendar::DAY
            } else {
                1
            },
        );
        let places = [
            ("year", 0, 4),
            ("month", 5, 2),
            ("day", 8, 2),
            ("hour", 11, 2),
            ("minute", 14, 2),
            ("second", 17, 2),
        ];
        let agrees = |&(unit, start, length): &(&str, u8, u8)| {
            let args = [text, self.terms.int(start), self.terms.int(length)];
            let digits = self.terms.apply("str.substr", Sort::String, &args);
            let written = self.terms.apply("str.to_int", Sort::Int, &[digits]);
            let part = self.part(unit, moment).expect("the unit is known");
            self.terms.equal(written, part)
        };
        let parts = places[..units].iter().map(agrees).collect_vec();
        (self.terms.matches(text, &pattern), self.terms.all(parts))
    }
}
