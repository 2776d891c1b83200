//! The questions that users ask of an index.
//!
//! `options` and `filters` say what is asked. `scope` works out which lines count, and `suite` makes
//! a covering problem of that, with `tying`. Each kind of question has a file that asks the solver: `budget`,
//! `cover`, `rank` and `by_change`. Then `arrange` settles the order, `assemble` makes a
//! plan of the answer, and `summary` describes it.

mod affected;
mod arrange;
mod assemble;
pub(crate) mod budget;
mod by_change;
mod cover;
mod cut_edits;
mod filters;
mod goal;
mod machines;
mod options;
mod parameters;
mod pick;
mod rank;
mod risk;
mod rotation;
pub(crate) mod scope;
pub(crate) mod sharing;
pub(crate) mod suite;
mod summary;
mod tying;

pub use by_change::{select_changed, select_reconfigured};
pub use filters::{Baseline, Filters, MaxShared};
pub use goal::select;
pub use options::{Budget, Goal, Minimize, Options, Rotation, Shards, Together};
pub use parameters::ChangedParameter;
pub use rank::rank;
