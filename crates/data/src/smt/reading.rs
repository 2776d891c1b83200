//! The ways in which a formula reads texts, and which of them Z3 must be told of.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::terms::{Term, Terms};
use crate::kind::Kind;
use crate::tree::{Expr, Op, Plan};

pub(super) const MOST_FIELDS: i64 = 200;

/// One way in which a text is read.
#[derive(Clone)]
pub(super) struct Reading {
    pub subject: Term,
    pub shape: Shape,
    /// The variables that it gives.
    pub parts: Vec<Term>,
    pub link: Link,
}

#[derive(Clone, PartialEq)]
pub(super) enum Shape {
    /// The parts are the number of fields, and the fields.
    Split(String),
    /// The parts are whether it is valid, and the value.
    Parsed(Kind),
}

/// How the parts of a reading follow from its text.
#[derive(Clone, Copy)]
pub(super) struct Link {
    /// What ties the parts to the text.
    pub tie: Term,
    /// Whether the text is one for which the tie is exact.
    pub is_exact: Term,
}

/// The readings whose parts are in use, if only through readings of their own.
pub(super) fn in_use(readings: &[Reading], is_used: impl Fn(&Term) -> bool) -> Vec<&Reading> {
    let mut used: Vec<&Reading> = Vec::new();
    // A reading of a part comes after the reading that gave the part.
    for reading in readings.iter().rev() {
        let mut parts = reading.parts.iter();
        if parts.any(|part| is_used(part) || used.iter().any(|inner| inner.subject == *part)) {
            used.push(reading);
        }
    }
    used
}

/// The links that are needed, as the text cannot be put together afterwards.
pub(super) fn needed_links(
    readings: &[Reading],
    terms: &Terms,
    reached: &BTreeSet<Term>,
) -> Vec<Link> {
    let used = in_use(readings, |part| reached.contains(part));
    let mut links = Vec::new();
    for reading in &used {
        let subject = reading.subject;
        let times_read = used.iter().filter(|other| other.subject == subject).count();
        if !terms.is_variable(subject) || reached.contains(&subject) || times_read > 1 {
            links.push(reading.link);
        }
    }
    links
}

/// How many fields of a split text are told apart: one more than the plans name.
pub(super) struct Fields {
    pub of_any_list: usize,
    by_separator: HashMap<String, usize>,
}

impl Fields {
    pub fn read<'p>(plans: impl Iterator<Item = &'p Plan>, elements: usize) -> Self {
        let mut fields = Self {
            of_any_list: elements,
            by_separator: HashMap::default(),
        };
        for plan in plans.flat_map(Plan::steps) {
            for expr in plan.step.exprs() {
                expr.walk(&mut |part| fields.make_room_for(part));
            }
        }
        fields
    }

    /// Raises the count if the expression takes a field by its number.
    fn make_room_for(&mut self, expr: &Expr) {
        let separator = expr.args.get(1).and_then(Expr::value);
        let known = match (&expr.op, separator) {
            (Op::Call(name), Some(separator)) if name == "split_part" => {
                self.by_separator.entry(separator.into()).or_default()
            }
            (Op::Call(name), _) if name == "list_extract" => &mut self.of_any_list,
            _ => return,
        };
        let index = expr.args.last().and_then(Expr::integer).unwrap_or(0);
        let needed = index.saturating_abs().min(MOST_FIELDS) as usize + 1;
        *known = needed.max(*known);
    }

    pub fn between(&self, separator: &str) -> usize {
        let own = self.by_separator.get(separator).copied().unwrap_or(0);
        own.max(self.of_any_list)
    }
}
