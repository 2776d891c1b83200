//! Expressions as terms, with SQL's logic of NULL.

use itertools::Itertools;

use super::calendar::{self, DAY};
use super::formula::{Formula, Rank, TooLarge};
use super::language;
use super::terms::{FALSE, Sort, TRUE, Term};
use super::text::SCALE;
use super::value::{Columns, Value, sort_of};
use crate::kind::Kind;
use crate::tree::{Expr, Op};

impl Formula<'_> {
    pub fn literal(&mut self, text: Option<&str>, kind: &Kind) -> Value {
        let terms = &mut self.terms;
        let term = match (sort_of(kind), text.unwrap_or_default()) {
            (Sort::Bool, text) => Some(if text == "true" { TRUE } else { FALSE }),
            (Sort::String, text) => Some(terms.text(text)),
            (Sort::Real, text) => {
                text.parse::<f64>()
                    .ok()
                    .filter(|it| it.is_finite())
                    .map(|number| {
                        let size = terms.apply(
                            &format!(
                                "{}{}",
                                number.abs(),
                                if number.fract() == 0.0 { ".0" } else { "" }
                            ),
                            Sort::Real,
                            &[],
                        );
                        if number < 0.0 {
                            terms.apply("-", Sort::Real, &[size])
                        } else {
                            size
                        }
                    })
            }
            (_, text) if kind.is_moment() => {
                calendar::parse(text, kind).map(|number| terms.int(number))
            }
            (_, text) if matches!(kind, Kind::Interval | Kind::Time) => {
                calendar::interval(text).map(|(months, rest)| terms.int(months * 30 * DAY + rest))
            }
            (_, text) => text.parse::<i128>().ok().map(|number| terms.int(number)),
        };
        let name = terms.text(text.unwrap_or_default());
        Value::new(
            if text.is_some() { FALSE } else { TRUE },
            term.unwrap_or_else(|| terms.unknown("constant", sort_of(kind), &[name])),
            kind.clone(),
        )
    }

    pub fn is_true(&mut self, value: &Value) -> Term {
        if value.kind == Kind::Bool {
            self.terms.unless(value.term, value.null)
        } else {
            FALSE
        }
    }

    pub fn holds(&mut self, condition: &Expr, columns: &Columns) -> Result<Term, TooLarge> {
        self.value(condition, columns)
            .map(|value| self.is_true(&value))
    }

    /// `then` where the condition holds. Both are of one kind.
    pub fn choose(&mut self, condition: Term, then: &Value, otherwise: &Value) -> Value {
        let null = self.terms.choice(condition, then.null, otherwise.null);
        match (then.null, otherwise.null) {
            (TRUE, _) => Value {
                null,
                ..otherwise.clone()
            },
            (_, TRUE) => Value {
                null,
                ..then.clone()
            },
            _ => {
                let items = then
                    .items
                    .iter()
                    .zip_longest(&otherwise.items)
                    .map(|pair| {
                        pair.map_any(Value::clone, Value::clone)
                            .reduce(|a, b| self.choose(condition, &a, &b))
                    })
                    .collect();
                Value {
                    null,
                    term: self.terms.choice(condition, then.term, otherwise.term),
                    kind: then.kind.clone(),
                    items,
                }
            }
        }
    }

    pub fn value(&mut self, expr: &Expr, columns: &Columns) -> Result<Value, TooLarge> {
        self.expect_room()?;
        if let Some(plan) = expr.subquery() {
            return self.subquery(expr, plan, columns);
        }
        let args: Vec<Value> = expr
            .args
            .iter()
            .map(|arg| self.value(arg, columns))
            .try_collect()?;
        let (kind, null) = (&expr.kind, self.terms.any(args.iter().map(|arg| arg.null)));
        let test = |null, term| Value::new(null, term, Kind::Bool);
        Ok(match &expr.op {
            Op::Column(id) => columns
                .get(id)
                .cloned()
                .unwrap_or_else(|| self.literal(None, kind)),
            Op::Literal(text, _) => self.literal(text.as_deref(), kind),
            Op::And | Op::Or => self.junction(&args, expr.op == Op::Or),
            Op::Not => {
                let inner = self.converted(&args[0], kind);
                test(null, self.terms.not(inner.term))
            }
            Op::IsNull => test(FALSE, null),
            Op::Compare(sign) => match self.in_any_case(expr, columns)? {
                Some(matches) => test(
                    null,
                    if *sign == "=" {
                        matches
                    } else {
                        self.terms.not(matches)
                    },
                ),
                None => self.compare(sign, &args[0], &args[1]),
            },
            Op::Same => test(FALSE, self.same(&args[0], &args[1])),
            Op::Binary(sign) => self.binary(sign, expr, &args),
            Op::Case => {
                let otherwise = self.converted(&args[args.len() - 1], kind);
                args.iter().tuples().collect_vec().into_iter().rev().fold(
                    otherwise,
                    |otherwise, (condition, then)| {
                        let (condition, then) =
                            (self.is_true(condition), self.converted(then, kind));
                        self.choose(condition, &then, &otherwise)
                    },
                )
            }
            Op::Coalesce => args
                .iter()
                .rev()
                .fold(self.literal(None, kind), |rest, first| {
                    let first = self.converted(first, kind);
                    self.choose(
                        first.null,
                        &rest,
                        &Value {
                            null: FALSE,
                            ..first
                        },
                    )
                }),
            Op::Cast(name, _) => {
                let value = self.converted(&args[0], kind);
                match name
                    .strip_prefix("DECIMAL")
                    .and_then(|rest| rest.trim_end_matches(')').rsplit(' ').next()?.parse().ok())
                {
                    Some(scale @ ..=12) => Value {
                        term: self.rounded(value.term, scale),
                        ..value
                    },
                    _ => value,
                }
            }
            Op::Like(ignores_case, escape) => test(
                null,
                match (self.in_any_case(expr, columns)?, expr.args[1].value()) {
                    (Some(matches), _) => matches,
                    (_, Some(pattern)) if args[0].kind == Kind::Text => self.terms.matches(
                        args[0].term,
                        &language::like(pattern, *ignores_case, *escape),
                    ),
                    _ => {
                        // A computed pattern is kept to one that matches just the text itself.
                        let (matches, equal) = (
                            self.terms
                                .unknown("like", Sort::Bool, &[args[0].term, args[1].term]),
                            self.compare("=", &args[0], &args[1]),
                        );
                        let is_simple = self.terms.equal(matches, equal.term);
                        self.wish(Some(matches), Rank::Sound, is_simple);
                        matches
                    }
                },
            ),
            Op::Call(name) => self.call(name, expr, &args),
            Op::Fail | Op::Exists(_) | Op::Scalar(_) | Op::In(_) => self.literal(None, kind),
        })
    }

    /// AND or OR: one part that is `decisive` decides, and otherwise a NULL does.
    pub fn junction(&mut self, parts: &[Value], decisive: bool) -> Value {
        let decides = |part: &Value| {
            let part = self.converted(part, &Kind::Bool);
            let term = if decisive {
                part.term
            } else {
                self.terms.not(part.term)
            };
            self.terms.unless(term, part.null)
        };
        let decides = parts.iter().map(decides).collect_vec();
        let (is_decided, has_null) = (
            self.terms.any(decides),
            self.terms.any(parts.iter().map(|part| part.null)),
        );
        Value::new(
            self.terms.unless(has_null, is_decided),
            if decisive {
                is_decided
            } else {
                self.terms.not(is_decided)
            },
            Kind::Bool,
        )
    }

    /// Whether `lower(x)` or `upper(x)` matches a constant, which Z3 can tell though it has neither function.
    fn in_any_case(&mut self, test: &Expr, columns: &Columns) -> Result<Option<Term>, TooLarge> {
        let (Op::Call(name), Some(constant)) = (&test.args[0].op, test.args[1].value()) else {
            return Ok(None);
        };
        let converted = match &**name {
            "lower" => constant.to_lowercase(),
            "upper" => constant.to_uppercase(),
            _ => return Ok(None),
        };
        let language = match test.op {
            Op::Like(true, escape) => language::like(constant, true, escape),
            Op::Like(..) | Op::Compare("=" | "<>") if converted != constant => {
                return Ok(Some(FALSE));
            }
            Op::Like(false, escape) => language::like(constant, true, escape),
            Op::Compare("=" | "<>") => language::like(
                &constant.chars().flat_map(|c| ['\\', c]).collect::<String>(),
                true,
                Some('\\'),
            ),
            _ => return Ok(None),
        };
        let subject = self.value(&test.args[0].args[0], columns)?;
        let subject = self.converted(&subject, &Kind::Text).term;
        Ok(Some(self.terms.matches(subject, &language)))
    }

    /// Two values as values of one kind.
    pub fn alike(&mut self, a: &Value, b: &Value) -> [Value; 2] {
        let is_wider = a.kind == Kind::Null || matches!(b.kind, Kind::Real | Kind::Timestamp);
        [a, b].map(|value| self.converted(value, if is_wider { &b.kind } else { &a.kind }))
    }

    pub fn compare(&mut self, sign: &str, a: &Value, b: &Value) -> Value {
        let [mut a, mut b] = self.alike(a, b);
        if a.kind == Kind::Bool && !["=", "<>"].contains(&sign) {
            [a, b] = [a, b].map(|value| self.converted(&value, &Kind::Int));
        }
        let term = match (sign, sort_of(&a.kind)) {
            ("=" | "<>", _) => {
                let mut parts = vec![self.terms.equal(a.term, b.term)];
                for (at, (first, second)) in a.items.iter().zip(&b.items).enumerate() {
                    let (is_there, same) = (
                        self.terms.is(a.term, ">", at as u64),
                        self.same(first, second),
                    );
                    parts.push(self.terms.implies(is_there, same));
                }
                let equal = self.terms.all(parts);
                if sign == "=" {
                    equal
                } else {
                    self.terms.not(equal)
                }
            }
            ("<" | "<=", Sort::String) => self.terms.test(&format!("str.{sign}"), a.term, b.term),
            (_, Sort::String) => {
                self.terms
                    .test(&format!("str.{}", sign.replace('>', "<")), b.term, a.term)
            }
            _ => self.terms.test(sign, a.term, b.term),
        };
        Value::new(self.terms.any([a.null, b.null]), term, Kind::Bool)
    }

    pub fn same(&mut self, a: &Value, b: &Value) -> Term {
        let equal = self.compare("=", a, b);
        let ways = [self.is_true(&equal), self.terms.all([a.null, b.null])];
        self.terms.any(ways)
    }

    pub fn converted(&mut self, value: &Value, to: &Kind) -> Value {
        let (mut null, from) = (value.null, value.term);
        let term = match (&value.kind, to) {
            (from, to) if from == to => return value.clone(),
            _ if null == TRUE => return self.literal(None, to),
            (Kind::List(_), Kind::List(_)) => return value.clone(),
            (Kind::Text, Kind::Other) | (Kind::Other, Kind::Text) => from,
            (Kind::Int, Kind::Real) => self.terms.apply("to_real", Sort::Real, &[from]),
            (Kind::Real, Kind::Int) => {
                let rounded = self.rounded(from, 0);
                self.terms.apply("to_int", Sort::Int, &[rounded])
            }
            (Kind::Date, Kind::Timestamp) => self.terms.by(from, "*", DAY),
            (Kind::Timestamp, Kind::Date) => self.terms.by(from, "div", DAY),
            (Kind::Timestamp, Kind::Time) => self.terms.by(from, "mod", DAY),
            (Kind::Bool, Kind::Int | Kind::Real) => {
                let count = self.terms.count([from]);
                return self.converted(&Value::new(null, count, Kind::Int), to);
            }
            (Kind::Int | Kind::Real, Kind::Bool) => {
                let is_zero = self.terms.is(from, "=", 0);
                self.terms.not(is_zero)
            }
            (Kind::Int, Kind::Text) => {
                let (size, is_negative, minus) = (
                    self.terms.apply("abs", Sort::Int, &[from]),
                    self.terms.is(from, "<", 0),
                    self.terms.text("-"),
                );
                let digits = self.terms.apply("str.from_int", Sort::String, &[size]);
                let signed = self.terms.apply("str.++", Sort::String, &[minus, digits]);
                self.terms.choice(is_negative, signed, digits)
            }
            (Kind::Text, Kind::Int | Kind::Real | Kind::Date | Kind::Timestamp) => {
                let (is_valid, number) = self.parsed(from, to);
                null = self.terms.implies(is_valid, null);
                if *to == Kind::Real {
                    self.scaled_down(number, SCALE)
                } else {
                    number
                }
            }
            _ => self.terms.unknown("cast", sort_of(to), &[from]),
        };
        Value::new(null, term, to.clone())
    }

    /// A count of the last of `scale` digits after the point, as a fraction.
    pub fn scaled_down(&mut self, count: Term, scale: u32) -> Term {
        let (real, unit) = (
            self.terms.apply("to_real", Sort::Real, &[count]),
            self.real(10f64.powi(scale as i32)),
        );
        self.terms.apply("/", Sort::Real, &[real, unit])
    }

    pub fn real(&mut self, number: f64) -> Term {
        self.literal(Some(&number.to_string()), &Kind::Real).term
    }

    /// Halves go up, which is right for positive numbers.
    pub fn rounded(&mut self, real: Term, scale: u32) -> Term {
        let (unit, half) = (self.real(10f64.powi(scale as i32)), self.real(0.5));
        let scaled = self.terms.apply("*", Sort::Real, &[real, unit]);
        let raised = self.terms.apply("+", Sort::Real, &[scaled, half]);
        let count = self.terms.apply("to_int", Sort::Int, &[raised]);
        self.scaled_down(count, scale)
    }

    fn binary(&mut self, sign: &str, expr: &Expr, args: &[Value]) -> Value {
        let widened = |arg: &Value| match (&expr.kind, &arg.kind) {
            (Kind::Timestamp | Kind::Interval, Kind::Date) => Kind::Timestamp,
            (Kind::Real | Kind::Text, _) => expr.kind.clone(),
            (_, own) => own.clone(),
        };
        let [a, b] = [0, 1].map(|at| self.converted(&args[at], &widened(&args[at])));
        let (mut null, sort) = (self.terms.any([a.null, b.null]), sort_of(&expr.kind));
        let months = expr.args[1]
            .value()
            .filter(|_| b.kind == Kind::Interval && expr.kind == Kind::Timestamp)
            .and_then(calendar::interval)
            .filter(|it| it.0 != 0);
        let term = match sign {
            _ if null == TRUE => return self.literal(None, &expr.kind),
            "+" | "-" if let Some((months, rest)) = months => {
                let later = self.add_months(a.term, if sign == "+" { months } else { -months });
                self.terms.by(later, sign, rest)
            }
            "+" | "-" if expr.kind == Kind::Time => {
                let sum = self.terms.apply(sign, sort, &[a.term, b.term]);
                self.terms.by(sum, "mod", DAY)
            }
            "+" | "-" | "*" => self.terms.apply(sign, sort, &[a.term, b.term]),
            "||" => self.terms.apply("str.++", sort, &[a.term, b.term]),
            _ => {
                let is_zero = self.terms.is(b.term, "=", 0);
                let term = self.quotient(sign, a.term, b.term);
                let is_finite = self.terms.implies(is_zero, null);
                // `/` gives an infinity, for which a huge number stands. The others raise an error.
                if sign == "/" {
                    self.wish(Some(term), Rank::Sound, is_finite);
                    let (is_negative, [low, high]) = (
                        self.terms.is(a.term, "<", 0),
                        [-1e30, 1e30].map(|it| self.real(it)),
                    );
                    let infinity = self.terms.choice(is_negative, low, high);
                    self.terms.choice(is_zero, infinity, term)
                } else {
                    null = self.terms.any([null, is_zero]);
                    term
                }
            }
        };
        Value::new(null, term, expr.kind.clone())
    }

    /// SQL cuts toward zero, where SMT-LIB goes down.
    fn quotient(&mut self, sign: &str, a: Term, b: Term) -> Term {
        let terms = &mut self.terms;
        match (sign, terms.sort(a)) {
            ("%", Sort::Real) => terms.unknown("remainder", Sort::Real, &[a, b]),
            (_, Sort::Real) => terms.apply("/", Sort::Real, &[a, b]),
            _ => {
                let (name, opposite, is_negative) = (
                    if sign == "%" { "mod" } else { "div" },
                    terms.apply("-", Sort::Int, &[a]),
                    terms.is(a, "<", 0),
                );
                let (plain, mirrored) = (
                    terms.apply(name, Sort::Int, &[a, b]),
                    terms.apply(name, Sort::Int, &[opposite, b]),
                );
                let mirrored = terms.apply("-", Sort::Int, &[mirrored]);
                terms.choice(is_negative, mirrored, plain)
            }
        }
    }
}
