//! What a join or a grouping might have been written as by mistake.

use crate::report::FaultKind;
use crate::report::FaultKind::*;
use crate::tree::{Aggregate, Expr, Origin, Plan, Step};

/// Of the plain columns of one SELECT, so many are swapped for a neighbour.
pub(super) const MOST_COLUMNS_SWAPPED: usize = 12;

pub(super) fn variants(plan: &Plan) -> Vec<(Origin, (FaultKind, String, Step))> {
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
                (
                    origin(),
                    (
                        Join,
                        format!("is joined by {name} join"),
                        Step::Join {
                            on: on.clone(),
                            keeps,
                        },
                    ),
                )
            }));
        }
        Step::Group { keys, aggregates } => {
            for (at, (column, aggregate)) in aggregates.iter().enumerate() {
                let renamed = |name: &str| {
                    (
                        format!("is `{name}`"),
                        Aggregate {
                            name: name.into(),
                            ..aggregate.clone()
                        },
                    )
                };
                let mut others = match &*aggregate.name {
                    "sum" => vec![renamed("max"), renamed("min")],
                    "avg" => vec![renamed("sum"), renamed("max"), renamed("min")],
                    "min" => vec![renamed("max")],
                    "max" => vec![renamed("min")],
                    "count" if !aggregate.args.is_empty() => vec![(
                        "counts all rows".into(),
                        Aggregate {
                            args: Vec::new(),
                            is_distinct: false,
                            ..aggregate.clone()
                        },
                    )],
                    "count" => {
                        let read = plan.inputs[0]
                            .steps()
                            .into_iter()
                            .flat_map(|plan| match &plan.step {
                                Step::Scan { columns, .. } => {
                                    columns.first().map(|it| it.1.clone())
                                }
                                _ => None,
                            });
                        let distinct = |column| Aggregate {
                            args: vec![column],
                            is_distinct: true,
                            ..aggregate.clone()
                        };
                        let read = read.filter(|column| plan.inputs[0].columns().contains(column));
                        read.map(|column| {
                            (
                                "counts the distinct values of a column".into(),
                                distinct(column),
                            )
                        })
                        .collect()
                    }
                    _ => Vec::new(),
                };
                if ["sum", "avg", "count"].contains(&&*aggregate.name) && !aggregate.args.is_empty()
                {
                    let words = if aggregate.is_distinct {
                        "lacks DISTINCT"
                    } else {
                        "has DISTINCT"
                    };
                    others.push((
                        words.into(),
                        Aggregate {
                            is_distinct: !aggregate.is_distinct,
                            ..aggregate.clone()
                        },
                    ));
                }
                for (words, other) in others {
                    let mut aggregates = aggregates.clone();
                    aggregates[at].1 = other;
                    found.push((
                        column.origin.clone(),
                        (
                            Other,
                            words,
                            Step::Group {
                                keys: keys.clone(),
                                aggregates,
                            },
                        ),
                    ));
                }
            }
            if aggregates.is_empty() {
                found.push((
                    origin(),
                    (
                        Other,
                        "keeps repeated rows".into(),
                        Step::Extend(keys.clone()),
                    ),
                ));
            }
            for (at, (column, key)) in keys
                .iter()
                .enumerate()
                .filter(|_| keys.len() > 1 && keys.len() <= MOST_COLUMNS_SWAPPED)
            {
                let least = (
                    column.clone(),
                    Aggregate {
                        name: "min".into(),
                        args: vec![key.clone()],
                        is_distinct: false,
                    },
                );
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
