//! The answer: which tests to run, in what order, and where.

mod compare;
mod environment;
mod format;
mod markdown;
mod model;
mod note;
mod open;
mod reason;
mod shards;
mod table;
mod warning;

pub use compare::{Comparison, Move};
pub use environment::Environment;
pub use model::{Bound, ChangeReport, ConfigReport, MOST_SHARDS, Objective, Plan, PlannedTest};
pub use note::{Cost, Limit, Note, SetAside};
pub use reason::{Reason, Rung};
pub use warning::Warning;
pub(crate) use warning::no_match;
