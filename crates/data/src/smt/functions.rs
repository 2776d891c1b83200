//! DuckDB's functions as terms. Of any other, the solver knows only that it is a function.

use itertools::Itertools;

use super::calendar::length_of;
use super::formula::{Formula, Rank};
use super::terms::{FALSE, Sort, TRUE, Term};
use super::value::{Value, sort_of};
use crate::kind::Kind;
use crate::tree::{Expr, Op};

#[derive(Clone, Copy)]
enum Function<'a> {
    /// One of SMT-LIB, and whether it takes its arguments the other way round.
    Native(&'static str, bool),
    Position,
    Substring,
    Left,
    Right,
    Trim(bool, bool),
    /// It is taken to change nothing, where the rows allow that.
    Nearly,
    Replace,
    Concat,
    Split(&'a str),
    Field(&'a str),
    List,
    ListLength,
    Element,
    HasElement,
    Absolute,
    Round(u32),
    Floor(bool),
    Extreme(&'static str),
    Part(&'a str),
    Truncate(&'a str),
    Difference(&'a str),
}

fn function(call: &Expr) -> Option<Function<'_>> {
    use Function as F;
    use Kind::*;
    let Op::Call(name) = &call.op else {
        return None;
    };
    let (kinds, constant) = (
        call.args.iter().map(|arg| &arg.kind).collect_vec(),
        |at: usize| call.args[at].value().filter(|text| !text.is_empty()),
    );
    let unit = || constant(0).filter(|unit| length_of(unit).is_some());
    Some(match (&**name, &kinds[..]) {
        ("length", [Text]) => F::Native("str.len", false),
        ("contains", [Text, Text]) => F::Native("str.contains", false),
        ("starts_with", [Text, Text]) => F::Native("str.prefixof", true),
        ("ends_with", [Text, Text]) => F::Native("str.suffixof", true),
        ("strpos", [Text, Text]) => F::Position,
        ("substr", [Text, Int] | [Text, Int, Int]) => F::Substring,
        ("left", [Text, Int]) => F::Left,
        ("right", [Text, Int]) => F::Right,
        ("trim" | "ltrim" | "rtrim", [Text]) => F::Trim(name != "rtrim", name != "ltrim"),
        ("lower" | "upper", [Text]) => F::Nearly,
        ("replace", [Text, Text, Text]) => constant(1).map(|_| F::Replace)?,
        ("concat", _) if call.kind == Text => F::Concat,
        ("string_split", [Text, Text]) => F::Split(constant(1)?),
        ("split_part", [Text, Text, Int]) => F::Field(constant(1)?),
        ("list_value", _) => F::List,
        ("length", [List(_)]) => F::ListLength,
        ("list_extract", [List(_), Int]) => F::Element,
        ("list_contains", [List(_), _]) => F::HasElement,
        ("abs", [Int | Real]) => F::Absolute,
        ("round", [Int | Real]) => F::Round(0),
        ("round", [Int | Real, Int]) => F::Round(
            call.args[1]
                .integer()?
                .try_into()
                .ok()
                .filter(|&digits| digits <= 12)?,
        ),
        ("floor" | "ceil", [Int | Real]) => F::Floor(name == "ceil"),
        ("greatest", _) => F::Extreme(">"),
        ("least", _) => F::Extreme("<"),
        (
            "year" | "quarter" | "month" | "day" | "hour" | "minute" | "second" | "dayofweek"
            | "isodow",
            [Date | Timestamp],
        ) => F::Part(name),
        ("date_trunc", [Text, Date | Timestamp]) => F::Truncate(unit()?),
        ("date_diff", [Text, Date | Timestamp, Date | Timestamp]) => F::Difference(unit()?),
        _ => return None,
    })
}

pub(crate) fn is_modelled(call: &Expr) -> bool {
    function(call).is_some()
}

impl Formula<'_> {
    pub fn call(&mut self, name: &str, call: &Expr, args: &[Value]) -> Value {
        use Function as F;
        let (mut null, mut kind) = (
            self.terms.any(args.iter().map(|arg| arg.null)),
            call.kind.clone(),
        );
        let (mut terms, zero) = (
            args.iter().map(|arg| arg.term).collect_vec(),
            self.terms.int(0),
        );
        let term = match function(call) {
            Some(F::Native(name, is_reversed)) => {
                terms.rotate_left(is_reversed.into());
                self.terms.apply(name, sort_of(&kind), &terms)
            }
            Some(F::Position) => {
                let at = self
                    .terms
                    .apply("str.indexof", Sort::Int, &[terms[0], terms[1], zero]);
                self.terms.by(at, "+", 1)
            }
            Some(F::Substring) => self.substring(
                terms[0],
                call.args[1].integer().ok_or(terms[1]),
                terms.get(2).copied(),
            ),
            Some(F::Left) => self.substring(terms[0], Ok(1), Some(terms[1])),
            Some(F::Right) => {
                let from_end = self.terms.apply("-", Sort::Int, &[terms[1]]);
                self.substring(
                    terms[0],
                    call.args[1].integer().map(|count| -count).ok_or(from_end),
                    None,
                )
            }
            Some(F::Trim(start, end)) => self.trimmed(name, terms[0], [start, end]),
            Some(F::Nearly) => {
                let changed = self.terms.unknown(name, Sort::String, &terms);
                let is_same = self.terms.equal(changed, terms[0]);
                self.wish(Some(changed), Rank::Sound, is_same);
                changed
            }
            Some(F::Replace) => self.replaced(terms[0], terms[1], terms[2]),
            Some(F::Concat) => {
                let (empty, texts) = (
                    self.terms.text(""),
                    args.iter()
                        .map(|arg| self.converted(arg, &Kind::Text))
                        .collect_vec(),
                );
                let parts = texts
                    .iter()
                    .map(|text| self.terms.choice(text.null, empty, text.term))
                    .chain([empty])
                    .collect_vec();
                null = FALSE;
                self.terms.apply("str.++", Sort::String, &parts)
            }
            Some(F::Split(separator)) => return self.fields(&args[0], separator),
            Some(F::Field(separator)) => {
                let (fields, empty) = (
                    self.fields(&args[0], separator),
                    self.literal(Some(""), &Kind::Text),
                );
                self.element(&fields, &call.args[2], terms[2], empty).term
            }
            Some(F::List) => {
                let items = args
                    .iter()
                    .map(|arg| self.converted(arg, kind.element()))
                    .collect();
                return Value {
                    null: FALSE,
                    term: self.terms.int(args.len() as u64),
                    kind,
                    items,
                };
            }
            Some(F::ListLength) => terms[0],
            Some(F::Element) => {
                let none = self.literal(None, &kind);
                let element = self.element(&args[0], &call.args[1], terms[1], none);
                null = self.terms.any([null, element.null]);
                element.term
            }
            Some(F::HasElement) => {
                let is_at = |(at, item): (usize, &Value)| {
                    let parts = [
                        self.terms.is(terms[0], ">", at as u64),
                        self.same(item, &args[1]),
                    ];
                    self.terms.all(parts)
                };
                let places = args[0].items.iter().enumerate().map(is_at).collect_vec();
                self.terms.any(places)
            }
            Some(F::Absolute) => {
                kind = args[0].kind.clone();
                let (is_negative, opposite) = (
                    self.terms.is(terms[0], "<", 0),
                    self.terms.apply("-", sort_of(&kind), &terms),
                );
                self.terms.choice(is_negative, opposite, terms[0])
            }
            Some(F::Round(_) | F::Floor(_)) if args[0].kind == Kind::Int => {
                return self.converted(&args[0], &kind);
            }
            Some(F::Round(digits)) => {
                kind = Kind::Real;
                self.rounded(terms[0], digits)
            }
            Some(F::Floor(is_up)) => {
                let (below, is_whole) = (
                    self.terms.apply("to_int", Sort::Int, &terms),
                    self.terms.apply("is_int", Sort::Bool, &terms),
                );
                let above = self.terms.by(below, "+", 1);
                kind = Kind::Int;
                self.terms
                    .choice(if is_up { is_whole } else { TRUE }, below, above)
            }
            Some(F::Extreme(sign)) => {
                return self.extreme(
                    sign,
                    args.iter().map(|arg| (TRUE, arg.clone())).collect(),
                    &kind,
                );
            }
            Some(F::Part(unit) | F::Truncate(unit) | F::Difference(unit)) => {
                let moments = args
                    .iter()
                    .filter(|arg| arg.kind.is_moment())
                    .map(|arg| self.converted(arg, &Kind::Timestamp).term)
                    .collect_vec();
                let term = match function(call) {
                    Some(F::Part(_)) => self.part(unit, moments[0]),
                    Some(F::Truncate(_)) => {
                        kind = Kind::Timestamp;
                        self.truncated(unit, moments[0])
                    }
                    _ => self
                        .units(unit, moments[1])
                        .zip(self.units(unit, moments[0]))
                        .map(|(to, from)| self.terms.apply("-", Sort::Int, &[to, from])),
                };
                term.expect("the unit is known")
            }
            None => {
                let (term, is_null) = (
                    self.terms.unknown(name, sort_of(&kind), &terms),
                    self.terms
                        .unknown(&format!("{name} null"), Sort::Bool, &terms),
                );
                let as_usual = self.terms.equal(is_null, null);
                self.wish(Some(is_null), Rank::Sound, as_usual);
                let count = if matches!(kind, Kind::List(_)) {
                    self.fields.of_any_list
                } else {
                    0
                };
                let element = |at: usize| {
                    Value::new(
                        FALSE,
                        self.terms.unknown(
                            &format!("{name} {at}"),
                            sort_of(call.kind.element()),
                            &terms,
                        ),
                        call.kind.element().clone(),
                    )
                };
                let items = (0..count).map(element).collect();
                return Value {
                    null: is_null,
                    term,
                    kind,
                    items,
                };
            }
        };
        self.converted(&Value::new(null, term, kind), &call.kind)
    }

    fn fields(&mut self, text: &Value, separator: &str) -> Value {
        let parts = self.split(text.term, separator);
        let items = parts[1..]
            .iter()
            .map(|&field| Value::new(FALSE, field, Kind::Text))
            .collect();
        Value {
            null: text.null,
            term: parts[0],
            kind: Kind::List(Box::new(Kind::Text)),
            items,
        }
    }

    /// Counted from 1, or from -1 at the end.
    fn element(&mut self, list: &Value, written: &Expr, index: Term, otherwise: Value) -> Value {
        list.items
            .iter()
            .zip(1i64..)
            .fold(otherwise, |otherwise, (item, place)| {
                let from_end = self.terms.apply("+", Sort::Int, &[list.term, index]);
                let (is_there, counted, counted_back) = (
                    self.terms.is(list.term, ">=", place),
                    self.terms.is(index, "=", place),
                    self.terms.is(from_end, "=", place - 1),
                );
                let is_meant = self.terms.any([
                    counted,
                    if written.integer().is_some_and(|index| index >= 0) {
                        FALSE
                    } else {
                        counted_back
                    },
                ]);
                let (is_taken, item) = (
                    self.terms.all([is_there, is_meant]),
                    self.converted(item, &otherwise.kind),
                );
                self.choose(is_taken, &item, &otherwise)
            })
    }

    /// The start is a constant or a term, and is counted from 1, or from -1 at the end.
    fn substring(&mut self, text: Term, start: Result<i64, Term>, count: Option<Term>) -> Term {
        let terms = &mut self.terms;
        let (length, zero) = (terms.apply("str.len", Sort::Int, &[text]), terms.int(0));
        if let Ok(start @ 1..) = start {
            let first = terms.int(start - 1);
            return terms.apply(
                "str.substr",
                Sort::String,
                &[text, first, count.unwrap_or(length)],
            );
        }
        let start = start.map_or_else(|term| term, |start| terms.int(start));
        let (is_from_end, from_end, from_start) = (
            terms.is(start, "<", 0),
            terms.apply("+", Sort::Int, &[length, start]),
            terms.by(start, "-", 1),
        );
        let first = terms.choice(is_from_end, from_end, from_start);
        let (is_before, end) = (
            terms.is(first, "<", 0),
            count.map_or(length, |count| terms.apply("+", Sort::Int, &[first, count])),
        );
        let first = terms.choice(is_before, zero, first);
        let count = terms.apply("-", Sort::Int, &[end, first]);
        terms.apply("str.substr", Sort::String, &[text, first, count])
    }

    /// It is exact for texts that hold `old` at most once.
    fn replaced(&mut self, text: Term, old: Term, new: Term) -> Term {
        let terms = &mut self.terms;
        let (zero, [length, skipped]) = (
            terms.int(0),
            [text, old].map(|it| terms.apply("str.len", Sort::Int, &[it])),
        );
        let at = terms.apply("str.indexof", Sort::Int, &[text, old, zero]);
        let end = terms.apply("+", Sort::Int, &[at, skipped]);
        let [before, after] = [[text, zero, at], [text, end, length]]
            .map(|it| terms.apply("str.substr", Sort::String, &it));
        let (has_one, has_more) = (
            terms.test("str.contains", text, old),
            terms.test("str.contains", after, old),
        );
        let (once, other) = (
            terms.apply("str.++", Sort::String, &[before, new, after]),
            terms.unknown("replace", Sort::String, &[text, old, new]),
        );
        let (changed, is_exact) = (terms.choice(has_more, other, once), terms.not(has_more));
        self.wish(Some(other), Rank::Sound, is_exact);
        self.terms.choice(has_one, changed, text)
    }

    fn trimmed(&mut self, name: &str, text: Term, sides: [bool; 2]) -> Term {
        let terms = &mut self.terms;
        let (core, space, mut facts) = (
            terms.unknown(name, Sort::String, &[text]),
            terms.text(" "),
            Vec::new(),
        );
        let [before, after] = [0, 1].map(|side| {
            if !sides[side] {
                return terms.text("");
            }
            let (spaces, is_left) = (
                terms.unknown(&format!("{name} {side}"), Sort::String, &[text]),
                terms.test(["str.prefixof", "str.suffixof"][side], space, core),
            );
            facts.extend([terms.matches(spaces, " *"), terms.not(is_left)]);
            spaces
        });
        let whole = terms.apply("str.++", Sort::String, &[before, core, after]);
        facts.push(terms.equal(whole, text));
        facts.into_iter().for_each(|fact| self.attach(core, fact));
        core
    }

    /// The value that beats the others by `sign`, of those that are there and are not NULL.
    pub fn extreme(&mut self, sign: &str, values: Vec<(Term, Value)>, kind: &Kind) -> Value {
        values
            .into_iter()
            .fold(self.literal(None, kind), |best, (is_there, value)| {
                let value = self.converted(&value, kind);
                let beats = self.compare(sign, &value, &best).term;
                let (counts, is_better) = (
                    self.terms.unless(is_there, value.null),
                    self.terms.any([best.null, beats]),
                );
                let is_taken = self.terms.all([counts, is_better]);
                self.choose(
                    is_taken,
                    &Value {
                        null: FALSE,
                        ..value
                    },
                    &best,
                )
            })
    }
}
