//! A test that goes into a plan, and why.

use crate::plan::Reason;

pub(super) struct Pick {
    pub column: usize,
    pub reason: Reason,
    pub cause: Option<String>,
}

impl Pick {
    pub fn new(column: usize, reason: Reason) -> Self {
        Self {
            column,
            reason,
            cause: None,
        }
    }

    pub fn caused(column: usize, reason: Reason, cause: impl ToString) -> Self {
        Self {
            column,
            reason,
            cause: Some(cause.to_string()),
        }
    }
}
