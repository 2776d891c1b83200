//! A release gate: which of the configurations that rules require have passed.

mod check;
mod closing;
mod dashboard;
mod dimensions;
mod requirements;
mod rules;
mod runs;
mod status;
mod store;

pub use check::{Check, Window};
pub use closing::Closing;
pub use rules::Rules;
pub use runs::{Run, read_runs, runs_to_store};
pub use status::{Counts, FeatureStatus, RuleStatus};
pub use store::Store;
