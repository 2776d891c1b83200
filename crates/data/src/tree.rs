//! A query as a tree of steps and typed expressions.
//!
//! A step passes on all the columns of its inputs, unless it groups or unites them. Functions are
//! inlined, and every column has a number of its own. A step holds expressions and a subquery holds
//! steps, so the two are one type of tree, and stand in one file.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use super::kind::Kind;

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
pub(super) struct ExprNode {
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
pub(super) struct Expr(Rc<ExprNode>);

impl std::ops::Deref for Expr {
    type Target = ExprNode;

    fn deref(&self) -> &ExprNode {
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
        Self(Rc::new(ExprNode {
            op,
            args,
            kind,
            origin,
            size,
            digest: hasher.finish(),
        }))
    }

    pub fn at(&self, origin: Origin) -> Self {
        Self(Rc::new(ExprNode {
            op: self.op.clone(),
            args: self.args.clone(),
            kind: self.kind.clone(),
            origin,
            ..*self.0
        }))
    }
}

/// A column, and what computes it.
pub(super) type Definition = (Expr, Expr);

#[derive(Debug, Clone)]
pub(super) enum Step {
    /// The columns of a table by their places in it, and one for the row's number.
    Scan {
        table: usize,
        columns: Vec<(usize, Expr)>,
        row: Expr,
    },
    /// One row with no columns.
    Unit,
    Filter(Expr),
    Extend(Vec<Definition>),
    /// Whether the rows of the left and of the right side are kept if they match nothing.
    Join {
        on: Expr,
        keeps: [bool; 2],
    },
    /// An aggregate is a call with the arguments of [`Aggregate`].
    Group {
        keys: Vec<Definition>,
        aggregates: Vec<(Expr, Aggregate)>,
    },
    /// Each column, with what the two sides give it.
    Union(Vec<(Expr, [Expr; 2])>),
    Unnest(Definition),
    /// The order, as keys with their directions, and the SQL that cuts it.
    Limit(Vec<(Expr, String)>, String),
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Aggregate {
    pub name: String,
    pub args: Vec<Expr>,
    pub is_distinct: bool,
}

#[derive(Debug)]
pub(super) struct PlanNode {
    pub step: Step,
    pub inputs: Vec<Plan>,
    pub origin: Origin,
}

/// Two are equal if they are one.
#[derive(Debug, Clone)]
pub(super) struct Plan(Rc<PlanNode>);

impl std::ops::Deref for Plan {
    type Target = PlanNode;

    fn deref(&self) -> &PlanNode {
        &self.0
    }
}

impl PartialEq for Plan {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Plan {}

impl Hash for Plan {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Rc::as_ptr(&self.0).hash(state);
    }
}

impl Plan {
    pub fn new(step: Step, inputs: impl IntoIterator<Item = Self>, origin: Origin) -> Self {
        Self(Rc::new(PlanNode {
            step,
            inputs: inputs.into_iter().collect(),
            origin,
        }))
    }
}

/// A plan, and which of its columns are the result.
#[derive(Debug, Clone)]
pub(super) struct Query {
    pub plan: Plan,
    pub outputs: Vec<(String, Expr)>,
}
