//! A test that goes into a plan, and why.

use crate::change::{CauseId, Impact};
use crate::plan::{Reason, Rung};

#[derive(Clone)]
pub(super) struct Pick {
    pub column: usize,
    pub reason: Reason,
    pub cause: Option<String>,
    pub chain: Option<String>,
    pub rung: Option<Rung>,
}

impl Pick {
    pub fn new(column: usize, reason: Reason) -> Self {
        Self {
            column,
            reason,
            cause: None,
            chain: None,
            rung: None,
        }
    }

    pub fn caused(column: usize, reason: Reason, cause: impl ToString) -> Self {
        Self {
            cause: Some(cause.to_string()),
            ..Self::new(column, reason)
        }
    }

    /// A test that a chain from an edit leads to.
    pub fn chained(column: usize, reason: Reason, impact: &Impact, cause: CauseId) -> Self {
        Self {
            chain: Some(impact.chain(cause)),
            rung: Some(impact.rung(cause)),
            ..Self::caused(column, reason, impact.place(impact.edit(cause)))
        }
    }
}
