//! From a goal to the question that serves it.

use ctsel_base::error::{Error, Result};
use ctsel_base::term::Term;

use super::options::{Goal, Options};
use super::suite::Suite;
use super::{budget, cover};
use crate::index::Index;
use crate::plan::Plan;

/// Chooses tests for a goal, and orders them.
pub fn select(index: &Index, goal: Goal, options: &Options) -> Result<Plan> {
    let suite = Suite::new(index, options)?;
    suite.scope.expect_lines()?;
    match goal {
        Goal::Budget(budget) => budget::select(&suite, budget),
        Goal::Cover(..) if options.rotation.is_some() => Err(Error::usage(format!(
            "{} needs a {}",
            Term::Rotate,
            Term::Budget
        ))),
        Goal::Cover(share, minimize) => cover::select(&suite, share, minimize),
    }
}
