//! Typed scalar expressions, with functions inlined and every column under a number of its own.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use ctsel_sql::Type;

use super::plan::Plan;

/// As much of a type as the solver tells apart.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    /// That of a bare NULL.
    Null,
    Bool,
    Int,
    Real,
    Text,
    Date,
    Timestamp,
    Time,
    Interval,
    List(Box<Kind>),
    Other,
}

impl Kind {
    pub fn of(kind: &Type) -> Self {
        match kind {
            Type::Integer(..) => Self::Int,
            Type::Decimal(..) | Type::Float(_) => Self::Real,
            Type::Text(_) | Type::Enum(_) => Self::Text,
            Type::Boolean => Self::Bool,
            Type::Date => Self::Date,
            Type::Timestamp { .. } => Self::Timestamp,
            Type::List(element) => Self::List(Box::new(Self::of(element))),
            Type::Other(name) if name == "INTERVAL" => Self::Interval,
            Type::Other(name) if name.contains("NULL") => Self::Null,
            Type::Time => Self::Time,
            Type::Other(_) => Self::Other,
        }
    }

    pub fn sql(&self) -> String {
        match self {
            Self::Bool => "BOOLEAN".into(),
            Self::Int | Self::Null => "INTEGER".into(),
            Self::Real => "DOUBLE".into(),
            Self::Text | Self::Other => "VARCHAR".into(),
            Self::Date => "DATE".into(),
            Self::Timestamp => "TIMESTAMP".into(),
            Self::Time => "TIME".into(),
            Self::Interval => "INTERVAL".into(),
            Self::List(element) => element.sql() + "[]",
        }
    }

    /// That of a list's elements.
    pub fn element(&self) -> &Self {
        if let Self::List(element) = self {
            element
        } else {
            &Self::Null
        }
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Int | Self::Real)
    }

    pub fn is_moment(&self) -> bool {
        matches!(self, Self::Date | Self::Timestamp)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Op {
    Column(usize),
    /// The value as DuckDB writes it, and the SQL that gives it.
    Literal(Option<String>, String),
    And,
    Or,
    Not,
    IsNull,
    /// `=`, `<>`, `<`, `<=`, `>` or `>=`.
    Compare(&'static str),
    /// Equal, or both NULL.
    Same,
    /// `+`, `-`, `*`, `/`, `//`, `%` or `||`.
    Binary(&'static str),
    /// Conditions and their results in turn, and then the result for none.
    Case,
    Coalesce,
    /// To the type with this name; with `true`, what fails is NULL.
    Cast(String, bool),
    /// Whether letter case is ignored, and the escape character.
    Like(bool, Option<char>),
    /// A function of DuckDB.
    Call(String),
    /// Raises an error.
    Fail,
    Exists(Plan),
    /// The one argument is a column of the plan.
    Scalar(Plan),
    /// The first argument is sought in the second, a column of the plan.
    In(Plan),
}

/// Where something stands in the user's files.
#[derive(Debug, Clone, Default)]
pub(super) struct Origin {
    /// `file:line`.
    pub place: Rc<str>,
    pub text: Rc<str>,
}

#[derive(Debug)]
pub(super) struct Node {
    pub op: Op,
    pub args: Vec<Expr>,
    pub kind: Kind,
    pub origin: Origin,
    /// The nodes of the whole tree, with shared ones counted each time.
    pub size: usize,
    digest: u64,
}

/// Two are equal if they compute the same, wherever they stand.
#[derive(Debug, Clone)]
pub(super) struct Expr(Rc<Node>);

impl std::ops::Deref for Expr {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
            || self.digest == other.digest && self.op == other.op && self.args == other.args
    }
}

impl Eq for Expr {}

impl Hash for Expr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.digest.hash(state);
    }
}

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
    /// It takes the origin of its first argument that has one.
    pub fn new(op: Op, args: Vec<Self>, kind: Kind) -> Self {
        let origin = args
            .iter()
            .map(|arg| &arg.origin)
            .find(|origin| !origin.place.is_empty())
            .cloned()
            .unwrap_or_default();
        let mut hasher = std::hash::DefaultHasher::new();
        (&op, &args).hash(&mut hasher);
        let size = args
            .iter()
            .fold(1, |sum: usize, arg| sum.saturating_add(arg.size));
        Self(Rc::new(Node {
            op,
            args,
            kind,
            origin,
            size,
            digest: hasher.finish(),
        }))
    }

    pub fn at(&self, origin: Origin) -> Self {
        Self(Rc::new(Node {
            op: self.op.clone(),
            args: self.args.clone(),
            kind: self.kind.clone(),
            origin,
            ..*self.0
        }))
    }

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
