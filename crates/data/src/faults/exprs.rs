//! What an expression might have been written as by mistake.

use itertools::Itertools;

use crate::kind::Kind;
use crate::report::FaultKind;
use crate::report::FaultKind::*;
use crate::tree::{Expr, Op};

/// Each mistake, with the words for it.
type Variants = Vec<(FaultKind, String, Expr)>;

pub(super) fn variants(expr: &Expr, is_negated: bool) -> Variants {
    let (args, mut found) = (&expr.args, Variants::new());
    let shifted = |kind: FaultKind, what: &str, at: usize| {
        let numbers = args
            .get(at)
            .and_then(Expr::integer)
            .into_iter()
            .flat_map(|number| [number.saturating_add(1), number.saturating_sub(1)]);
        numbers
            .filter(|&number| number != 0)
            .map(|number| {
                (
                    kind,
                    format!("has {number} as its {what}"),
                    with_arg(expr, at, Expr::int(number)),
                )
            })
            .collect_vec()
    };
    let as_sign = |kind: FaultKind, op: Op, sign: &str| {
        (kind, format!("has `{sign}`"), expr.with(op, args.clone()))
    };
    match &expr.op {
        Op::Compare(sign) if args.iter().all(is_ordered) => {
            // In a count or a sum, two rows that change sides can make up for each other, so each sign is tried.
            let others = match *sign {
                "<" | "<=" => &["=", "<>", ">"][..],
                ">" | ">=" => &["=", "<>", "<"],
                _ => &[],
            };
            found.extend(
                others
                    .iter()
                    .map(|other| as_sign(Condition, Op::Compare(other), other)),
            );
        }
        Op::Compare(sign @ ("<" | "<=" | ">" | ">=")) => {
            let other = [("<", "<="), ("<=", "<"), (">", ">="), (">=", ">")]
                .into_iter()
                .filter(|it| it.0 == *sign);
            found.extend(other.map(|(_, other)| as_sign(Condition, Op::Compare(other), other)));
        }
        Op::Like(ignores_case, escape) => {
            let pattern = args[1].value().unwrap_or_default();
            let toggled = [
                pattern
                    .strip_prefix('%')
                    .map_or(format!("%{pattern}"), String::from),
                pattern
                    .strip_suffix('%')
                    .map_or(format!("{pattern}%"), String::from),
                match pattern.trim_end_matches('%').char_indices().last() {
                    Some((at, last)) => [&pattern[..at], &pattern[at + last.len_utf8()..]].concat(),
                    None => "_".into(),
                },
            ];
            found.extend(toggled.iter().filter(|_| !pattern.is_empty()).map(|other| {
                (
                    Condition,
                    format!("has the pattern '{other}'"),
                    with_arg(expr, 1, Expr::text(other)),
                )
            }));
            found.push(as_sign(
                Condition,
                Op::Like(!ignores_case, *escape),
                if *ignores_case { "LIKE" } else { "ILIKE" },
            ));
        }
        Op::And => found.push(as_sign(Condition, Op::Or, "OR")),
        Op::Or => found.push(as_sign(Condition, Op::And, "AND")),
        Op::Binary("||") => found.push((
            Swap,
            "has its sides swapped".into(),
            expr.with(expr.op.clone(), vec![args[1].clone(), args[0].clone()]),
        )),
        Op::Binary(sign)
            if args.iter().all(|arg| arg.kind.is_number())
                || ["+", "-"].contains(sign) && expr.kind.is_moment() =>
        {
            let other = [
                ("+", "-"),
                ("-", "+"),
                ("*", "+"),
                ("/", "*"),
                ("//", "%"),
                ("%", "//"),
            ]
            .into_iter()
            .find(|it| it.0 == *sign)
            .map_or("+", |it| it.1);
            found.push(as_sign(Other, Op::Binary(other), other));
            if ["/", "//"].contains(sign) && args.iter().all(|arg| arg.kind == Kind::Int) {
                let (other, kind) = if *sign == "/" {
                    ("//", Kind::Int)
                } else {
                    ("/", Kind::Real)
                };
                found.push((
                    Other,
                    format!("has `{other}`"),
                    Expr::new(Op::Binary(other), args.clone(), kind),
                ));
            }
            found.extend((0..2).flat_map(|at| shifted(Other, "constant", at).into_iter().take(1)));
        }
        Op::Coalesce if expr.kind != Kind::Bool => {
            found.push((Other, "is its first argument".into(), args[0].clone()))
        }
        Op::Case if args.len() > 3 || args[1].op != Op::Fail => {
            let results = (1..args.len())
                .step_by(2)
                .chain([args.len() - 1])
                .filter(|&at| args[at].op != Op::Fail && args[at] != Expr::null());
            found.extend(results.map(|at| {
                (
                    Other,
                    format!("gives NULL for `{}`", args[at].origin.text),
                    with_arg(expr, at, Expr::null()),
                )
            }));
        }
        Op::Call(name) => match &**name {
            "substr" => {
                found.extend([shifted(Offset, "start", 1), shifted(Offset, "length", 2)].concat())
            }
            "left" | "right" => found.extend(shifted(Offset, "length", 1)),
            "list_extract" => found.extend(shifted(Column, "index", 1)),
            "round" => found.extend(shifted(Other, "digits", 1)),
            "split_part" | "string_split" => {
                let other = if args.get(1).and_then(Expr::value) == Some(":") {
                    ","
                } else {
                    ":"
                };
                found.push((
                    Delimiter,
                    format!("splits at '{other}'"),
                    with_arg(expr, 1, Expr::text(other)),
                ));
                found.extend(shifted(Column, "field", 2));
            }
            "lower" | "upper" | "trim" | "ltrim" | "rtrim" | "abs" | "floor" | "ceil"
            | "greatest" | "least" | "replace" => {
                found.push((Other, "is its first argument".into(), args[0].clone()))
            }
            _ => {}
        },
        _ => {}
    }
    let is_test = matches!(
        expr.op,
        Op::Compare(_)
            | Op::Same
            | Op::Like(..)
            | Op::IsNull
            | Op::Exists(_)
            | Op::In(_)
            | Op::Call(_)
            | Op::Column(_)
    );
    if is_test && expr.kind == Kind::Bool {
        found.extend([true, false].map(|value| {
            (
                Condition,
                format!("is always {value}"),
                Expr::bool(value != is_negated),
            )
        }));
        found.push((Condition, "is turned around".into(), expr.not()));
    }
    found
}

fn with_arg(expr: &Expr, at: usize, arg: Expr) -> Expr {
    let mut args = expr.args.clone();
    args[at] = arg;
    expr.with(expr.op.clone(), args)
}

/// Whether it is a number, a moment or a time of day.
fn is_ordered(expr: &Expr) -> bool {
    expr.kind.is_number() || expr.kind.is_moment() || expr.kind == Kind::Time
}

/// A comparison of numbers or moments, with its boundary a little higher or lower.
pub(super) fn moved_boundaries(expr: &Expr) -> Variants {
    let sign = match expr.op {
        Op::Compare(sign) if expr.args.iter().all(is_ordered) => sign,
        _ => return Variants::new(),
    };
    let (args, mut found) = (&expr.args, Variants::new());
    let literal =
        |sql: &str, value: &str, kind| Expr::literal(Some(value.into()), sql.into(), kind);
    let has = |kind: Kind| args.iter().any(|arg| arg.kind == kind);
    let second = literal("INTERVAL 1 SECOND", "00:00:01", Kind::Interval);
    let (steps, kind) = if has(Kind::Time) {
        (vec![second], Kind::Time)
    } else if has(Kind::Real) {
        // A column may have no value within the finer step.
        (
            vec![literal("0.01", "0.01", Kind::Real), Expr::int(1)],
            Kind::Real,
        )
    } else if has(Kind::Timestamp)
        && expr.any(|part| {
            part.kind == Kind::Timestamp && matches!(part.op, Op::Column(_) | Op::Cast(..))
        })
    {
        (vec![second], Kind::Timestamp)
    } else if has(Kind::Timestamp) {
        (
            vec![literal("INTERVAL 1 DAY", "1 day", Kind::Interval)],
            Kind::Timestamp,
        )
    } else {
        (vec![Expr::int(1)], args[1].kind.clone())
    };
    for ((at, step), (direction, words)) in steps
        .iter()
        .enumerate()
        .cartesian_product([("+", "higher"), ("-", "lower")])
    {
        let bound = Expr::new(
            Op::Binary(direction),
            vec![args[1].clone(), step.clone()],
            kind.clone(),
        );
        let moved = match (sign, direction, at) {
            ("=", _, 0) => Expr::test(Op::Or, [expr.clone(), with_arg(expr, 1, bound)]),
            ("<>", _, 0) => Expr::test(Op::And, [expr.clone(), with_arg(expr, 1, bound)]),
            ("=" | "<>", ..) => continue,
            // The boundary itself, where a step could be too long for a fraction.
            ("<", "+", 0) | (">", "-", 0) => {
                args[0].compare(if sign == "<" { "<=" } else { ">=" }, args[1].clone())
            }
            ("<=", "-", 0) | (">=", "+", 0) => {
                args[0].compare(if sign == "<=" { "<" } else { ">" }, args[1].clone())
            }
            _ => with_arg(expr, 1, bound),
        };
        found.push((
            Condition,
            format!(
                "has its boundary {} {words}",
                ["one step", "a whole unit"][at]
            ),
            moved,
        ));
    }
    found
}
