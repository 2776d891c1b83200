//! Building expressions, and looking into them.

use super::kind::Kind;
use super::tree::{Expr, Op, Plan};

pub(super) fn quoted(text: &str) -> String {
    let plain = format!("'{}'", text.replace('\'', "''"));
    if !text.contains(char::is_control) {
        return plain;
    }
    // The program reads its input by lines.
    let spelt: String = plain
        .chars()
        .map(|c| {
            if c.is_control() {
                format!("' || chr({}) || '", c as u32)
            } else {
                c.into()
            }
        })
        .collect();
    format!("({spelt})")
}

impl Expr {
    pub fn with(&self, op: Op, args: Vec<Self>) -> Self {
        Self::new(op, args, self.kind.clone()).at(self.origin.clone())
    }

    pub fn column(id: usize, kind: Kind) -> Self {
        Self::new(Op::Column(id), Vec::new(), kind)
    }

    pub fn literal(value: Option<String>, sql: String, kind: Kind) -> Self {
        Self::new(Op::Literal(value, sql), Vec::new(), kind)
    }

    pub fn null() -> Self {
        Self::literal(None, "NULL".into(), Kind::Null)
    }

    pub fn int(number: i64) -> Self {
        Self::literal(Some(number.to_string()), format!("({number})"), Kind::Int)
    }

    pub fn text(text: &str) -> Self {
        Self::literal(Some(text.into()), quoted(text), Kind::Text)
    }

    pub fn bool(value: bool) -> Self {
        Self::literal(Some(value.to_string()), value.to_string(), Kind::Bool)
    }

    pub fn test(op: Op, args: impl IntoIterator<Item = Self>) -> Self {
        Self::new(op, args.into_iter().collect(), Kind::Bool)
    }

    pub fn call(name: &str, args: impl IntoIterator<Item = Self>, kind: Kind) -> Self {
        Self::new(Op::Call(name.into()), args.into_iter().collect(), kind)
    }

    /// AND or OR of any number of parts.
    pub fn joined(op: Op, parts: impl IntoIterator<Item = Self>) -> Self {
        let neutral = Self::bool(op == Op::And);
        let mut parts: Vec<Self> = parts.into_iter().filter(|part| *part != neutral).collect();
        if parts.len() > 1 {
            Self::test(op, parts)
        } else {
            parts.pop().unwrap_or(neutral)
        }
    }

    pub fn compare(&self, sign: &'static str, other: Self) -> Self {
        Self::test(Op::Compare(sign), [self.clone(), other])
    }

    pub fn not(&self) -> Self {
        Self::test(Op::Not, [self.clone()])
    }

    pub fn is_null(&self) -> Self {
        Self::test(Op::IsNull, [self.clone()])
    }

    /// The condition, with `if_null` for NULL.
    pub fn or_else(&self, if_null: bool) -> Self {
        Self::test(Op::Coalesce, [self.clone(), Self::bool(if_null)])
    }

    /// The number of the first condition that is true, from 1, or else 0.
    pub fn first_of(conditions: impl IntoIterator<Item = Self>) -> Self {
        let arms = conditions
            .into_iter()
            .zip(1..)
            .flat_map(|(condition, number)| [condition, Self::int(number)]);
        Self::new(Op::Case, arms.chain([Self::int(0)]).collect(), Kind::Int)
    }

    pub fn id(&self) -> usize {
        let Op::Column(id) = self.op else {
            unreachable!("only columns have a number")
        };
        id
    }

    pub fn value(&self) -> Option<&str> {
        if let Op::Literal(value, _) = &self.op {
            value.as_deref()
        } else {
            None
        }
    }

    pub fn integer(&self) -> Option<i64> {
        self.value()
            .filter(|_| self.kind == Kind::Int)?
            .parse()
            .ok()
    }

    pub fn subquery(&self) -> Option<&Plan> {
        if let Op::Exists(plan) | Op::Scalar(plan) | Op::In(plan) = &self.op {
            Some(plan)
        } else {
            None
        }
    }

    /// The parts that AND joins.
    pub fn conjuncts(&self) -> Vec<Self> {
        if self.op == Op::And {
            self.args.iter().flat_map(Self::conjuncts).collect()
        } else {
            vec![self.clone()]
        }
    }

    /// Visits itself and all below it, but not what is inside subqueries.
    pub fn walk(&self, visit: &mut impl FnMut(&Self)) {
        visit(self);
        self.args.iter().for_each(|arg| arg.walk(visit));
    }

    pub fn any(&self, test: impl Fn(&Self) -> bool) -> bool {
        let mut found = false;
        self.walk(&mut |expr| found |= test(expr));
        found
    }
}
