//! A release gate: which of the configurations that rules require have passed.

mod check;
mod closing;
mod dashboard;
mod dimensions;
mod findings;
mod print;
mod requirements;
mod rules;
mod run;
mod runs;
mod status;
mod store;

pub use check::Check;
pub use closing::Closing;
pub use findings::Window;
pub use rules::Rules;
pub use run::Run;
pub use runs::{read_runs, runs_to_store};
pub use status::{Counts, FeatureStatus, RuleStatus};
pub use store::Store;
