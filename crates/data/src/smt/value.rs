//! Values and rows whose parts are terms.

use foldhash::HashMap;

use super::terms::{Sort, Term};
use crate::kind::Kind;

/// For a list, the term is its length.
#[derive(Clone)]
pub(super) struct Value {
    pub null: Term,
    pub term: Term,
    pub kind: Kind,
    pub items: Vec<Value>,
}

/// The value of each column, by its number.
pub(super) type Columns = HashMap<usize, Value>;

pub(super) fn sort_of(kind: &Kind) -> Sort {
    match kind {
        Kind::Bool => Sort::Bool,
        Kind::Real => Sort::Real,
        Kind::Text | Kind::Other => Sort::String,
        Kind::Null
        | Kind::Int
        | Kind::Date
        | Kind::Timestamp
        | Kind::Time
        | Kind::Interval
        | Kind::List(_) => Sort::Int,
    }
}

impl Value {
    pub fn new(null: Term, term: Term, kind: Kind) -> Self {
        Self {
            null,
            term,
            kind,
            items: Vec::new(),
        }
    }
}

/// A row that a table may have.
#[derive(Clone)]
pub(super) struct UnknownRow {
    pub is_present: Term,
    pub values: Vec<Value>,
    /// What each value is made of. A row that is given has none.
    pub variables: Vec<CellVariables>,
}

/// The variables that one value of a table is made of.
#[derive(Clone)]
pub(super) struct CellVariables {
    pub null: Term,
    /// For a list, its length.
    pub variable: Term,
    pub items: Vec<CellVariables>,
}

/// A row that a plan may give.
#[derive(Clone)]
pub(super) struct Tuple {
    /// The rows and the elements that it stems from.
    pub sources: Vec<usize>,
    pub is_there: Term,
    pub columns: Columns,
}
