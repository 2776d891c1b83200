//! Seeds faults into a query, one at a time.

use itertools::Itertools;

use super::duckdb::Duck;
use super::emit::Emit;
use super::expr::{Expr, Kind, Op, Origin};
use super::plan::{Aggregate, Plan, Query, Step};
use super::report::FaultKind::{self, *};
use crate::error::Result;
use crate::sql::Table;

/// Of the plain columns of one SELECT, so many are swapped for a neighbour.
const MOST_COLUMNS_SWAPPED: usize = 12;

pub(super) struct Fault {
    pub kind: FaultKind,
    pub place: String,
    pub change: String,
    pub query: Query,
}

/// What a piece of the query might have been written as, with the words for it.
type Variants<T> = Vec<(FaultKind, String, T)>;

/// The faults, those on boundaries first, as their rows also show most of the others.
pub(super) fn seed(query: &Query, tables: &[Table], duck: &mut Duck) -> Result<Vec<Fault>> {
    let mut faults = Vec::new();
    for fault in candidates(query) {
        // One that DuckDB refuses whatever the rows would count as caught.
        let is_valid = duck.rows(&format!("FROM ({}) LIMIT 0", Emit::strict(tables).query(&fault.query)))?.is_ok();
        faults.extend(is_valid.then_some(fault));
    }
    Ok(faults)
}

fn candidates(query: &Query) -> Vec<Fault> {
    let (mut faults, steps) = (Vec::new(), query.plan.steps());
    for plan in steps.iter().cloned() {
        let mut add = |origin: &Origin, (kind, change, step): (FaultKind, String, Step)| {
            let changed = query
                .plan
                .rewritten(&|old, new| if *old == plan { new.with(step.clone(), new.inputs.clone()) } else { new });
            let query = Query { plan: changed, outputs: query.outputs.clone() };
            faults.push(Fault {
                kind,
                place: origin.place.to_string(),
                change: format!("`{}` {change}", origin.text),
                query,
            });
        };
        let (columns, mut parts) = (plan.inputs.iter().flat_map(Plan::columns).collect_vec(), Vec::new());
        plan.step.exprs().iter().for_each(|expr| gather(expr, &mut parts));
        for part in parts.iter().unique().filter(|part| !part.origin.place.is_empty()) {
            // In `a NOT LIKE b`, the test bears the words of its opposite.
            let is_negated =
                parts.iter().any(|it| it.op == Op::Not && it.args[0] == *part && it.origin.text == part.origin.text);
            for (kind, change, variant) in variants(part, is_negated) {
                add(&part.origin, (kind, change, plan.step.map(&mut |expr| replaced(expr, part, &variant))));
            }
        }
        let numbers = plan
            .inputs
            .iter()
            .flat_map(Plan::steps)
            .filter_map(|it| if let Step::Scan { row, .. } = &it.step { Some(row.clone()) } else { None })
            .collect_vec();
        for part in parts
            .iter()
            .unique()
            .filter(|part| columns.contains(part) && !part.origin.place.is_empty())
            .take(MOST_COLUMNS_SWAPPED)
        {
            let is_other = |other: &&Expr| !numbers.contains(other) && source(other, &steps) != source(part, &steps);
            let alike = columns.iter().filter(|other| other.kind == part.kind).filter(is_other);
            if let Some(other) = alike.min_by_key(|other| other.id().abs_diff(part.id())) {
                add(
                    &part.origin,
                    (
                        Column,
                        "is the nearest column of its type".into(),
                        plan.step.map(&mut |expr| replaced(expr, part, other)),
                    ),
                );
            }
        }
        step_variants(&plan).into_iter().for_each(|(origin, variant)| add(&origin, variant));
    }
    if let [(first, _), (second, _), ..] = &query.outputs[..] {
        let mut swapped = query.clone();
        swapped.outputs.swap(0, 1);
        let place = faults.last().map(|fault| fault.place.clone()).unwrap_or_default();
        faults.push(Fault {
            kind: Swap,
            place,
            change: format!("`{first}` and `{second}` change places"),
            query: swapped,
        });
    }
    faults.sort_by_key(|fault| (!fault.change.contains(BOUNDARY), fault.kind != Condition));
    faults
}

const BOUNDARY: &str = "has its boundary";

/// The column of which this one is just another name.
fn source<'a>(column: &'a Expr, steps: &'a [Plan]) -> &'a Expr {
    let mut definitions = steps.iter().flat_map(|plan| if let Step::Extend(all) = &plan.step { &all[..] } else { &[] });
    match definitions.find(|(defined, _)| defined == column) {
        Some((_, expr)) if matches!(expr.op, Op::Column(_)) => source(expr, steps),
        _ => column,
    }
}

/// The parts of an expression, without the guards of errors, which rows that run clean cannot tell apart.
fn gather(expr: &Expr, parts: &mut Vec<Expr>) {
    parts.push(expr.clone());
    let is_guard =
        |at: usize| expr.op == Op::Case && expr.args[at | 1..].first().is_some_and(|result| result.op == Op::Fail);
    let own = if matches!(expr.op, Op::Scalar(_) | Op::In(_)) { expr.args.len() - 1 } else { expr.args.len() };
    (0..own).filter(|&at| at + 1 == expr.args.len() || !is_guard(at)).for_each(|at| gather(&expr.args[at], parts));
}

fn replaced(expr: &Expr, old: &Expr, new: &Expr) -> Expr {
    match expr {
        _ if expr == old => new.clone(),
        _ if expr.size <= old.size => expr.clone(),
        _ => expr.with(expr.op.clone(), expr.args.iter().map(|arg| replaced(arg, old, new)).collect()),
    }
}

fn variants(expr: &Expr, is_negated: bool) -> Variants<Expr> {
    let (args, mut found) = (&expr.args, Variants::new());
    let with_arg = |at: usize, arg: Expr| {
        expr.with(
            expr.op.clone(),
            args.iter().enumerate().map(|(each, old)| if each == at { arg.clone() } else { old.clone() }).collect(),
        )
    };
    let shifted = |kind: FaultKind, what: &str, at: usize| {
        let numbers = args
            .get(at)
            .and_then(Expr::integer)
            .into_iter()
            .flat_map(|number| [number.saturating_add(1), number.saturating_sub(1)]);
        numbers
            .filter(|&number| number != 0)
            .map(|number| (kind, format!("has {number} as its {what}"), with_arg(at, Expr::int(number))))
            .collect_vec()
    };
    let as_sign = |kind: FaultKind, op: Op, sign: &str| (kind, format!("has `{sign}`"), expr.with(op, args.clone()));
    match &expr.op {
        Op::Compare(sign)
            if args.iter().all(|arg| arg.kind.is_number() || arg.kind.is_moment() || arg.kind == Kind::Time) =>
        {
            let literal = |sql: &str, value: &str, kind| Expr::literal(Some(value.into()), sql.into(), kind);
            let has = |kind: Kind| args.iter().any(|arg| arg.kind == kind);
            let second = literal("INTERVAL 1 SECOND", "00:00:01", Kind::Interval);
            let (steps, kind) = if has(Kind::Time) {
                (vec![second], Kind::Time)
            } else if has(Kind::Real) {
                // A column may have no value within the finer step.
                (vec![literal("0.01", "0.01", Kind::Real), Expr::int(1)], Kind::Real)
            } else if has(Kind::Timestamp)
                && expr.any(|part| part.kind == Kind::Timestamp && matches!(part.op, Op::Column(_) | Op::Cast(..)))
            {
                (vec![second], Kind::Timestamp)
            } else if has(Kind::Timestamp) {
                (vec![literal("INTERVAL 1 DAY", "1 day", Kind::Interval)], Kind::Timestamp)
            } else {
                (vec![Expr::int(1)], args[1].kind.clone())
            };
            for ((at, step), (direction, words)) in
                steps.iter().enumerate().cartesian_product([("+", "higher"), ("-", "lower")])
            {
                let bound = Expr::new(Op::Binary(direction), vec![args[1].clone(), step.clone()], kind.clone());
                let moved = match (*sign, direction, at) {
                    ("=", _, 0) => Expr::test(Op::Or, [expr.clone(), with_arg(1, bound)]),
                    ("<>", _, 0) => Expr::test(Op::And, [expr.clone(), with_arg(1, bound)]),
                    ("=" | "<>", ..) => continue,
                    // The boundary itself, where a step could be too long for a fraction.
                    ("<", "+", 0) | (">", "-", 0) => {
                        args[0].compare(if *sign == "<" { "<=" } else { ">=" }, args[1].clone())
                    }
                    ("<=", "-", 0) | (">=", "+", 0) => {
                        args[0].compare(if *sign == "<=" { "<" } else { ">" }, args[1].clone())
                    }
                    _ => with_arg(1, bound),
                };
                found.push((Condition, format!("{BOUNDARY} {} {words}", ["one step", "a whole unit"][at]), moved));
            }
            // In a count or a sum, two rows that change sides can make up for each other, so each sign is tried.
            let others = match *sign {
                "<" | "<=" => &["=", "<>", ">"][..],
                ">" | ">=" => &["=", "<>", "<"],
                _ => &[],
            };
            found.extend(others.iter().map(|other| as_sign(Condition, Op::Compare(other), other)));
        }
        Op::Compare(sign @ ("<" | "<=" | ">" | ">=")) => {
            let other = [("<", "<="), ("<=", "<"), (">", ">="), (">=", ">")].into_iter().filter(|it| it.0 == *sign);
            found.extend(other.map(|(_, other)| as_sign(Condition, Op::Compare(other), other)));
        }
        Op::Like(ignores_case, escape) => {
            let pattern = args[1].value().unwrap_or_default();
            let toggled = [
                pattern.strip_prefix('%').map_or(format!("%{pattern}"), String::from),
                pattern.strip_suffix('%').map_or(format!("{pattern}%"), String::from),
                match pattern.trim_end_matches('%').char_indices().last() {
                    Some((at, last)) => [&pattern[..at], &pattern[at + last.len_utf8()..]].concat(),
                    None => "_".into(),
                },
            ];
            found.extend(
                toggled
                    .iter()
                    .filter(|_| !pattern.is_empty())
                    .map(|other| (Condition, format!("has the pattern '{other}'"), with_arg(1, Expr::text(other)))),
            );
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
            if args.iter().all(|arg| arg.kind.is_number()) || ["+", "-"].contains(sign) && expr.kind.is_moment() =>
        {
            let other = [("+", "-"), ("-", "+"), ("*", "+"), ("/", "*"), ("//", "%"), ("%", "//")]
                .into_iter()
                .find(|it| it.0 == *sign)
                .map_or("+", |it| it.1);
            found.push(as_sign(Other, Op::Binary(other), other));
            if ["/", "//"].contains(sign) && args.iter().all(|arg| arg.kind == Kind::Int) {
                let (other, kind) = if *sign == "/" { ("//", Kind::Int) } else { ("/", Kind::Real) };
                found.push((Other, format!("has `{other}`"), Expr::new(Op::Binary(other), args.clone(), kind)));
            }
            found.extend((0..2).flat_map(|at| shifted(Other, "constant", at).into_iter().take(1)));
        }
        Op::Coalesce if expr.kind != Kind::Bool => found.push((Other, "is its first argument".into(), args[0].clone())),
        Op::Case if args.len() > 3 || args[1].op != Op::Fail => {
            let results = (1..args.len())
                .step_by(2)
                .chain([args.len() - 1])
                .filter(|&at| args[at].op != Op::Fail && args[at] != Expr::null());
            found.extend(
                results.map(|at| {
                    (Other, format!("gives NULL for `{}`", args[at].origin.text), with_arg(at, Expr::null()))
                }),
            );
        }
        Op::Call(name) => match &**name {
            "substr" => found.extend([shifted(Offset, "start", 1), shifted(Offset, "length", 2)].concat()),
            "left" | "right" => found.extend(shifted(Offset, "length", 1)),
            "list_extract" => found.extend(shifted(Column, "index", 1)),
            "round" => found.extend(shifted(Other, "digits", 1)),
            "split_part" | "string_split" => {
                let other = if args.get(1).and_then(Expr::value) == Some(":") { "," } else { ":" };
                found.push((Delimiter, format!("splits at '{other}'"), with_arg(1, Expr::text(other))));
                found.extend(shifted(Column, "field", 2));
            }
            "lower" | "upper" | "trim" | "ltrim" | "rtrim" | "abs" | "floor" | "ceil" | "greatest" | "least"
            | "replace" => found.push((Other, "is its first argument".into(), args[0].clone())),
            _ => {}
        },
        _ => {}
    }
    let is_test = matches!(
        expr.op,
        Op::Compare(_) | Op::Same | Op::Like(..) | Op::IsNull | Op::Exists(_) | Op::In(_) | Op::Call(_) | Op::Column(_)
    );
    if is_test && expr.kind == Kind::Bool {
        found.extend(
            [true, false].map(|value| (Condition, format!("is always {value}"), Expr::bool(value != is_negated))),
        );
        found.push((Condition, "is turned around".into(), expr.not()));
    }
    found
}

fn step_variants(plan: &Plan) -> Vec<(Origin, (FaultKind, String, Step))> {
    let (mut found, origin) = (Vec::new(), || plan.origin.clone());
    match &plan.step {
        Step::Join { on, keeps } if *on != Expr::bool(true) => {
            let kinds = [
                ("an inner", [false, false]),
                ("a left", [true, false]),
                ("a right", [false, true]),
                ("a full", [true, true]),
            ];
            let others = kinds.into_iter().filter(|(_, other)| other != keeps);
            found.extend(others.map(|(name, keeps)| {
                (origin(), (Join, format!("is joined by {name} join"), Step::Join { on: on.clone(), keeps }))
            }));
        }
        Step::Group { keys, aggregates } => {
            for (at, (column, aggregate)) in aggregates.iter().enumerate() {
                let renamed =
                    |name: &str| (format!("is `{name}`"), Aggregate { name: name.into(), ..aggregate.clone() });
                let mut others = match &*aggregate.name {
                    "sum" => vec![renamed("max"), renamed("min")],
                    "avg" => vec![renamed("sum"), renamed("max"), renamed("min")],
                    "min" => vec![renamed("max")],
                    "max" => vec![renamed("min")],
                    "count" if !aggregate.args.is_empty() => vec![(
                        "counts all rows".into(),
                        Aggregate { args: Vec::new(), is_distinct: false, ..aggregate.clone() },
                    )],
                    "count" => {
                        let read = plan.inputs[0].steps().into_iter().flat_map(|plan| match &plan.step {
                            Step::Scan { columns, .. } => columns.first().map(|it| it.1.clone()),
                            _ => None,
                        });
                        let distinct =
                            |column| Aggregate { args: vec![column], is_distinct: true, ..aggregate.clone() };
                        let read = read.filter(|column| plan.inputs[0].columns().contains(column));
                        read.map(|column| ("counts the distinct values of a column".into(), distinct(column))).collect()
                    }
                    _ => Vec::new(),
                };
                if ["sum", "avg", "count"].contains(&&*aggregate.name) && !aggregate.args.is_empty() {
                    let words = if aggregate.is_distinct { "lacks DISTINCT" } else { "has DISTINCT" };
                    others.push((words.into(), Aggregate { is_distinct: !aggregate.is_distinct, ..aggregate.clone() }));
                }
                for (words, other) in others {
                    let mut aggregates = aggregates.clone();
                    aggregates[at].1 = other;
                    found.push((column.origin.clone(), (Other, words, Step::Group { keys: keys.clone(), aggregates })));
                }
            }
            if aggregates.is_empty() {
                found.push((origin(), (Other, "keeps repeated rows".into(), Step::Extend(keys.clone()))));
            }
            for (at, (column, key)) in
                keys.iter().enumerate().filter(|_| keys.len() > 1 && keys.len() <= MOST_COLUMNS_SWAPPED)
            {
                let least =
                    (column.clone(), Aggregate { name: "min".into(), args: vec![key.clone()], is_distinct: false });
                let step = Step::Group {
                    keys: [&keys[..at], &keys[at + 1..]].concat(),
                    aggregates: [&aggregates[..], &[least]].concat(),
                };
                found.push((origin(), (Other, format!("lacks key {}", at + 1), step)));
            }
        }
        _ => {}
    }
    found
}
